"""The running sums of one test, and the largest |t| as the traces came in."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderlab._engine import Moments
from ladderlab.assessments.tvla.screening import Screened
from ladderlab.assessments.tvla.sources import TraceSource
from ladderlab.assessments.tvla.threshold import CONFIRMING_T, can_decide, threshold
from ladderlab.assessments.tvla.uneven import are_uneven, stand
from ladderlab.campaign.cluster import Cluster
from ladderlab.core.arrays import Doubles, Indices, Mask
from ladderlab.signal.flaws import Flaw, merged

FIRST_SNAPSHOT = 128
"""|t| is noted at this many traces, and at each doubling."""

# Sums for each half of the traces double the memory. Past this they are left out, and no leak is confirmed.
_HALVES_BYTES = 512 << 20

# Batches in one piece of a cluster's work. Its sums travel, which should cost less than making them.
_PIECE_BATCHES = 4
_PIECE_TRACES = 512


class Snapshot(NamedTuple):
    """The test as it stood after some of the traces."""

    traces: int
    max_t: float
    threshold: float


@dataclass(frozen=True)
class TTest:
    """The test at one order."""

    order: int
    t: Doubles
    threshold: float
    sizes: tuple[int, int]
    decidable: bool
    """False with too few traces for any verdict."""
    confirmed: NDArray[np.bool_] | None
    """Where both halves agree on a leak. None unless the test fires and the halves were kept."""
    growth: tuple[Snapshot, ...]
    public_t: Doubles | None = None
    """The t of the samples that show nothing but public data, where those are set aside. `t` is 0 there."""
    untrusted: Indices | None = None
    """The samples that pass the threshold only because the groups are uneven. They are no leak."""
    passed_before: Snapshot | None = None
    """A look that passed its threshold and is not in `growth`, such as the end of a run that was extended."""
    flaws: tuple[Flaw, ...] = ()
    our_t: float = 0.0
    """The largest |t| among the samples of our generator in outside code. `t` is 0 there."""

    @property
    def traces(self) -> int:
        return sum(self.sizes)

    @cached_property
    def public(self) -> TTest | None:
        """The test of the samples that were set aside."""
        return (
            None if self.public_t is None else replace(self, t=self.public_t, confirmed=None, public_t=None)
        )

    @cached_property
    def max_t(self) -> float:
        return _largest(self.t)

    @cached_property
    def leaking(self) -> Indices:
        """The samples that leak."""
        over = _over(self.t, self.threshold if self.decidable else np.inf)
        return over if self.untrusted is None else np.setdiff1d(over, self.untrusted)

    @property
    def fires(self) -> bool:
        return len(self.leaking) > 0

    @property
    def passed(self) -> Snapshot | None:
        """The first look at which |t| passed its threshold, if there was one."""
        looks = self.growth if self.decidable else self.growth[:-1]
        return next((look for look in looks if look.max_t > look.threshold), self.passed_before)


def _over(t: Doubles, bound: float) -> Indices:
    return np.flatnonzero((t > bound) | (t < -bound))


def _largest(t: Doubles) -> float:
    return float(max(t.max(), -t.min())) + 0.0


def _ranges(start: int, stop: int, batch: int) -> Iterator[tuple[int, int]]:
    """Batches that end at each doubling, wherever they start."""
    while start < stop:
        end = min(start + batch, stop, max(FIRST_SNAPSHOT, 1 << start.bit_length()))
        yield start, end
        start = end


def _sum_range(
    open_source: Callable[[], TraceSource], order: int, start: int, stop: int
) -> NDArray[np.uint8]:
    """One piece of a cluster's work: the sums of some traces, as bytes."""
    source = open_source()
    moments = RunningSums(source.samples, order, 1).moments
    for first in range(start, stop, source.batch):
        source.add(moments, first, min(first + source.batch, stop))
    state = bytearray()
    moments.write(state.extend)
    return np.frombuffer(state, np.uint8)


