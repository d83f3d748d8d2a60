"""Chooses the cycles of a window that are fitted: a bounded stretch, in which the data varies."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ladderlab.assessments.calibration.runs import Runs
from ladderlab.core.errors import InputError
from ladderlab.core.wording import option
from ladderlab.rigs.sim.buses import Buses
from ladderlab.rigs.sim.simulator import Simulator

MOST_CYCLES = 3000
_FEWEST_CYCLES = 100
_SEARCHED_CYCLES = 200_000
_SEARCHED_RUNS = 8
_STRIDE = 500
_LIVELY = 0.5
"""The first stretch is taken that has this share of the varying cycles of the liveliest."""
_SLOWEST = 3
"""A board may take up to this many times the simulator's cycles."""


class Stretch(NamedTuple):
    predicted: range
    """The simulated cycles, from the trigger's rise."""
    measured: range
    """The cycles of the traces among which they are looked for."""
    window: range
    """All the simulated cycles of the traces' window."""


def choose_stretch(runs: Runs, simulator: Simulator) -> Stretch:
    """The earliest stretch that will do, since a board and the simulator drift apart after the trigger."""
    window, few = runs.window, Buses(simulator, runs.inputs[:_SEARCHED_RUNS], runs.window)
    high = few.high()
    whole = range(high) if window.unit == "steps" else range(window.start, min(window.stop, high))
    if min(len(whole), runs.length) < _FEWEST_CYCLES:
        raise InputError(
            f"the traces cover {min(len(whole), runs.length):,} cycles of the run, and a fit needs at least "
            f"{_FEWEST_CYCLES}: record a longer window"
        )
    searched = whole[:_SEARCHED_CYCLES]
    varied = np.concatenate([[0], np.cumsum(few.varies(searched))])
    starts = np.arange(0, max(len(searched) - MOST_CYCLES, 0) + 1, _STRIDE)
    lively = varied.take(starts + MOST_CYCLES, mode="clip") - varied[starts]
    if not lively.any():
        raise InputError(
            f"the inputs change nothing on any bus in the first {len(searched):,} cycles of {window}: "
            f"record later {option(window.keyword)}"
        )
    start = int(starts[np.argmax(lively >= _LIVELY * lively.max())])
    predicted = _in_step(Buses(simulator, runs.inputs, window), whole[start : start + MOST_CYCLES])
    first = start * runs.length // len(whole)
    return Stretch(predicted, range(first, min(first + _SLOWEST * len(predicted), runs.length)), whole)


def _in_step(buses: Buses, cycles: range) -> range:
    """The first of these cycles, up to where the runs part."""
    classes = buses.classes(cycles)
    parted = np.flatnonzero((classes != classes[0]).any(axis=0))
    if len(parted) and parted[0] < _STRIDE:
        raise InputError(
            f"the firmware's time depends on its inputs: by cycle {cycles[parted[0]]:,} after the trigger "
            "the runs execute different instructions, and a fit needs runs that line up. "
            "Use constant-time firmware, or vary only an input that leaves the time alone"
        )
    return cycles[: parted[0]] if len(parted) else cycles
