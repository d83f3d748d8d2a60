"""`cw bench`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ladderlab.api._arguments import PathLike, Progress, choose_firmware
from ladderlab.errors import InputError

if TYPE_CHECKING:
    from ladderlab.assess.overhead.result import BenchResult
    from ladderlab.firmware.image import Firmware


def bench(
    *,
    firmware: Firmware | None = None,
    target: str | None = None,
    variant: PathLike | None = None,
    validate: bool | None = None,
    field: str | None = None,
    timing: str | None = None,
    ops: bool = False,
    progress: Progress | None = None,
) -> BenchResult:
    """Cycles, flash and stack on the simulator, with the overhead over `base` and the published figures.

    With no argument, this covers every target and variant, with and without validation. Each argument
    narrows that, and `firmware` gives the one row of that image. `ops` adds each field operation.
    """
    from ladderlab.assess.overhead import survey

    if firmware is None:
        return survey.of_catalogue(target, variant, validate, field, timing, ops=ops, progress=progress)
    if field is not None:
        raise InputError("give either firmware or field, not both")
    return survey.of_image(choose_firmware(firmware, target, variant, bool(validate)), timing, ops=ops)
