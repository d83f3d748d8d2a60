"""Each lab in a Jupyter kernel: the solution runs, right answers of other forms pass, and wrong ones fail."""

import nbformat
import pytest
from nbclient import NotebookClient

from ladderlab.labs.checks.frame import CHECKS
from support.lab_answers import ANSWERS
from support.labs import NUMBERS, answered, code_cells, exercise_of, run_here, trial

QUICK = (1,)
WHOLE_KEYS = {1: 1, 3: 2, 4: 2, 6: 1, 7: 1, 9: 2, 10: 1}
"""How many of a lab's lines confirm a key, or in lab 9 a point."""


def test_each_exercise_has_two_right_answers_and_three_wrong_ones():
    assert ANSWERS.keys() == CHECKS.keys()
    assert all(len(set(right)) >= 2 and len(set(wrong)) >= 3 for right, wrong in ANSWERS.values())


def misjudged(number, cells, planned):
    for cell, before, (_, exercise, passes) in zip(cells[1:], cells, planned[1:], strict=False):
        errors = [output for output in cell.outputs if output.output_type == "error"]
        if passes:
            said = "".join(output.get("text", "") for output in cell.outputs)
            is_right = not errors and (not exercise or f"Exercise {number}.{exercise} is solved." in said)
        else:
            start = f"Exercise {number}.{exercise} is not solved: "
            is_right = (
                errors and errors[0].evalue.startswith(start) and errors[0].traceback == [errors[0].evalue]
            )
        if not is_right:
            yield f"{before.source}\n{cell.source}\n-> {[(it.ename, it.evalue) for it in errors] or 'passed'}"


@pytest.mark.parametrize(
    "number", [pytest.param(number, marks=() if number in QUICK else pytest.mark.slow) for number in NUMBERS]
)
def test_only_right_answers_pass(number, tmp_path):
    planned = list(trial(number, ANSWERS))
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code, *_ in planned])
    resources = {"metadata": {"path": tmp_path}}
    NotebookClient(notebook, timeout=600, allow_errors=True, resources=resources).execute()
    nbformat.write(notebook, tmp_path / "executed.ipynb")

    faults = list(misjudged(number, notebook.cells, planned))
    assert not faults, "\n\n".join(faults)
    assert {exercise for _, exercise, _ in planned} == {None, *(it for lab, it in CHECKS if lab == number)}
    outputs = [output for cell in notebook.cells for output in cell.outputs]
    printed = "".join(output.get("text", "") for output in outputs)
    assert (printed.count(": True\n"), printed.count(": False\n")) == (WHOLE_KEYS.get(number, 0), 0)
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    assert sum("image/png" in output.get("data", ()) for output in outputs) >= 2
    has_zoom = any("application/vnd.plotly.v1+json" in output.get("data", ()) for output in outputs)
    assert has_zoom == (number in (2, 6, 8))


@pytest.mark.slow
@pytest.mark.parametrize("form", [0, 1])
@pytest.mark.parametrize("number", [1, 4, 6, 7, 10])
def test_later_cells_work_with_answers_of_other_forms(number, form, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cells, unsolved = code_cells(number), code_cells(number, solved=False)
    exercises = {at: exercise_of(cell) for at, cell in enumerate(cells[1:]) if exercise_of(cell)}
    for at, exercise in exercises.items():
        cells[at] = answered(cells[at], unsolved[at], ANSWERS[number, exercise][0][form])
    run_here(number, "simulator", [cell for cell in cells if "calibrate(" not in cell])
    printed = capsys.readouterr().out
    assert (printed.count("is solved."), printed.count(": False\n")) == (len(exercises), 0)
