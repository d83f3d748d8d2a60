"""The rule by which a board's cycles follow the simulator's: a delay, and waits for each class of cycle."""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Doubles, Indices
from ladderlab.firmware.leakage import CLASSES, MAX_WAIT, Waits

_MISS = 0.1
"""Beyond this many cycles, a miss counts by its size and not by its square, so stray cycles bend nothing."""
_FAINT = 0.01
_LEAST_WAIT = -1
_DIGITS = 3


class Rule(NamedTuple):
    start: float
    """How far the board is behind before the first cycle."""
    waits: Waits

    def lag(self, classes: NDArray[np.int16]) -> Doubles:
        """How far the board is behind at each of these cycles. A cycle's waits come before it."""
        return self.start + np.cumsum(np.array([wait for _, wait in self.waits], np.float64)[classes])


def fit_rule(classes: NDArray[np.int16], seen: Indices, lags: Indices) -> Rule:
    """The rule that best gives `lags` at the cycles `seen`, which are indices into `classes`."""
    from scipy.optimize import least_squares

    table = np.column_stack([np.ones(len(seen)), _so_far(classes)[seen]])
    # One more, faint equation for each class keeps its wait at zero where the cycles say nothing about it.
    table = np.vstack([table, _FAINT * np.eye(len(CLASSES) + 1)[1:]])
    wanted = np.concatenate([lags, np.zeros(len(CLASSES))])
    bounds = [-np.inf, *[_LEAST_WAIT] * len(CLASSES)], [np.inf, *[MAX_WAIT] * len(CLASSES)]
    guess = np.clip(np.linalg.lstsq(table, wanted, rcond=None)[0], *bounds)
    found = least_squares(
        lambda x: table @ x - wanted,
        guess,
        lambda _: table,
        bounds,
        loss="soft_l1",
        f_scale=_MISS,
        x_scale="jac",
    )
    start, *waits = (round(float(value), _DIGITS) + 0.0 for value in found.x)
    return Rule(start, Waits(**dict(zip(CLASSES, waits, strict=True))))


def whole_rule(classes: NDArray[np.int16], seen: Indices, lags: Indices) -> Rule:
    """As `fit_rule`, in whole cycles. Rounding each wait by itself could leave their sum far off."""
    nearest = np.rint([wait for _, wait in fit_rule(classes, seen, lags).waits])
    # Of rules that fit equally well, the first is taken, which is the nearest.
    rules = np.clip(nearest + list(product((0, -1, 1), repeat=len(CLASSES))), _LEAST_WAIT, MAX_WAIT)
    misses = lags - rules @ _so_far(classes)[seen].T
    starts = np.median(misses, axis=1)
    best = np.abs(misses - starts[:, None]).sum(axis=1).argmin()
    return Rule(round(starts[best]), Waits(**dict(zip(CLASSES, rules[best].tolist(), strict=True))))


def _so_far(classes: NDArray[np.int16]) -> Doubles:
    """For each cycle, how many of each class have passed with it."""
    return np.cumsum(np.eye(len(CLASSES))[classes], axis=0)
