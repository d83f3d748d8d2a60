"""Undoes jitter inside steps: each block of a step gets its own small shift, by Viterbi's algorithm."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Floats

BLOCK = 4
"""This many samples share one shift, which saves time and averages out noise. The size is not derived."""

_SLIP_COST = 5.0
"""A change of shift must make the samples e^5 times likelier, so that noise and data alone move nothing.

The size is not derived.
"""


def best_shifts(wide: Floats, mean: Floats, weight: Floats) -> NDArray[np.int8]:
    """The shift of each block of each row that fits `mean` best.

    `wide` has the rows with equal margins on both sides, which bound the shifts. `weight` is 1 / 2σ².
    """
    count, length = len(wide), len(mean)
    states = wide.shape[1] - length + 1
    blocks = -(-length // BLOCK)
    # Time first and rows last, so that each step of the recursion works on contiguous memory.
    columns = np.ascontiguousarray(wide.T)
    totals = np.empty((blocks, states, count), np.float32)
    misfit = np.zeros((blocks * BLOCK, count), np.float32)
    for state in range(states):
        np.subtract(columns[state : state + length], mean[:, None], out=misfit[:length])
        np.square(misfit, out=misfit)
        misfit[:length] *= weight[:, None]
        misfit.reshape(blocks, BLOCK, count).sum(axis=1, out=totals[:, state])

    for block in range(1, blocks):
        before = totals[block - 1]
        totals[block] += np.minimum(before, before.min(axis=0) + np.float32(_SLIP_COST))

    best, lowest = totals.argmin(axis=1), totals.min(axis=1) + np.float32(_SLIP_COST)
    path = np.empty((blocks, count), np.int8)
    state_now, rows = best[-1], np.arange(count)
    for block in range(blocks - 1, -1, -1):
        state_now = np.where(totals[block, state_now, rows] <= lowest[block], state_now, best[block])
        path[block] = state_now
    return (path - states // 2).T
