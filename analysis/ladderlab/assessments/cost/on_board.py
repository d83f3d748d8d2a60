"""Puts a board's trigger counts in the place of the simulator's cycles."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from ladderlab.assessments.cost.published import multiplications_per_step
from ladderlab.assessments.cost.result import BenchResult
from ladderlab.assessments.cost.rows import NO_OVERHEAD, BenchRow
from ladderlab.campaign.checks import check_whole_runs
from ladderlab.campaign.plan import Plan
from ladderlab.core.errors import RigError
from ladderlab.core.progress import Progress, notes
from ladderlab.core.wording import option
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.image import Firmware
from ladderlab.operations.catalog import load_operation
from ladderlab.rigs.settings import RigSettings


def count_on_board(
    simulated: BenchResult,
    firmwares: Sequence[Firmware],
    board: RigSettings,
    progress: Progress,
) -> BenchResult:
    """`simulated` has a row for each of `firmwares`, and its operations. Each image is flashed in turn."""

    @cache
    def count(firmware: Firmware) -> int:
        inputs, _ = Plan("fixed", seed=0, operation=firmware.operation).inputs(0, 1)
        with board.open(firmware) as rig:
            if not rig.counts_cycles:
                raise RigError(
                    f"the Nano cannot count cycles: use another scope, or {option('scope', 'sim')}"
                )
            first, second = (int(check_whole_runs(rig, inputs).cycles[0]) for _ in range(2))
        if abs(first - second) > 1:
            raise RigError(
                f"the same run took {first:,} and then {second:,} cycles: check the trigger's wire"
            )
        return first

    def measure(row: BenchRow, firmware: Firmware) -> BenchRow:
        product = next(
            each
            for each in simulated.operations
            if each.operation == "fe_mul" and row.field in ("", each.field)
        )
        operation = load_operation(firmware.curve)
        base = count(build_firmware(firmware.target, "base", field=product.field, operation=operation))
        cycles = count(firmware)
        notes.info(f"{row.label}: {cycles:,} cycles, and {row.cycles:,} on the simulator.")
        extra = cycles - base
        row = replace(
            row,
            cycles=cycles,
            milliseconds=1000 * cycles / firmware.target.chip["clock_hz"],
            overhead_cycles=extra,
            overhead_percent=100 * extra / base,
            overhead_multiplications=multiplications_per_step(
                extra - row.generator_cycles, product.cycles, operation
            ),
        )
        return row if firmware.curve else replace(row, **NO_OVERHEAD)

    rows = []
    for done, (row, firmware) in enumerate(zip(simulated.rows, firmwares, strict=True)):
        progress("Flashing and running", done, len(firmwares))
        rows.append(measure(row, firmware))
    progress("Flashing and running", len(rows), len(rows))
    return replace(simulated, rows=tuple(rows), origin="measured")
