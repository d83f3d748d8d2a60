"""The simulator as a rig whose traces are lined up by program counter."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Indices
from ladderlab.core.errors import RigError
from ladderlab.core.window import Window
from ladderlab.rigs.base import SIMULATOR, Inputs, Replies, Rig
from ladderlab.rigs.sim import columns
from ladderlab.rigs.sim.columns import Astray, Columns, Counters, Samples
from ladderlab.rigs.sim.rig import SimulatedRig
from ladderlab.rigs.sim.simulator import Simulator

_ROOM = 1.25
"""A run is followed this many times as far as the slowest probe run went."""
_PROBE_CYCLES = 32_000_000
"""The probe runs take about this many cycles in all, which is a second's work and fits in memory."""
_FEWEST_PROBES = 8


def counters_of(simulator: Simulator, run: Inputs, window: Window, most: int) -> Counters:
    """The instruction behind each cycle of one run, from the rise of the window's trigger until its fall."""
    return simulator.program_counters(simulator.job(run, window, finish=False), 0, most)


def step_bounds(counters: Counters, window: Window) -> Indices:
    """The first cycle of each step of one run, and the end of the last.

    The window opens with the instructions that set the trigger, which run once in each step.
    """
    lead = int(np.argmax(counters != counters[0]))
    is_mark = counters == counters[lead]
    starts = np.flatnonzero(is_mark[1:] & ~is_mark[:-1]) + 1 - lead
    if len(starts) != window.stop - window.start:
        raise RigError(f"the firmware sets its trigger {len(starts):,} times in {window}, not once a step")
    return np.append(starts, len(counters))


def _marked(simulator: Simulator, run: Inputs, window: Window, most: int) -> Counters:
    counters = counters_of(simulator, run, window, most)
    return columns.mark_waits(counters, simulator.firmware.uneven_instructions)


def _unlike_first(cycles: NDArray[np.int64]) -> Indices:
    """An order of runs: the first two, the longest, one of each other length, and then the rest."""
    one_of_each = np.unique(cycles, return_index=True)[1]
    return np.array(
        list(dict.fromkeys([0, 1, int(cycles.argmax()), *sorted(one_of_each), *range(len(cycles))]))
    )


@dataclass(frozen=True)
class Lineup:
    """How the runs of one window are put onto columns."""

    window: Window
    columns: Columns
    probes: Inputs
    """The runs that the columns were made from."""
    usual: Samples
    """A typical sample of each column, for the runs that lack it."""
    probe_windows: tuple[Window, ...] = ()
    """The window of each probe, where single steps were lined up and not whole runs."""

    @classmethod
    def fit(cls, rig: SimulatedRig, probes: Inputs, window: Window, *, to_the_end: bool) -> Lineup | Astray:
        """The columns of `window`. With `to_the_end` they go on to the end of the longest run."""
        simulator = rig.simulator
        stop = columns.MOST_CYCLES if to_the_end else window.stop
        cycles = simulator.run(simulator.job(probes, window, finish=False)).cycles
        if cycles.max() > columns.MOST_CYCLES:
            return Astray(f"they take more than {columns.MOST_CYCLES:,} cycles", rig.code.ranges[0].start)
        affordable = _PROBE_CYCLES // max(int(cycles.max()), 1)
        probes = probes[_unlike_first(cycles)[: max(affordable, _FEWEST_PROBES)]]

        @lru_cache(maxsize=len(probes) if affordable >= _FEWEST_PROBES else 1)
        def counters(run: int) -> Counters:
            return _marked(simulator, probes[run : run + 1], window, columns.MOST_CYCLES)

        found = columns.fit(
            counters,
            len(probes),
            rig.code,
            None if window.unit == "steps" else range(window.start, stop),
        )
        return found if isinstance(found, Astray) else cls.of(rig, probes, window, found)

    @classmethod
    def of(
        cls,
        rig: SimulatedRig,
        probes: Inputs,
        window: Window,
        found: Columns,
        windows: tuple[Window, ...] = (),
    ) -> Lineup:
        """The lineup of the columns that were made from these probes."""
        usual = np.zeros((len(found), rig.settings()["samples_per_cycle"]), np.int16)
        lineup = cls(window, found, probes, usual, windows)
        for run in np.unique(found.probes):
            (trace,), _ = rig.record_from_rise(probes[run : run + 1], lineup.window_of(run), found.reach)
            usual[found.probes == run] = trace[found.cycles[found.probes == run]]
        return lineup

    def window_of(self, probe: int) -> Window:
        return self.probe_windows[probe] if self.probe_windows else self.window

    @property
    def reach(self) -> int:
        return int(self.columns.reach * _ROOM)

    def rows(
        self, simulator: Simulator, inputs: Inputs, traces: NDArray[np.int16], start: int = 0
    ) -> NDArray[np.int16]:
        """The traces of these runs, which begin at the cycle `start`, on the columns."""

        def row(run: int) -> NDArray[np.int16]:
            counters = _marked(simulator, inputs[run : run + 1], self.window, self.reach)
            trace = traces[run].reshape(-1, self.usual.shape[1])
            return self.columns.cut(counters, trace, self.usual, start).reshape(-1)

        with ThreadPoolExecutor(simulator.jobs) as pool:
            return np.stack(list(pool.map(row, range(len(inputs)))))


class AlignedRig(Rig):
    """It records only the window of its lineup."""

    # Runs that are out of step cannot share the lanes.
    abilities = replace(SIMULATOR, lanes=1)

    def __init__(self, inner: SimulatedRig, lineup: Lineup) -> None:
        self.inner, self.lineup = inner, lineup
        self.firmware, self.model = inner.firmware, inner.model

    def settings(self) -> dict[str, Any]:
        return self.inner.settings()

    def samples(self, window: Window) -> int:
        return self.lineup.usual.size

    def run(self, inputs: Inputs) -> Replies:
        return self.inner.run(inputs)

    def record(
        self, inputs: Inputs, window: Window, *, finish: bool = False
    ) -> tuple[NDArray[np.int16], Replies]:
        assert window == self.lineup.window
        traces, replies = self.inner.record_from_rise(inputs, window, self.lineup.reach)
        return self.lineup.rows(self.inner.simulator, inputs, traces), replies

    def bare(self) -> AlignedRig:
        """What `SimulatedRig.bare` gives, on the same columns."""
        return AlignedRig(self.inner.bare(), self.lineup)
