"""`cw evaluate` from end to end. Bits are guessed for 40 steps, as the report does on the slower cores."""

import json
import re
import shlex
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments import effort
from ladderlab.assessments.faults.assessment import Faults
from ladderlab.assessments.timing.assessment import Timing
from ladderlab.firmware import toolchain
from ladderlab.report import record
from ladderlab.report.page import render
from ladderlab.rigs.sim.simulator import Simulator
from support.captures import write_capture
from support.cli import cw
from support.reports import only_attacks
from support.zoo import ZOO

SMALL = effort.Effort(2100, "0:2", "0:40", cpa_traces=40, timing_runs=16, faults=60, quick=True)
COLUMNS = "timing,tvla-point,template,horizontal,low-order,fault"
CHEAP = ("--only", "timing,template,low-order,fault", "--model", "classic")
KNOWN_POINT = ("cpa", "template", "correlation")


@pytest.fixture(scope="module", autouse=True)
def small():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(effort, "_simulated", lambda _: SMALL)
        yield


@pytest.fixture(scope="module")
def report(small, tmp_path_factory):
    return ladderlab.evaluate(
        firmware=ladderlab.build(variant="rand", validate=True),
        variant="base",
        only=COLUMNS,
        model="classic",
        seed=1,
        out=tmp_path_factory.mktemp("report"),
    )


@pytest.fixture
def cheap_columns(monkeypatch):
    """Leaves out most attacks, where a test is about something else."""
    only_attacks(monkeypatch, "horizontal")


def verdicts(cells, variant):
    return {cell.assessment: cell.verdict for cell in cells if cell.variant == variant}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]


@pytest.mark.slow
def test_the_matrix_shows_what_randomization_and_validation_stop(tmp_path):
    validated = ladderlab.build(variant="rand", validate=True)
    report = ladderlab.evaluate(firmware=validated, variant="base", model="classic", seed=1, out=tmp_path)
    base, rand = verdicts(report.cells, "base"), verdicts(report.cells, "rand")
    assert {base[name] for name in ("tvla-point", "tvla-key", "swap", "fault", *KNOWN_POINT)} == {"leaks"}
    assert {base[name] for name in ("horizontal", "collision", "low-order")} == {"key recovered"}
    assert {rand[name] for name in ("timing", "masks", *KNOWN_POINT)} == {"nothing found"}
    # Only the shared secret shows the point, after the ladder.
    (point,) = (cell for cell in report.cells if cell.validate and cell.assessment == "tvla-point")
    assert (point.verdict, point.covered.window, point.standing) == ("leaks", "whole run", "fails")
    assert not [place for place, _ in point.lines if "next_step" in place]
    assert report.unwaived_leaks is True
    assert [rand[name] for name in ("tvla-key", "horizontal", "low-order")] == [
        "leaks",
        "key recovered",
        "refused",
    ]
    assert report.warnings == []


@pytest.mark.slow
def test_the_conclusion_of_a_partial_report_says_what_it_leaves_out(report):
    (conclusion,) = report.conclusion.targets
    assert (conclusion.ephemeral, conclusion.static) == (None, None)
    rand = conclusion.variants[1]
    assert "and stops low-order. On the steps that were tried, it stops online template." in rand
    assert "The key still falls to horizontal with 1 trace." in rand
    limits = " ".join(report.conclusion.limits)
    assert all(words in limits for words in ("left out: masks", "covered by online template", "hardened"))
    assert rand in Page(report.report).text


@pytest.mark.slow
def test_every_no_has_its_control_and_a_partial_attack_says_so(report):
    for cell in report.cells:
        assert cell.control or cell.verdict != "nothing found"
        if cell.assessment in KNOWN_POINT:
            assert cell.covered.window in cell.detail
            assert (cell.covered.window == "steps 0:40") == (cell.verdict == "leaks")
            assert len(cell.plots) == 1 + (cell.verdict == "nothing found")


@pytest.mark.slow
def test_the_timing_control_is_the_key_s_marks(report):
    controls = {cell.control for cell in report.cells if cell.assessment == "timing"}
    assert controls == {"The key's marks were seen to reach the output of a traced run."}


@pytest.mark.slow
def test_every_cell_has_its_outcome_and_says_what_it_covered(report):
    for cell in report.to_json()["cells"]:
        assert cell["outcome"] == cell["verdict"]
        assert cell["covered"]["smallest_effect"] or cell["outcome"] == "refused"


