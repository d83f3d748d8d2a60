"""Short simulated runs on public inputs, which say what a check of this firmware can and cannot show."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ladderlab.core.errors import InputError, SimulationError
from ladderlab.core.window import Window
from ladderlab.core.wording import option
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.engine import Job
from ladderlab.rigs.sim.models import ModelChoice
from ladderlab.rigs.sim.rig import SimulatedRig
from ladderlab.rigs.sim.simulator import Simulator

_PIECE = 1 << 24
"""The most cycles that are held in memory at once."""


def run_cycles(firmware: Firmware, timing: str | None) -> int:
    """How long the operation takes."""
    simulator = Simulator(firmware, timing, jobs=1)
    return int(simulator.run(simulator.job(Inputs.extreme(firmware.operation))).cycles.max())


def uses_key(firmware: Firmware, window: Window, timing: str | None, model: ModelChoice) -> bool:
    """Whether another key changes anything in a trace of `window` that has no noise."""
    rig = SimulatedRig(firmware, timing=timing, model=model, noise=0, jobs=1)
    first = Inputs.extreme(firmware.operation)[:1]
    for start in range(window.start, window.stop, _PIECE):
        piece = Window(start, min(start + _PIECE, window.stop), window.unit)
        trace = rig.record(first, piece)[0].copy()
        # Between them, these change every key bit and every swap bit.
        for flips in (0xFF, 0x55):
            if not np.array_equal(
                trace, rig.record(replace(first, keys=first.keys ^ np.uint8(flips)), piece)[0]
            ):
                return True
    return False


def keeps_in_step(firmware: Firmware, inputs: Inputs, window: Window, timing: str | None) -> bool:
    """Whether these runs all execute the same instruction at each cycle of `window`."""
    simulator = Simulator(firmware, timing, jobs=1)
    for start in range(window.start, window.stop, _PIECE):
        cycles = min(_PIECE, window.stop - start)
        first, *others = (simulator.job(inputs[row : row + 1]) for row in range(len(inputs)))
        counters = simulator.program_counters(first, start, cycles)
        if not all(
            np.array_equal(counters, simulator.program_counters(job, start, cycles)) for job in others
        ):
            return False
    return True


def executed_functions(simulator: Simulator) -> set[str]:
    """The names of the functions that one run enters."""
    job = simulator.job(Inputs.extreme(simulator.firmware.operation)[:1])
    cycles = int(simulator.run(job).cycles[0])
    reached: set[int] = set()
    for start in range(0, cycles, _PIECE):
        counters = simulator.program_counters(job, start, _PIECE)
        lowest = counters.min()
        seen = np.zeros(counters.max() - lowest + 1, np.bool_)
        seen[counters - lowest] = True
        reached.update((np.flatnonzero(seen) + int(lowest)).tolist())
    symbols = simulator.firmware.program.symbols
    return {symbol.name for symbol in symbols if symbol.is_code and symbol.address in reached}


def require_generator(firmware: Firmware) -> None:
    """Refuse an `rng_function` that the code takes nothing from: the seed would vouch for nothing."""
    assert firmware.own is not None
    mark, drawn = firmware.harness_symbol("has_drawn"), False
    if firmware.program.has(mark):
        drawn = True
        # Code that crashes is reported by the job that runs it.
        with suppress(SimulationError):
            simulator = Simulator(firmware, jobs=1)
            call = simulator.direct_call(Inputs.extreme(firmware.operation)[:1])._replace(
                read=(firmware.program.symbol(mark), 1)
            )
            drawn = bool(simulator.run(Job(call, 1, simulator.limit, 1)).replies[0, 0])
    if not drawn:
        name = firmware.own.rng_function
        raise InputError(
            f"{firmware.function} takes no bytes from {name}, so it would not be randomized from our seed. "
            f"See that it calls {name}, that the call is not inlined, and that "
            f"{option('rng_args')} is its signature"
        )
