"""Sources that name their dirty traces, and keep those out of the sums that would spoil them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ladderlab._engine import Moments
from ladderlab.assessments.dirt import dirt_of
from ladderlab.assessments.tvla.sources import CaptureSource, RigSource, TraceSource, sets_of
from ladderlab.assessments.tvla.uneven import are_uneven
from ladderlab.campaign.setup import Setup
from ladderlab.core.arrays import Indices, Mask
from ladderlab.core.progress import Progress
from ladderlab.firmware.leakage import MAX_SAMPLE, largest_sample
from ladderlab.rigs.rails import rails_of
from ladderlab.signal.flaws import Flaw, merged
from ladderlab.signal.screen import Screen
from ladderlab.signal.usual import Groups, Samples
from ladderlab.store.dirt import drawn_from, probe_size, simulated_noise

_SIMULATED_PROBES = 32
"""So many simulated traces are recorded to be looked at, since the sums are made without keeping any."""
_MEASURED_PROBES = 64
"""What a board's traces usually look like is learnt from its first so many."""
_NO_GROUP = np.uint8(2)
"""The group of a trace that is left out."""
_NOISE_SIGMAS = 8
"""Simulated noise stays within this many standard deviations."""


class Batch(NamedTuple):
    """Some traces, with their numbers and groups."""

    numbers: Indices
    rows: Samples
    groups: Groups

    def only(self, which: Mask | slice) -> Batch:
        return Batch(self.numbers[which], self.rows[which], self.groups[which])

    def add_to(self, moments: Moments) -> None:
        if len(self.numbers):
            first = int(self.numbers[0])
            groups = np.zeros(self.numbers[-1] + 1 - first, np.uint8)
            groups[self.numbers - first] = self.groups
            moments.update(self.rows, sets_of(groups, first, len(moments.counts))[self.numbers - first])


class Screened(ABC):
    """A `TraceSource` that knows its flaws. It passes the work of summing on to another."""

    is_uneven = False
    """Whether its groups differ much in size. A rig deals them by a fair coin."""

    def __init__(self, inner: TraceSource) -> None:
        self.inner, self.samples, self.batch = inner, inner.samples, inner.batch

    def add(self, moments: Moments, start: int, stop: int) -> None:
        self.inner.add(moments, start, stop)

    def for_workers(self) -> Callable[[], TraceSource]:
        return self.inner.for_workers()

    @abstractmethod
    def flaws(self) -> tuple[Flaw, ...]:
        """What is wrong with the traces, as far as they were added."""

    def flaws_so_far(self) -> tuple[Flaw, ...]:
        """Those of the flaws that a resumed run could not find again, and that a checkpoint must keep."""
        return ()


class Readable(Screened):
    """A source that can also hand its traces over."""

    may_stray = True
    """Whether only its samples can tell if its traces are out of step."""
    strays = False
    """Whether the screen has seen that they are."""
    noise: float | None = None
    """The simulator's setting, for simulated traces."""

    @abstractmethod
    def read(self, start: int, stop: int) -> Batch:
        """The traces with these numbers, but for flat and repeated ones."""

    @abstractmethod
    def probe(self) -> Batch:
        """A few such traces, to learn from."""


class StoredTraces(Readable):
    """A capture. All of it is screened before any of it is summed."""

    def __init__(self, source: CaptureSource, progress: Progress) -> None:
        self._dirt = dirt_of(source.capture, progress)
        kept, self._usable = source.without(self._dirt.left_out), source.without(self._dirt.useless)
        super().__init__(kept)
        self.noise, self.strays = simulated_noise(source.capture.settings), self._dirt.out_of_step
        self.kept_groups = np.where(kept.used, source.groups, _NO_GROUP)
        fixed, random = np.bincount(source.groups[kept.used], minlength=2).tolist()
        self.is_uneven = are_uneven((fixed, random))

    def lined_up_as(self, source: TraceSource) -> None:
        """Sum `source` in place of the stored rows. Those were outlying only because they are out of step."""
        self.inner, self.samples, self.batch, self.may_stray = source, source.samples, source.batch, False

    def flaws(self) -> tuple[Flaw, ...]:
        return tuple(flaw for flaw in self._dirt.flaws if self.may_stray or flaw.kind != "outlying")

    def read(self, start: int, stop: int) -> Batch:
        return self._batch(start + np.flatnonzero(self._usable.used[start:stop]))

    def probe(self) -> Batch:
        return self._batch(drawn_from(np.flatnonzero(self._usable.used), probe_size(self.samples)))

    def _batch(self, numbers: Indices) -> Batch:
        return Batch(numbers, self._usable.capture.traces[numbers], self._usable.groups[numbers])


