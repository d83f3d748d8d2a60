"""The t-test kernel of `cw tvla`, for any table of traces."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ladderlab._engine import Moments
from ladderlab.assessments.tvla.accumulate import add_rows, check_order
from ladderlab.core.arguments import thread_count
from ladderlab.core.errors import InputError


def ttest(traces: Any, groups: ArrayLike, order: int = 1, *, jobs: int | None = None) -> NDArray[np.float64]:
    """Welch's t of group 0 against group 1, for each sample.

    `traces` is N x S: an array, a memory map or a capture's `.traces`, of integers that fit int16.
    `groups` is N zeros and ones. Order 1 compares the means, as `scipy.stats.ttest_ind` does with
    `equal_var=False`; order 2 compares the squared distances from each group's mean.

    Where both groups are constant, t is 0 if they agree and ±1e15 if they differ. `jobs` is the number
    of threads: by default, one for each core.
    """
    check_order(order)
    threads = thread_count(jobs)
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
