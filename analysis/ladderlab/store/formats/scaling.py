"""Maps a file's samples to int16, such that value = sample * scale + offset.

An ADC's readings lie on a grid even after they were turned into volts. Where that grid is found and fits 16
bits, nothing is lost. Other values are spread over the whole of int16 and rounded.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Doubles
from ladderlab.core.errors import InputError, warn

_LOW, _HIGH = -32768, 32767
_SPAN = _HIGH - _LOW
_LARGEST = 1e100

# The grid may be finer than the closest two values are apart, if few of its levels occur.
_MAX_DIVISOR = 1024


@dataclass(frozen=True)
class Scaling:
    scale: float = 1.0
    offset: float = 0.0
    max_error: float = 0.0
    """The largest error, in the file's units, or zero if every value comes back to the file's precision."""

    def apply(self, values: NDArray[Any]) -> NDArray[np.int16]:
        if self == Scaling():
            return values.astype(np.int16, copy=False)
        return (
            np.rint((values.astype(np.float64) - self.offset) / self.scale).clip(_LOW, _HIGH).astype(np.int16)
        )


def _placed(levels: Doubles, step: float) -> Iterable[tuple[float, float]]:
    """Scales and offsets for a grid of about this step, the plainest first."""
    for scale in (float(f"{step:.6g}"), step):
        if _LOW * scale <= levels[0] and levels[-1] <= _HIGH * scale:
            yield scale, 0.0
        yield scale, float(levels[0] + scale * ((round((levels[-1] - levels[0]) / scale) + 1) // 2))


def _error(levels: Doubles, scale: float, offset: float) -> float:
    return float(np.abs(Scaling(scale, offset).apply(levels) * scale + offset - levels).max())


def _grid(levels: Doubles, precision: float) -> Scaling | None:
    """The coarsest grid that holds the sorted `levels`, or failing that one that beats plain rounding."""
    span = float(levels[-1] - levels[0])
    gaps = np.diff(levels)
    best = None
    for divisor in range(1, _MAX_DIVISOR + 1):
        step = gaps.min() / divisor
        if span > 1.05 * _SPAN * step:
            break
        close = gaps[gaps < 20 * gaps.min()]
        step = close.sum() / np.rint(close / step).sum()
        step = span / np.rint(gaps / step).sum()
        error, _, scale, offset = min(
            (_error(levels, *place), order, *place)
            for order, place in enumerate(_placed(levels, float(step)))
        )
        if error <= min(precision * np.abs(levels).max(), step / 16):
            plain = next(
                place for place in _placed(levels, float(step)) if _error(levels, *place) <= 4 * error
            )
            return Scaling(*plain)
        if best is None and error <= span / _SPAN / 2:
            best = Scaling(scale, offset, error)
    return best


def _check_finite(batch: NDArray[Any], first: int, name: str) -> None:
    bad = ~(np.abs(batch) <= min(_LARGEST, float(np.finfo(batch.dtype).max)))
    trace, sample = np.unravel_index(bad.argmax(), bad.shape)
    if bad[trace, sample]:
        value = batch[trace, sample]
        found = (
            "NaN"
            if np.isnan(value)
            else "infinite"
            if np.isinf(value)
            else f"{value:g}, past the limit of 1e100"
        )
        raise InputError(f"{name}: trace {first + trace}, sample {sample} is {found}")


def _check_outliers(spread: float, step: float, low: float, high: float, name: str) -> None:
    """One wild value, such as a scope's mark for overflow, would flatten the rest and so hide any leak."""
    problem = (
        f"{name} ranges from {low:g} to {high:g}, but half of its values lie within {spread:g} of each other"
    )
    if 0 < spread < step:
        raise InputError(f"{problem}: 16 bits cannot hold both. Remove or clip the outliers")
    if 0 < spread < 64 * step:
        warn(f"{problem}, which is only {spread / step:.0f} steps of int16")


def find_scaling(batches: Iterable[NDArray[Any]], dtype: np.dtype[Any], name: str) -> Scaling:
    """The scaling for all of `batches`, which are not read if `dtype` settles it."""
    if np.can_cast(dtype, np.int16):
        return Scaling()
    low, high, spread, first, whole = np.inf, -np.inf, 0.0, 0, True
    levels: Doubles | None = np.empty(0)
    for batch in batches:
        if batch.dtype.kind == "f":
            _check_finite(batch, first, name)
            whole = whole and bool((batch == np.rint(batch)).all())
        low, high = min(low, float(batch.min())), max(high, float(batch.max()))
        some = batch.reshape(-1)[:: 1 + batch.size // 10_007].astype(np.float64)
        spread = spread or float(np.ptp(np.percentile(np.unique(some), (25, 75), method="nearest")))
        if levels is not None and (batch.dtype.kind == "f" or batch.dtype.itemsize > 2):
            levels = np.union1d(levels, np.unique(batch).astype(np.float64))
            levels = levels if len(levels) <= 2 * _SPAN else None
        first += len(batch)
    if whole and low >= _LOW and high <= _HIGH:
        return Scaling()
    if whole and high - low <= _SPAN and max(-low, high) < 2**52:
        return Scaling(1.0, (low + high + 1) // 2)
    if high - low < 1 / _LARGEST:
        return Scaling(1.0, low, high - low)
    precision = 4 * float(
        np.finfo(np.float32 if dtype.kind == "f" and dtype.itemsize <= 4 else np.float64).eps
    )
    if levels is not None and (grid := _grid(levels, precision)) and not grid.max_error:
        return grid
    step = (high - low) / (_SPAN - 1)
    _check_outliers(spread, step, low, high, name)
    return (grid if levels is not None else None) or Scaling(step, (low + high) / 2, step / 2)
