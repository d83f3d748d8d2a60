"""Each lab in a Jupyter kernel: the solution runs, and no exercise passes unsolved or with a mistake."""

import nbformat
import pytest
from nbclient import NotebookClient

from ladderlab.labs.checks.frame import CHECKS
from support.labs import NUMBERS, trial

QUICK = (1,)

MISTAKES = {
    (1, 1): [("k ^ (k >> 1)", "k")],
    (1, 2): [("1000 + ", "")],
    (1, 3): [(" - intercept", "")],
    (1, 4): [('"10', '"11')],
    (1, 5): [("> middle", "< middle")],
    (2, 1): [("ddof=1", "ddof=0")],
    (2, 2): [("2 * stats", "stats"), ("stats.t.sf(threshold, traces - 2)", "stats.norm.sf(threshold)")],
    (2, 3): [("each / 2", "each")],
    (2, 4): [("if control_fires", "if True")],
    (3, 1): [("range(0, 256, bits)", "reversed(range(0, 256, bits))")],
    (3, 2): [(" - columns.mean(axis=0)", "")],
    (3, 3): [("tries[best][1]", "tries[0][1]")],
    (3, 4): [("slice(length, 2 * length)", "slice(0, length)"), ("attack.run", "print")],
    (4, 1): [("len(step) // 8", "0"), ("(template - mean)", "template")],
    (4, 2): [("victim[step]", "victim[step + 1]")],
    (4, 3): [("    return bits", '    return bits + "" * len(clone("1"))')],
    (5, 1): [("lam * u % P", "u"), ("State(mu", "State(1")],
    (5, 2): [('values["group"]', 'values["point"][0] & 1')],
    (5, 3): [('"z3"', '"aa"')],
    (5, 4): [("extra / base", "extra / protected")],
    (6, 1): [("rows.var", "rows.mean")],
    (6, 2): [("(low + high) / 2", "np.median(values)")],
    (6, 3): [("group == upper[0]", "group"), ("group == upper[0]", "not group")],
    (7, 1): [('"bb"', '"aa"'), ('"bb"', '"cb"')],
    (7, 2): [("> 0", "> 0.99")],
    (7, 3): [("range(3)", "range(2)")],
    (7, 4): [("return False", "pass"), ("2 * 486662", "486662")],
    (8, 1): [("mask = -", "mask = "), ("    for (", "    if (bits & 1) for (")],
    (8, 2): [("    random_bytes(l->added.z.bytes, 32);\n", "")],
    (8, 3): [("    random_bytes(masks, sizeof masks);\n", "")],
    (8, 4): [('== "nothing found"', '!= "refused"')],
    (9, 1): [("0 <= x < p and ", "")],
    (9, 2): [("-1, n", "-1, p")],
    (9, 3): [("scores[1] > scores[0]", "scores[1] < scores[0]")],
    (9, 4): [("randbits(136)", "randbits(32)")],
}


@pytest.mark.parametrize(
    "number", [pytest.param(number, marks=() if number in QUICK else pytest.mark.slow) for number in NUMBERS]
)
def test_only_the_solutions_pass(number, tmp_path):
    planned = list(trial(number, MISTAKES))
    cells = [
        nbformat.v4.new_code_cell(code, metadata={"tags": ["raises-exception"] if must_fail else []})
        for code, must_fail in planned
    ]
    notebook = nbformat.v4.new_notebook(cells=cells)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()

    for cell, before, (_, must_fail) in zip(notebook.cells[1:], notebook.cells, planned[1:], strict=False):
        if must_fail:
            (error,) = [output for output in cell.outputs if output.output_type == "error"] or [None]
            assert error, f"this passed:\n{before.source}"
            assert error.ename == "CheckFailed", error.evalue
            assert error.traceback == [error.evalue]
            assert error.evalue.startswith(f"Exercise {number}.{must_fail} is not solved: ")

    exercises = {exercise for lab, exercise in CHECKS if lab == number}
    assert {must_fail for _, must_fail in planned} == {None, *exercises}
    outputs = [output for cell in notebook.cells for output in cell.outputs]
    printed = "".join(output.get("text", "") for output in outputs)
    assert all(f"Exercise {number}.{exercise} is solved." in printed for exercise in exercises)
    assert "It gives the public key: False" not in printed
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    assert sum("image/png" in output.get("data", ()) for output in outputs) >= 2
    nbformat.write(notebook, tmp_path / "executed.ipynb")
