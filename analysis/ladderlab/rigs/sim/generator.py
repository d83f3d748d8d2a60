"""Where a run is in our random generator. In outside code, that is no part of what is being judged."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ladderlab.core.arrays import Indices
from ladderlab.core.errors import SimulationError
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.calls import calls_of
from ladderlab.rigs.sim.simulator import Simulator

_FILES = ("targets/common/own/generator.", "targets/common/own/hook_")


def generator_name(firmware: Firmware) -> str | None:
    """The function that the firmware draws its random bytes from, unless it was left out as unused."""
    name = firmware.own.rng_function if firmware.own else "random_bytes"
    return name if firmware.program.has(name) else None


def has_stand_in(firmware: Firmware | None) -> bool:
    """Whether this is outside code whose generator ours replaces. A variant's generator is its own."""
    return bool(firmware and firmware.own and generator_name(firmware))


def outside_generator(firmware: Firmware, chain: Sequence[int]) -> Sequence[int]:
    """An instruction and the calls that led to it, innermost first, without those in a stand-in."""
    if not has_stand_in(firmware):
        return chain
    places = map(firmware.program.locate, chain[:-1])
    inside = [
        depth
        for depth, it in enumerate(places)
        if it.file.startswith(_FILES) or it.function == generator_name(firmware)
    ]
    return chain[max(inside, default=-1) + 1 :]


def draws(simulator: Simulator, run: Inputs, stop: int | None = None, *, as_struck: bool = False) -> Indices:
    """The start and the stop of each call of the generator in the first run, up to the cycle `stop`."""
    if (name := generator_name(simulator.firmware)) is None:
        return np.empty((0, 2), np.intp)
    return calls_of(simulator, run, [simulator.firmware.program.symbol(name)], stop=stop, as_struck=as_struck)


def generator_cycles(simulator: Simulator, run: Inputs) -> int:
    """How many of the first run's cycles the generator takes."""
    return int(np.diff(draws(simulator, run)).sum())


def stand_in_cycles(firmware: Firmware, timing: str | None, run: Inputs) -> int | None:
    """The same, if `has_stand_in`. It is None otherwise, and for code that only a board can run."""
    with suppress(SimulationError):
        if has_stand_in(firmware):
            return generator_cycles(Simulator(firmware, timing, jobs=1), run)
    return None
