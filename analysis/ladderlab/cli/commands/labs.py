from pathlib import Path
from typing import Annotated

import typer

from ladderlab.cli.options import option
from ladderlab.cli.output import Output
from ladderlab.core.errors import InputError


def command(
    out: Output,
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]", help="Where the notebooks go. With --grade, the answers.", show_default=False
        ),
    ] = None,
    solutions: Annotated[bool, option("--solutions", None, "Write the solved notebooks instead.")] = False,
    grade: Annotated[
        Path | None, option("--grade", "FILE", "Mark this table of students and keys: CSV or a workbook.")
    ] = None,
    answers: Annotated[
        Path | None, option("--answers", "DIR", "The challenge's answers. Default: the only *-answers here.")
    ] = None,
) -> None:
    """Write the course's notebooks into a folder, or mark handed-in keys. No file is overwritten."""
    if grade is not None:
        if solutions:
            raise InputError("--grade writes no notebooks: drop --solutions")
        if folder and answers:
            raise InputError("name the answers once: as DIR, or with --answers")
        _grade(grade, answers or folder, out)
    elif answers is not None:
        raise InputError("--answers is for marking: name the handed-in keys with --grade FILE")
    elif folder is None:
        raise InputError("name a folder DIR for the notebooks, or a table of keys with --grade FILE")
    else:
        _write(folder, solutions, out)


def _write(folder: Path, solutions: bool, out: Output) -> None:
    from ladderlab.core.wording import quoted
    from ladderlab.labs import write_notebooks

    handout = write_notebooks(folder, solutions=solutions)
    out.result(handout.to_json())
    for path in sorted(handout.written + handout.kept):
        out.say(f"{'Wrote' if path in handout.written else 'Kept '} {path}")
    if handout.kept:
        out.say("For a new copy of a file, rename or remove it and run this again.")
    out.say(f"Open them with: jupyter lab {quoted(handout.path)}")


def _grade(handed_in: Path, answers: Path | None, out: Output) -> None:
    from ladderlab.labs import grade

    grades = grade(handed_in, answers)
    out.result(grades.to_json())
    for each in grades.marks:
        out.say(f"{each.student}  {each.mark:<7}  {each.note}".rstrip())
    out.say(f"{grades.right} of {len(grades.marks)} keys are right, by {grades.answers}.")
    for row in grades.unknown:
        out.warn(f"{handed_in}, {row}")
