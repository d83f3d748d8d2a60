"""Feeds tables of traces, in memory or on disk, to the engine's exact sums."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ladderlab._engine import Moments
from ladderlab.core.arrays import Doubles, is_in_place
from ladderlab.core.errors import InputError
from ladderlab.core.wording import option

_COPY_BYTES = 128 << 20
_VIEW_BYTES = 2 << 30
_MAX_ROWS = 1 << 17


def check_order(order: object) -> None:
    if not (isinstance(order, Integral) and order in (1, 2)):
        raise InputError(f"{option('order')} must be 1 or 2, not {order!r}")


def rows_at_once(traces: Any) -> int:
    """How many rows to add in one call: memory stays bounded, and Ctrl-C is heard within a second."""
    budget = _VIEW_BYTES if is_in_place(traces) else _COPY_BYTES
    return min(max(budget // (2 * max(traces.shape[1], 1)), 1), _MAX_ROWS)


def _as_int16(rows: Any) -> NDArray[np.int16]:
    rows = np.asarray(rows)
    if is_in_place(rows):
        return rows
    if rows.dtype.kind not in "iu":
        raise InputError(
            f"the traces are {rows.dtype}, and the t-test sums int16 exactly: scale and round them first, "
            "as in np.rint(traces * 30000 / np.abs(traces).max()).astype(np.int16)"
        )
    if not np.can_cast(rows.dtype, np.int16) and (rows.min() < -32768 or rows.max() > 32767):
        raise InputError(f"the traces hold values from {rows.min()} to {rows.max()}, which do not fit int16")
    return np.array(rows, dtype=np.int16, order="C")


def add_rows(moments: Moments, traces: Any, sets: NDArray[np.uint8], start: int, jobs: int) -> None:
    """Add `traces[start + i]` to set `sets[i]`."""
    step = rows_at_once(traces)
    for first in range(0, len(sets), step):
        part = sets[first : first + step]
        moments.update(_as_int16(traces[start + first : start + first + len(part)]), part, jobs)


def welch_t(traces: Any, groups: ArrayLike, order: int, threads: int) -> Doubles:
    """What `ladderlab.ttest` gives, with its arguments checked."""
    check_order(order)
    if not hasattr(traces, "shape") or hasattr(traces, "to_numpy"):
        try:
            traces = np.asarray(traces)
        except ValueError as error:
            raise InputError("the traces must be a table with one trace a row, all of one length") from error
    if len(traces.shape) != 2:
        raise InputError(f"the traces must be a table with one trace a row, not of shape {traces.shape}")
    count, samples = traces.shape
    labels = np.asarray(groups)
    if labels.shape not in ((count,), (count, 1)):
        raise InputError(f"there are {count:,} traces, but the groups have shape {labels.shape}")
    fixed, random = (np.count_nonzero(labels == group) for group in (0, 1))
    if fixed + random != count:
        raise InputError("each trace's group must be 0 or 1")
    if min(fixed, random) < 2:
        raise InputError(f"each group needs at least 2 traces, and they have {fixed:,} and {random:,}")
    moments = Moments(samples, 2, order)
    add_rows(moments, traces, (labels.reshape(-1) == 1).astype(np.uint8), 0, threads)
    return moments.t(order, jobs=threads)
