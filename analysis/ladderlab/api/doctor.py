"""`cw doctor`. This module must load without the engine, so that a broken one is reported."""

from ladderlab.checkup.result import DoctorResult
from ladderlab.checkup.run import run_checkup


def doctor(
    *, target: str | None = None, curve: str | None = None, scope: str = "auto", serial: str | None = None
) -> DoctorResult:
    """Check the packages, toolchain and simulator, and an attached scope and board. Nothing is flashed."""
    return run_checkup(target, curve, scope, serial)
