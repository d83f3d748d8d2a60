"""`cw doctor`. This module must load without the engine, so that a broken one is reported."""

from functools import partial
from typing import Any

from ladderlab.checkup.report import report_on_kit
from ladderlab.checkup.result import DoctorResult
from ladderlab.checkup.run import run_checkup
from ladderlab.core.arguments import PathLike, refuse, user_path
from ladderlab.core.progress import Progress
from ladderlab.core.wording import option
from ladderlab.rigs.scopes import require_hardware


def doctor(
    *,
    target: str | None = None,
    curve: str | None = None,
    scope: str = "auto",
    serial: str | None = None,
    report: PathLike | None = None,
    yes: bool = False,
    progress: Progress | None = None,
) -> DoctorResult:
    """Check the packages, toolchain and simulator, and an attached scope and board.

    Nothing is flashed, unless `report` names a file. Then the kit gets an acceptance test, which erases the
    board and so needs `yes=True`. The file is written even if a step fails, and holds nothing private.
    """
    if report is None:
        refuse({"yes": yes}, f"allows the flashing that {option('report')} does, and is of no use without it")
        return run_checkup(target, curve, scope, serial)
    require_hardware(scope, f"{option('report')} tests an attached kit, and not the simulator")
    t_test = partial(_t_test, progress=progress)
    return report_on_kit(user_path(report), target, curve, serial, t_test, yes=yes)


def _t_test(**options: Any) -> Any:
    from ladderlab.api.tvla import tvla  # It needs the engine.

    return tvla(**options)
