"""Builds and measures the rows of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ladderlab.assessments.cost.measure import Baseline, measure_cost, row_alone
from ladderlab.assessments.cost.on_board import count_on_board
from ladderlab.assessments.cost.result import BenchResult
from ladderlab.assessments.cost.selection import Basis, bases, select
from ladderlab.campaign.setup import Setup
from ladderlab.core.arguments import refuse
from ladderlab.core.errors import InputError
from ladderlab.core.progress import Progress
from ladderlab.core.wording import option
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.catalog import load_target
from ladderlab.firmware.image import Firmware, only_simulated
from ladderlab.firmware.recipe import DEFAULT_TARGET
from ladderlab.firmware.target import MAC
from ladderlab.operations.catalog import load_operation
from ladderlab.rigs.scopes import attached_target, chosen_scope, resolve_scope
from ladderlab.rigs.settings import RigSettings


def survey(options: Mapping[str, Any], progress: Progress) -> BenchResult:
    """The table that the keywords of `ladderlab.bench` ask for."""
    if options["firmware"] is None:
        table = _of_catalogue(options, progress)
    elif options["field"] is not None:
        raise InputError("give either firmware or field, not both")
    else:
        table = of_setup(Setup.choose(options), progress)
    return table if options["ops"] else replace(table, operations=())


def of_setup(setup: Setup, progress: Progress) -> BenchResult:
    """The one row of an image.

    Code with arithmetic of its own is compared with `base` on the target's default, if a board has its core.
    """
    firmware, rig = setup.image, setup.rig or RigSettings()
    timing = rig.timing if firmware.has_harness else firmware.timing_name(rig.timing)
    if timing and firmware.target.stand_in:
        return BenchResult((row_alone(firmware, timing, measure_cost(firmware, timing)),))
    basis = bases(firmware.target, firmware.field or None, timing, load_operation(firmware.curve))[0][0]
    return _measured([(basis, firmware)], rig, progress)


def _of_catalogue(options: Mapping[str, Any], progress: Progress) -> BenchResult:
    target, timing, serial = options["target"], options["timing"], options["serial"]
    scope = options["scope"]
    if (options["field"] or "").strip().lower() == MAC:
        if chosen_scope(scope) == "hardware" or serial is not None:
            raise InputError(only_simulated())
        scope = "sim"
    rig = RigSettings(resolve_scope(scope, serial), serial=serial)
    if not rig.abilities.sees_inside:
        refuse(
            {"timing": timing},
            f"is for the simulator, and this runs on a board: add {option('scope', 'sim')}",
        )
        target = target or attached_target(rig.scope, serial) or DEFAULT_TARGET
        timing = load_target(target).chip["timings"][0]
    operation, images = load_operation(options["curve"]), []
    chosen = select(target, options["variant"], options["validate"], options["field"], timing, operation)
    for done, (basis, variant, validate) in enumerate(chosen):
        progress("Building", done, len(chosen))
        images.append((basis, build_firmware(basis.target, variant, validate=validate, field=basis.field)))
    return _measured(images, rig, progress)


def _measured(images: Sequence[tuple[Basis, Firmware]], rig: RigSettings, progress: Progress) -> BenchResult:
    """All figures come from the simulator. A board then counts the cycles again."""
    baselines: dict[Basis, Baseline] = {}
    rows = []
    for done, (basis, firmware) in enumerate(images):
        progress("Running", done, len(images))
        if basis not in baselines:
            baselines[basis] = Baseline(basis)
        rows.append(baselines[basis].compare(firmware))
    progress("Running", len(images), len(images))
    table = BenchResult(
        tuple(rows), tuple(row for baseline in baselines.values() for row in baseline.operations)
    )
    if rig.abilities.sees_inside:
        return table
    return count_on_board(table, [firmware for _, firmware in images], rig, progress)
