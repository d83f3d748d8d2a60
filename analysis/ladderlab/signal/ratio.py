"""The signal-to-noise ratio of labelled traces."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ladderlab._engine import Moments, class_variances
from ladderlab.core.arguments import thread_count
from ladderlab.core.arrays import Doubles, Indices, is_in_place
from ladderlab.core.errors import InputError, warn
from ladderlab.core.wording import counted, option
from ladderlab.signal.inputs import checked, real_array, require_shape

_BATCH_SAMPLES = 1 << 20
"""About this many samples are read at once. They take 8 MB as float64."""
_CALL_SAMPLES = 1 << 30
"""The engine gets about this many samples at once, so that Ctrl-C is heard within a second."""
_FEWEST_COLUMNS = 2048
"""A narrower part of a table would use only some of each page of memory that it reads."""
_MOST_SETS = 256
"""The engine keeps running sums for this many classes."""


def snr(traces: ArrayLike, labels: ArrayLike, *, jobs: int | None = None) -> Doubles:
    """The signal-to-noise ratio of each sample: how much of its variance is owed to the label.

    `traces` is traces x samples, and `labels` has one number for each trace. Traces with equal labels form a
    class. With m[k] and v[k] the mean and the variance of a sample in class k,

        SNR = variance over k of m[k] / mean over k of v[k]

    Every class counts the same, whatever its size, and both variances divide by n. A constant sample gives 0,
    and one that varies only between classes gives infinity. For classes of one size, this is the SNR of
    SCALib and of scared.

    The traces are read once, in batches, so they may be a memory map, an HDF5 data set or `Capture.traces`.
    The sums take up to 24 bytes for each class and sample. Traces of int16 are by far the fastest: the engine
    sums them exactly, on `jobs` threads, which is by default one for each core.

    Do not take a small ratio for a leak: with K classes of n traces, noise alone gives about (K - 1) / (K n).
    A rare class raises that, and one of a single trace draws a warning. Do not take a ratio at that level for
    the absence of a leak either: it is blind to masked values, and traces that do not line up lower it.

    >>> import numpy as np
    >>> from ladderlab.signal import snr
    >>> random = np.random.default_rng(0)
    >>> bits = random.integers(0, 2, 20_000)
    >>> traces = random.normal(0, 1, (20_000, 4))
    >>> traces[:, 2] += 2 * bits  # The class means are 0 and 2, so their variance is 1.
    >>> snr(traces, bits).round(1).tolist()
    [0.0, 0.0, 1.0, 0.0]
    """
    # What has a shape and a type of its own is only sliced, since it may not fit in memory.
    table: Any = (
        traces if hasattr(traces, "shape") and hasattr(traces, "dtype") else real_array("traces", traces)
    )
    require_shape("traces", table.shape, trace=3, sample=1)
    _, classes, sizes = np.unique(checked("labels", labels, label=0), return_inverse=True, return_counts=True)
    _check_classes(table.shape[0], sizes)
    threads = thread_count(jobs)
    if is_in_place(table):
        return _ratio(*_variances_in_place(table, classes, threads))
    if table.dtype == np.int16 and len(sizes) <= _MOST_SETS:
        moments = Moments(table.shape[1], len(sizes))
        for rows, batch in _batches(table):
            moments.update(
                np.require(batch, requirements=("C", "A")), classes[rows].astype(np.uint8), threads
            )
        return snr_of_sums(moments)
    return _ratio(*_variances_in_floats(table, classes, sizes))


def snr_of_sums(moments: Moments) -> Doubles:
    """What `snr` gives for the traces in these sums. Each set that has a trace is a class."""
    return _ratio(*moments.variances())


def _ratio(between: Doubles, within: Doubles) -> Doubles:
    return np.divide(between, within, out=np.where(between > 0, np.inf, 0), where=within > 0)


def _batches(table: Any) -> Iterator[tuple[slice, NDArray[Any]]]:
    stride = max(1, _BATCH_SAMPLES // table.shape[1])
    for first in range(0, table.shape[0], stride):
        rows = slice(first, first + stride)
        yield rows, real_array("traces", table[rows], first)


def _variances_in_place(table: NDArray[np.int16], classes: Indices, threads: int) -> Doubles:
    width, numbers = max(_CALL_SAMPLES // len(table), _FEWEST_COLUMNS), classes.astype(np.uint32)
    starts = range(0, table.shape[1], width)
    return np.hstack([class_variances(table[:, start : start + width], numbers, threads) for start in starts])


def _variances_in_floats(table: Any, classes: Indices, sizes: Indices) -> tuple[Doubles, Doubles]:
    # Each class is summed less its first trace, so that a large offset costs a variance no digits.
    origins, sums, squares = np.zeros((3, len(sizes), table.shape[1]))
    seen = np.zeros(len(sizes), bool)
    for which, batch in _batches(table):
        members = classes[which]
        for each in np.unique(members):
            rows = batch[members == each].astype(np.float64, copy=False)
            if not seen[each]:
                origins[each], seen[each] = rows[0], True
            rows -= origins[each]
            sums[each] += rows.sum(axis=0)
            squares[each] += np.einsum("ij,ij->j", rows, rows)

    sums /= sizes[:, None]
    noise = (squares / sizes[:, None] - sums**2).mean(axis=0)
    return (origins - origins[0] + sums).var(axis=0), noise


def _check_classes(traces: int, sizes: Indices) -> None:
    """Refuse labels that do not match the traces, or whose classes show no signal or no noise."""
    name = option("labels")
    if sizes.sum() != traces:
        raise InputError(
            f"{name} has {counted(sizes.sum(), 'label')} for {traces:,} traces: give one for each"
        )
    if len(sizes) < 2:
        raise InputError(f"{name} are all the same, and the ratio compares at least two classes")
    if sizes.max() < 2:
        raise InputError(f"{name} are all different, so no class has two traces to show the noise")
    if lone := int(np.sum(sizes == 1)):
        warn(
            f"only one trace stands for {lone:,} of the {len(sizes):,} classes in {name}. Its noise counts "
            "as signal, so the ratio is too high: use more traces or fewer classes"
        )
