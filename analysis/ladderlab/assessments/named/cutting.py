"""Cuts traces into rows whose columns line up: one row for each step, or one for the whole trace."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ladderlab.assessments.tvla import in_step
from ladderlab.campaign.setup import Setup
from ladderlab.core.arrays import Indices
from ladderlab.core.errors import LadderlabError
from ladderlab.core.window import Window
from ladderlab.core.wording import flag
from ladderlab.rigs.base import Inputs, Replies, Rig
from ladderlab.rigs.settings import RigSettings
from ladderlab.rigs.sim import columns
from ladderlab.rigs.sim.aligned import Lineup, counters_of, step_bounds
from ladderlab.rigs.sim.columns import Astray, Counters
from ladderlab.rigs.sim.preflight import keeps_in_step
from ladderlab.rigs.sim.rig import SimulatedRig
from ladderlab.rigs.sim.simulator import Simulator
from ladderlab.signal.steps import FAR_PARTS, outline, track

Traces = NDArray[np.int16]

PROBES = 32
"""So many runs are compared, to see whether their steps line up."""
_COMPARED_CYCLES = 1 << 17
"""The probe runs are compared cycle by cycle this far, and by their length over the rest of the window."""
_PROBE_STEPS, _PROBE_CYCLES = 256, 1 << 25
"""Columns are made from one whole run, and from more until there are this many steps or cycles."""
_ROOM = 1.25
"""Runs that are out of step are recorded this many times as far as the longest probe steps would go."""
_SLACK_CYCLES = 2
"""Measured steps line up if none lies further than this from its even share of the trace."""
_SMEARS = "which can hide a leak from this test"


@dataclass(frozen=True)
class Cutter(ABC):
    samples: int
    """The length of a row."""
    doubt: str | None = None
    """Why the rows may not line up."""
    lineup: Lineup | None = None
    """The columns, where they were lined up by program counter."""

    def record(self, rig: Rig, inputs: Inputs, window: Window) -> tuple[Traces, Replies]:
        """Traces of `window` that `cut` can take."""
        return rig.record(inputs, window)

    @abstractmethod
    def cut(self, traces: Traces, inputs: Inputs, window: Window, simulator: Simulator | None) -> Traces:
        """The traces as runs x rows x columns. A cutter that has a lineup needs the simulator."""

    def doubt_about(self, traces: Traces, window: Window) -> str | None:
        """Why these traces do not line up, if their samples show it."""
        return None


class Whole(Cutter):
    """Each trace is one row."""

    def cut(self, traces: Traces, inputs: Inputs, window: Window, simulator: Simulator | None) -> Traces:
        return traces[:, np.newaxis]


@dataclass(frozen=True)
class Even(Cutter):
    """Simulated steps of one length."""

    step_cycles: int = 0

    def record(self, rig: Rig, inputs: Inputs, window: Window) -> tuple[Traces, Replies]:
        assert isinstance(rig, SimulatedRig)
        traces, replies = rig.record_from_rise(inputs, window, self.step_cycles * _count(window))
        return traces.reshape(len(traces), -1), replies

    def cut(self, traces: Traces, inputs: Inputs, window: Window, simulator: Simulator | None) -> Traces:
        return traces[:, : _count(window) * self.samples].reshape(len(traces), -1, self.samples)


@dataclass(frozen=True)
class ByCounter(Even):
    """Simulated steps that take different paths. Each column of the lineup belongs to one instruction."""

    runs_agree: bool = False
    """Whether the path depends on the step's number alone."""

    def cut(self, traces: Traces, inputs: Inputs, window: Window, simulator: Simulator | None) -> Traces:
        assert self.lineup is not None
        assert simulator is not None
        found, usual = self.lineup.columns, self.lineup.usual
        cycles = traces.reshape(len(traces), -1, usual.shape[1])
        rows = np.empty((len(traces), _count(window), *usual.shape), np.int16)
        for run in range(1 if self.runs_agree else len(traces)):
            counters = counters_of(simulator, inputs[run : run + 1], window, columns.MOST_CYCLES)
            for step, (start, stop) in enumerate(pairwise(step_bounds(counters, window))):
                if not self.runs_agree:
                    # A stored trace may end before a slow run's last steps, which then hold usual samples.
                    rows[run, step] = found.cut(counters[start:stop], cycles[run], usual, -start)
                    continue
                # Cutting the cycles' own numbers tells where each column lies in every run.
                numbers = np.arange(start, stop)[:, np.newaxis]
                picks = found.cut(counters[start:stop], numbers, np.full((len(found), 1), -1))[:, 0]
                picks[found.path_columns] = -1
                rows[:, step] = np.take(cycles, picks, axis=1, mode="clip")
                rows[:, step, picks < 0] = usual[picks < 0]
        return rows.reshape(len(traces), -1, self.samples)


