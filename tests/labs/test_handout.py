"""`cw labs`, and the notebooks that it makes."""

import ast
import re

import jupytext
import nbformat
import pytest

import ladderlab
import ladderlab.labs
from ladderlab.labs.sources import notebook
from support.cli import cw
from support.labs import NUMBERS, code_cells, exercise_of, source_text


def test_it_writes_ten_valid_notebooks_without_solutions(tmp_path):
    folder = tmp_path / "Übung [1]" / "labs"
    finished = cw("labs", folder, "--json")
    assert (finished.status, len(finished.json["written"]), finished.json["kept"]) == (0, 11, [])
    paths = sorted(folder.glob("*.ipynb"))
    assert [int(path.name[:2]) for path in paths] == list(NUMBERS)
    for path in paths:
        text = path.read_text(encoding="utf-8")
        nbformat.validate(nbformat.reads(text, 4))
        assert "SOLUTION" not in text
        assert "**Aims.**" in text
        assert "*Your answer:*" in text


def test_a_second_run_keeps_work_and_restores_what_is_missing(tmp_path):
    cw("labs", tmp_path)
    first, second = sorted(tmp_path.glob("*.ipynb"))[:2]
    first.write_bytes(b"my work")
    original = second.read_bytes()
    second.unlink()
    finished = cw("labs", tmp_path, "--json")
    assert (finished.status, finished.json["written"]) == (0, [str(second)])
    assert (first.read_bytes(), second.read_bytes()) == (b"my work", original)


def test_solutions_get_names_of_their_own(tmp_path):
    cw("labs", tmp_path)
    written = cw("labs", tmp_path, "--solutions", "--json").json["written"]
    assert len(written) == 10
    assert all(name.endswith("-solution.ipynb") for name in written)
    assert "k ^ (k >> 1)" in (tmp_path / "01-ladder-solution.ipynb").read_text(encoding="utf-8")
    assert "k ^ (k >> 1)" not in (tmp_path / "01-ladder.ipynb").read_text(encoding="utf-8")


@pytest.mark.parametrize(("inside", "cause"), [("", "is a file"), ("labs", "cannot write")])
def test_a_file_in_the_way_is_bad_input(tmp_path, inside, cause):
    (tmp_path / "notes").write_bytes(b"mine")
    finished = cw("labs", tmp_path / "notes" / inside, "--json")
    assert finished.status == 2
    assert cause in finished.json["error"]
    assert (tmp_path / "notes").read_bytes() == b"mine"


@pytest.mark.parametrize("number", NUMBERS)
def test_the_solution_is_what_jupytext_reads(number):
    text = source_text(number)
    unmarked = re.sub(r"^.*(BEGIN|END) SOLUTION\n|  # SOLUTION$", "", text, flags=re.MULTILINE)
    theirs = [(cell.cell_type, cell.source.strip()) for cell in jupytext.reads(unmarked, "py:percent").cells]
    ours = [(cell["cell_type"], "".join(cell["source"])) for cell in notebook(text, solved=True)["cells"]]
    assert ours == theirs


@pytest.mark.parametrize("number", NUMBERS)
def test_every_gap_is_followed_by_its_check(number):
    solved, unsolved = code_cells(number), code_cells(number, solved=False)
    gaps = [index for index, cell in enumerate(solved) if cell != unsolved[index]]
    assert [exercise_of(solved[index + 1]) for index in gaps] == list(range(1, len(gaps) + 1))
    assert re.findall(r"### Exercise (\d)", source_text(number)) == [str(n + 1) for n in range(len(gaps))]
    ast.parse("\n".join(unsolved))


@pytest.mark.parametrize("number", NUMBERS)
def test_notebooks_use_only_public_names(number):
    for node in ast.walk(ast.parse(source_text(number))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("ladderlab"):
            assert node.module == "ladderlab.labs"
            assert {alias.name for alias in node.names} <= set(ladderlab.labs.__all__)
        if isinstance(node, ast.Attribute):
            assert node.attr == "_asdict" or not node.attr.startswith("_")
            assert getattr(node.value, "id", "") != "ladderlab" or node.attr in ladderlab.__all__


@pytest.mark.parametrize(
    "body", ["# BEGIN SOLUTION\nx = 1\n", "x = 1\n# END SOLUTION\n", "f(1)  # SOLUTION\n"]
)
def test_a_broken_marker_never_hands_out_a_solution(body):
    with pytest.raises(ValueError, match="marker"):
        notebook(f"# %%\n{body}", solved=False)
