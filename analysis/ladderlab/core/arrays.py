"""The names of the array types that several parts share."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.uint8]
"""A table of bytes with a row for each run, such as the runs' keys."""
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]


def as_rows(values: Iterable[bytes]) -> Rows:
    """Values of one length as a table, with a row for each."""
    return np.stack([np.frombuffer(value, np.uint8) for value in values])


def is_in_place(traces: object) -> bool:
    """Whether the engine can read this table where it lies."""
    return (
        isinstance(traces, np.ndarray)
        and not np.ma.is_masked(traces)
        and traces.dtype == np.int16
        and traces.flags.aligned
        and traces.strides[1] == traces.itemsize
    )


def places_of(wanted: bytes, row: Rows) -> list[int]:
    """Every index at which a row of bytes has these."""
    windows = np.lib.stride_tricks.sliding_window_view(row, len(wanted))
    return [int(at) for at in np.flatnonzero((windows == np.frombuffer(wanted, np.uint8)).all(axis=1))]
