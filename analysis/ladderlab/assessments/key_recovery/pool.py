"""Pools the scores of an attack's attempts into one test against guessing.

Each attempt has bits of its own, which are uniformly random. A guess that knows nothing of them gets a
binomial number right, whatever its habits are, so the distribution of the pooled count is exact.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy import optimize, stats

from ladderlab.assessments.key_recovery.score import LEAK_LEVEL, Tally
from ladderlab.core.arrays import Doubles

POWER = 0.8
"""An effect counts as covered if it would be reported this often."""
AIM = 0.6
"""A failed attack is repeated until this share of right bits is covered."""


@dataclass(frozen=True)
class Pool:
    """The attempts so far.

    Those whose polarity is known form one group, and every other is a group of its own. Each group counts its
    right bits or its wrong ones, whichever are more, since reliably wrong bits give the key away too.
    """

    tallies: tuple[Tally, ...] = ()

    def plus(self, tally: Tally | None) -> Pool:
        return Pool((*self.tallies, tally)) if tally and tally.scored else self

    @property
    def scored(self) -> int:
        return sum(each.scored for each in self.tallies)

    @property
    def right(self) -> int:
        """The right bits, with each open polarity taken the better way."""
        return sum(each.right if each.polarity_known else _folded(each) for each in self.tallies)

    @property
    def p_value(self) -> float:
        """How often guessing does as well."""
        return min(1.0, float(self._by_chance[sum(map(_folded, self._groups))]))

    def power(self, share: float) -> float:
        """How often an attack that gets each bit right with this probability would be called a leak."""
        counts = _sum_of([_folded_counts(group.scored, share) for group in self._groups])
        return float(counts[self._by_chance < LEAK_LEVEL].sum())

    @property
    def is_enough(self) -> bool:
        return self.power(AIM) >= POWER

    @property
    def smallest_share(self) -> float | None:
        """The least share of right bits that is covered. It is None if even all bits would be too few."""
        if self.power(1) < POWER:
            return None
        return float(optimize.brentq(lambda share: self.power(share) - POWER, 0.5, 1, xtol=1e-4))

    @cached_property
    def _groups(self) -> list[Tally]:
        plain = [each for each in self.tallies if each.polarity_known and each.readings == 1]
        joined = Tally(sum(each.right for each in plain), sum(each.scored for each in plain))
        return [joined, *(each for each in self.tallies if each not in plain)]

    @cached_property
    def _by_chance(self) -> Doubles:
        """For each count, how often guessing reaches it."""
        parts = []
        for group in self._groups:
            # The best of several readings reaches a count at most that many times as often as one.
            tail = np.minimum(1, group.readings * _tail(_folded_counts(group.scored, 0.5)))
            parts.append(-np.diff(tail, append=0))
        return _tail(_sum_of(parts))


def _folded(tally: Tally) -> int:
    return max(tally.right, tally.scored - tally.right)


def _folded_counts(bits: int, share: float) -> Doubles:
    """The distribution of the larger of the numbers of right and of wrong bits."""
    right = np.arange(bits + 1)
    return np.bincount(np.maximum(right, bits - right), stats.binom.pmf(right, bits, share)).astype(
        np.float64
    )


def _sum_of(distributions: list[Doubles]) -> Doubles:
    return reduce(np.convolve, distributions)


def _tail(distribution: Doubles) -> Doubles:
    return np.cumsum(distribution[::-1])[::-1]
