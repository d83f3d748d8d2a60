"""Finds the samples that follow known values."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Doubles, Floats, Indices
from ladderlab.signal.floors import TINY

BLOCK_SAMPLES = 2_000_000
"""This many samples are made floating at once."""


def unit_columns(values: NDArray[Any]) -> Floats:
    """Each column less its mean, with a length of 1. The product of two such columns is their correlation."""
    centred = values.astype(np.float32)
    centred -= centred.mean(axis=0)
    centred /= np.sqrt(np.einsum("i...,i...->...", centred, centred)) + np.float32(TINY)
    return centred


def as_sigmas(correlations: Floats, runs: int) -> Floats:
    """Correlations over so many runs, in standard deviations of chance (Fisher's transformation)."""
    return np.arctanh(np.clip(correlations, -0.999999, 0.999999)) * np.float32(np.sqrt(max(runs - 3, 1)))


def chance_limit(tests: int) -> float:
    """The standard deviations that the largest of so many tests seldom reaches by chance."""
    return float(np.sqrt(2 * np.log(max(tests, 2))))


def points_of_interest(
    columns: Indices, sigmas: Floats | Doubles, reach: int, most: int, stop: int
) -> Indices:
    """The strongest `columns` and those within `reach` of them: at most `most`, and all below `stop`.

    A neighbour holds the tail of a leak, or noise that it shares with the leaking sample.
    """
    order = columns[np.argsort(-np.abs(sigmas), kind="stable")]
    order = order[np.sort(np.unique(order, return_index=True)[1])[:most]]
    strongest = order[: most // 2]
    around = [(strongest + side * step) for step in range(1, reach + 1) for side in (-1, 1)]
    wanted = np.concatenate([strongest, *around, order])
    wanted = wanted[(wanted >= 0) & (wanted < stop)]
    return np.sort(wanted[np.sort(np.unique(wanted, return_index=True)[1])[:most]])
