"""Holds where the steps of a trace lie, and cuts them out so that their samples line up."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
import scipy
from numpy.typing import NDArray

from ladderlab.core.arrays import Floats, Indices, Mask
from ladderlab.signal.floors import EPSILON
from ladderlab.signal.period import without_trend
from ladderlab.signal.warp import BLOCK, best_shifts

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
LONG_STEP = 64
"""In fewer samples, a step's offset, gain and position cannot be told from its leak."""
FAR_PARTS = 8
"""The widest search for a step reaches an eighth of its length. A wider one may find the next routine."""

_TREND = 128
"""An outline loses its moving average over this many samples, or over half the step if that is less."""
_MOST_DIRECT = 400_000
"""From this many products on, a match is computed by FFT. The choice is one of speed."""
_QUIET_QUANTILE = 0.25
"""Levelling adds this quantile of the variances to each, so that no quiet sample decides the fit alone."""
_SHOWS_GAIN, _LEAST_GAIN = 400, 1e-6
"""A step's gain is divided out if it is not zero and its standard error is below about 1 / sqrt(400)."""
_USUAL_MARGIN = 16
"""Jitter may move a sample this far in a trace that follows one which had no jitter to measure."""
_FLOOR_PARTS = 4
"""Warping raises each variance to a quarter of the median, so that no quiet sample decides a shift."""
_WARP_BUDGET = 40_000_000
"""This many samples times shifts are aligned at once. Each block of them takes 4 bytes, which makes 40 MB."""


class Trace(Protocol):
    """Samples that are only ever sliced, so that they may be read on demand."""

    def __len__(self) -> int: ...

    def __getitem__(self, part: slice, /) -> NDArray[Any]: ...


def excerpt(trace: Trace, start: int, stop: int) -> Floats:
    """`trace[start:stop]`, with NaN where the trace has no sample."""
    values = np.full(stop - start, np.nan, np.float32)
    low, high = max(start, 0), min(stop, len(trace))
    if low < high:
        values[low - start : high - start] = trace[low:high]
    return values


def _filled(values: Floats) -> Floats:
    """The values less their mean, with zero where they are missing."""
    missing = np.isnan(values)
    if missing.any():
        return np.where(missing, 0, values - (0 if missing.all() else values[~missing].mean()))
    return values - values.mean()


