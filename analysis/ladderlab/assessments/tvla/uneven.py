"""Checks the peaks of a test whose groups differ much in size.

Welch's t takes each group's variance from that group. If the noise is skewed, a small group may by chance
have none of its rare large values. Its mean and its variance are then both too low, and |t| is huge. Without
a leak both groups have one distribution, so a peak must also stand with the variance of all traces.
"""

from __future__ import annotations

from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab._engine import Moments
from ladderlab.assessments.tvla.threshold import threshold
from ladderlab.core.arrays import Doubles, Indices, Mask

_COIN_SIGMAS = 4
"""Groups are even if a fair coin could have dealt them, within this many standard deviations."""
_STRETCH = 2048
"""The engine writes its sums in stretches of this many samples."""
_WORDS = (0, 4, 5)
"""The words for each sample in a stretch, by its tag: none, the four sums, and their carries too."""

_Exact = NDArray[Any]
"""Python's integers, in which nothing is lost when large sums cancel."""


def are_uneven(sizes: tuple[int, int]) -> bool:
    return abs(sizes[0] - sizes[1]) > _COIN_SIGMAS * sqrt(sum(sizes))


def power_sums(moments: Moments, samples: Indices) -> _Exact:
    """The sums of x to x⁴ at these rising samples, as groups x powers x samples. `moments` is of order 2."""
    state = bytearray()
    moments.write(state.extend)
    sums = np.zeros((2, 4, len(samples)), object)
    at = 8 * (3 + len(moments.counts))
    for number in range(len(moments.counts)):
        for start in range(0, moments.samples, _STRETCH):
            words, length = _WORDS[state[at]], min(_STRETCH, moments.samples - start)
            table = np.frombuffer(state, "<i8", words * length, at + 1).reshape(words, length)
            at += 1 + table.nbytes
            wanted = slice(*np.searchsorted(samples, (start, start + length)))
            picked = table[:, samples[wanted] - start]
            if words:
                sums[number % 2, :, wanted] += picked[:4].astype(object)
            if words > 4:
                carries = np.ascontiguousarray(picked[4]).view("<i4").reshape(-1, 2).T
                sums[number % 2, 2:, wanted] += carries.astype(object) << 64
    return sums


def _pooled_t(sizes: tuple[int, int], firsts: _Exact, seconds: _Exact) -> Doubles:
    """Student's t with one variance for both groups, from each group's sums of y and y²."""
    (n0, n1), total = sizes, sum(sizes)
    difference = (firsts[0] * n1 - firsts[1] * n0).astype(np.float64)
    spread = (n1 * (n0 * seconds[0] - firsts[0] ** 2) + n0 * (n1 * seconds[1] - firsts[1] ** 2)).astype(float)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.where(difference == 0, 0, difference / np.sqrt(spread * total / (total - 2))))


def stand(moments: Moments, sizes: tuple[int, int], order: int, samples: Indices) -> Mask:
    """Which of these samples differ between the groups beyond chance, with the variance of all traces."""
    sums, total = power_sums(moments, samples), sum(sizes)
    s1, s2, s3, s4 = sums.swapaxes(0, 1)
    counts, mean = np.array(sizes, object)[:, None], s1.sum(axis=0)
    # These are the sums of y = (total·x - Σx)² and of y², which keeps the common mean a whole number.
    squares = total**2 * s2 - 2 * total * mean * s1 + counts * mean**2
    fourths = (
        total**4 * s4
        - 4 * total**3 * mean * s3
        + 6 * total**2 * mean**2 * s2
        - 4 * total * mean**3 * s1
        + counts * mean**4
    )
    of_spreads = _pooled_t(sizes, squares, fourths)
    bound = threshold(moments.samples, (total - 1, total - 1))
    if order == 2:
        return np.abs(of_spreads) > bound
    # A smaller group that is quieter than chance allows is no sample of the larger.
    quieter = np.maximum(-of_spreads if sizes[0] < sizes[1] else of_spreads, 0)
    return np.asarray(np.hypot(_pooled_t(sizes, s1, s2), quieter) > bound)
