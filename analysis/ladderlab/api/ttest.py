"""The t-test kernel of `cw tvla`, for any table of traces."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ladderlab.assessments.tvla.accumulate import welch_t
from ladderlab.core.arguments import thread_count


def ttest(traces: Any, groups: ArrayLike, order: int = 1, *, jobs: int | None = None) -> NDArray[np.float64]:
    """Welch's t of group 0 against group 1, for each sample.

    `traces` is N x S: an array, a memory map or a capture's `.traces`, of integers that fit int16.
    `groups` is N zeros and ones. Order 1 compares the means, as `scipy.stats.ttest_ind` does with
    `equal_var=False`; order 2 compares the squared distances from each group's mean.

    Where both groups are constant, t is 0 if they agree and ±1e15 if they differ. `jobs` is the number
    of threads: by default, one for each core.
    """
    return welch_t(traces, groups, order, thread_count(jobs))
