"""The checks of lab 10, on profiled attacks and calibration."""

from __future__ import annotations

from typing import Any

import numpy as np

from ladderlab.labs.checks.frame import exercise, function, given, random, require, require_close
from ladderlab.labs.checks.victims import Victim


def _made_up_profile() -> tuple[Any, Any]:
    """The mean of five samples for each bit, and their variances."""
    return random().normal(100, 3, (2, 5)), random().uniform(2, 30, 5)


@exercise(10, 1)
def _profile(victim: Victim, learn: Any) -> None:
    means, variance = _made_up_profile()
    means[1] += 20
    swaps = (random().permutation(600) < 150).astype(int)
    rows = means[swaps] + random().normal(0, np.sqrt(variance), (600, 5)) * (1 + swaps[:, np.newaxis])
    right = np.array([rows[swaps == bit].mean(axis=0) for bit in (0, 1)])
    spread = (rows - right[swaps]).var(axis=0)
    found = given(function(learn)(rows, swaps))
    require(isinstance(found, tuple | list) and len(found) == 2, "return the means, and the variances.")
    found_means, found_variance = found
    require_close(found_means, right, "the means are wrong. Those of the steps that do not swap come first.")
    hint = (
        "the variances are wrong. Subtract from each row the mean of its own group, and then take all rows."
    )
    # Any of the usual corrections for the degrees of freedom will do.
    require_close(found_variance, spread, hint, 0.005)


@exercise(10, 2)
def _likelihood(victim: Victim, log_odds: Any) -> None:
    from scipy.stats import norm

    (means, variance), rows = _made_up_profile(), random().normal(100, 4, (12, 5))
    stays, swaps = (norm.logpdf(rows, mean, np.sqrt(variance)).sum(axis=1) for mean in means)
    hint = "divide by twice the variance and sum over the samples. A step that swaps must get more than 0."
    require_close(function(log_odds)(rows, means, variance), swaps - stays, hint)


@exercise(10, 3)
def _information(victim: Victim, information: Any) -> None:
    from scipy.special import expit

    swaps = random().permutation(np.arange(60) % 3 == 0).astype(int)
    for lead in (2, -2):
        odds = random().normal(lead * (2 * swaps - 1), 2)
        right = 1 + np.log2(np.where(swaps, expit(odds), expit(-odds))).mean()
        hint = "take log2 of the probability of each step's true bit, and add 1 to the mean."
        require_close(function(information)(odds, swaps.copy()), right, hint)


@exercise(10, 4)
def _fit(victim: Victim, explained: Any) -> None:
    for later_gain in (-4, -1):
        weights = random().binomial(32, 0.5, 60).astype(float)
        power = random().normal(500 + (weights - 16) * np.repeat([-4, later_gain], 30), 3)
        slope, offset = np.polyfit(weights[:30], power[:30], 1)
        errors = power[30:] - slope * weights[30:] - offset
        right = 1 - np.mean(errors**2) / power[30:].var()
        hint = "fit a slope and an offset to the first half, and score them on the second half alone."
        require_close(function(explained)(weights, power), right, hint)