def outline(step: Floats) -> Floats:
    """What to search a trace for: the step without its slow part, which drift and data move."""
    return without_trend(_filled(step), min(len(step) // 2, _TREND))


def match(trace: Trace, shape: Floats, expected: int, reach: int) -> tuple[int, float]:
    """Where `shape` fits best within `reach` of `expected`, and the correlation there."""
    around = _filled(excerpt(trace, expected - reach, expected + reach + len(shape)))
    direct = (2 * reach + 1) * len(shape) < _MOST_DIRECT
    sums = np.correlate(around, shape) if direct else scipy.signal.fftconvolve(around, shape[::-1], "valid")
    best = int(sums.argmax()) if sums.any() else reach
    norms = np.linalg.norm(outline(around[best : best + len(shape)])) * np.linalg.norm(shape)
    return expected - reach + best, float(sums[best] / norms) if norms else 0.0


def track(
    trace: Trace, shape: Floats, start: int, stride: int, reach: int, count: int
) -> tuple[Indices, Floats]:
    """The starts of `count` steps, each sought `stride` after the one before, and how well each matches."""
    starts, scores = np.empty(count, np.intp), np.empty(count, np.float32)
    for index in range(count):
        starts[index], scores[index] = match(trace, shape, start, reach)
        start = int(starts[index]) + stride
    return starts, scores


@dataclass(frozen=True)
class Steps:
    """The steps of one trace. Column j of every row that it cuts is the same moment of the step."""

    mean: Floats
    """The average step."""
    variance: Floats
    """The variance of each sample among the steps."""
    starts: Indices
    reach: int = 0
    """By how much a step may be longer or shorter than the average. It is 0 if all are equally long."""
    margin: int = 0
    """How far jitter may move a sample within its step."""
    shifts: NDArray[np.int8] | None = None
    """How far jitter has moved each block of each step, if that was measured."""
    confidence: float = 1.0
    """The probability that each row is one step, lined up with the others."""

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def length(self) -> int:
        return len(self.mean)

    def cut(self, trace: Trace, first: int = 0, stop: int | None = None) -> Floats:
        """Steps `first` to `stop` as rows. The average step fills in what lies outside the trace."""
        chosen = range(len(self))[first:stop]
        rows = np.empty((len(chosen), self.length), np.float32)
        columns = np.arange(self.length) + self.margin
        for row, index in zip(rows, chosen, strict=True):
            wide = self._wide(trace, index)
            if self.shifts is None:
                row[:] = wide[self.margin : self.margin + self.length]
            else:
                row[:] = wide[columns + np.repeat(self.shifts[index], BLOCK)[: self.length]]
            missing = np.isnan(row)
            if missing.any():
                offset = 0 if missing.all() else (row - self.mean)[~missing].mean()
                row[missing] = self.mean[missing] + offset
        return rows

    def samples_of(self, step: int, columns: Indices) -> Indices:
        """Where these columns of one step lie in the trace."""
        moved = 0 if self.shifts is None else self.shifts[step][columns // BLOCK]
        return int(self.starts[step]) + columns + moved

    def residuals(self, rows: Floats, keep: Mask | None = None) -> Floats:
        """`rows` less the average step, each with its own offset, gain and drift taken out.

        With `keep`, the other columns become zero and have no influence on the result.
        """
        rest = self.levelled(rows, keep)
        if keep is not None:
            rest *= keep
        return rest

    def levelled(self, rows: Floats, trusted: Mask | None = None) -> Floats:
        """The `residuals` of every column, with offset, gain and drift judged by the `trusted` ones."""
        if self.length < LONG_STEP:
            return rows - self.mean
        # Quiet samples count most, or the fit would smear a strong leak over the whole step.
        weights = 1 / np.sqrt(self.variance + np.quantile(self.variance, _QUIET_QUANTILE) + EPSILON)
        weights = weights if trusted is None else weights * trusted
        shape = self.mean - self.mean.mean()
        # The slope of the average step stands for a shift of less than a sample.
        basis = np.stack([shape, np.ones_like(shape), np.linspace(-1, 1, self.length), np.gradient(shape)])
        weighted, rest = basis * weights**2, rows - self.mean.mean()
        solver = np.linalg.pinv(weighted @ basis.T, hermitian=True) @ weighted
        fitted, basis = rest @ solver.T.astype(np.float32), basis.astype(np.float32)
        for row, amounts in zip(rest, fitted, strict=True):
            row -= amounts @ basis
        # A step that is nearly flat does not show its gain.
        if self.mean.var() * self.length > _SHOWS_GAIN * self.variance.mean():
            rest /= np.where(np.abs(fitted[:, :1]) > _LEAST_GAIN, fitted[:, :1], 1)
        return rest

    def follow(self, trace: Trace, count: int | None = None, *, jitters: bool = False) -> Steps:
        """The steps of another trace of the same code, on the same columns. Its gain and offset may differ.

        The trace starts where this one does. With `count` it has that many steps, and starts with one.
        `jitters` says that it may jitter even if this one does not.
        """
        start, count = (int(self.starts[0]), len(self)) if count is None else (0, count)
        lattice = start + self.length * np.arange(count)
        if self.length < LONG_STEP:
            return replace(self, starts=lattice)
        shape, far = outline(self.mean), self.length // FAR_PARTS
        first, _ = match(trace, shape, start, far)
        lattice += first - start
        if not (self.reach or jitters) and match(trace, shape, int(lattice[-1]), far)[0] == lattice[-1]:
            return replace(self, starts=lattice)
        reach, margin = (self.reach, self.margin) if self.reach else (far, _USUAL_MARGIN)
        starts, _ = track(trace, shape, first, self.length, reach, count)
        return replace(self, starts=starts, reach=reach, margin=margin).warped(trace)

    def warped(self, trace: Trace) -> Steps:
        """These steps, with the jitter inside each measured against the average step."""
        if not self.margin:
            return self
        weight = 0.5 / np.maximum(
            self.variance, np.median(self.variance) / _FLOOR_PARTS + np.float32(EPSILON)
        )
        centred, scale = self.mean - self.mean.mean(), np.sqrt(self.mean.var() + self.variance.mean())
        batch = max(1, _WARP_BUDGET // (self.length * (2 * self.margin + 1)))
        shifts = []
        for first in range(0, len(self), batch):
            wide = np.stack([_filled(self._wide(trace, index)) for index in range(len(self))[first:][:batch]])
            wide *= scale / (wide.std(axis=1, keepdims=True) + np.float32(EPSILON))
            shifts.append(best_shifts(wide, centred, weight))
        return replace(self, shifts=np.concatenate(shifts))

    def averaged(self, trace: Trace) -> Self:
        """These steps, with the average step and its variance taken afresh from `trace`."""
        rows = self.cut(trace)
        level = rows.mean()
        if self.length >= LONG_STEP:
            rows -= rows.mean(axis=1, keepdims=True) - level
        return replace(self, mean=rows.mean(axis=0), variance=rows.var(axis=0))

    def _wide(self, trace: Trace, index: int) -> Floats:
        start = int(self.starts[index])
        return excerpt(trace, start - self.margin, start + self.length + self.margin)
