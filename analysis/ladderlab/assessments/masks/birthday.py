"""Counts how often values repeat among runs, and what that says of their entropy."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Indices, Rows

FEWEST_PAIRS = 3
"""So many equal pairs are a finding. A 32-bit mask gives them less than once in 10^8 tests of 4,096 runs."""
_SURE_PAIRS = 12
"""Where so many pairs are expected, fewer than `FEWEST_PAIRS` come once in 2,000 tests."""

Digests = NDArray[np.uint64]


class Repeats(NamedTuple):
    """How often one value repeats."""

    pairs: int
    runs: int
    witnesses: Indices
    """Two runs that have the same value."""

    @property
    def bits(self) -> float:
        """The collision entropy: a value with 2^bits equally likely states repeats this often."""
        return math.log2(math.comb(self.runs, 2) / self.pairs)


def reach(runs: int) -> float:
    """The most bits of entropy that so many runs are all but sure to find.

    >>> round(reach(1536), 1)
    16.6
    """
    return math.log2(math.comb(runs, 2) / _SURE_PAIRS)


def digests(table: Rows, values: Indices) -> Digests:
    """A 64-bit hash of each value in each row. A row of `values` has the columns of one value."""
    weights = np.random.default_rng(0).integers(1 << 64, size=values.shape[1], dtype=np.uint64)
    total = np.zeros((len(table), len(values)), np.uint64)
    for columns, weight in zip(values.T, weights, strict=True):
        total += table[:, columns] * weight
    return total


def repeats(hashes: Digests) -> dict[int, Repeats]:
    """The values that repeat in at least `FEWEST_PAIRS` pairs of rows, by their columns in `hashes`."""
    ordered, found = np.sort(hashes, axis=0), {}
    for column in np.flatnonzero((ordered[1:] == ordered[:-1]).any(axis=0)).tolist():
        states, counts = np.unique(hashes[:, column], return_counts=True)
        if (pairs := int((counts * (counts - 1) // 2).sum())) >= FEWEST_PAIRS:
            witnesses = np.flatnonzero(hashes[:, column] == states[counts.argmax()])[:2]
            found[column] = Repeats(pairs, len(hashes), witnesses)
    return found
