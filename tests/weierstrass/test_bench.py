"""`cw bench --curve`, beside the tables of Wenger, Unterluggauer and Werner."""

import csv
import io
from pathlib import Path

import pytest

import ladderlab
from ladderlab.assessments.cost import wenger
from ladderlab.assessments.cost.selection import select
from ladderlab.assessments.cost.tables import as_text
from ladderlab.operations.catalog import load_operation

PAGE = Path(__file__).resolve().parents[2] / "docs" / "overhead-weierstrass.md"


def test_the_papers_energy_is_its_power_times_its_time():
    """The three columns were copied apart, so a slip in one shows."""
    for line in (line for lines in wenger.TABLE.values() for line in lines):
        assert line.microwatts * line.cycles / wenger.CLOCK_HZ == pytest.approx(line.microjoules, abs=0.85)


def test_each_core_of_the_paper_has_the_builds_that_are_like_its_own():
    chosen = select(None, None, True, None, None, load_operation("p256"))
    compared = {
        (setting.target.name, setting.field, setting.timing, variant.name)
        for setting, variant, _ in chosen
        if setting.paper.figures(variant.name, True)
    }
    assert compared == {(*core, variant) for core in wenger.CORES for variant in ("indexed", "rand")}
    assert {
        each.setting.field for each in select("msp430", None, None, None, "series-1", load_operation("p256"))
    } == {"mpy16"}


def test_a_row_stands_beside_table_4_with_its_energy_called_an_estimate():
    result = ladderlab.bench(
        curve="p160", target="stm32f0", field="fast", timing="m0+", variant="rand", ops=True
    )
    plain, checked = result.rows
    assert (plain.published, checked.published.cycles, checked.published.area_gates) == (
        None,
        2_809_619,
        27_840,
    )
    assert checked.estimated_microjoules == pytest.approx(checked.cycles * 71.8e-6)
    assert {row.operation: row.published_cycles for row in result.operations}["fe_mul"] == 942
    lines = [line for line, _ in as_text(result)]
    assert max(map(len, lines[:-1])) < 80  # The terminal wraps the last, which is prose.
    assert "Our energy is an estimate" in " ".join(lines)
    assert next(csv.DictReader(io.StringIO(result.to_csv())))["operation"] == "secp160r1"


@pytest.mark.slow
@pytest.mark.parametrize("curve", wenger.TABLE)
def test_the_docs_show_the_current_table_and_the_paper_is_beaten(curve):
    result = ladderlab.bench(curve=curve, ops=True)
    compared = [row for row in result.rows if row.published]
    assert len(compared) == 12
    assert all(row.cycles < row.published.cycles for row in compared)
    assert f"## {curve}\n\n{result.to_markdown()}" in PAGE.read_text(encoding="utf-8"), (
        "run make results ONLY=overhead"
    )
