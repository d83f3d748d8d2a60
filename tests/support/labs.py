"""Runs a lab as a student who gets every exercise wrong before getting it right."""

import re

from ladderlab.labs.sources import notebook, sources

NUMBERS = range(1, 10)
_CHECK = re.compile(r"^lab\.check\((\d+)", re.MULTILINE)
_IGNORES_SOURCE = re.compile(r"ladderlab\.(attack|fault|bench|timing)\(|\bstopped\b")


def source_text(number):
    return sources()[number - 1].read_text(encoding="utf-8")


def code_cells(number, solved=True, source="simulator"):
    text = source_text(number).replace('SOURCE = "simulator"', f"SOURCE = {source!r}")
    return ["".join(cell["source"]) for cell in notebook(text, solved=solved)["cells"] if "outputs" in cell]


def exercise_of(cell):
    """The number of the exercise that a cell checks, if it checks one."""
    found = _CHECK.search(cell)
    return found and int(found[1])


def trial(number, mistakes):
    """(code, the exercise whose check must fail there or None) for each cell to run.

    Each exercise comes unsolved, then with each of its `mistakes` put into the solution, then solved.
    """
    solved, unsolved = code_cells(number), code_cells(number, solved=False)
    for right, gap, check in zip(solved, unsolved, [*solved[1:], ""], strict=True):
        if exercise := exercise_of(check):
            wrong = [right.replace(old, new) for old, new in mistakes.get((number, exercise), [])]
            assert right not in wrong
            for attempt in [gap, *wrong]:
                yield attempt, None
                yield check, exercise
        yield right, None


def run_here(number, source):
    """Runs the solution in this process, less the long cells that ignore SOURCE. Returns its variables."""
    names = {}
    for cell in code_cells(number, source=source):
        if not _IGNORES_SOURCE.search(cell):
            exec(cell, names)
    return names
