"""Fits the runs on the better of two alignments: a free one, and one that follows whole wait cycles."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderlab.assessments.calibration.origin import find_origin
from ladderlab.assessments.calibration.waits import Rule, fit_rule
from ladderlab.core.arrays import Indices
from ladderlab.firmware.leakage import Waits
from ladderlab.rigs.sim.fitting import LeakageFit, fit_counts, scoring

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
    predicted = np.arange(len(classes))

    def with_seen(fit: LeakageFit) -> Aligned:
        shows = np.any([np.ptp(counts[term.name], axis=0) for term in fit.terms], axis=0)
        return Aligned(fit, np.flatnonzero(shows & (fit.cycles >= 0) & (fit.cycles < samples.shape[1])))

    def origin(fit: LeakageFit) -> int:
        return find_origin(fit, samples[: len(samples) // 2].mean(axis=0), counts, classes)

    best, seen = with_seen(fit_counts(samples, counts, predicted))
    if not (best.explained and len(seen)):
        return Aligned(best, seen)
    rule = fit_rule(classes, seen, (best.cycles - predicted)[seen])
    whole = Rule(0, Waits(**{name: round(wait) for name, wait in rule.waits}))
    ruled = predicted + whole.lag(classes).astype(np.intp)
    ruled += round(np.median((best.cycles - ruled)[seen])) + origin(best)
    if not np.array_equal(ruled[seen], best.cycles[seen]):
        other = fit_counts(samples, counts, ruled, realign=False)
        best = other if _gain(other) >= (1 - _TOLERANCE) * _gain(best) else best
    if moved := origin(best):
        best = fit_counts(samples, counts, best.cycles + moved, realign=False)
    return with_seen(best)


def _gain(fit: LeakageFit) -> float:
    """By how much the model lowers the squared error of the fitted half. The held-out half decides nothing."""
    half = fit.first_half
    left = half.samples - scoring.predicted(half.level(fit.terms), fit.response)
    return float(np.sum(half.samples**2) - np.sum(left**2))
