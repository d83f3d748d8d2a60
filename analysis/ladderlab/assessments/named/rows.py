"""Labelled rows, from a rig or from a capture. Both are a `TraceSource` for the t-test's sums."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ladderlab._engine import Moments
from ladderlab.assessments.dirt import dirt_of
from ladderlab.assessments.named.cutting import (
    PROBES,
    ByCounter,
    Cutter,
    Even,
    Traces,
    step_cutter,
    whole_cutter,
)
from ladderlab.assessments.named.labels import RANDOM_KEYS, Draw, Labels, RandomKeys
from ladderlab.assessments.named.values import NamedValue
from ladderlab.assessments.tvla.ours import our_samples
from ladderlab.assessments.tvla.screening import Readable, screened
from ladderlab.assessments.tvla.sources import RigSource, sets_of, shared_capture
from ladderlab.campaign.checks import require_accepted
from ladderlab.campaign.cluster_rig import PackedRig
from ladderlab.campaign.plan import plan_of
from ladderlab.campaign.setup import Setup
from ladderlab.core.arrays import Mask, Rows
from ladderlab.core.errors import InputError, warn
from ladderlab.core.progress import Progress, no_progress
from ladderlab.core.slices import refuse_slices
from ladderlab.core.window import Window
from ladderlab.core.wording import option
from ladderlab.rigs.base import Inputs, Rig
from ladderlab.rigs.sim.aligned import AlignedRig
from ladderlab.rigs.sim.rig import SimulatedRig
from ladderlab.rigs.sim.simulator import Simulator
from ladderlab.signal.flaws import Flaw
from ladderlab.store import Capture
from ladderlab.store.alignment import Alignment
from ladderlab.store.dirt import Dirt

_PIECE_SAMPLES = 1_100_000
"""A long window is simulated in pieces of this many samples. The runs that fill the lanes then take 70 MB."""
_BATCH_SAMPLES = 32 * _PIECE_SAMPLES
_MOST_RUNS, _MOST_RUNS_WITHOUT_LANES = 1024, 8
"""These bound a batch, so that progress shows about once a second."""
_DOUBTED_TRACES = 4
"""So many traces of each batch are searched for uneven steps."""


class Part(NamedTuple):
    """The rows that some runs give for one step, or for the whole window."""

    step: int
    rows: Traces
    values: Rows
    halves: Rows
    """0 for the runs of the first half, and 2 for those of the second."""


def _halves(start: int, stop: int) -> Rows:
    return sets_of(np.zeros(stop - start, np.uint8), start, 4)


class RowSource(ABC):
    """The numbers that it takes are those of runs, each of which gives a row for each step or just one."""

    batch: int
    activity: str
    _simulator: Simulator | None
    ours: Mask | None = None
    """The columns of our generator in outside code, once `set_ours_aside` has found them."""

    def __init__(self, labels: Labels, cutter: Cutter) -> None:
        self.labels, self.cutter, self.samples, self.doubt = labels, cutter, cutter.samples, cutter.doubt
        self.value, self.window, self.runs = labels.draw.value, labels.draw.window, labels.draw.runs
        self.pieces = [self.window]
        """The parts of the window that are read at once."""

    @abstractmethod
    def _read(self, inputs: Inputs, start: int, piece: Window) -> tuple[Traces, Mask]:
        """The traces of these runs, of which the first has the number `start`, and which are clean."""

    @abstractmethod
    def flaws(self) -> tuple[Flaw, ...]:
        """What is wrong with the traces, as far as they were read."""

    @abstractmethod
    def for_workers(self) -> Callable[[], RowSource]: ...

    def set_ours_aside(self, setup: Setup, alignment: Alignment | None) -> None:
        if not self.value.by_step:
            run = self.labels.of(0, 1).inputs
            self.ours = our_samples(setup, run, self.samples, self.cutter.lineup, alignment)

    def batches(self, runs: int) -> list[tuple[int, int]]:
        """The first `runs` runs, as ranges of `batch`."""
        return [(start, min(start + self.batch, runs)) for start in range(0, runs, self.batch)]

    def parts(self, start: int, stop: int, piece: Window | None = None) -> Iterator[Part]:
        """The rows that count, of one of `pieces` or of all."""
        inputs, values, counted = self.labels.of(start, stop)
        halves = _halves(start, stop)
        for each in [piece] if piece else self.pieces:
            traces, is_clean = self._read(inputs, start, each)
            self.doubt = self.doubt or self.cutter.doubt_about(traces[:_DOUBTED_TRACES], each)
            rows = self.cutter.cut(traces, inputs, each, self._simulator)
            for index in range(rows.shape[1]):
                column = each.start - self.window.start + index
                if (kept := counted[:, column] & is_clean).any():
                    yield Part(each.start + index, rows[kept, index], values[kept, column], halves[kept])
            del traces, rows

    def add(self, moments: Moments, start: int, stop: int) -> None:
        """Add these runs to the sums of a t-test."""
        has_halves = len(moments.counts) > 2
        self._add(
            moments, start, stop, lambda values, halves: self.value.groups(values) + halves * has_halves
        )

    def add_by_value(self, moments: Moments, start: int, stop: int) -> None:
        """Add these runs to sums that have a set for each value."""
        self._add(moments, start, stop, lambda values, _: values)

    def _add(self, moments: Moments, start: int, stop: int, sets: Callable[[Rows, Rows], Rows]) -> None:
        for part in self.parts(start, stop):
            moments.update(part.rows, sets(part.values, part.halves))


class RigRows(RowSource):
    """Runs the firmware and keeps no trace."""

    def __init__(self, rig: Rig, draw: Draw, cutter: Cutter, jobs: int) -> None:
        super().__init__(Labels(draw, rig.firmware), cutter)
        self._plain, self.activity = rig, rig.abilities.activity
        self._simulator = rig.simulator if isinstance(rig, SimulatedRig) else None
        window, lanes = self.window, rig.abilities.lanes
        if cutter.lineup and isinstance(rig, SimulatedRig) and not self.value.by_step:
            rig = AlignedRig(rig, cutter.lineup)
        self._runs = RigSource(rig, draw.plan, window, jobs)
        self._screened: Readable | None = None
        if not self.value.by_step:
            self.batch = min(self._runs.batch, _MOST_RUNS)
            return
        steps = window.stop - window.start
        if isinstance(cutter, Even):
            steps = min(steps, max(_PIECE_SAMPLES // self.samples, 1))
            starts = range(window.start, window.stop, steps)
            self.pieces = [Window(start, min(start + steps, window.stop)) for start in starts]
        shares_lanes = lanes > 1 and (not isinstance(cutter, ByCounter) or cutter.runs_agree)
        most = _MOST_RUNS if shares_lanes else _MOST_RUNS_WITHOUT_LANES
        runs = min(max(_BATCH_SAMPLES // (steps * self.samples), 1), most)
        self.batch = runs // lanes * lanes or runs

    @classmethod
    def of(cls, rig: Rig, setup: Setup, value: NamedValue, jobs: int) -> RigRows:
        """The rows of `setup`, which is as `rig` will record it."""
        assert setup.window is not None
        assert setup.traces is not None
        plan = RandomKeys(setup.plan) if setup.plan.kind == RANDOM_KEYS else setup.plan
        draw = Draw(value, plan, setup.window, setup.traces)
        source = cls(rig, draw, _cutter(setup, draw, rig), jobs)
        source._screened = screened(source._runs, setup, no_progress)
        return source

    def flaws(self) -> tuple[Flaw, ...]:
        return self._screened.flaws() if self._screened else ()

    def _read(self, inputs: Inputs, start: int, piece: Window) -> tuple[Traces, Mask]:
        rig, stop = self._runs.rig, start + len(inputs)
        if self._screened and not rig.abilities.repeatable:
            numbers, rows, _ = self._screened.read(start, stop)
            traces = np.zeros((len(inputs), rows.shape[1]), np.int16)
            traces[numbers - start] = rows
            return traces, np.isin(np.arange(start, stop), numbers)
        if piece.start == self.window.start:
            self._runs.checked_inputs(start, stop)
        else:
            # Each piece is a recording of its own, and would have the first one's noise again.
            salt = np.frombuffer(piece.start.to_bytes(inputs.noise_seeds.shape[1], "little"), np.uint8)
            inputs = replace(inputs, noise_seeds=inputs.noise_seeds ^ salt)
        traces, replies = self.cutter.record(rig, inputs, piece)
        require_accepted(inputs, replies)
        return traces, np.ones(len(inputs), np.bool_)

    def _add(self, moments: Moments, start: int, stop: int, sets: Callable[[Rows, Rows], Rows]) -> None:
        rig = self._runs.rig
        if self.value.by_step or not rig.abilities.repeatable:
            super()._add(moments, start, stop, sets)
            return
        # The simulator sums whole traces without holding them, and the lanes of one set together.
        inputs, _ = self._runs.checked_inputs(start, stop)
        chosen = sets(self.labels.of(start, stop).values[:, 0], _halves(start, stop))
        order = np.argsort(chosen, kind="stable")
        require_accepted(inputs[order], rig.accumulate(inputs[order], self.window, chosen[order], moments))

    def for_workers(self) -> Callable[[], RowSource]:
        return partial(_open_rig, PackedRig.pack(self._plain, self.window), self.labels.draw, self.cutter)


def _open_rig(packed: PackedRig, draw: Draw, cutter: Cutter) -> RowSource:
    return RigRows(packed.open(), draw, cutter, 1)


class CaptureRows(RowSource):
    """Reads stored traces, and labels them by the capture's `secret/`."""

    activity = "Reading"

    def __init__(self, capture: Capture, draw: Draw, cutter: Cutter, dirt: Dirt) -> None:
        assert capture.firmware is not None
        super().__init__(Labels(draw, capture.firmware), cutter)
        self.capture, self._dirt = capture, dirt
        self.batch = min(max(_BATCH_SAMPLES // capture.traces.shape[1], 1), _MOST_RUNS)
        timing = capture.settings.get("timing")
        self._simulator = Simulator(capture.firmware, timing, 1) if cutter.lineup else None
        self.doubt = self.doubt or cutter.doubt_about(capture.traces[:_DOUBTED_TRACES], self.window)

    @classmethod
    def of(cls, capture: Capture, value: NamedValue, progress: Progress) -> CaptureRows:
        if capture.firmware is None or capture.window is None:
            raise InputError(
                f"{capture.path} is imported, so nothing tells {value.words} of each trace. "
                "With labels of your own, use ladderlab.ttest or ladderlab.signal.snr"
            )
        setup = Setup.of(capture)
        refuse_slices(setup.window, "sorting by a named value")
        value.require_fit(setup)
        if (plan := plan_of(capture)) is None:
            raise InputError(f"{capture.path} has no secret/ folder, which alone tells {value.words}")
        if not len(capture):
            raise InputError(f"{capture.path} has no traces yet")
        if not value.by_step and plan.kind != RANDOM_KEYS:
            raise InputError(
                f"all traces of {capture.path} have one key, so {value.words} cannot sort them: "
                f"record with {option('inputs', RANDOM_KEYS)}"
            )
        if not capture.complete:
            warn(
                f"{capture.path} is unfinished: it has {len(capture):,} of {capture.planned_traces:,} traces"
            )
        draw = Draw(value, plan, capture.window, len(capture))
        cutter, dirt = _cutter(setup, draw, None), dirt_of(capture, progress)
        if cutter.lineup:
            # Traces that are out of step look outlying until they are lined up.
            flaws = tuple(flaw for flaw in dirt.flaws if flaw.kind != "outlying")
            dirt = Dirt(flaws, dirt.useless, dirt.useless)
        return cls(capture, draw, cutter, dirt)

    def flaws(self) -> tuple[Flaw, ...]:
        return self._dirt.flaws

    def _read(self, inputs: Inputs, start: int, piece: Window) -> tuple[Traces, Mask]:
        rows = slice(start, start + len(inputs))
        return self.capture.traces[rows], ~self._dirt.left_out[rows]

    def for_workers(self) -> Callable[[], RowSource]:
        return partial(_open_capture, shared_capture(self.capture), self.labels.draw, self.cutter, self._dirt)


def _open_capture(capture: Callable[[], Capture], draw: Draw, cutter: Cutter, dirt: Dirt) -> RowSource:
    return CaptureRows(capture(), draw, cutter, dirt)


def _cutter(setup: Setup, draw: Draw, rig: Rig | None) -> Cutter:
    return (
        step_cutter(setup, draw.plan.inputs(0, PROBES)[0]) if draw.value.by_step else whole_cutter(setup, rig)
    )
