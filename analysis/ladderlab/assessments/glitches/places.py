"""Finds the instructions that a board's glitches struck, from the simulated run of the same image."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ladderlab.assessments.cause.path import RunPath
from ladderlab.assessments.faults.injecting import Injector
from ladderlab.assessments.faults.trial import Trial
from ladderlab.assessments.place import Cause
from ladderlab.core.schema import Document
from ladderlab.rigs.sim.records import Fault

_DELAYS = range(-8, 25)
"""The cycles by which the lost instruction may follow the scope's count. A pipeline makes it come early."""
_COMPARED = 8
"""So many wrong outputs are sought among the simulated skips. They are the latest, which are the cheapest."""


@dataclass(frozen=True)
class Placing(Document):
    """What the source lines of a campaign rest on."""

    are_known: bool
    delay: int | None
    """The cycles from the scope's count to the skip that gives the same wrong output on the simulator."""
    grounds: str


def placed(
    injector: Injector, trials: Sequence[Trial], keeps_time: bool
) -> tuple[Placing | None, list[Trial], list[Cause]]:
    """The trials with their addresses, and the cause of each wrong output, as far as those can be known.

    `keeps_time` is whether the board was seen to take as many cycles as the simulator.
    """
    wrong = np.array([trial.output is not None for trial in trials], np.bool_)
    if not wrong.any():
        return None, list(trials), []
    delay = _delay(injector, [trial for trial in trials if trial.output][-_COMPARED:])
    if delay is not None:
        grounds = f"simulated skips {delay} cycles after the glitches give the same wrong outputs"
    elif keeps_time:
        grounds = "by time alone, so each may be a few instructions off"
    else:
        why = "unknown: no simulated skip gives these outputs, and the board was not seen to keep its time"
        return Placing(False, None, why), list(trials), []
    first = injector.audit.span[0] - injector.rise + (delay or 0)
    path = RunPath(injector.simulator, injector.run, None, range(injector.cycles))
    # A skip takes the first instruction that starts in its cycle or later.
    starts = np.flatnonzero(np.diff(path.counters, prepend=0))
    rows = np.searchsorted(starts, [first + trial.cycle for trial in trials])
    cycles = starts[rows.clip(max=len(starts) - 1)]
    addresses = path.addresses(cycles).tolist()
    found = [trial._replace(address=address) for trial, address in zip(trials, addresses, strict=True)]
    return Placing(True, delay, grounds), found, path.causes(cycles[wrong])


def _delay(injector: Injector, wrong: Sequence[Trial]) -> int | None:
    """The delay that explains most of these wrong outputs, if those are a third of them and two or more."""
    start, votes = injector.audit.span[0], Counter[int]()
    for trial in wrong:
        skips = [Fault(max(start + trial.cycle + delay, 0), "skip") for delay in _DELAYS]
        simulated = injector.strike(skips, "Placing the glitches", 0, len(skips))
        votes.update(delay for delay, it in zip(_DELAYS, simulated, strict=True) if it.output == trial.output)
    return next((delay for delay, count in votes.most_common(1) if count >= max(len(wrong) / 3, 2)), None)
