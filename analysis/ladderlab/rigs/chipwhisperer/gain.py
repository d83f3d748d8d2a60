"""This module finds a gain, and watches for clipping."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import RigError

_START = 25.0
# The highest sample, as a share of the ADC's range: the aim of a new gain, and what an old one may give.
_AIM, _LEAST, _MOST = 0.6, 0.3, 0.8

# Clipping hides leakage. A rare spike is only reported, since to drop its trace would bias the rest.
_CLIPPED_SAMPLES = 0.001
_CLIPPED_TRACES = 0.01
_RARE = 5


def find_gain(peak_at: Callable[[float], float], limits: tuple[float, float], known: float | None) -> float:
    """Keep the `known` gain if it still fits, or find the whole dB that bring the peak closest to the aim."""
    low, high = math.ceil(limits[0]), math.floor(limits[1])
    gain = known if known is not None and low <= known <= high else _START
    peak = peak_at(gain)
    if gain == known and _LEAST <= peak <= _MOST:
        return gain
    for _ in range(10):
        if peak == 0:
            raise RigError("the scope sees a flat line: check the cable to its Measure input")
        change = -12 if peak >= 0.99 else round(20 * math.log10(_AIM / peak))
        following = float(min(max(gain + change, low), high))
        if abs(following - gain) <= 1:
            break
        gain, peak = following, peak_at(following)
    if peak >= 0.99:
        raise RigError(f"the signal clips even at {gain:g} dB: measure at the shunt, or add an attenuator")
    return gain


class ClipWatch:
    """The count of the traces so far, and of those that have a clipped sample."""

    def __init__(self) -> None:
        self.traces = self.clipped = 0

    def is_too_much(self, trace: NDArray[np.int16], rails: tuple[int, int]) -> bool:
        """Count a trace, and tell whether recording has to stop."""
        count = np.count_nonzero((trace <= rails[0]) | (trace >= rails[1]))
        self.traces += 1
        self.clipped += count > 0
        is_usual = self.clipped > max(_RARE, _CLIPPED_TRACES * self.traces)
        return bool(is_usual or count > max(1, _CLIPPED_SAMPLES * len(trace)))
