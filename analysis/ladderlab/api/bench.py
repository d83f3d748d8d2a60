"""`cw bench`."""

from ladderlab.assessments.cost.result import BenchResult
from ladderlab.assessments.cost.survey import survey
from ladderlab.core.arguments import PathLike
from ladderlab.core.progress import Progress, no_progress
from ladderlab.firmware.image import Firmware


def bench(
    *,
    firmware: Firmware | None = None,
    target: PathLike | None = None,
    curve: str | None = None,
    variant: PathLike | None = None,
    validate: bool | None = None,
    field: str | None = None,
    timing: str | None = None,
    ops: bool = False,
    scope: str = "sim",
    serial: str | None = None,
    progress: Progress | None = None,
) -> BenchResult:
    """Cycles, flash and stack on the simulator, with the overhead over `base` and the published figures.

    With no argument, this covers every target and variant of X25519, with and without validation. `curve`
    chooses another curve. Each other argument narrows the rows, and `firmware` gives the one row of that
    image. `ops` adds each field operation.

    With `scope="hardware"` the cycles are the trigger's count on the attached board, row by row.
    """
    return survey(locals(), progress or no_progress)
