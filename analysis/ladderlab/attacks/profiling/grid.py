"""Pools the ladder's steps: the same sample of every step, in all runs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.attacks.profiling.runs import Samples
from ladderlab.attacks.profiling.scan import unit_columns
from ladderlab.core.arrays import Floats, Indices
from ladderlab.signal.floors import TINY
from ladderlab.signal.steps import Steps


@dataclass(frozen=True)
class Grid:
    """For each of some ladder steps, the `width` samples in which its bit is sought."""

    numbers: Indices
    starts: Indices
    width: int

    @classmethod
    def of(cls, steps: Steps, first: int, count: int, spread: int = 0) -> Grid:
        """The grid of a ladder of `count` steps, of which `steps` start with number `first`.

        Where that is not known for sure, a bit is also sought in the `spread` steps on each side of its own.
        """
        rows = np.arange(-spread, len(steps) + spread)
        rows = rows[(rows + first >= 0) & (rows + first < count)]
        nearest = rows.clip(0, len(steps) - 1)
        starts = steps.starts[nearest] + (rows - nearest - spread) * steps.length
        return cls(rows + first, starts, (2 * spread + 1) * steps.length)

    def at(self, traces: Samples, columns: Indices) -> Samples:
        """Some columns of all steps: runs x steps x columns."""
        return traces.take(self.starts[:, None] + columns, axis=1, mode="clip")

    def block(self, traces: Samples, row: int) -> Samples:
        """All columns of one step: runs x columns."""
        start = int(self.starts[row])
        if start >= 0 and start + self.width <= traces.shape[1]:
            return traces[:, start : start + self.width]
        return traces.take(np.arange(start, start + self.width), axis=1, mode="clip")

    def correlations(self, traces: Samples, labels: NDArray[Any]) -> Floats:
        """In each step by itself, how each column follows `labels`, which are runs x steps x kinds.

        The result is kinds x steps x columns.
        """
        units = unit_columns(labels)
        by_step = [units[:, row].T @ unit_columns(self.block(traces, row)) for row in range(len(self.starts))]
        return np.stack(by_step, axis=1)


@dataclass(frozen=True)
class Survey:
    """Whole traces of the clone, on a grid."""

    grid: Grid
    traces: Samples

    def sigmas(self, labels: NDArray[Any]) -> Floats:
        """How each column follows `labels`, which are runs x steps, in standard deviations of chance."""
        centred = labels.astype(np.float32) - labels.mean(axis=0, dtype=np.float32)
        total = np.zeros(self.grid.width, np.float32)
        for row, weights in enumerate(np.ascontiguousarray(centred.T)):
            total += weights @ self.grid.block(self.traces, row).astype(np.float32)
        return total / (self.spread * np.linalg.norm(centred) + np.float32(TINY))

    def centred(self, columns: Indices, runs: int | None = None) -> Floats:
        """Some columns of the first `runs`, less what all of them have in that step."""
        values = self.grid.at(self.traces[:runs], columns).astype(np.float32)
        values -= values.mean(axis=0)
        return values

    @cached_property
    def spread(self) -> Floats:
        """The standard deviation of each column among the runs."""
        total = np.zeros(self.grid.width, np.float32)
        for row in range(len(self.grid.starts)):
            total += self.grid.block(self.traces[:32], row).var(axis=0, ddof=1, dtype=np.float32)
        return np.sqrt(total / len(self.grid.starts))
