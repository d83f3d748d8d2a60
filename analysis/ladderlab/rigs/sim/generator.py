"""Where a run is in our random generator. In outside code, that is no part of what is being judged."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from ladderlab.core.arrays import Indices
from ladderlab.core.errors import SimulationError
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.calls import calls_of
from ladderlab.rigs.sim.simulator import Simulator


def generator_name(firmware: Firmware) -> str | None:
    """The function that the firmware draws its random bytes from, unless it was left out as unused."""
    name = firmware.own.rng_function if firmware.own else "random_bytes"
    return name if firmware.program.has(name) else None


def has_stand_in(firmware: Firmware | None) -> bool:
    """Whether this is outside code whose generator ours replaces. A variant's generator is its own."""
    return bool(firmware and firmware.own and generator_name(firmware))


def draws(simulator: Simulator, run: Inputs, stop: int | None = None) -> Indices:
    """The start and the stop of each call of the generator in the first run, up to the cycle `stop`."""
    if (name := generator_name(simulator.firmware)) is None:
        return np.empty((0, 2), np.intp)
    return calls_of(simulator, run, [simulator.firmware.program.symbol(name)], stop=stop)


def generator_cycles(simulator: Simulator, run: Inputs) -> int:
    """How many of the first run's cycles the generator takes."""
    return int(np.diff(draws(simulator, run)).sum())


def stand_in_cycles(firmware: Firmware, timing: str | None, run: Inputs) -> int | None:
    """The same, if `has_stand_in`. It is None otherwise, and for code that only a board can run."""
    with suppress(SimulationError):
        if has_stand_in(firmware):
            return generator_cycles(Simulator(firmware, timing, jobs=1), run)
    return None
