"""`cw doctor`."""

from typing import Annotated

import typer

from ladderlab.cli.options import CurveName, Scope, Serial, option
from ladderlab.cli.output import ExitStatus, Output

_STYLES = {"failed": "bold red", "warning": "yellow"}


def command(
    out: Output,
    target: Annotated[
        str | None, option("--target", "NAME", "The board to expect. Default: whichever is attached.")
    ] = None,
    curve: CurveName = None,
    scope: Scope = None,
    serial: Serial = None,
) -> None:
    """Check the installation, the scope and the board, and say how to fix what fails."""
    from ladderlab.api.doctor import doctor

    result = doctor(target=target, curve=curve, scope="auto" if scope is None else scope, serial=serial)
    out.result(result.to_json())
    width = max(len(check.name) for check in result.checks)
    for check in result.checks:
        out.say(f"{check.status:<7}  {check.name:<{width}}  {check.found}", _STYLES.get(check.status))
        if check.fix is not None:
            out.say(f"{'':<{width + 11}}{check.fix}")
    if not result.ok:
        raise typer.Exit(ExitStatus.FAILED)
