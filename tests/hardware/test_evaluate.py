import pytest

import ladderlab
from ladderlab.assessments import effort

COLUMNS = "timing,masks,swap,tvla-point,horizontal,fault"


@pytest.mark.slow
def test_a_board_runs_what_it_can_with_one_gain_and_marks_the_rest(attach, monkeypatch, tmp_path):
    monkeypatch.setattr(effort, "_ON_A_BOARD", effort.Effort(260, "0:1", "0:40", "0:40", timing_runs=16))
    attach("Lite", "cwlitearm", "naive")
    result = ladderlab.evaluate(variant=["base", "rand"], only=COLUMNS, seed=1, out=tmp_path / "first")
    cells = {(cell.variant, cell.assessment): cell for cell in result.cells}

    assert {cell.target for cell in result.cells} == {"cwlitearm"}
    assert {cell.origin for cell in result.cells if cell.verdict != "not run"} == {"measured"}
    assert len({cell.settings["gain"] for cell in result.cells if cell.settings}) == 1
    assert [cells[name, "tvla-point"].verdict for name in ("base", "rand")] == ["leaks", "nothing found"]
    assert (cells["rand", "fault"].verdict, cells["rand", "fault"].detail) == (
        "not run",
        "needs the simulator",
    )
    assert "stitched" in cells["rand", "horizontal"].reason
    assert result.warnings == []
    # A board leaves out most of the run and several assessments, so no row can pass.
    assert {cells["rand", name].standing for name in ("tvla-point", "masks", "swap", "fault")} == {
        "inconclusive"
    }

    again = ladderlab.evaluate(
        from_folder=tmp_path / "first", only="tvla-point,horizontal", out=tmp_path / "second"
    )
    assert [cell.text for cell in again.cells if cell.settings] == [
        cell.text for cell in result.cells if cell.settings
    ]
