"""The control behind every "nothing found": a twin experiment in which a leak must be found."""

from dataclasses import replace
from typing import Literal

import numpy as np

from ladderlab.campaign.setup import Setup, condition_name
from ladderlab.core.errors import InputError
from ladderlab.core.wording import flag, option
from ladderlab.firmware.build import build_firmware
from ladderlab.rigs.sim.models import model_argument
from ladderlab.store import Capture

Twin = Literal["frozen", "unprotected", "itself"]
"""What a control changes: it holds the randomness constant, runs `base`, or watches the very same runs."""

_ALIKE = 0.5
"""Mean traces of one program on one live probe correlate at nearly 1, and those of a dead probe at 0."""
_COMPARED = np.s_[:64, :100_000]
"""Enough traces and samples to tell those two apart, and few enough to read at once."""


def twin_of(setup: Setup, twin: Twin) -> Setup:
    """The conditions that a control of `setup` must have."""
    if twin == "unprotected":
        return replace(setup, firmware=build_firmware(setup.image.target, "base"))
    return setup.frozen() if twin == "frozen" else setup


def mismatch(test: Setup, control: Setup, twin: Twin = "frozen") -> str | None:
    """Why `control` cannot vouch for `test`, if it cannot. This is the only comparison of the two."""
    for name, wanted, found in twin_of(test, twin).differences(control):
        if name == "frozen_rng" and twin == "frozen":
            return f"it was not captured with {option('frozen_rng', True)}"
        if name == "key":
            return "it was captured with another key"
        return f"its {condition_name(name)} is {found}, not {wanted}"
    return None


def check_control(test: Setup, control: Capture, tested: Capture | None = None) -> None:
    """Refuse a capture that cannot be the frozen twin of `test`. `tested` has the test's stored traces."""
    if tested is not None and control.path.resolve() == tested.path.resolve():
        frozen = (
            "" if control.frozen_rng else f": that is another capture, made with {option('frozen_rng', True)}"
        )
        raise InputError(f"{control.path} cannot be its own control{frozen}")
    if why := mismatch(test, Setup.of(control)):
        remedy, its = "", control.model
        if test.stored and test.firmware:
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
