from pathlib import Path
from typing import Annotated

import typer

from ladderlab.cli.options import option
from ladderlab.cli.output import Output


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the notebooks go.")],
    out: Output,
    solutions: Annotated[bool, option("--solutions", None, "Write the solved notebooks instead.")] = False,
) -> None:
    """Write the course's notebooks into a folder. Files that are there stay as they are."""
    from ladderlab.core.wording import quoted
    from ladderlab.labs import write_notebooks

    handout = write_notebooks(folder, solutions=solutions)
    out.result(handout.to_json())
    for path in sorted(handout.written + handout.kept):
        out.say(f"{'Wrote' if path in handout.written else 'Kept '} {path}")
    if handout.kept:
        out.say("For a new copy of a file, rename or remove it and run this again.")
    out.say(f"Open them with: jupyter lab {quoted(handout.path)}")
