"""Which samples of a window an input can change, by comparing runs that have no noise."""

from dataclasses import replace
from typing import Literal

import numpy as np

from ladderlab._engine import Moments
from ladderlab.core.arrays import Mask, Rows
from ladderlab.core.window import Window
from ladderlab.rigs.base import Inputs, Rig

Varied = Literal["key", "point"]

OTHERS = 28
"""So many other keys or points fill the lanes. An effect of one bit hides from them once in 2^28 times."""
_REPEATS = 4
"""The first run is made this often. The engine runs fewer than four of a kind one by one, which is slower."""


def changed_by(bare: Rig, window: Window, run: Inputs, varied: Varied, others: Rows) -> Mask:
    """The samples in which `run` differs from the same run with any of these other keys or points."""
    inputs = run[np.zeros(_REPEATS + len(others), np.intp)]
    rows = np.concatenate([(inputs.keys if varied == "key" else inputs.points)[:_REPEATS], others])
    inputs = replace(inputs, keys=rows) if varied == "key" else replace(inputs, points=rows)
    moments = Moments(bare.samples(window), 2, 2)
    sets = (np.arange(len(inputs)) >= _REPEATS).astype(np.uint8)
    # A rig without lanes holds its traces in memory.
    size = len(inputs) if bare.abilities.lanes > 1 else _REPEATS
    for start in range(0, len(inputs), size):
        bare.accumulate(inputs[start : start + size], window, sets[start : start + size], moments)
    return np.asarray((moments.t(1) != 0) | (moments.t(2) != 0))
