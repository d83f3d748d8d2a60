"""Builds and measures the rows of a table."""

import os
from collections.abc import Callable

from ladderlab.assessments.cost.measure import Baseline
from ladderlab.assessments.cost.result import BenchResult
from ladderlab.assessments.cost.selection import Setting, select, settings
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.image import Firmware


def of_catalogue(
    target: str | None,
    variant: str | os.PathLike[str] | None,
    validate: bool | None,
    field: str | None,
    timing: str | None,
    *,
    ops: bool,
    progress: Callable[[str, int, int], None] | None,
) -> BenchResult:
    chosen = select(target, variant, validate, field, timing)
    baselines: dict[Setting, Baseline] = {}
    rows = []
    for done, (setting, each, checked) in enumerate(chosen):
        if progress:
            progress("Building and running", done, len(chosen))
        if setting not in baselines:
            baselines[setting] = Baseline(setting)
        rows.append(
            baselines[setting].compare(
                build_firmware(setting.target, each, validate=checked, field=setting.field)
            )
        )
    if progress:
        progress("Building and running", len(chosen), len(chosen))
    operations = [row for baseline in baselines.values() for row in baseline.operations] if ops else []
    return BenchResult(tuple(rows), tuple(operations))


def of_image(firmware: Firmware, timing: str | None, *, ops: bool) -> BenchResult:
    """Code with arithmetic of its own is compared with `base` on the target's default."""
    setting = settings(firmware.target.name, firmware.field or None, timing)[0][0]
    baseline = Baseline(setting)
    return BenchResult((baseline.compare(firmware),), tuple(baseline.operations if ops else ()))
