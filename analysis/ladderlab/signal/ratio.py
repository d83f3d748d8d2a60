"""The signal-to-noise ratio of labelled traces."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ladderlab.core.arrays import Doubles, Indices
from ladderlab.core.errors import InputError, warn
from ladderlab.core.wording import counted, option
from ladderlab.signal.inputs import checked, real_array, require_shape

_BATCH_SAMPLES = 1 << 20
"""About this many samples are read at once. They take 8 MB as float64."""


def snr(traces: ArrayLike, labels: ArrayLike) -> Doubles:
    """The signal-to-noise ratio of each sample: how much of its variance is owed to the label.

    `traces` is traces x samples, and `labels` has one number for each trace. Traces with equal labels form a
    class. With m[k] and v[k] the mean and the variance of a sample in class k,

        SNR = variance over k of m[k] / mean over k of v[k]

    Every class counts the same, whatever its size, and both variances divide by n. A constant sample gives 0,
    and one that varies only between classes gives infinity. For classes of one size, this is scared's SNR.

    The traces are read once, in batches, so they may be a memory map, an HDF5 data set or `Capture.traces`.
    The sums take 24 bytes for each class and sample.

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
    count, length = table.shape
    _, classes, sizes = np.unique(checked("labels", labels, label=0), return_inverse=True, return_counts=True)
    _check_classes(count, sizes)

    # Each class is summed less its first trace, so that a large offset costs a variance no digits.
    origins, sums, squares = np.zeros((3, len(sizes), length))
    seen = np.zeros(len(sizes), bool)
    stride = max(1, _BATCH_SAMPLES // length)
    for first in range(0, count, stride):
        batch = real_array("traces", table[first : first + stride], first)
        members = classes[first : first + stride]
        for each in np.unique(members):
            rows = batch[members == each].astype(np.float64, copy=False)
            if not seen[each]:
                origins[each], seen[each] = rows[0], True
            rows -= origins[each]
            sums[each] += rows.sum(axis=0)
            squares[each] += np.einsum("ij,ij->j", rows, rows)

    sums /= sizes[:, None]
    noise = (squares / sizes[:, None] - sums**2).mean(axis=0)
    between = (origins - origins[0] + sums).var(axis=0)
    return np.divide(between, noise, out=np.where(between > 0, np.inf, 0), where=noise > 0)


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
