"""Splits the runs into the half that is fitted and the half that is scored, and takes the means away."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Doubles, Floats, Indices

_OUTLIER = 3.0
"""A run is an outlier if it differs from the mean run by this many times the median variance.

Ordinary runs of the three measured sets stay below 1.5, and seven runs of the P-256 set lie above 5.
"""


class Half(NamedTuple):
    """Some runs, as differences from their mean run."""

    samples: Doubles
    """Cycles x phases x runs."""
    counts: Floats
    """Slots x runs x terms."""


def split(samples: NDArray[Any], counts: Sequence[NDArray[Any]]) -> tuple[Half, Half]:
    """The first and the second half of the runs. Nothing of one half enters the other, not even its mean.

    The first half loses its outliers, which would rule a fit by least squares. The second keeps every run.
    """
    middle = len(samples) // 2
    sizes = _varying(samples[:middle]).var(axis=(1, 2))
    ordinary = np.flatnonzero(sizes <= _OUTLIER * np.median(sizes))
    first, second = (
        Half(
            np.ascontiguousarray(_varying(samples[runs]).transpose(1, 2, 0)),
            np.ascontiguousarray(
                np.stack([_varying(table[runs]).T for table in counts], dtype=np.float32).transpose(1, 2, 0)
            ),
        )
        for runs in (ordinary, np.arange(middle, len(samples)))
    )
    return first, second


def _varying(runs: NDArray[Any]) -> Doubles:
    # Taking the first run away first leaves exact zeros where all runs agree.
    differences = runs.astype(np.float64) - runs[0]
    return differences - differences.mean(axis=0)


def placed(counts: Floats, cycles: Indices, window: range) -> Floats:
    """The counts by cycle, as the window's cycles x runs x terms. Slots that share a cycle add up."""
    table = np.zeros((len(window), *counts.shape[1:]), np.float32)
    for slot in np.flatnonzero((cycles >= window.start) & (cycles < window.stop)):
        table[cycles[slot] - window.start] += counts[slot]
    return table
