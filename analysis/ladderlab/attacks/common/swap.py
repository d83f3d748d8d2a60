"""Finds the swap in the step from the samples, for the attacks that must keep away from it."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ladderlab.attacks.common.view import View
from ladderlab.core.arrays import Floats, Mask
from ladderlab.signal import clusters

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
_FALSE_ALARMS = 1e-3
"""The chance that any sample of a step is taken for the swap by mistake."""
_GUARD_CYCLES = 16
"""The cycles left out around each sample that shows the bit: for cleared registers and the analogue tail."""
_GAP_CYCLES = 96
"""Samples that show the bit and are no further apart belong to one swap."""
_ROUNDS = 2
"""The steps are levelled this often without the samples that were found so far."""


def swap_samples(view: View, rows: Floats, swaps: Mask | None = None) -> Mask:
    """The samples of the step that show the swap bit itself, with all between them and a guard around them.

    `rows` are steps on the view's columns. With a clone's steps, give their `swaps`; otherwise clustering
    finds them. A swap that shows nothing is not found, and then only the step's first samples are marked.
    """
    data = clusters.standardized(view.steps.residuals(rows))
    if swaps is None:
        splits = clusters.find_splits(data, from_start=view.window is not None, progress=view.progress)
        swaps = splits[0].labels if splits and splits[0].is_distinct else None
    shown = np.zeros(data.shape[1], bool)
    if swaps is not None:
        limit = clusters.t_limit(len(data), len(shown), _FALSE_ALARMS)
        for _ in range(_ROUNDS):
            # Levelling by samples that show the bit would make all the others show a little of it.
            shown = np.abs(clusters.t_values(data, swaps)) > limit
            data = clusters.standardized(view.steps.levelled(rows, ~_widened(view, shown)))
        shown = np.abs(clusters.t_values(data, swaps)) > limit
    # The trigger rises just before the swap.
    shown[0] |= view.window is not None
    return _widened(view, shown)


def _widened(view: View, shown: Mask) -> Mask:
    """The marked samples, with the gaps between them closed and a guard around them."""
    gap, guard = (cycles * view.samples_per_cycle for cycles in (_GAP_CYCLES // 2, _GUARD_CYCLES))
    widened = ndimage.maximum_filter1d(shown, 2 * (gap + guard) + 1, mode="wrap")
    return ndimage.minimum_filter1d(widened, 2 * gap + 1, mode="wrap")
