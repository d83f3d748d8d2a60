"""Which control an attack gets on a firmware, and why it may get none."""

from __future__ import annotations

from ladderlab.assessments.control import NO_PLAIN_BUILD, Twin, mismatch, why_no_frozen_twin, why_no_twin
from ladderlab.assessments.key_recovery.attempt import Attempt
from ladderlab.assessments.key_recovery.blinding import modelled_ladder, shows_swaps
from ladderlab.assessments.key_recovery.image_start import image_predictor
from ladderlab.attacks.common.attack import Attack
from ladderlab.campaign.setup import Setup
from ladderlab.core.wording import listed
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.parts import is_built_in, part_files

_ALIVE = 0.5
"""A live probe shows about as much of the steps' common pattern as the control's did, and a dead one none."""


def wanted_twin(attack: Attack, setup: Setup) -> Twin:
    """The control that is recorded for an attack.

    Outside code cannot be built another way, and the cycles of another build are not the same part of a run.
    """
    is_same_part = (setup.window and setup.window.steps) or (attack.ranks and setup.spans_run)
    is_ours = setup.firmware and not setup.firmware.own and is_same_part
    return attack.control if is_ours else "frozen"


def twin_given(attack: Attack, setup: Setup, control: Setup) -> Twin:
    """The kind of twin that `control` is, or else the kind that it is nearest to."""
    ours, theirs = setup.firmware, control.firmware
    if wanted_twin(attack, setup) == "frozen" or not (ours and theirs):
        return "frozen"
    if attack.control == "unprotected" and not mismatch(setup, control, "unprotected"):
        return "unprotected"
    return "frozen" if ours.identity == theirs.identity else "plain swap"


def why_no_control(attack: Attack, setup: Setup) -> str | None:
    """Why no control of this attack is bound to fire on this firmware, if none is.

    Firmware that has the plain swap is its own control, so it has one: that control has failed.
    """
    firmware, twin = setup.firmware, wanted_twin(attack, setup)
    if firmware is None or setup.inputs.frozen_rng:
        return None
    if firmware.own:
        return _why_none_on_outside_code(attack, setup)
    if not shows_swaps(firmware):
        return "the swaps that the firmware executes are not known, so no guess can be scored"
    if twin != "frozen":
        return NO_PLAIN_BUILD if why_no_twin(setup, twin) == NO_PLAIN_BUILD else None
    return why_no_frozen_twin(setup) or (
        _why_unpredictable(attack, firmware) if attack.needs_points else None
    )


def _why_none_on_outside_code(attack: Attack, setup: Setup) -> str | None:
    if not attack.place_steps:
        return "outside code cannot be built with the plain swap, nor can its random values be predicted"
    if why := why_no_frozen_twin(setup):
        return why
    if attack.predicts_values and image_predictor(setup.image) is None:
        return (
            "its control would have to predict how the code uses its random bytes, and the code's memory "
            "shows no ladder of packed numbers that is randomized only at its start"
        )
    return None


def _why_unpredictable(attack: Attack, firmware: Firmware) -> str | None:
    """Why the attack may fail even if it knows the seed."""
    if modelled_ladder(firmware) is None:
        return "its control would have to predict a blinding that is not that of scalar_blinded.c"
    if not attack.predicts_values:
        return None
    files = part_files(firmware)
    if firmware.variant.scalar == "blinded" and firmware.variant.key == "copy":
        del files["scalar"]
    if own := [part for part, file in files.items() if not is_built_in(file)]:
        return f"its control would have to predict the values of the variant's own {listed(own)}"
    if files["swap"].endswith(("swap_masked.c", "swap_signed.c")) and files["start"].endswith(
        "start_plain.c"
    ):
        return "its control would have to predict the masked swap after a plain start"
    return None


def probe_doubt_by_steps(tested: Attempt, control: Attempt) -> str | None:
    """A board's probe may have died. Two builds have different traces, but each repeats from step to step."""
    ours, theirs = (
        each.steps.mean.var() / (each.steps.mean.var() + each.steps.variance.mean())
        for each in (tested, control)
    )
    if ours > _ALIVE * theirs:
        return None
    return "their steps do not repeat as the control's do: check the probe and the trigger"
