"""Runs a lab as a student who gets every exercise wrong before getting it right."""

import re
import textwrap

from ladderlab.labs.sources import notebook, sources

NUMBERS = range(1, 11)
_CHECK = re.compile(r"^lab\.check\((\d+)", re.MULTILINE)
_IGNORES_SOURCE = re.compile(r"lab\.(attack|fault|bench|timing)\(|\bstopped\b|\bwhole = ")
_GAP = re.compile(r"^( *)(?:\.\.\.  #|//) Your code here$|\.\.\.  # Your answer here$", re.MULTILINE)


def source_text(number):
    return sources()[number - 1].read_text(encoding="utf-8")


def code_cells(number, solved=True, source="simulator"):
    text = source_text(number).replace('SOURCE = "simulator"', f"SOURCE = {source!r}")
    return ["".join(cell["source"]) for cell in notebook(text, solved=solved)["cells"] if "outputs" in cell]


def exercise_of(cell):
    """The number of the exercise that a cell checks, if it checks one."""
    found = _CHECK.search(cell)
    return found and int(found[1])


def answered(solved, unsolved, answer):
    """An exercise's cell with this answer: the text of its gap, or a pair (old, new) to edit the solution."""
    if isinstance(answer, tuple):
        assert answer[0] in solved, answer
        return solved.replace(*answer)
    return _GAP.sub(lambda gap: textwrap.indent(answer, gap[1] or ""), unsolved)


def trial(number, answers):
    """(code, the exercise that it checks or None, whether that must pass) for each cell to run.

    Each exercise comes unsolved, then with each of its wrong and right `answers`, and then with the solution.
    """
    solved, unsolved = code_cells(number), code_cells(number, solved=False)
    for solution, gap, check in zip(solved, unsolved, [*solved[1:], ""], strict=True):
        if exercise := exercise_of(check):
            right, wrong = (
                [answered(solution, gap, it) for it in each] for each in answers[number, exercise]
            )
            for attempt in [gap, *wrong, *right]:
                yield attempt, None, True
                yield check, exercise, attempt in right
        yield solution, exercise_of(solution), True


def run_here(number, source, cells=None):
    """Runs the solution in this process, less the long cells that ignore SOURCE. Returns its variables."""
    names = {}
    for cell in cells or code_cells(number, source=source):
        if not _IGNORES_SOURCE.search(cell):
            exec(cell, names)
    return names
