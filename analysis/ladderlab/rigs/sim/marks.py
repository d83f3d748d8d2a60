"""Which samples of a window an input can change, by comparing runs that have no noise."""

from dataclasses import replace
from typing import Literal

import numpy as np

from ladderlab.core.arrays import Mask, Rows
from ladderlab.core.window import Window
from ladderlab.rigs.base import Inputs, Rig

Varied = Literal["key", "point"]

OTHERS = 31
"""So many other keys or points fill the lanes. An effect of one bit hides from them once in 2^31 times."""


def changed_by(bare: Rig, window: Window, run: Inputs, varied: Varied, others: Rows) -> Mask:
    """The samples in which `run` differs from the same run with any of these other keys or points."""
    inputs = run[np.zeros(1 + len(others), np.intp)]
    rows = np.concatenate([run.keys if varied == "key" else run.points, others])
    inputs = replace(inputs, keys=rows) if varied == "key" else replace(inputs, points=rows)
    traces, _ = bare.record(inputs, window)
    return np.asarray(traces.min(axis=0) != traces.max(axis=0))
