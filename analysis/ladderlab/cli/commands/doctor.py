"""`cw doctor`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ladderlab.cli.options import CurveName, Scope, Serial, option
from ladderlab.cli.output import ExitStatus, Output
from ladderlab.core.errors import InputError

_STYLES = {"failed": "bold red", "warning": "yellow"}


def command(
    out: Output,
    target: Annotated[
        str | None, option("--target", "NAME", "The board to expect. Default: whichever is attached.")
    ] = None,
    curve: CurveName = None,
    scope: Scope = None,
    serial: Serial = None,
    report: Annotated[
        Path | None,
        option("--report", "FILE", "Flash the board, test the kit, and write a report that you can send us."),
    ] = None,
    yes: Annotated[bool, option("--yes", None, "Let --report flash the board without asking.")] = False,
) -> None:
    """Check the installation, the scope and the board, and say how to fix what fails."""
    from ladderlab.api.doctor import doctor
    from ladderlab.checkup.report import WHAT_IT_DOES

    if report is not None and not yes and sys.stdin and sys.stdin.isatty():
        out.note(f"This test {WHAT_IT_DOES}. Go on? [y/N]")
        if not (yes := sys.stdin.readline().strip().lower() in ("y", "yes")):
            raise InputError("nothing was flashed, and no report was written")
    scope = "auto" if scope is None else scope
    result = doctor(
        target=target, curve=curve, scope=scope, serial=serial, report=report, yes=yes, progress=out.progress
    )
    out.result(result.to_json())
    width = max(len(check.name) for check in result.checks)
    for check in result.checks:
        out.say(f"{check.status:<7}  {check.name:<{width}}  {check.found}", _STYLES.get(check.status))
        if check.fix is not None:
            out.say(f"{'':<{width + 11}}{check.fix}")
    if report is not None:
        out.say(f"The kit {'passed' if result.ok else 'did not pass'}. The report is in {report}", "bold")
    if not result.ok:
        raise typer.Exit(ExitStatus.FAILED)
