"""Finds the samples in which outside code handles the key's bits or its loop's counter, and not the points.

A compiler may keep either in a register, which any routine of the step then saves and restores. Those samples
would match the clone's however the points are randomized.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import ndimage, special

from ladderlab.attacks.common.view import View
from ladderlab.core.arrays import Floats, Mask
from ladderlab.signal import clusters

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
_FALSE_ALARMS = 0.1
"""Each test may mark this many samples by chance. That costs little, and a missed sample can mislead."""
_GUARD_CYCLES = 16
"""The cycles left out around each sample that was marked: for its weaker neighbours and the analogue tail."""


def bookkeeping_samples(view: View, rows: Floats, swaps: Sequence[str], first: int) -> Mask:
    """The samples that show a key bit, a neighbouring step's swap bit, or the number of the step.

    `rows` are the clone's residuals from step `first` on, run after run. They are standardized in place.
    `swaps` has the bits of each run up to its last row.
    """
    runs, width = len(swaps), rows.shape[1]
    swap_bits = np.array([[bit == "1" for bit in bits] for bits in swaps])
    key_bits = np.logical_xor.accumulate(swap_bits, axis=1)
    by_run = clusters.standardized(rows).reshape(runs, -1, width)
    count = by_run.shape[1]

    shown = np.zeros(width, bool)
    # A row starts near its swap, so it may also hold the end of the step before or the start of the next.
    for bits in (swap_bits, key_bits):
        padded = np.pad(bits, ((0, 0), (0, 1)))
        for step in (first - 1, first, first + 1):
            t = clusters.t_values(rows, padded[:, step : step + count].ravel())
            shown |= np.abs(t) > clusters.t_limit(len(rows), width, _FALSE_ALARMS)
    # By chance, the share of a sample's variance that lies between the steps has a beta distribution.
    by_chance = special.betaincinv((count - 1) / 2, (len(rows) - count) / 2, 1 - _FALSE_ALARMS / width)
    shown |= np.mean(by_run.mean(axis=0) ** 2, axis=0) > by_chance
    return ndimage.maximum_filter1d(shown, 2 * _GUARD_CYCLES * view.samples_per_cycle + 1)