class _SimulatedRuns(Readable):
    """The simulator. Its only flaw can be to clip."""

    def __init__(self, source: RigSource, setup: Setup) -> None:
        super().__init__(source)
        self._source, self._setup, self.may_stray = source, setup, bool(setup.reported.get("jitter"))
        self.noise = simulated_noise(setup.reported)

    def flaws(self) -> tuple[Flaw, ...]:
        assert self._setup.model is not None
        leakage = self._setup.model.leakage
        signal = largest_sample(
            [level.value for _, level in leakage.levels], leakage.terms, leakage.analogue.taps
        )
        noise = leakage.analogue.noise.value * (self.noise or 0)
        if signal + _NOISE_SIGMAS * noise < MAX_SAMPLE:
            return ()
        numbers, rows, _ = self.probe()
        clipped = numbers[(rows.max(axis=1) >= MAX_SAMPLE) | (rows.min(axis=1) < -MAX_SAMPLE)]
        flaw = Flaw.of("clipped", clipped)
        why = f"{flaw.why}. Only the first {len(numbers)} traces were looked at"
        return (replace(flaw, why=why),) if len(clipped) else ()

    def read(self, start: int, stop: int) -> Batch:
        return Batch(np.arange(start, stop), *self._source.read(start, stop))

    def probe(self) -> Batch:
        return self.read(0, min(_SIMULATED_PROBES, probe_size(self.samples), self._setup.traces or 1 << 32))


class _MeasuredRuns(Readable):
    """A board. Each batch is screened as it comes."""

    def __init__(self, source: RigSource, setup: Setup) -> None:
        super().__init__(source)
        self._source = source
        self._screen = Screen(rails_of(setup.origin, setup.reported))
        self._wanted = min(_MEASURED_PROBES, probe_size(self.samples))
        self._first: list[Batch] = []
        self._useless: list[Mask] = []

    def add(self, moments: Moments, start: int, stop: int) -> None:
        batch, useless, outlying = self._looked_at(start, stop)
        batch.only(~self._screen.leave_out(batch.numbers, useless, outlying, batch.groups)).add_to(moments)

    def flaws(self) -> tuple[Flaw, ...]:
        return merged(self._screen.flaws())

    def flaws_so_far(self) -> tuple[Flaw, ...]:
        return self.flaws()

    def read(self, start: int, stop: int) -> Batch:
        batch, useless, _ = self._looked_at(start, stop)
        return batch.only(~self._screen.leave_out(batch.numbers, useless, useless, None))

    def probe(self) -> Batch:
        if not self._first:
            self.read(0, min(self._wanted, _SIMULATED_PROBES))
        return self._learnt().only(~np.concatenate(self._useless))

    def _learnt(self) -> Batch:
        return Batch(*(np.concatenate(parts) for parts in zip(*self._first, strict=True)))

    def _looked_at(self, start: int, stop: int) -> tuple[Batch, Mask, Mask]:
        batch = Batch(np.arange(start, stop), *self._source.read(start, stop))
        learns = sum(map(len, self._useless)) < self._wanted
        if learns:
            self._first.append(batch)
            self._screen.learn(*self._learnt()[1:])
            self.strays = self._screen.out_of_step
        useless, outlying = self._screen.look(batch.numbers, batch.rows)
        if learns:
            self._useless.append(useless)
        return batch, useless, outlying


def screened(source: CaptureSource | RigSource, setup: Setup, progress: Progress) -> Readable:
    """`source`, which has the traces of `setup`, with its flaws named."""
    if isinstance(source, CaptureSource):
        return StoredTraces(source, progress)
    return _SimulatedRuns(source, setup) if setup.repeatable else _MeasuredRuns(source, setup)
