"""Reads the bytes of a key or of a blinded scalar from the samples that handle them.

A sample is taken for a weighted sum of a byte's bits and of its swap bits, plus normal noise. That is linear
discriminant analysis whose class means come from a regression (Schindler et al., CHES 2005), since 256
classes would take too many runs to learn one by one.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg

from ladderlab.attacks.common.chain import BITS, SWAPS
from ladderlab.core.arrays import Doubles, Indices
from ladderlab.signal.floors import TINY

BYTE_TERMS = np.hstack([BITS, SWAPS]) - 0.5
"""The terms of the sum, for each entry of a byte's table."""
WEIGHTS = np.stack([BITS.sum(axis=1), SWAPS.sum(axis=1)], axis=1)
"""The Hamming weights of each table entry and of its swap bits, by which a byte's samples are found."""

_RIDGE = 1e-4
"""This share of each sample's variance is added to its noise, so that traces without any can be fitted."""
_MOST_DIRECTIONS = 8
"""A byte has eight bits, so further directions add little."""
_LEAST_SIGMAS = 3.0
"""A direction is kept if it follows its table in fresh runs by this many standard deviations."""


@dataclass(frozen=True)
class ByteModel:
    """A few directions among some features, and where each entry of the byte's table lies along them."""

    features: Indices
    directions: Doubles
    means: Doubles
    """Entries x directions."""
    lasting: Doubles
    """The covariance of what else moves the features and is the same in every trace of one key."""
    passing: Doubles
    """The covariance of what changes from trace to trace, and so averages away."""

    @classmethod
    def fit(cls, features: Indices, values: Doubles, entries: Indices, terms: Doubles) -> ByteModel:
        """`values` are these `features` of some runs, and `entries` is the byte's table entry in each.

        With other `terms` than `BYTE_TERMS` it models another value, such as the weight of a word.
        """
        basis, centred = terms[entries] - terms[entries].mean(axis=0), values - values.mean(axis=0)
        slopes = np.linalg.lstsq(basis, centred, rcond=1e-6)[0]
        fitted = basis @ slopes
        noise = (centred - fitted).T @ (centred - fitted) + np.diag(_RIDGE * (centred**2).sum(axis=0) + 1)
        directions = linalg.eigh(fitted.T @ fitted, noise / len(values))[1][:, ::-1]
        directions = directions[:, : min(_MOST_DIRECTIONS, terms.shape[1])]
        unit = np.eye(directions.shape[1])
        return cls(features, directions, terms @ slopes @ directions, 0 * unit, unit)

    def calibrated(self, values: Doubles, entries: Indices, group: int) -> ByteModel | None:
        """This model with the means and the noise of fresh runs, or None if it tells nothing of them."""
        seen, expected = values @ self.directions, self.means[entries]
        ours, theirs = (each - each.mean(axis=0) for each in (seen, expected))
        slopes = (ours * theirs).sum(axis=0) / ((theirs**2).sum(axis=0) + TINY)
        errors = (ours - slopes * theirs).reshape(-1, group, len(slopes))
        # The runs of a group may share their errors, so each group counts once.
        doubt = np.linalg.norm((errors * theirs.reshape(errors.shape)).sum(axis=1), axis=0)
        kept = (ours * theirs).sum(axis=0) > _LEAST_SIGMAS * doubt + TINY
        if not kept.any():
            return None
        means = ((self.means - expected.mean(axis=0)) * slopes + seen.mean(axis=0))[:, kept]
        errors, groups = errors[:, :, kept], len(errors)
        centres = errors.mean(axis=1)
        within = (errors - centres[:, None]).reshape(-1, kept.sum())
        passing = within.T @ within / (groups * (group - 1)) + _RIDGE * np.eye(kept.sum())
        sizes, axes = np.linalg.eigh(centres.T @ centres / max(groups - 2, 1) - passing / group)
        # What lasts is known only to its standard error, and many traces must not be trusted beyond that.
        lasting = (axes * sizes.clip(0)) @ axes.T + passing / group * np.sqrt(2 / groups)
        return replace(
            self, directions=self.directions[:, kept], means=means, lasting=lasting, passing=passing
        )

    def table(self, values: Doubles, traces: int = 1) -> Doubles:
        """The log likelihood of each entry, given the mean of its `features` over so many traces."""
        slopes, offsets = self._for_one if traces == 1 else self._linear(traces)
        return np.asarray(slopes @ (values @ self.directions) + offsets)

    @cached_property
    def _for_one(self) -> tuple[Doubles, Doubles]:
        return self._linear(1)

    def _linear(self, traces: int) -> tuple[Doubles, Doubles]:
        """All entries have one covariance, so their log likelihoods differ by linear functions."""
        slopes = self.means @ np.linalg.inv(self.lasting + self.passing / traces)
        return slopes, -0.5 * np.einsum("ij,ij->i", slopes, self.means)
