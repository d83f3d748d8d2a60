"""Splits numbers into two groups, and says how well they split."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.floating[Any]]
Labels = NDArray[np.bool_]

_TAILS = 6
"""Degrees of freedom of the groups' distribution: a value far from both groups is no evidence for either."""


def two_means(columns: Values) -> tuple[Values, Values]:
    """For each column, the best threshold and the share of the variance that it explains."""
    count = len(columns)
    ordered = np.sort(columns, axis=0)
    centred = ordered - ordered.mean(axis=0)
    below = np.arange(1, count, dtype=np.float32)[:, None]
    between = np.cumsum(centred, axis=0)[:-1] ** 2 / (below * (count - below))
    best, each = between.argmax(axis=0), np.arange(columns.shape[1])
    thresholds = (ordered[best, each] + ordered[best + 1, each]) / 2
    return thresholds, between[best, each] / (centred.var(axis=0) + 1e-20)


def halves(values: Values) -> Labels:
    """Which values are in the upper group."""
    return values > two_means(values[:, None])[0][0]


def _groups(values: Values, labels: Labels) -> tuple[float, float, float]:
    low, high = float(values[~labels].mean()), float(values[labels].mean())
    within = float(np.var(values - np.where(labels, high, low)))
    return low, high, max(within, 1e-6 * float(values.var()), 1e-30)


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


def log_odds(values: Values) -> NDArray[np.float64]:
    """For each value, the log odds that it belongs to the upper group."""
    labels = halves(values)
    if labels.all() or not labels.any():
        return np.zeros(len(values))
    low, high, within = _groups(values, labels)
    exact = values.astype(np.float64)
    spread = _TAILS * within
    return (_TAILS + 1) / 2 * (np.log(spread + (exact - low) ** 2) - np.log(spread + (exact - high) ** 2))


def _entropy(share: float) -> float:
    return -sum(float(part * np.log2(part)) for part in (share, 1 - share) if part > 0)


def unpredictability(labels: Labels) -> float:
    """Bits for each label, given the most telling earlier one: near 1 for a key, 0 for a counter or drift."""
    lags = range(1, min(32, len(labels) // 8) + 1)
    shares = [labels.mean(), *((labels[lag:] != labels[:-lag]).mean() for lag in lags)]
    # A few steps of a random key are often lopsided, so a few imagined fair ones are added.
    return min(_entropy((share * len(labels) + 2) / (len(labels) + 4)) for share in shares)


def has_long_runs(labels: Labels) -> bool:
    """Whether both labels are common, yet change so seldom that one random key in a million would do so."""
    from scipy import stats

    changes = int(np.sum(labels[1:] != labels[:-1]))
    return bool(0.1 < labels.mean() < 0.9 and stats.binom.cdf(changes, len(labels) - 1, 0.5) < 1e-6)
