"""The phase between a Nano's ADC and its target's clock, which can be drawn again but neither set nor read.

So a phase is known by the signal that it gives on a public run. The ADC sees the same point of each clock
cycle, which decides both where the samples lie and how widely they spread.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import RigError

Draw = Callable[[], NDArray[np.int16]]
"""Draws the phase again, and gives the samples of a public run."""

_MID_SCALE = 128
_SURVEYED = 12
# A cycle of the target has 32 of the Nano's own clock. So many draws miss one of 32 phases once in 500 times.
_DRAWS = 200
# The highest sample, as a share of the range: for a new phase, and for a known one.
_ROOM, _FITS = 0.85, 0.95
# Variants differ a little in their signal. These are in codes, and as a share.
_LEVEL_ERROR, _SPREAD_ERROR = 3, 0.15


class Signature(NamedTuple):
    """The mean and the standard deviation of the ADC's codes."""

    level: float
    spread: float

    @classmethod
    def of(cls, samples: NDArray[np.int16]) -> Self:
        return cls(round(float(samples.mean()) + _MID_SCALE, 1), round(float(samples.std()), 1))

    @classmethod
    def parse(cls, text: object) -> Self | None:
        match = re.fullmatch(r"(\d+(?:\.\d+)?)/(\d+(?:\.\d+)?)", str(text).strip())
        return cls(float(match[1]), float(match[2])) if match else None

    def __str__(self) -> str:
        return f"{self.level:g}/{self.spread:g}"

    def is_like(self, other: Signature) -> bool:
        is_level = abs(other.level - self.level) <= _LEVEL_ERROR
        return is_level and abs(other.spread - self.spread) <= _SPREAD_ERROR * self.spread


def _peak(samples: NDArray[np.int16]) -> float:
    return int(np.abs(samples).max()) / _MID_SCALE


def restore_phase(draw: Draw, wanted: Signature) -> bool:
    """Draw until the phase has this signature, and tell whether it came."""
    drawn = (draw() for _ in range(_DRAWS))
    return any(wanted.is_like(Signature.of(samples)) and _peak(samples) <= _FITS for samples in drawn)


def choose_phase(draw: Draw) -> Signature:
    """Find the strongest of several phases that are far from clipping, and leave the Nano at it."""
    drawn = (draw() for _ in range(_DRAWS))
    usable = list(islice((Signature.of(samples) for samples in drawn if _peak(samples) <= _ROOM), _SURVEYED))
    if not usable:
        raise RigError(
            "the signal clips at every phase of the Nano. Before version 0.64, its firmware cannot change "
            "the phase: upgrade it, or plug the Nano in again"
        )
    best = max(usable, key=lambda each: each.spread)
    if best.spread == 0:
        raise RigError("the scope sees a flat line: check that the target is joined to its Measure input")
    if not restore_phase(draw, best):
        raise RigError("the Nano's signal changes from run to run: check the board's supply")
    return best
