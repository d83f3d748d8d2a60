"""Tells the scope's delay from the weights' offsets.

A scope that lags by one cycle more gives the same differences between runs as weights that all come a cycle
later. Only the mean trace, or else a convention, can tell the two apart.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Doubles
from ladderlab.firmware.leakage import CLASSES
from ladderlab.rigs.sim.fitting import LeakageFit

_ORIGINS = range(-3, 4)
_CLEAR = 0.25
"""The mean trace decides if one origin leaves at most this share of what each other leaves unexplained."""
_SILENT = 0.1
"""A response has not begun while it is below this share of its peak."""
_COSTS = {-1: 1.0, 0: 0.0, 1: 2.0}
"""What a weight counts against an origin, by its offset. Measured chips show more a cycle early than late."""
_FAR_COST = 100.0


def find_origin(
    fit: LeakageFit, mean: Doubles, counts: Mapping[str, NDArray[np.uint8]], classes: NDArray[np.int16]
) -> int:
    """By how many cycles the fit's alignment must move. `mean` is the mean trace, as cycles x phases."""
    if not fit.terms:
        return 0
    lead = int(np.argmax(np.abs(fit.response) >= _SILENT))
    left = _left_by_levels(fit, mean[:, fit.phase], counts, classes)
    least, next_least = np.sort(left)[:2]
    if least < _CLEAR * next_least:
        return _ORIGINS[int(left.argmin())] + lead
    powers = [fit.signal_of([term]) ** 2 for term in fit.terms]

    def cost(origin: int) -> float:
        offsets = (term.offset - origin for term in fit.terms)
        return float(np.dot(powers, [_COSTS.get(offset, _FAR_COST * abs(offset)) for offset in offsets]))

    return min(_ORIGINS, key=cost) + lead


def _left_by_levels(
    fit: LeakageFit, mean: Doubles, counts: Mapping[str, NDArray[np.uint8]], classes: NDArray[np.int16]
) -> Doubles:
    """For each origin, what the data's mean and a level for each class leave of the mean trace."""
    scored = fit.scored[len(fit.response) :]

    def shown(values: Doubles, offset: int) -> Doubles:
        at = fit.cycles + offset
        inside = (at >= 0) & (at < len(mean))
        return np.convolve(np.bincount(at[inside], values[inside], len(mean)), fit.response)[scored]

    data = sum(shown(weight * counts[name].mean(axis=0), offset) for name, offset, weight in fit.terms)
    # Stalls, and the board's own waits, are the level that the other classes differ from.
    kinds = np.delete(np.eye(len(CLASSES))[classes].T, CLASSES.index("stall"), axis=0)
    wanted, left = mean[scored] - data, []
    for origin in _ORIGINS:
        table = np.column_stack([np.ones(len(scored)), *(shown(kind, origin) for kind in kinds)])
        left.append(np.sum((wanted - table @ np.linalg.lstsq(table, wanted, rcond=None)[0]) ** 2))
    return np.array(left)
