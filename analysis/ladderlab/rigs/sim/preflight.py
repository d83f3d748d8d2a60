"""Short simulated runs on public inputs, which say what a check of this firmware can and cannot show."""

from __future__ import annotations

import numpy as np

from ladderlab.core.errors import InputError
from ladderlab.core.operation import Role
from ladderlab.core.window import Window
from ladderlab.core.wording import option
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.buses import Buses
from ladderlab.rigs.sim.marks import OTHERS, Varied, changed_by
from ladderlab.rigs.sim.models import ModelChoice
from ladderlab.rigs.sim.rig import SimulatedRig
from ladderlab.rigs.sim.simulator import Simulator, extreme_runs

_PIECE = 1 << 24
"""The most cycles that are held in memory at once."""
_LANES_PIECE = 1 << 21
"""The same, for runs that fill the lanes."""


def run_cycles(firmware: Firmware, timing: str | None) -> int:
    """How long the operation takes."""
    return int(extreme_runs(firmware, firmware.timing_name(timing)).cycles.max())


def has_effect(
    firmware: Firmware,
    varied: Varied,
    window: Window,
    timing: str | None,
    model: ModelChoice,
    byte: int | None = None,
) -> bool:
    """Whether another key, or another point, changes anything in a trace of `window` that has no noise.

    With `byte`, only that byte of it is another.
    """
    rig = SimulatedRig(firmware, timing=timing, model=model, noise=0, jobs=1)
    operation = firmware.operation
    first = Inputs.extreme(operation)[:1]
    role: Role = "secret" if varied == "key" else "public"
    random = np.random.default_rng(0).integers(0, 256, (OTHERS, operation.size(role)), np.uint8)
    others = operation.draw(role, random)
    if byte is not None:
        others = np.where(np.arange(others.shape[1]) == byte, others, getattr(first, f"{varied}s"))
    pieces = [window]
    if window.unit == "cycles":
        starts = range(window.start, window.stop, _LANES_PIECE)
        pieces = [Window(start, min(start + _LANES_PIECE, window.stop), "cycles") for start in starts]
    return any(changed_by(rig, piece, first, varied, others).any() for piece in pieces)


def keeps_in_step(firmware: Firmware, inputs: Inputs, window: Window, timing: str | None) -> bool:
    """Whether these runs all do the same kind of work in each cycle of `window`."""
    buses = Buses(Simulator(firmware, timing, jobs=1), inputs, window)
    cycles = (
        range(buses.high())[window.start : window.stop] if window.unit == "cycles" else range(buses.high())
    )
    for start in range(0, len(cycles), _LANES_PIECE):
        classes = buses.classes(cycles[start : start + _LANES_PIECE])
        if any((row != classes[0]).any() for row in classes[1:]):
            return False
    return True


def executed_functions(simulator: Simulator) -> set[str]:
    """The names of the functions that one run enters."""
    job = simulator.job(Inputs.extreme(simulator.firmware.operation)[:1])
    cycles = int(simulator.run(job).cycles[0])
    code = simulator.firmware.program.code_space
    seen = np.zeros(len(code), np.bool_)
    for start in range(0, cycles, _PIECE):
        seen[code.index(simulator.program_counters(job, start, _PIECE))] = True
    reached = set(code.address(np.flatnonzero(seen)).tolist())
    symbols = simulator.firmware.program.symbols
    return {symbol.name for symbol in symbols if symbol.is_code and symbol.address in reached}


def require_setup(firmware: Firmware) -> None:
    """Raise if the set-up of outside code returns an error, or crashes."""
    assert firmware.own is not None
    simulator, inputs = Simulator(firmware, jobs=1), Inputs.extreme(firmware.operation)
    returned = simulator.run_call(simulator.caller.setup_alone(inputs), len(inputs)).replies
    for row in returned[~simulator.caller.is_set_up(returned)]:
        value = int.from_bytes(row.tobytes(), "little", signed=True)
        raise InputError(
            f"{firmware.own.setup}, the function of {option('setup')}, failed: it returned {value}. "
            "If that means success, call it from a function that returns void"
        )
