"""The checks of lab 2, which teaches the t-test."""

from __future__ import annotations

from itertools import product
from typing import Any

from ladderlab.core.wording import counted
from ladderlab.labs.checks.frame import exercise, function, random, require, require_close, words
from ladderlab.labs.checks.victims import Victim

_CASES = ((1, 40), (2_000, 12), (500_000, 2_000))
"""The numbers of samples and of traces on which a student's formulas are tried."""


@exercise(2, 1)
def _welch(victim: Victim, welch_t: Any) -> None:
    from scipy.stats import ttest_ind

    fixed, varying = random().normal(100, 2, (9, 5)), random().normal(101, 6, (14, 5))
    hint = "this is not Welch's t. Each group has its own size and its own variance, with ddof=1."
    right = ttest_ind(fixed, varying, equal_var=False).statistic
    require_close(function(welch_t)(fixed, varying), right, hint)


@exercise(2, 2)
def _false_alarm(victim: Victim, false_alarm: Any) -> None:
    from scipy.stats import binom, t

    for level, (samples, traces) in product((4.5, random().uniform(3, 4)), _CASES):
        right = binom.sf(0, samples, 2 * t.sf(level, traces - 2))
        hint = (
            f"it is wrong for {level:.2f}, {counted(samples, 'sample')} and {traces:,} traces. "
            "Count both tails of Student's t, and find the chance that no sample passes."
        )
        require_close(function(false_alarm)(level, samples, traces), right, hint, 0.01, 0)


@exercise(2, 3)
def _threshold(victim: Victim, threshold: Any) -> None:
    from scipy.stats import t

    for samples, traces in _CASES:
        for alpha in (0.01, 1e-5 * random().uniform(1, 10)):
            right = t.isf((1 - (1 - alpha) ** (1 / samples)) / 2, traces - 2)
            size = f"{counted(samples, 'sample')} and {traces:,} traces"
            hint = f"it is wrong for {size}. Share alpha among the samples, and give each tail half."
            require_close(function(threshold)(alpha, samples, traces), right, hint, 0.002)


@exercise(2, 4)
def _verdict(victim: Victim, verdict: Any) -> None:
    for fires, control, right, why in (
        (True, True, "leaks", "a test that fires has found a leak"),
        (True, False, "leaks", "a test that fires needs no control"),
        (False, True, "nothing found", "a quiet test counts when its control fires"),
        (False, False, "inconclusive", "a dead probe keeps the test and its control quiet"),
    ):
        found = words(function(verdict)(fires, control))
        require(found == right, f"verdict({fires}, {control}) gave {found!r}, but {why}.")
