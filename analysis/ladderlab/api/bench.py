"""`cw bench`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ladderlab.api._arguments import choose_firmware
from ladderlab.api.build import build
from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import InputError
from ladderlab.core.progress import Progress, no_progress
from ladderlab.firmware.catalog import load_target
from ladderlab.rigs import attached_target, resolve_scope, scope_of

if TYPE_CHECKING:
    from ladderlab.assessments.cost.result import BenchResult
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
    scope: str = "sim",
    serial: str | None = None,
    progress: Progress | None = None,
) -> BenchResult:
    """Cycles, flash and stack on the simulator, with the overhead over `base` and the published figures.

    With no argument, this covers every target and variant, with and without validation. Each argument
    narrows that, and `firmware` gives the one row of that image. `ops` adds each field operation.

    With `scope="hardware"` the cycles are the trigger's count on the attached board, row by row.
    """
    from ladderlab.assessments.cost import survey

    if scope != "sim" or serial is not None:
        scope = resolve_scope(scope, serial) if firmware is None else scope_of(firmware, scope, serial)
    if scope == "hardware":
        from ladderlab.assessments.cost.on_board import count_on_board

        if timing is not None:
            raise InputError("--timing is for the simulator, and this runs on a board: add --scope sim")
        if firmware is None:
            target = attached_target(scope, serial) if target is None else target
            timing = load_target(str(target)).chip["timings"][0]
        options: dict[str, Any] = {"target": target, "variant": variant, "validate": validate, "field": field}
        rows = bench(firmware=firmware, **options, timing=timing, ops=True, progress=progress)
        images = [
            firmware
            or build(
                target=row.target, variant=variant or row.variant, validate=row.validate, field=row.field
            )
            for row in rows.rows
        ]
        measured = count_on_board(rows, images, serial, progress or no_progress)
        return measured if ops else replace(measured, operations=())

    if firmware is None:
        return survey.of_catalogue(target, variant, validate, field, timing, ops=ops, progress=progress)
    if field is not None:
        raise InputError("give either firmware or field, not both")
    return survey.of_image(choose_firmware(firmware, target, variant, bool(validate)), timing, ops=ops)
