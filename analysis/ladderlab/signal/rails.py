"""Finds clipping: samples that pile up at the highest or the lowest value."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import pdtrc

from ladderlab.core.arrays import Indices, Mask
from ladderlab.signal.usual import Samples, sorted_columns

CHANCE = 1e-7
"""A count is beyond chance if it is rarer than this."""
CONVERTER_ENDS = frozenset(
    end for bits in (8, 10, 12, 14, 16) for end in (2**bits - 1, 2 ** (bits - 1) - 1)
) | {-(2 ** (bits - 1)) for bits in (8, 10, 12, 14, 16)}
"""The last codes of the usual converters. Zero is not among them, since it is also what padding has."""

_PILE = 2.0
"""The last level holds a pile if it has this many times what its neighbours predict. The steepest of the
usual skewed distributions, chi-square with one degree of freedom, gives 1.9."""
_STEEPEST = 2.0
"""The counts of noise that is not coarse grow by at most this factor from one level to the next."""
_LEVELS = 3
_FEWEST_AT_AN_END = 4
"""Scaling puts the one largest value of a file on the last code, so a few samples there mean nothing."""


def _is_pile(last: ArrayLike, second: ArrayLike, third: ArrayLike, chance: float = CHANCE) -> Mask:
    """Whether the count of the last level is far more than the trend of the two before it gives."""
    before = np.maximum(second, 1)
    growth = np.where(np.asarray(third) > 0, (before / np.maximum(third, 1)).clip(1, _STEEPEST), before)
    expected = np.maximum(before * growth, third)
    return np.asarray(pdtrc(np.asarray(last) - 1, _PILE * expected) < chance)


class Rail:
    """Counts the samples on the last three levels of one side, and knows which traces reach the last."""

    def __init__(self, sign: int, known: int | None = None) -> None:
        """`sign` is 1 for the top and -1 for the bottom. `known` is the converter's last code, or None."""
        self._sign, self._known = sign, known
        self._counts: dict[int, int] = {}
        """The counts by level, with the levels times `sign`."""
        self._rows: list[Indices] = []
        self._columns, self._limits = np.empty(0, np.intp), np.empty(0, np.int16)
        self._limited: list[Indices] = []

    def learn(self, rows: Samples) -> None:
        """Note the single samples that pile up at a limit of their own in these noisy traces."""
        ends = rows.max(axis=0) if self._sign > 0 else rows.min(axis=0)
        tied = np.flatnonzero((rows == ends).sum(axis=0) >= _FEWEST_AT_AN_END)
        ordered = sorted_columns(rows[:, tied])[:: -self._sign]
        level = np.cumsum(np.diff(ordered, axis=0, prepend=ordered[:1]) != 0, axis=0, dtype=np.int16)
        last, second, third = ((level == each).sum(axis=0) for each in range(_LEVELS))
        some = np.flatnonzero((third > 0) & (last > _PILE * second))
        self._columns = tied[some][_is_pile(last[some], second[some], third[some], CHANCE / rows.shape[1])]
        self._limits = ends[self._columns]

    def look(self, numbers: Indices, rows: Samples, ends: Samples) -> None:
        """Count these traces, whose extremes on this side are `ends`."""
        if len(self._columns):
            self._limited.append(numbers[(rows[:, self._columns] == self._limits).any(axis=1)])
        reached = self._sign * ends.astype(np.int32)
        levels = sorted({*self._counts, *np.unique(reached)[-_LEVELS:].tolist()})
        if not levels:
            return
        floor = levels[-_LEVELS] if len(levels) >= _LEVELS else np.iinfo(np.int16).min
        near: NDArray[np.int32] = self._sign * rows[reached >= floor].astype(np.int32)
        if levels[-1] not in self._counts:
            self._rows = []
        values, counts = np.unique(near[near >= floor], return_counts=True)
        for value, count in zip(values[-_LEVELS:].tolist(), counts[-_LEVELS:].tolist(), strict=True):
            self._counts[value] = self._counts.get(value, 0) + count
        self._counts = dict(sorted(self._counts.items())[-_LEVELS:])
        if (at_the_end := reached == levels[-1]).any():
            self._rows.append(numbers[at_the_end])

    def clipped(self, coarse: bool) -> Indices:
        """The traces that are clipped on this side. In `coarse` ones, a pile alone shows nothing."""
        found = [np.empty(0, np.intp), *self._limited]
        if self._counts:
            end = self._sign * max(self._counts)
            last, second, third = [*reversed(self._counts.values()), 0, 0][:_LEVELS]
            is_an_end = end in CONVERTER_ENDS and end * self._sign > 0
            at_an_end = is_an_end and last >= max(_FEWEST_AT_AN_END, _PILE * second)
            if end == self._known or at_an_end or (not coarse and _is_pile(last, second, third)):
                found += self._rows
        return np.unique(np.concatenate(found))
