"""Splits numbers into two groups, and says how well they split."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ladderlab.core.arrays import Doubles, Mask
from ladderlab.signal.floors import TINY

Values = NDArray[np.floating[Any]]

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
_TAILS = 6
"""A group is Student's t with these degrees of freedom, so a value far from both speaks for neither."""
_LEAST_SHARE, _LEAST_VARIANCE = 1e-6, 1e-30
"""The variance within groups is at least this share of the whole, and above zero, to keep logs finite."""
_MOST_LAG, _LAG_PARTS = 32, 8
"""A label is compared with up to 32 before it, or an eighth of all, so that each lag has many pairs."""
_IMAGINED = 2
"""A few steps of a random key are often lopsided, so this many imagined labels of each kind are added."""
_COMMON, _SELDOM = 0.1, 1e-6
"""Runs are long if each label has over a tenth of the steps, and their p-value is below one in a million."""
_CLEAR, _EVEN = 0.25, 0.15
"""From this bimodality on, groups hardly overlap. They are even if each has a half, give or take 15%."""
_SEPARATIONS = np.linspace(0.025, 0.975, 39)[:, None]
"""The shares of the variance that two overlapping groups may explain. All are equally likely beforehand."""


def two_means(columns: Values) -> tuple[Values, Values]:
    """For each column, the best threshold and the share of the variance that it explains."""
    count = len(columns)
    ordered = np.sort(columns, axis=0)
    centred = ordered - ordered.mean(axis=0)
    below = np.arange(1, count, dtype=np.float32)[:, None]
    between = np.cumsum(centred, axis=0)[:-1] ** 2 / (below * (count - below))
    best, each = between.argmax(axis=0), np.arange(columns.shape[1])
    thresholds = (ordered[best, each] + ordered[best + 1, each]) / 2
    return thresholds, between[best, each] / (centred.var(axis=0) + TINY)


def halves(values: Values) -> Mask:
    """Which values are in the upper group."""
    return values > two_means(values[:, None])[0][0]


def _groups(values: Values, labels: Mask) -> tuple[float, float, float]:
    """The means of the two groups, and the variance within them."""
    low, high = float(values[~labels].mean()), float(values[labels].mean())
    within = float(np.var(values - np.where(labels, high, low)))
    return low, high, max(within, _LEAST_SHARE * float(values.var()), _LEAST_VARIANCE)


def bimodality(values: Values) -> float:
    """The log-likelihood, per value, that two normal distributions gain over one."""
    labels = halves(values)
    if labels.all() or not labels.any():
        return 0.0
    low, high, within = _groups(values, labels)
    share = labels.mean()
    two = np.logaddexp(
        np.log(share) - (values - high) ** 2 / (2 * within),
        np.log1p(-share) - (values - low) ** 2 / (2 * within),
    )
    return float(two.mean() + 0.5 + 0.5 * np.log(values.var() / within))


def log_odds(values: Values) -> Doubles:
    """For each value, the log odds that it belongs to the upper group."""
    labels = halves(values)
    if labels.all() or not labels.any():
        return np.zeros(len(values))
    low, high, within = _groups(values, labels)
    exact = values.astype(np.float64)
    spread = _TAILS * within
    return (_TAILS + 1) / 2 * (np.log(spread + (exact - low) ** 2) - np.log(spread + (exact - high) ** 2))


def is_clear(values: Values) -> bool:
    """Whether the values form two groups that hardly overlap."""
    return bimodality(values) > _CLEAR


def belief(values: Values) -> Doubles:
    """As `log_odds`, but allowing for doubt about how far apart the groups are.

    Even one normal distribution, cut in two, looks like groups 2.7 standard deviations apart. So where even
    groups overlap, the odds are averaged over all distances, each weighted by how well it fits the values.
    """
    if is_clear(values) or abs(halves(values).mean() - 0.5) > _EVEN:
        return log_odds(values)
    scaled = (values.astype(np.float64) - values.mean()) / values.std()
    half, within = np.sqrt(_SEPARATIONS), 1 - _SEPARATIONS
    upper, lower = (-((scaled - side) ** 2) / (2 * within) - np.log(within) / 2 for side in (half, -half))
    either = np.logaddexp(upper, lower)
    weights = either.sum(axis=1, keepdims=True) - either
    return np.asarray(special.logsumexp(weights + upper, axis=0) - special.logsumexp(weights + lower, axis=0))


def xor(first: Doubles, second: Doubles) -> Doubles:
    """The log odds that two independent bits differ, given those that each is 1."""
    return np.logaddexp(first, second) - np.logaddexp(0, first + second)


def _entropy(share: float) -> float:
    return -sum(float(part * np.log2(part)) for part in (share, 1 - share) if part > 0)


def unpredictability(labels: Mask) -> float:
    """A label's entropy, given the most telling earlier one: near 1 for a key, 0 for a counter or drift."""
    lags = range(1, min(_MOST_LAG, len(labels) // _LAG_PARTS) + 1)
    shares = [labels.mean(), *((labels[lag:] != labels[:-lag]).mean() for lag in lags)]
    return min(
        _entropy((share * len(labels) + _IMAGINED) / (len(labels) + 2 * _IMAGINED)) for share in shares
    )


def has_long_runs(labels: Mask) -> bool:
    """Whether both labels are common, yet change so seldom that one random key in a million would do so."""
    from scipy import stats

    changes = int(np.sum(labels[1:] != labels[:-1]))
    return bool(
        _COMMON < labels.mean() < 1 - _COMMON and stats.binom.cdf(changes, len(labels) - 1, 0.5) < _SELDOM
    )