@dataclass(frozen=True)
class Tracked(Cutter):
    """Steps that were measured, or that have jitter. Each is found by its likeness to its trace's first."""

    samples_per_cycle: int = 1

    def cut(self, traces: Traces, inputs: Inputs, window: Window, simulator: Simulator | None) -> Traces:
        offsets = np.arange(self.samples)
        return np.stack(
            [
                trace.take(self._starts(trace, window)[:, np.newaxis] + offsets, mode="clip")
                for trace in traces
            ]
        )

    def doubt_about(self, traces: Traces, window: Window) -> str | None:
        even = np.arange(_count(window)) * traces.shape[1] / _count(window)
        off = max(np.abs(self._starts(trace, window) - even).max() for trace in traces)
        if off <= _SLACK_CYCLES * self.samples_per_cycle:
            return None
        return f"the steps in the samples are not all equally long, {_SMEARS}"

    def _starts(self, trace: Traces, window: Window) -> Indices:
        shape = outline(trace[: self.samples].astype(np.float32))
        return track(trace, shape, 0, self.samples, self.samples // FAR_PARTS, _count(window))[0]


def _count(window: Window) -> int:
    return window.stop - window.start


def step_cutter(setup: Setup, probes: Inputs) -> Cutter:
    """How to cut the steps of `setup`, whose `samples` are known. `probes` are some of its runs."""
    window = setup.window
    assert window is not None
    assert setup.samples is not None
    if setup.sees_inside and not setup.reported.get("jitter"):
        assert setup.rig is not None
        return _simulated(setup, setup.rig.simulator(setup.image), probes, window)
    doubt = f"the traces have {flag('jitter')}, {_SMEARS}" if setup.sees_inside else None
    with suppress(LadderlabError):  # a board can run code that the simulator cannot
        simulated = _simulated(setup, RigSettings().simulator(setup.image), probes, window)
        if simulated.lineup or simulated.doubt:
            doubt = f"the firmware's steps take different paths, {_SMEARS}: see `cw timing`"
    rate = int(setup.reported.get("samples_per_cycle", 1))
    return Tracked(round(setup.samples / _count(window) / rate) * rate, doubt, samples_per_cycle=rate)


def _simulated(setup: Setup, rig: SimulatedRig, probes: Inputs, window: Window) -> Cutter:
    simulator, rate = rig.simulator, rig.settings()["samples_per_cycle"]

    def steps_of(run: int) -> list[Counters]:
        counters = counters_of(simulator, probes[run : run + 1], window, columns.MOST_CYCLES)
        return np.split(counters, step_bounds(counters, window)[1:-1])

    steps = steps_of(0)
    cycles = len(steps[0])
    opening = Window(window.start, min(window.stop, window.start + _COMPARED_CYCLES // cycles + 1))
    lengths = simulator.run(simulator.job(probes, window, finish=False)).cycles
    runs_agree = not np.ptp(lengths) and keeps_in_step(setup.image, probes, opening, simulator.timing)
    if runs_agree and all(np.array_equal(step, steps[0]) for step in steps):
        return Even(cycles * rate, step_cycles=cycles)

    for run in range(1, 1 if runs_agree else len(probes)):
        if len(steps) < _PROBE_STEPS and sum(map(len, steps)) < _PROBE_CYCLES:
            steps += steps_of(run)
    found = columns.fit(steps.__getitem__, len(steps), rig.code, None)
    if isinstance(found, Astray):
        cycles = min(int(lengths.min()), (setup.samples or 0) // rate) // _count(window)
        return Even(cycles * rate, in_step.cannot_align(setup, found), step_cycles=cycles)
    runs, numbers = np.divmod(np.arange(len(steps)), _count(window))
    windows = tuple(Window(step, step + 1) for step in (window.start + numbers).tolist())
    lineup = Lineup.of(rig, probes[runs], window, found, windows)
    longest = max(map(len, steps))
    return ByCounter(
        lineup.usual.size,
        found.astray and in_step.cannot_align(setup, found.astray),
        lineup,
        longest if runs_agree else int(longest * _ROOM),
        runs_agree,
    )


def whole_cutter(setup: Setup, rig: Rig | None) -> Cutter:
    """How to take whole traces of `setup`. Only those that `rig` is to record can be lined up."""
    assert setup.samples is not None
    steady = in_step.steadiness(setup, rig, setup.plan)
    plain = Whole(setup.samples, steady.doubt)
    return replace(plain, samples=steady.lineup.usual.size, lineup=steady.lineup) if steady.lineup else plain
