"""Report folders that the release wrote."""

import json
from pathlib import Path

import pytest

import ladderlab
from release.files import REPORT_RUN, expected, unpack
from release.shapes import broken_fields, fields
from release.specimens import printed


def by_assessment(cells):
    return {cell["assessment"]: cell for cell in cells}


def test_a_finished_report_is_assessed_again_from_what_it_kept():
    facts = printed("evaluate")
    assert broken_fields(facts, expected("printed")["evaluate"]) == []
    cells, page = by_assessment(facts["cells"]), Path(facts["report"])
    for name, released in expected("report").items():
        assert {field: cells[name][field] for field in released} == released
    assert cells["tvla-point"]["settings"]["traces"] == REPORT_RUN["traces"]
    assert page.is_file()
    assert by_assessment(json.loads(page.with_name("report.json").read_bytes())["cells"]) == cells


def test_an_unfinished_report_goes_on_from_its_cells():
    folder = unpack("unfinished-report")
    # The release too refuses to mix the cells of two versions or two images, so the plan gets today's.
    path = folder / "unfinished/plan.json"
    plan = json.loads(path.read_bytes())
    plan["asked"]["version of ladderlab"] = ladderlab.__version__
    firmware, today = plan["asked"]["firmware"][0]["firmware"], ladderlab.build(variant="base")
    firmware.update(build_hash=today.build_hash, compiler=today.compiler)
    path.write_text(json.dumps(plan))
    done = by_assessment(json.loads(each.read_bytes()) for each in folder.glob("unfinished/1-*.json"))

    result = ladderlab.evaluate(**REPORT_RUN, out=folder)

    assert result.resumed_cells == len(done) == 11
    cells = by_assessment(result.to_json()["cells"])
    for name, old in done.items():
        for field in ("verdict", "text", "reason", "seconds"):
            assert cells[name][field] == old[field]
    assert cells["fault"]["verdict"] == "leaks"
    assert result.report.is_file()


@pytest.mark.slow
def test_a_new_report_has_every_field_of_the_stored_one():
    released = json.loads((unpack("report") / "report.json").read_bytes())
    result = ladderlab.evaluate(**REPORT_RUN, out="new")
    new = json.loads(result.report.with_name("report.json").read_bytes())
    assert broken_fields(new, fields(released)) == []
    assert by_assessment(released["cells"]).keys() <= by_assessment(new["cells"]).keys()
