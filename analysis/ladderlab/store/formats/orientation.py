"""Whether a bare table of numbers may have its traces the other way round."""

import numpy as np

from ladderlab.core.arrays import Doubles
from ladderlab.store.formats.source import Array, Reading

# A table with this many times more rows than columns looks like a few long traces side by side.
_TALL = 10
# Fewer rows than this are not taken for the samples of a trace.
_SHORTEST_TRACE = 16
_MOST_ROWS, _MOST_SAMPLES = 2000, 1 << 20
# Means count as a waveform if their variance exceeds that of noise by this many standard errors.
_SURE = 8


def _waveform(table: Doubles) -> float:
    """The variance of the waveform that the rows share, or 0 if noise explains it."""
    rows, columns = table.shape
    means = table.mean(axis=0)
    noise = (table - means - table.mean(axis=1, keepdims=True) + means.mean()).var() / max(rows - 1, 1)
    found = float(means.var() - noise)
    return found if found > _SURE * noise * np.sqrt(2 / max(columns - 1, 1)) else 0.0


def doubt_layout(table: Array, layout: str, how: Reading, strict: bool = False) -> bool:
    """Whether the table's shape or values speak against `layout`. Traces of one program share a waveform.

    With `strict`, any table that is taller than wide needs that waveform to show.
    """
    rows, columns = table.shape
    if how.counted and rows != columns:
        return False  # the other layout would not match the number of groups or points
    block = table.read(0, min(rows, _MOST_ROWS, max(_MOST_SAMPLES // columns, _SHORTEST_TRACE)))
    with np.errstate(all="ignore"):
        block = block[:, : _MOST_SAMPLES // _SHORTEST_TRACE].astype(np.float64)
        along_rows, along_columns = _waveform(block), _waveform(block.T)
    if layout == "columns":
        return along_rows > along_columns
    if along_rows > along_columns:
        return columns < _SHORTEST_TRACE and rows > _TALL * columns  # channels differ in their levels too
    if strict and rows > columns:
        return True
    return rows >= _SHORTEST_TRACE and (along_columns > 0 or rows > _TALL * columns)
