"""Welch's t on the product of each two samples of a row, which finds a value that is split in two shares."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from ladderlab.assessments.named.cutting import Traces
from ladderlab.assessments.named.pair_samples import Chosen
from ladderlab.assessments.tvla.sums import Snapshot, TTest
from ladderlab.assessments.tvla.threshold import can_decide, threshold
from ladderlab.core.arrays import Doubles, Floats, Indices, Rows
from ladderlab.signal.floors import EPSILON

_TILE = 1024
"""Products are summed in squares of this many samples, on and above the diagonal."""
_BLOCK = 2048
"""So many rows are multiplied at once. The first block also gives each sample's mean and its filter."""
_LAGS = 4
"""A sample is predicted from this many cycles before it, which holds most of a probe's tail."""
_RIDGE = 1e-3
"""This share of each variance is added before predicting, since samples without noise may repeat others."""
_ROUNDING = 1e-5
"""Sums in float32 are wrong by less than this share, so a smaller variance of a product is taken as this."""


@dataclass(frozen=True, kw_only=True)
class PairTest(TTest):
    """`t` holds, for each sample, the largest |t| of any pair that it belongs to."""

    partners: Indices
    """For each sample, the other one of that pair."""
    pairs: int


class _Products:
    """For each group and each pair of some columns, the sums of their product and of its square."""

    def __init__(self, columns: Indices) -> None:
        self.columns, self.pairs = columns, len(columns) * (len(columns) + 1) // 2
        spans = [range(len(columns))[start : start + _TILE] for start in range(0, len(columns), _TILE)]
        self._tiles = [
            (slice(a.start, a.stop), slice(b.start, b.stop), np.zeros((2, 2, len(a), len(b)), np.float32))
            for a, b in combinations_with_replacement(spans, 2)
        ]

    def add(self, rows: Floats, group: int, pulse: Callable[[], None]) -> None:
        """Add rows of one group, which this overwrites."""
        for power in (0, 1):
            for first, second, sums in self._tiles:
                sums[group, power] += rows[:, first].T @ rows[:, second]
                pulse()
            np.square(rows, out=rows)

    def strongest(self, sizes: list[int]) -> Iterator[tuple[Indices, Floats, Indices]]:
        """For each side of each tile: its columns, the largest |t| of each there, and its partners."""
        counts = np.array(sizes, np.float32)[:, np.newaxis, np.newaxis]
        for first, second, sums in self._tiles:
            means, squares = sums[:, 0] / counts, sums[:, 1] / counts
            variances = np.maximum(squares - means**2, _ROUNDING * squares + EPSILON)
            t = np.abs(means[0] - means[1]) / np.sqrt((variances / (counts - 1)).sum(axis=0))
            for table, own, other in ((t, first, second), (t.T, second, first)):
                best = table.argmax(axis=1)
                yield self.columns[own], table[np.arange(len(best)), best], self.columns[other][best]


class _Filter:
    """Takes from each sample what the cycles before it predict, and adds the same of the next cycle.

    A value is often loaded in one cycle and used in the next. The probe's tail hides that in plain samples.
    """

    def __init__(self, pilot: Floats, columns: Indices, samples_per_cycle: int) -> None:
        reach = samples_per_cycle * np.arange(-_LAGS, 2)
        self._inputs = (columns[:, np.newaxis] + reach).clip(0, pilot.shape[1] - 1)
        near = np.ascontiguousarray(pilot.T)[self._inputs]
        covariances = (near @ near.transpose(0, 2, 1)).astype(np.float64) / len(pilot)
        covariances += np.eye(len(reach)) * (_RIDGE * covariances + EPSILON)
        # Row i of this matrix leaves of input i what the earlier ones do not predict, at unit variance.
        self._weights = np.linalg.inv(np.linalg.cholesky(covariances))[:, -2:].sum(axis=1).astype(np.float32)

    def __call__(self, rows: Floats) -> Floats:
        filtered = np.zeros((len(rows), len(self._inputs)), np.float32)
        for inputs, weights in zip(self._inputs.T, self._weights.T, strict=True):
            filtered += rows.take(inputs, axis=1) * weights
        return filtered


class PairSums:
    """Give it rows with `add`, and read its `test` at any time.

    Both groups are centred and filtered alike, by rows whose groups are not looked at. So if the groups do
    not differ, neither do their products.
    """

    def __init__(
        self, samples: int, chosen: Chosen, samples_per_cycle: int, pulse: Callable[[], None] = lambda: None
    ) -> None:
        """`pulse` is called between the products, each of which takes a fraction of a second."""
        self._samples, self._rate, self._pulse = samples, samples_per_cycle, pulse
        self._plain, self._filtered = _Products(chosen.plain), _Products(chosen.filtered)
        # A row keeps only the chosen columns and those that the filter reads.
        near = chosen.filtered[:, np.newaxis] + np.arange(-_LAGS * samples_per_cycle, samples_per_cycle + 1)
        self._kept = np.union1d(chosen.plain, near.clip(0, samples - 1))
        self._plain_at, self._filtered_at = (np.searchsorted(self._kept, each) for each in chosen[:2])
        self._waiting: list[tuple[Traces, Rows]] = []
        self._pilot: tuple[Floats, Floats, _Filter] | None = None
        self._growth: list[Snapshot] = []
        self.sizes = [0, 0]
        """The rows of each group that have been multiplied."""

    def add(self, rows: Traces, groups: Rows) -> None:
        self._waiting.append((rows.take(self._kept, axis=1), groups))
        if sum(len(each) for _, each in self._waiting) >= _BLOCK:
            self._multiply()

    def test(self) -> PairTest:
        self._multiply()
        sizes, pairs = (self.sizes[0], self.sizes[1]), self._plain.pairs + self._filtered.pairs
        t: Doubles = np.zeros(self._samples)
        partners = np.arange(self._samples)
        for products in (self._plain, self._filtered) if min(sizes) >= 2 else ():
            for columns, found, others in products.strongest(self.sizes):
                wins = found > t[columns]
                t[columns[wins]], partners[columns[wins]] = found[wins], others[wins]
        last = Snapshot(sum(sizes), float(t.max()), threshold(pairs, sizes))
        self._growth = [*(look for look in self._growth if look.traces < last.traces), last]
        decidable = can_decide(pairs, sizes, 2)
        growth = tuple(self._growth)
        return PairTest(2, t, last.threshold, sizes, decidable, None, growth, partners=partners, pairs=pairs)

    def _multiply(self) -> None:
        if not self._waiting:
            return
        rows, groups = (np.concatenate(tables) for tables in zip(*self._waiting, strict=True))
        self._waiting = []
        if self._pilot is None:
            mean, spread = rows.mean(axis=0).astype(np.float32), rows.std(axis=0, dtype=np.float32)
            # A unit of one sample or more keeps the fourth powers of any later rows within float32.
            unit = np.maximum(spread, 1)
            self._pilot = mean, unit, _Filter((rows - mean) / unit, self._filtered_at, self._rate)
        mean, unit, filtered = self._pilot
        for group in (0, 1):
            centred = (rows[groups == group] - mean) / unit
            self._filtered.add(filtered(centred), group, self._pulse)
            self._plain.add(centred.take(self._plain_at, axis=1), group, self._pulse)
            self.sizes[group] += len(centred)
