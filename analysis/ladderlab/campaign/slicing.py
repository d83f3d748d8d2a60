"""Chooses the same slice of every step, once simulated runs have shown that the steps are equally long."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache

import numpy as np

from ladderlab.campaign.during import call_in, probe_runs
from ladderlab.core.errors import InputError
from ladderlab.core.slices import SWAP, SliceWindow, uneven
from ladderlab.core.window import During, Span, Window, parse_span
from ladderlab.core.wording import option
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.leakage import MAX_OFFSET
from ladderlab.rigs.sim.aligned import counters_of, step_bounds
from ladderlab.rigs.sim.calls import pieces
from ladderlab.rigs.sim.simulator import Simulator

_SWAP_CALL = During("ladder_swap")


def sliced(firmware: Firmware, steps: Window, choice: Span, timing: str | None) -> SliceWindow:
    """The slice that the option `slice` names, of each of these steps."""
    if firmware.own:
        raise InputError(
            f"{firmware.function} does not say where its steps are: "
            f"give {option('cycles', 'A:B')}, not {option('slice')}"
        )
    if steps.steps is None:
        raise InputError(
            f"{option('slice')} cuts steps: give it with {option('steps')}, not {option(steps.keyword)}"
        )
    timing = firmware.timing_name(timing)
    length, word = step_cycles(firmware, steps, timing), str(choice).strip().lower()
    if word == SWAP:
        return SliceWindow.of(steps.steps, range(min(_swap_end(firmware, timing), length)), is_swap=True)
    if isinstance(choice, str) and word != "all" and ":" not in word and not word.isdecimal():
        raise InputError(
            f"{option('slice')} must be A:B (cycles from a step's start, without B) or {SWAP}, not {choice!r}"
        )
    return SliceWindow.of(steps.steps, parse_span(choice, length, "slice"))


def sliced_alike(firmware: Firmware, window: SliceWindow, timing: str | None) -> SliceWindow | None:
    """The slice that the same choice gives in another build, if that build has it."""
    with suppress(InputError):
        return sliced(firmware, window.whole, window.choice, timing)
    return None


@lru_cache(maxsize=64)
def step_cycles(firmware: Firmware, steps: Window, timing: str) -> int:
    """How long each of these steps takes. One run is timed step by step, and the other probes as a whole."""
    simulator, probes = Simulator(firmware, timing), probe_runs(firmware)
    totals = simulator.run(simulator.job(probes, steps, finish=False)).cycles
    if np.ptp(totals):
        raise uneven(f"{steps} take from {totals.min():,} to {totals.max():,} cycles")
    lengths = np.diff(step_bounds(counters_of(simulator, probes[-1:], steps, int(totals[0])), steps))
    if np.ptp(lengths):
        raise uneven(f"they take from {lengths.min():,} to {lengths.max():,} cycles")
    return int(lengths[0])


@lru_cache(maxsize=64)
def _swap_end(firmware: Firmware, timing: str) -> int:
    """The first cycle of a step in which its swap no longer shows."""
    simulator, run = Simulator(firmware, timing, jobs=1), probe_runs(firmware)[-1:]
    try:
        swap = call_in(simulator, run, _SWAP_CALL)
    except InputError:
        raise InputError(
            f"the steps of {firmware.subject} make no call of {_SWAP_CALL}, so their swap cannot be found: "
            f"give {option('slice', 'A:B')}"
        ) from None
    opening = counters_of(simulator, run, Window(0, 1), 1)[0]
    is_opening = np.concatenate(list(pieces(simulator, run, swap.start))) == opening
    start = np.flatnonzero(np.diff(is_opening.astype(np.int8), prepend=0) == 1)[-1]
    return swap.stop - int(start) + MAX_OFFSET
