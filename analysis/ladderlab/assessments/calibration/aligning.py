"""Fits the runs on the better of two alignments: a free one, and one that follows whole wait cycles."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderlab.assessments.calibration.origin import find_origin
from ladderlab.assessments.calibration.waits import whole_rule
from ladderlab.core.arrays import Indices
from ladderlab.rigs.sim.fitting import LeakageFit, fit_counts, scoring

_MOVES = 2
"""A fit from a wrong origin may lack its farthest weights, and so misjudge the origin once more."""
_TOLERANCE = 0.002
"""The free alignment has many more ways to fit the noise, so it must explain this much more to be taken."""


class Aligned(NamedTuple):
    fit: LeakageFit
    seen: Indices
    """The simulated cycles in which the data shows, and that lie within the samples."""


def fit_aligned(
    samples: NDArray[np.int16], counts: Mapping[str, NDArray[np.uint8]], classes: NDArray[np.int16]
) -> Aligned:
    """The fit of samples (runs x cycles x phases) to counts and classes that have a column for each cycle.

    A free alignment can put all instructions of one kind a cycle early, and their weights a cycle late. That
    fits these runs almost as well, and other code badly. A rule of whole wait cycles has no such freedom, so
    it is taken wherever the board follows one.
    """
    predicted, mean = np.arange(len(classes)), samples[: len(samples) // 2].mean(axis=0)

    def with_seen(fit: LeakageFit) -> Aligned:
        shows = np.any([np.ptp(counts[term.name], axis=0) for term in fit.terms], axis=0)
        return Aligned(fit, np.flatnonzero(shows & (fit.cycles >= 0) & (fit.cycles < samples.shape[1])))

    def centred(fit: LeakageFit) -> LeakageFit:
        for _ in range(_MOVES):
            if not (origin := find_origin(fit, mean, counts, classes)):
                break
            fit = fit_counts(samples, counts, fit.cycles + origin, realign=False)
        return fit

    free, seen = with_seen(fit_counts(samples, counts, predicted))
    if not (free.explained and len(seen)):
        return Aligned(free, seen)
    rule = whole_rule(classes, seen, (free.cycles - predicted)[seen])
    ruled = predicted + rule.lag(classes).astype(np.intp)
    if np.array_equal(ruled[seen], free.cycles[seen]):
        return with_seen(centred(replace(free, cycles=ruled)))
    other = centred(fit_counts(samples, counts, ruled, realign=False))
    return with_seen(other if _gain(other) >= (1 - _TOLERANCE) * _gain(free) else centred(free))


def _gain(fit: LeakageFit) -> float:
    """By how much the model lowers the fitted half's squared error. The held-out half decides nothing."""
    half = fit.first_half
    left = half.samples - scoring.predicted(half.level(fit.terms), fit.response)
    return float(np.sum(half.samples**2) - np.sum(left**2))
