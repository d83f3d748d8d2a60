"""How large a |t| chance alone can give.

The customary 4.5 suits one sample: a leak-free trace of a million passes it somewhere almost always.
So each of n samples is tested at the level 1 - (1 - α)^(1/n) (Šidák), which holds the chance of any false
alarm in the whole trace to α.
"""

from __future__ import annotations

import math

from scipy.special import stdtrit

ALPHA = 1e-5

CONFIRMING_T = 4.5
"""A leak is confirmed where both halves of the traces pass this with the same sign."""

# Where a sample has only two values, the variance of its centred squares is badly estimated from a small
# group, and the second-order t has far heavier tails than Student's.
_SMALLEST_GROUP = {1: 2, 2: 100}


def level(samples: int) -> float:
    """The chance of a false alarm that each of so many samples may have."""
    return -math.expm1(math.log1p(-ALPHA) / samples)


def threshold(samples: int, sizes: tuple[int, int]) -> float:
    """The |t| above which a sample leaks, for groups of these sizes.

    It is Student's quantile at the fewest degrees of freedom that Welch's t can have. That is the case at
    hand when the fixed group is much quieter than the random one.
    """
    return -float(stdtrit(max(min(sizes) - 1, 1), level(samples) / 2))


def can_decide(samples: int, sizes: tuple[int, int], order: int) -> bool:
    """Whether there are enough traces for any outcome to be rarer than the level.

    With few traces of few values, chance alone parts the groups perfectly somewhere, and t is infinite
    there. It does so in two of all the ways to deal the traces into groups.
    """
    ways = math.lgamma(sum(sizes) + 1) - sum(math.lgamma(size + 1) for size in sizes)
    return min(sizes) >= _SMALLEST_GROUP[order] and math.log(2) - ways < math.log(level(samples))
