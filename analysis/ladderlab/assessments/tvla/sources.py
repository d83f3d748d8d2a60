"""Where traces come from: a rig, or a capture. Either can add any range of its traces to the sums."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ladderlab._engine import Moments
from ladderlab.assessments.tvla.accumulate import add_rows, rows_at_once
from ladderlab.campaign.checks import check_whole_runs, require_accepted
from ladderlab.campaign.cluster_rig import PackedRig
from ladderlab.campaign.plan import DEFAULT_KIND, Plan
from ladderlab.campaign.setup import Setup
from ladderlab.core import files
from ladderlab.core.arrays import Indices, Mask
from ladderlab.core.errors import InputError
from ladderlab.core.window import Window
from ladderlab.core.wording import option
from ladderlab.rigs.base import Inputs, Rig
from ladderlab.store import Capture, manifest, open_capture

# A batch on the simulator is about a second of one thread's work, in whole groups of lanes.
_BATCH_SAMPLES = 1 << 29
_MAX_BATCH = 4096

# A rig without lanes holds its traces in memory before it sums them, and is slow.
_HELD_SAMPLES, _HELD_TRACES = 32 << 20, 32


def sets_of(groups: NDArray[np.uint8], start: int, sets: int) -> NDArray[np.uint8]:
    """The set of each trace from number `start` on: its group, plus 2 if it is of the second half.

    The half is the parity of the bits of the trace's number. Groups that alternate, or come in blocks, are
    both split evenly by it.
    """
    if sets == 2:
        return groups
    bits = np.arange(start, start + len(groups), dtype=np.uint64)
    for shift in (16, 8, 4, 2, 1):
        bits ^= bits >> np.uint64(shift)
    return (groups + 2 * (bits.astype(np.uint8) & 1)).astype(np.uint8)


class TraceSource(Protocol):
    samples: int
    batch: int
    """How many traces to ask for at a time."""

    def add(self, moments: Moments, start: int, stop: int) -> None:
        """Add the traces with these numbers."""

    def for_workers(self) -> Callable[[], TraceSource]:
        """A function that can be sent to a cluster's worker, and gives this source there."""


class RigSource:
    """Runs the firmware and keeps no trace."""

    def __init__(self, rig: Rig, plan: Plan, window: Window, jobs: int) -> None:
        self.rig, self.plan, self.window = rig, plan, window
        self.samples = rig.samples(window)
        if (lanes := rig.abilities.lanes) > 1:
            self.batch = jobs * lanes * (min(_BATCH_SAMPLES // self.samples, _MAX_BATCH) // lanes or 1)
        else:
            self.batch = min(max(_HELD_SAMPLES // self.samples, 1), _HELD_TRACES)

    @classmethod
    def of(cls, rig: Rig, setup: Setup, jobs: int) -> RigSource:
        assert setup.window is not None
        return cls(rig, setup.plan, setup.window, jobs)

    def checked_inputs(self, start: int, stop: int) -> tuple[Inputs, NDArray[np.uint8]]:
        """The inputs and groups of these runs, once those that are also run whole have been checked."""
        runs, interval = self.rig.abilities.summed_whole_runs
        for first in range(start + -start % interval, stop, interval):
            check_whole_runs(self.rig, self.plan.inputs(first, first + runs)[0])
        return self.plan.inputs(start, stop)

    def read(self, start: int, stop: int) -> tuple[NDArray[np.int16], NDArray[np.uint8]]:
        """The traces with these numbers, and their groups."""
        inputs, groups = self.checked_inputs(start, stop)
        traces, replies = self.rig.record(inputs, self.window)
        require_accepted(inputs, replies)
        return traces, groups

    def add(self, moments: Moments, start: int, stop: int) -> None:
        inputs, groups = self.checked_inputs(start, stop)
        sets = sets_of(groups, start, len(moments.counts))
        if self.rig.abilities.repeatable:
            # Lanes of one set are summed together. A board keeps the random order, or its drift would leak.
            order = np.argsort(sets, kind="stable")
            inputs, sets = inputs[order], sets[order]
        require_accepted(inputs, self.rig.accumulate(inputs, self.window, sets, moments))

    def for_workers(self) -> Callable[[], TraceSource]:
        return partial(_open_rig_source, PackedRig.pack(self.rig, self.window), self.plan, self.window)


def _open_rig_source(packed: PackedRig, plan: Plan, window: Window) -> TraceSource:
    return RigSource(packed.open(), plan, window, 1)


class CaptureSource:
    """Reads stored traces: all of them, or the first `sizes` of each group, but for `left_out`."""

    def __init__(
        self,
        capture: Capture,
        jobs: int,
        sizes: tuple[int, int] | None = None,
        left_out: Indices | None = None,
    ) -> None:
        if capture.groups is None or capture.inputs_kind in ("random-point", "fixed"):
            remedy = (
                f"Import it with {option('groups')}, 0 for fixed and 1 for random"
                if capture.inputs_kind is None
                else f"Record one with {option('inputs', DEFAULT_KIND)}"
            )
            raise InputError(
                f"TVLA compares a fixed group with a random one, and {capture.path} lacks them. {remedy}."
            )
        self.capture, self.groups, self._jobs, self._sizes = capture, capture.groups, jobs, sizes
        self.samples = capture.traces.shape[1]
        self.batch = rows_at_once(capture.traces)
        self.used, self._left_out = np.ones(len(capture), bool), left_out
        if left_out is not None:
            self.used[left_out] = False
        for group, size in enumerate(sizes or ()):
            self.used[np.flatnonzero(self.used & (self.groups == group))[size:]] = False

    def without(self, traces: Mask) -> CaptureSource:
        return CaptureSource(self.capture, self._jobs, self._sizes, np.flatnonzero(traces))

    def add(self, moments: Moments, start: int, stop: int) -> None:
        sets = sets_of(self.groups[start:stop], start, len(moments.counts))
        used = self.used[start:stop]
        if used.all():
            add_rows(moments, self.capture.traces, sets, start, self._jobs)
        elif used.any():
            moments.update(self.capture.traces[start + np.flatnonzero(used)], sets[used], self._jobs)

    def for_workers(self) -> Callable[[], TraceSource]:
        return partial(_open_capture_source, shared_capture(self.capture), self._sizes, self._left_out)


def _open_capture_source(
    capture: Callable[[], Capture], sizes: tuple[int, int] | None, left_out: Indices | None
) -> TraceSource:
    return CaptureSource(capture(), 1, sizes, left_out)


def shared_capture(capture: Capture) -> Callable[[], Capture]:
    """A function that can be sent to a cluster's worker, and opens this very capture there."""
    path = capture.path.absolute()
    return partial(_open_shared, path, files.checksum(path / manifest.NAME))


def _open_shared(path: Path, checksum: str) -> Capture:
    if not (path / manifest.NAME).is_file() or files.checksum(path / manifest.NAME) != checksum:
        raise InputError(
            f"a worker does not see the capture {path}: "
            f"put it on a shared file system, or drop {option('cluster')}"
        )
    return open_capture(path)
