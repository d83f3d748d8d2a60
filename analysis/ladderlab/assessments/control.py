"""The control behind every "nothing found": a twin experiment in which a leak must be found."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Literal

import numpy as np

from ladderlab.campaign.during import window_during
from ladderlab.campaign.plan import Plan
from ladderlab.campaign.setup import Setup, condition_name
from ladderlab.campaign.slicing import sliced_alike
from ladderlab.core.errors import BuildError, InputError
from ladderlab.core.slices import STEP_CYCLES, SliceWindow
from ladderlab.core.window import Window
from ladderlab.core.wording import flag, option
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.catalog import VARIANTS, variant_names
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.parts import part_files
from ladderlab.firmware.variant import Variant
from ladderlab.operations.catalog import load_operation
from ladderlab.rigs.sim.models import model_argument
from ladderlab.store import Capture

Twin = Literal["frozen", "plain swap", "unprotected", "unvalidated", "itself"]
"""What a control changes.

It holds the randomness constant, runs the same firmware with the plain swap, runs `base`, runs the same
firmware without validation, or watches the very same runs.
"""
TWIN_WORDS: dict[Twin, str] = {
    "frozen": "With the randomness frozen",
    "plain swap": "With the plain swap",
    "unvalidated": "Without validation",
}
"""How a sentence about a control begins."""

NO_PLAIN_BUILD = "the firmware does not build with the plain swap in place of its own"

_PLAIN_SWAP = VARIANTS / "swap_mask.c"
_BY_LENGTH = ("bits", "streamed", "stitched", STEP_CYCLES)
"""A scope chooses these settings by the length of a trace, which differs between two builds."""

_ALIKE = 0.5
"""Mean traces of one program on one live probe correlate at nearly 1, and those of a dead probe at 0."""
_COMPARED = np.s_[:64, :100_000]
"""Enough traces and samples to tell those two apart, and few enough to read at once."""


def twin_of(setup: Setup, twin: Twin) -> Setup:
    """The conditions that a control of `setup` must have."""
    if twin == "unprotected":
        # We have no firmware for a function that is no key agreement, so X25519 stands in for it.
        operation, plan, window = load_operation(setup.image.curve), setup.plan, setup.window
        base = build_firmware(setup.image.target, "base", operation=operation)
        if setup.image.target.stand_in and setup.rig:
            # Our firmware runs on a board in this core's place, and the board may lack its timing.
            setup = replace(setup, rig=replace(setup.rig, timing=base.timing_name(None)))
        if operation is not plan.operation:
            chosen = plan.chosen if plan.operation.is_checked else {}
            plan = Plan(plan.kind, plan.seed, **chosen, frozen_rng=plan.frozen_rng, operation=operation)
        if window and window.steps and (beyond := window.stop - base.variant.steps) > 0:
            window = Window(max(0, window.start - beyond), base.variant.steps)
        return replace(setup, firmware=base, plan=plan, window=window, samples=None)
    if twin == "plain swap":
        return _on_other_build(setup, _with_plain_swap(setup.image))
    if twin == "unvalidated":
        image, variant = setup.image, _sources_of(setup.image)
        assert variant is not None
        return replace(setup, firmware=build_firmware(image.target, variant, field=image.field), samples=None)
    return setup.frozen() if twin == "frozen" else setup


def _on_other_build(setup: Setup, firmware: Firmware | None) -> Setup:
    """The same conditions for another build. A window of the whole run stays one, as does a call."""
    other = replace(setup, firmware=firmware, samples=None)
    if firmware and isinstance(setup.window, SliceWindow):
        return replace(other, window=sliced_alike(firmware, setup.window, setup.timing) or setup.window)
    if firmware and setup.during:
        with suppress(InputError):  # the other build may lack the function
            return replace(other, window=window_during(firmware, setup.during, setup.timing, setup.plan))
    return replace(other, window=Window(0, other.run_cycles, "cycles")) if setup.spans_run else other


def _sources_of(firmware: Firmware) -> Variant | None:
    """The firmware's variant with its files. One from a capture has them only if it is ours, unchanged."""
    if firmware.variant.parts:
        return firmware.variant
    name, operation = firmware.variant.name, firmware.operation
    if firmware.own or not firmware.target.folders or name not in variant_names(operation):
        return None
    ours = build_firmware(
        firmware.target, name, validate=firmware.validate, field=firmware.field, operation=operation
    )
    return ours.variant if ours.build_hash == firmware.build_hash else None


@cache
def _with_plain_swap(firmware: Firmware) -> Firmware:
    variant = _sources_of(firmware)
    assert variant is not None
    plain = replace(
        variant,
        title=f"{variant.title}, with the plain swap",
        parts={**variant.parts, "swap": _PLAIN_SWAP},
        indexed=False,
    )
    return build_firmware(firmware.target, plain, validate=firmware.validate, field=firmware.field)


