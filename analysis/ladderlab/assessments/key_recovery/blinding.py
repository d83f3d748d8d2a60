"""What a firmware's image shows of its blinding. That is public: it needs no capture's secrets."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

import numpy as np

from ladderlab.attacks.common.search import as_text
from ladderlab.campaign.plan import Plan
from ladderlab.core.arrays import Mask
from ladderlab.core.errors import InputError
from ladderlab.core.ladder import Ladder
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.swaps import executed_swaps

_RUNS = 32
"""One group of the simulator's lanes. A random bit is the same in all of them once in 2^31 times."""


def swaps_of(firmware: Firmware, inputs: Inputs) -> Mask | None:
    """The swaps that these runs execute, or None where the firmware hides them."""
    try:
        return executed_swaps(firmware, inputs)
    except InputError:
        return None


@lru_cache
def _trial(firmware: Firmware) -> tuple[Inputs, Mask | None]:
    """Runs on random keys and seeds, and their swaps."""
    plan = Plan("fixed", 0, operation=firmware.operation)
    keys = firmware.operation.draw("secret", plan.random("key", 0, _RUNS, len(plan.key)))
    inputs = replace(plan.inputs(0, _RUNS)[0], keys=keys)
    return inputs, swaps_of(firmware, inputs)


def shows_swaps(firmware: Firmware) -> bool:
    """Whether the swaps of one of our variants can be read from its image."""
    return _trial(firmware)[1] is not None


def modelled_ladder(firmware: Firmware) -> Ladder | None:
    """The firmware's ladder with the form of blinding that its image has. None if we model no such form."""
    ladder = firmware.ladder
    if ladder is None or not ladder.blinded:
        return ladder
    inputs, swaps = _trial(firmware)
    run = [rows[0].tobytes() for rows in (inputs.keys, inputs.points, inputs.seeds)]
    forms = (ladder, replace(ladder, mixes_key=True))
    executed = None if swaps is None else as_text(swaps[0])
    return next((form for form in forms if form.executed_swaps(*run) == executed), None)


def varying_steps(firmware: Firmware | None, ladder: Ladder) -> Mask:
    """The steps whose swap bit is not the same in every run. To guess one of the others is no feat."""
    if firmware is not None and ladder.blinded and (swaps := _trial(firmware)[1]) is not None:
        return np.asarray((swaps != swaps[0]).any(axis=0))
    varies = ~np.isin(np.arange(ladder.steps), list(ladder.fixed_bits(key_bits=ladder.variant is None)))
    if ladder.for_rare_keys() is not None:
        # The first swap bits of a random key are those of all keys but the rare ones.
        finder, start = ladder.key_finder(b""), ""
        while len(bits := [bit for bit in "01" if finder.starting_with(start + bit)]) == 1:
            start += bits[0]
        varies[: len(start)] = False
    return varies
