"""The t-test through scared or lascar, for those who want a second opinion from a tool that they know.

The library gives each group's mean and variance. Its own last step is not used, because of these traps:
- Both divide by n, not n - 1, so that their |t| is too high for small groups.
- Both subtract large sums of squares, and scared does so in float32 by default. They get float64, from
  which a trace of the same group has been subtracted.
- Constant samples give NaN in scared, and 0 in lascar even where the groups differ.
- lascar's own second order is wrong when a batch holds one group only, so the squares are made here.
- lascar prints the errors of its threads and goes on, so it gets no threads.
"""

from __future__ import annotations

from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab._engine import CERTAIN_T
from ladderlab.core.arrays import Doubles
from ladderlab.core.libraries import import_library, quiet_lascar
from ladderlab.core.progress import Progress

_COLUMNS = 1 << 16
_BATCH_VALUES = 1 << 22


class _GroupReader:
    """Some rows and columns of the traces, less `centre` and perhaps squared, read on demand."""

    dtype = np.dtype(np.float64)

    def __init__(
        self, traces: Any, rows: NDArray[np.intp], columns: slice, centre: Doubles, power: int
    ) -> None:
        self._traces, self._rows, self._columns = traces, rows, columns
        self._centre, self._power = centre, power
        self.shape = (len(rows), len(centre))
        self.batch = max(_BATCH_VALUES // len(centre), 1)
        self.first = self._read(0)

    def _read(self, index: Any) -> Doubles:
        return (self._traces[self._rows[index], self._columns] - self._centre) ** self._power

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Doubles:
        return self._read(index) - self.first


def _by_scared(scared: ModuleType, group: _GroupReader) -> tuple[Doubles, Doubles]:
    accumulator = scared.ttest.TTestThreadAccumulator(precision=np.dtype("float64"))
    for start in range(0, len(group), group.batch):
        accumulator.update(group[start : start + group.batch])
    accumulator.compute()
    return accumulator.mean + group.first, accumulator.var


def _by_lascar(lascar: ModuleType, group: _GroupReader) -> tuple[Doubles, Doubles]:
    with quiet_lascar():
        container = lascar.TraceBatchContainer(group, np.zeros((len(group), 1), np.uint8))
        session = lascar.Session(container, progressbar=False).run(group.batch, thread_on_update=False)
    return session["mean"].finalize() + group.first, session["var"].finalize()


def library_t(engine: str, traces: Any, groups: NDArray[np.uint8], order: int, progress: Progress) -> Doubles:
    """What `ladderlab.ttest` gives, to rounding."""
    library, summarise = import_library(engine), {"scared": _by_scared, "lascar": _by_lascar}[engine]
    samples = traces.shape[1]
    t = np.empty(samples)
    for start in range(0, samples, _COLUMNS):
        columns = slice(start, min(start + _COLUMNS, samples))
        means, errors = [], []
        for rows in (np.flatnonzero(groups == group) for group in (0, 1)):
            mean, variance = summarise(
                library, _GroupReader(traces, rows, columns, np.zeros(len(t[columns])), 1)
            )
            if order == 2:
                mean, variance = summarise(library, _GroupReader(traces, rows, columns, mean, 2))
            means.append(mean)
            errors.append(np.maximum(variance, 0) / (len(rows) - 1))
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = (means[0] - means[1]) / np.sqrt(errors[0] + errors[1])
        t[columns] = np.nan_to_num(ratio).clip(-CERTAIN_T, CERTAIN_T)
        progress(engine, columns.stop, samples)
    return t
