"""Finds the best increasing path of slots through the measured cycles, by a banded dynamic programme."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ladderlab.core.arrays import Doubles, Floats, Indices

REACH = 512
"""The band reaches this many cycles to either side of its centre, which bounds the first slot's delay."""
_BLOCK = 64
"""This many slots are scored by one product of matrices. After them, the band moves towards the best path."""


class Step(NamedTuple):
    """How a slot may follow the one before it."""

    least: int
    """The smallest change to the predicted gap between the two, in cycles."""
    gains: Doubles
    """What that change, and each larger one in turn, adds to the path's score."""


def best_path(predicted: Indices, steps: Sequence[Step], scores: Callable[[slice, range], Floats]) -> Indices:
    """The cycle of each slot on the path with the highest sum of scores and gains.

    `steps[i]` leads to slot `i`. `scores(slots, cycles)` is a table of those slots x those cycles.
    """
    width = 2 * REACH + 1
    totals = np.empty((len(predicted), width), np.float32)
    # State j of slot i stands for the cycle predicted[i] + lowest[i] + j.
    lowest = np.empty(len(predicted), np.intp)
    low, before = -REACH, np.zeros(width, np.float32)
    for block in _blocks(predicted):
        first, last = predicted[block.start], predicted[block.stop - 1]
        table = scores(block, range(first + low, last + low + width))
        lowest[block] = low
        for slot, row in enumerate(table, block.start):
            if slot:
                before = _advanced(totals[slot - 1], steps[slot], low - lowest[slot - 1])
            start = predicted[slot] - first
            np.add(before - before.max(), row[start : start + width], out=totals[slot])
        # The band moves no faster than a path can, so that a stretch of mere noise cannot lead it far away.
        low += int(np.clip(totals[block.stop - 1].argmax() - REACH, (first - last) // 2, last - first))

    shifts = np.empty(len(predicted), np.intp)
    shifts[-1] = lowest[-1] + totals[-1].argmax()
    for slot in range(len(predicted) - 1, 0, -1):
        least, gains = steps[slot]
        states = shifts[slot] - lowest[slot - 1] - least - np.arange(len(gains))
        inside = (states >= 0) & (states < width)
        best = (totals[slot - 1, states[inside]] + gains[inside]).argmax()
        shifts[slot - 1] = lowest[slot - 1] + states[inside][best]
    return predicted + shifts


def _blocks(predicted: Indices) -> list[slice]:
    """Stretches of at most `_BLOCK` slots, each within `REACH` cycles."""
    blocks, start = [], 0
    while start < len(predicted):
        stop = min(start + _BLOCK, int(np.searchsorted(predicted, predicted[start] + REACH)))
        blocks.append(slice(start, stop))
        start = stop
    return blocks


def _advanced(totals: Floats, step: Step, band_moved: int) -> Floats:
    """The best total with which each state of the next slot can be reached."""
    best = np.full_like(totals, -np.inf)
    for move, gain in enumerate(step.gains.tolist(), step.least - band_moved):
        kept = len(totals) - abs(move)
        target = best[max(move, 0) :][:kept]
        np.maximum(target, totals[max(-move, 0) :][:kept] + gain, out=target)
    return best
