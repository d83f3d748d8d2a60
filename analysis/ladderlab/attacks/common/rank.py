"""Counts the candidates that an attacker would try before the true one, by convolving histograms.

This is the method of Glowacz et al. (FSE 2015), with one histogram for each value of a link between parts.
"""

from __future__ import annotations

import numpy as np

from ladderlab.core.arrays import Doubles, Indices

_BINS = 4096
"""The true candidate's distance from the best is cut into this many. Rounding then moves a rank by a fraction
of a bit."""
_FINEST = 1e-3
"""Log likelihoods that differ by less than this are a tie."""


def log2_rank(tables: Doubles, true: Indices, sizes: Doubles) -> float:
    """The binary logarithm of the true candidate's place. A tie counts half.

    `tables` hold log likelihoods: parts x the link from the part before x values x the link to the next. The
    first part comes from link 0. `sizes` say how many candidates each entry stands for, and `true` is the
    index of the true entry in each flattened table.
    """
    flat = tables.reshape(len(tables), -1)
    costs, entries = flat.max(axis=1, keepdims=True) - flat, (np.arange(len(flat)), true)
    # Evidence that rules the true candidate out puts it behind all others.
    costs[entries] = np.minimum(costs[entries], costs[np.isfinite(costs)].max() * len(flat) + 1)
    bins = np.rint(costs / max(costs[entries].sum() / _BINS, _FINEST))
    last, links = int(bins[entries].sum()), tables.shape[1]
    counts = np.zeros((links, last + 1))
    counts[0, 0] = 1
    for table, size in zip(bins.reshape(tables.shape), sizes, strict=True):
        before, counts = counts, np.zeros_like(counts)
        for source, target in np.ndindex(links, links):
            near = table[source, :, target] <= last
            histogram = np.bincount(table[source, near, target].astype(np.intp), size[source, near, target])
            for cost in np.flatnonzero(histogram):
                counts[target, cost:] += histogram[cost] * before[source, : last + 1 - cost]
    return float(np.log2(counts[:, :last].sum() + (counts[:, last].sum() + 1) / 2))