class RunningSums:
    """Build it, `advance` it, then read its `test` for any order up to its own."""

    def __init__(
        self,
        samples: int,
        order: int,
        jobs: int,
        public: Mask | None = None,
        *,
        is_uneven: bool = False,
        ours: Mask | None = None,
    ) -> None:
        """Samples that `public` or `ours` marks count for no verdict. Uneven groups need sums of order 2."""
        self._public, self._ours = public, ours
        kept = 2 if is_uneven else order
        self._halves = 4 * 16 * kept * samples <= _HALVES_BYTES
        self._jobs = jobs
        self.moments = Moments(samples, 4 if self._halves else 2, kept)
        self.done = 0
        """The number of the next trace."""
        self.growth: dict[int, list[Snapshot]] = {each: [] for each in range(1, order + 1)}
        self.passed: dict[int, Snapshot] = {}
        """For each order, a look between two doublings that passed its threshold."""
        self.flaws: tuple[Flaw, ...] = ()
        """The flaws of the traces that an earlier run added."""

    @property
    def sizes(self) -> tuple[int, int]:
        """The sizes of the fixed group and the random one."""
        counts = self.moments.counts
        return sum(counts[0::2]), sum(counts[1::2])

    def advance(self, source: TraceSource, total: int, cluster: Cluster | None) -> Iterator[int]:
        """Add traces up to number `total`. It yields `done` after each batch, when the sums may be saved."""
        if cluster is None:
            for start, stop in _ranges(self.done, total, source.batch):
                source.add(self.moments, start, stop)
                yield self._arrive(stop)
            return
        wanted = max(_PIECE_BATCHES * source.batch // self._jobs, _PIECE_TRACES)
        size = max(min(wanted, total // cluster.threads()), FIRST_SNAPSHOT)
        opener, order = source.for_workers(), self.moments.order
        ranges = list(_ranges(self.done, total, size))
        states = cluster.map(_sum_range, ((opener, order, *span) for span in ranges))
        for state, (_, stop) in zip(states, ranges, strict=True):
            self.moments.merge_bytes(state)
            yield self._arrive(stop)

    def has_fired(self, order: int) -> bool:
        """Whether the latest snapshot is of all traces so far, and passed its threshold."""
        return any(
            snapshot.traces == sum(self.sizes) and snapshot.max_t > snapshot.threshold
            for snapshot in self.growth[order][-1:]
        )

    def test(self, order: int, t: Doubles | None = None) -> TTest:
        """The test at one order. `t` replaces ours, where another engine computed it."""
        samples, sizes = self.moments.samples, self.sizes
        if t is None:
            t = self._t(order) if min(sizes) >= 2 else np.zeros(samples)
        our_t = 0.0
        if self._ours is not None:
            our_t, t = _largest(t[self._ours]), t * ~self._ours
        public_t = None if self._public is None else t * self._public
        t = self._counted(t)
        last = Snapshot(sum(sizes), _largest(t), threshold(samples, sizes))
        decidable = can_decide(samples, sizes, order)
        confirmed = None
        if decidable and last.max_t > last.threshold and self._halves and min(self.moments.counts) >= 2:
            first, second = (self.moments.t(order, [[s], [s + 1]], jobs=self._jobs) for s in (0, 2))
            confirmed = (np.minimum(first, second) > CONFIRMING_T) | (
                np.maximum(first, second) < -CONFIRMING_T
            )
        earlier = [snapshot for snapshot in self.growth[order] if snapshot.traces < last.traces]
        test = TTest(order, t, last.threshold, sizes, decidable, confirmed, (*earlier, last), public_t)
        untrusted = None
        if test.fires and are_uneven(sizes) and self.moments.order == 2:
            untrusted = test.leaking[~stand(self.moments, sizes, order, test.leaking)]
        test = replace(test, untrusted=untrusted, passed_before=self.passed.get(order), our_t=our_t)
        return test if test.fires else replace(test, confirmed=None)

    def tests(self, source: Screened) -> list[TTest]:
        """The test at each order, with the flaws of the traces that `source` gave."""
        flaws = merged([*self.flaws, *source.flaws()])
        return [replace(self.test(order), flaws=flaws) for order in self.growth]

    def note_look(self) -> None:
        """Remember it if |t| passes its threshold now. Whoever stopped a run here may have seen that."""
        for order in self.growth:
            if order not in self.passed and (look := self.test(order).passed):
                self.passed[order] = look

    def _counted(self, t: Doubles) -> Doubles:
        t = t if self._ours is None else t * ~self._ours
        return t if self._public is None else t * ~self._public

    def _t(self, order: int) -> Doubles:
        return self.moments.t(order, [[0, 2], [1, 3]] if self._halves else [[0], [1]], jobs=self._jobs)

    def _arrive(self, stop: int) -> int:
        self.done = stop
        samples, sizes = self.moments.samples, self.sizes
        if stop >= FIRST_SNAPSHOT and stop.bit_count() == 1:
            for order, snapshots in self.growth.items():
                if can_decide(samples, sizes, order):
                    snapshots.append(
                        Snapshot(
                            sum(sizes), _largest(self._counted(self._t(order))), threshold(samples, sizes)
                        )
                    )
        return stop