@pytest.mark.slow
def test_rendering_runs_no_firmware(report, monkeypatch):
    monkeypatch.setattr(Simulator, "__init__", lambda *_, **__: pytest.fail("the page simulated"))
    monkeypatch.setattr(toolchain, "compile_source", lambda *_: pytest.fail("the page compiled"))
    page = render(report, report._rows)
    assert all(figure in page for figure in ("626,164", "1,423,667", "not in this report"))


@pytest.mark.slow
def test_the_page_stands_alone_and_each_cell_links_to_its_evidence(report):
    page = Page(report.report)
    assert all(source.startswith("data:image/png") for source in page.values("src"))
    assert {link.removeprefix("#") for link in page.values("href")} <= set(page.values("id"))
    evidence = [link for link in page.values("href") if link[1].isdigit()]
    assert len(set(evidence)) == len([cell for cell in report.cells if cell.assessment != "overhead"])
    assert all(cell.text in page.text and cell.command in page.text for cell in report.cells)
    assert "1,563,582" in page.text
    saved = json.loads(report.report.with_suffix(".json").read_text())
    assert saved == json.loads(json.dumps(report.to_json()))


@pytest.mark.parametrize("assessment", ["cycles", "timing", "horizontal", "low-order", "fault"])
@pytest.mark.slow
def test_a_cell_s_command_repeats_it(report, assessment):
    cell = next(cell for cell in report.cells if cell.validate and cell.assessment == assessment)
    done = cw(*shlex.split(cell.command)[1:], "--json")
    assert done.status == 0
    found = done.json.get("order_1") or done.json
    said = found.get("reason") or found.get("verdict") or found.get("refused")
    assert (said or f"{done.json['rows'][0]['cycles']:,}") in cell.reason


@pytest.mark.slow
def test_a_report_is_rebuilt_from_its_own_folder(report, tmp_path):
    again = ladderlab.evaluate(from_folder=report.report.parent, only=COLUMNS, out=tmp_path, seed=1)
    for new, old in zip(again.cells, report.cells, strict=True):
        if new.assessment in ("template", "correlation"):
            # They now take the whole trace that was kept for the other attacks.
            assert new.verdict == {"leaks": "key recovered"}.get(old.verdict, old.verdict)
        else:
            assert (new.text, new.detail) == (old.text, old.detail)


@pytest.mark.slow
def test_a_finished_report_is_left_alone(report):
    before = report.report.read_bytes()
    done = cw("evaluate", "--variant", "base", "--out", report.report.parent)
    assert (done.status, "finished report" in done.err) == (2, True)
    assert report.report.read_bytes() == before


@pytest.mark.usefixtures("cheap_columns")
@pytest.mark.slow
def test_captures_with_unequal_settings_are_flagged_and_what_lacks_is_named(tmp_path):
    for variant, noise in (("base", 1), ("rand", 3)):
        ladderlab.capture(
            variant=variant, noise=noise, traces=300, steps="0:1", out=tmp_path / "in" / variant
        )
    noise = np.random.default_rng(0).integers(-9, 9, (40, 50)).astype(np.int16)
    write_capture(
        tmp_path / "in" / "<img src=x> $a$ [red]",
        noise,
        groups=np.arange(40, dtype=np.uint8) % 2,
        origin="imported",
    )
    done = cw("evaluate", "--from", tmp_path / "in", "--only", "tvla,attacks", "--out", tmp_path / "out")
    assert done.status == 0
    assert re.search(r"differ in noise \(1.0 for base; 3.0 for rand\)", done.err)
    assert "[red]" in done.out

    page = Page(tmp_path / "out" / "report.html")
    assert "<img src=x> $a$" in page.text
    assert "x" not in page.values("src")
    assert "1.0 for base; 3.0 for rand" in page.text
    cells = {
        (cell["variant"][:4], cell["assessment"]): cell
        for cell in json.loads((tmp_path / "out" / "report.json").read_text())["cells"]
    }
    assert [cells[name, "tvla-point"]["verdict"] for name in ("base", "rand")] == ["leaks", "nothing found"]
    assert [
        cell["verdict"]
        for (_, name), cell in cells.items()
        if name == "tvla-point" and cell["target"] == "imported"
    ] == ["inconclusive"]
    assert cells["rand", "horizontal"]["verdict"] == "not run"
    assert "cw capture --target stm32f4 --variant rand" in cells["rand", "horizontal"]["reason"]