def why_no_twin(setup: Setup, twin: Twin) -> str | None:
    """Why `setup` can have no control of this kind, if it can have none."""
    if twin == "unvalidated":
        can_be_built = setup.image.validate and _sources_of(setup.image)
        return None if can_be_built else "the firmware cannot be built without its checks"
    if twin != "plain swap":
        return why_no_frozen_twin(setup) if twin == "frozen" else None
    if setup.firmware is None or setup.firmware.own:
        return "only one of our variants can be built again with the plain swap"
    if (variant := _sources_of(setup.firmware)) is None:
        return "the sources of its firmware are not known, so it cannot be built with the plain swap"
    if variant.parts["swap"] == _PLAIN_SWAP:
        return "the firmware has the plain swap itself, so it should have leaked"
    try:
        plain = _with_plain_swap(setup.firmware)
    except BuildError:
        return NO_PLAIN_BUILD
    if isinstance(setup.window, SliceWindow) and not sliced_alike(plain, setup.window, setup.timing):
        return "with the plain swap, its steps do not have this slice"
    return None


def mismatch(test: Setup, control: Setup, twin: Twin = "frozen") -> str | None:
    """Why `control` cannot vouch for `test`, if it cannot. This is the only comparison of the two."""
    if twin == "plain swap":
        if why := _why_not_plain_swap_of(test.image, control.image):
            return why
        twinned = _on_other_build(test, control.firmware)
    else:
        twinned = twin_of(test, twin)
    if twin in ("plain swap", "unprotected"):
        twinned, control = (
            replace(
                each, reported={key: value for key, value in each.reported.items() if key not in _BY_LENGTH}
            )
            for each in (twinned, control)
        )
    for name, wanted, found in twinned.differences(control):
        if name == "frozen_rng" and twin == "frozen":
            return f"it was not captured with {option('frozen_rng', True)}"
        if name == "key":
            return "it was captured with another key"
        return f"its {condition_name(name)} is {found}, not {wanted}"
    return None


def _why_not_plain_swap_of(firmware: Firmware, other: Firmware) -> str | None:
    """The two images are compared, so the twin may have any name, and neither needs its sources."""
    if firmware.own or other.own:
        return "only one of our variants has a twin with the plain swap"
    wanted, found = (
        {name: each.describe()[name] for name in ("target", "field", "validate", "steps", "scalar")}
        | {"curve": each.curve}
        | {f"{part} part": file for part, file in part_files(each).items()}
        for each in (firmware, other)
    )
    wanted["swap part"] = f"{VARIANTS.name}/{_PLAIN_SWAP.name}"
    for name, value in wanted.items():
        if found[name] != value:
            return (
                f"its firmware is {other.identity}, which is neither {firmware.identity} nor that with the "
                f"plain swap: its {name} is {found[name]}, not {value}"
            )
    return None


def check_control(
    test: Setup, control: Capture, tested: Capture | None = None, twin: Twin = "frozen"
) -> None:
    """Refuse a capture that cannot be that twin of `test`. `tested` has the test's stored traces."""
    if tested is not None and control.path.resolve() == tested.path.resolve():
        frozen = (
            "" if control.frozen_rng else f": that is another capture, made with {option('frozen_rng', True)}"
        )
        raise InputError(f"{control.path} cannot be its own control{frozen}")
    if why := mismatch(test, Setup.of(control), twin):
        remedy, its = "", control.model
        if twin == "plain swap":
            remedy = (
                f'. Record one alike, of a variant that extends this one with swap = "{_PLAIN_SWAP.name}"'
            )
        elif test.stored and test.firmware:
            remedy = f". This records one: {test.frozen().command('capture')}"
        elif test.firmware and test.model and its and not mismatch(test.under(its), Setup.of(control)):
            remedy = (
                f". To test under its model, give {option('model', model_argument(its, test.image.target))}"
            )
        raise InputError(f"{control.path} cannot be the control: {why}{remedy}")


def why_no_frozen_twin(setup: Setup) -> str | None:
    """Why freezing the randomness would give the same experiment again, if it would."""
    firmware = setup.firmware
    if setup.inputs.frozen_rng:
        return "its randomness was frozen, so it should have leaked"
    if firmware is None or firmware.variant.randomized:
        return None
    if firmware.own:
        return (
            f"there is no control without {flag('rng_function')}, "
            "and code with no randomness should have leaked"
        )
    return "the firmware has no randomness to freeze, so it should have leaked"


def how_to_get_control(setup: Setup) -> str:
    if setup.firmware is None or setup.window is None:
        return f"give traces of the same set-up with its randomness held constant as {flag('control')} DIR"
    return f"record one with `{setup.frozen().command('capture')}`, and give it as {flag('control')} DIR"


def probe_doubt(setup: Setup, capture: Capture, control: Capture) -> str | None:
    """A board's probe may have died between two captures. They then do not show the same program."""
    if setup.rig is None or setup.repeatable or not (len(capture) and len(control)):
        return None
    means = [each.traces[_COMPARED].mean(axis=0) for each in (capture, control)]
    if all(mean.std() > 0 for mean in means) and np.corrcoef(*means)[0, 1] > _ALIKE:
        return None
    return "they do not look like the control's traces: check the probe and the trigger"