@pytest.mark.slow
def test_a_stopped_run_goes_on_from_its_finished_cells(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Faults, "run", interrupt)
        stopped = cw("evaluate", "--variant", "base", *CHEAP)
    assert stopped.status == 130
    assert "5 of 6 cells" in stopped.err
    other = cw("evaluate", "--variant", "base", *CHEAP, "--noise", "2", "--out", "reports/evaluation-1")
    assert (other.status, "other rig settings" in other.err) == (2, True)

    monkeypatch.setattr(Timing, "run", interrupt)
    done = cw("evaluate", "--variant", "base", *CHEAP, "--json").json
    assert (done["resumed_cells"], len(done["cells"])) == (5, 6)
    assert len({seed for cell in done["cells"] for seed in re.findall(r"--seed (\d+)", cell["command"])}) == 1
    assert [path.name for path in (tmp_path / "reports").iterdir()] == ["evaluation-1"]


def test_captures_are_dropped_once_the_folder_is_large(tmp_path, monkeypatch):
    monkeypatch.setattr(record, "KEPT_BYTES", 0)
    result = ladderlab.evaluate(variant="base", only="low-order", model="classic", out=tmp_path)
    assert verdicts(result.cells, "base")["low-order"] == "key recovered"
    assert not list(tmp_path.rglob("capture.json"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--all", "--target", "xmega"], "either --all or --target"),
        (["--variant", "rnad"], "Did you mean rand"),
        (["--quick", "--noise", "-1"], "--noise must be"),
        (["--traces", "0"], "--traces must be"),
        (["--alone"], "give --source or --elf"),
        (["--only", "tvl"], "Did you mean tvla"),
        (["--from", "absent"], "no such folder"),
        (["--from", "."], "no capture in it"),
        (["--from", ".", "--noise", "2"], "leave those options out"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = cw("evaluate", *arguments)
    assert (done.status, message in done.err) == (2, True), done.err
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.usefixtures("cheap_columns")
def test_a_cluster_gives_the_same_cells(tmp_path):
    alone, shared = (
        ladderlab.evaluate(
            variant="rand", model="classic", seed=2, out=tmp_path / str(cluster), cluster=cluster
        )
        for cluster in (None, "local")
    )
    assert [cell.reason for cell in shared.cells] == [cell.reason for cell in alone.cells]


@pytest.mark.slow
def test_own_code_extends_the_matrix(tmp_path, request):
    source = shutil.copy(request.config.rootpath / "tests" / "own" / "ladder.c", tmp_path)
    cells = cw(
        "evaluate",
        "--variant",
        "base",
        "--source",
        source,
        "--traces",
        "100",
        *CHEAP,
        "--only",
        "cpa,horizontal,tvla-point",
        "--out",
        tmp_path / "out",
        "--json",
    ).json["cells"]
    assert cells[0]["variant"] != "base"
    own = {cell["assessment"]: cell for cell in cells if cell["variant"] != "base"}
    assert [own[name]["verdict"] for name in ("tvla-point", "cpa", "fault")] == ["leaks", "not run", "leaks"]
    assert own["horizontal"]["verdict"] != "not run"
    assert "--source" in own["timing"]["command"]


@pytest.mark.parametrize(("code", "status"), [("compare.c", 1), (None, 0), ("early.c", 4)])
def test_outside_code_alone_sets_the_exit_status(code, status, tmp_path):
    sources = [ZOO / "own" / "x.c", *([ZOO / "own" / code] if code else ["--function", "ladder"])]
    options = ("--alone", "--only", "timing", "--fail-on-leak", "--out", tmp_path, "--json")
    done = cw("evaluate", "--source", *sources, *options)
    assert (done.status, len(done.json["rows"])) == (status, 1), done.out


@pytest.mark.slow
def test_nothing_found_holds_under_each_model_and_its_cell_says_what_it_covered(tmp_path):
    result = ladderlab.evaluate(variant="rand", only="correlation", seed=1, out=tmp_path)
    cell = result.cells[-1]
    assert (cell.verdict, cell.covered.models) == ("nothing found", ("fitted", "classic"))
    assert not cell.complete, "it was given 40 steps"
    assert "steps 0:33; seed varied; models fitted and classic; smallest effect" in Page(result.report).text
    assert result.unwaived_leaks is False
