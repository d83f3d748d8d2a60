"""The checks of lab 2, which teaches the t-test."""

from __future__ import annotations

from typing import Any

from ladderlab.labs.checks.frame import exercise, given, random, require, require_close

_CASES = ((1, 40), (2_000, 12), (500_000, 2_000))
"""The numbers of samples and of traces on which a student's formulas are tried."""


@exercise(2, 1)
def _welch(key: bytes, welch_t: Any) -> None:
    from scipy.stats import ttest_ind

    fixed, varying = random().normal(100, 2, (9, 5)), random().normal(101, 6, (14, 5))
    hint = "this is not Welch's t. Each group has its own size and its own variance, with ddof=1."
    require_close(welch_t(fixed, varying), ttest_ind(fixed, varying, equal_var=False).statistic, hint)


@exercise(2, 2)
def _false_alarm(key: bytes, false_alarm: Any) -> None:
    from scipy.stats import binom, t

    for samples, traces in _CASES:
        right = binom.sf(0, samples, 2 * t.sf(4.5, traces - 2))
        hint = f"it is wrong for {samples:,} samples and {traces:,} traces. Did you count both tails?"
        require_close(false_alarm(4.5, samples, traces), right, hint, 0.01, 0)


@exercise(2, 3)
def _threshold(key: bytes, threshold: Any) -> None:
    from scipy.stats import t

    for samples, traces in _CASES:
        for alpha in (0.01, 1e-5):
            right = t.isf((1 - (1 - alpha) ** (1 / samples)) / 2, traces - 2)
            hint = f"it is wrong for {samples:,} samples and {traces:,} traces. Each tail gets half."
            require_close(threshold(alpha, samples, traces), right, hint, 0.002)


@exercise(2, 4)
def _verdict(key: bytes, verdict: Any) -> None:
    for fires, control, right, why in (
        (True, True, "leaks", "a test that fires has found a leak"),
        (True, False, "leaks", "a test that fires needs no control"),
        (False, True, "nothing found", "a quiet test counts when its control fires"),
        (False, False, "inconclusive", "a dead probe keeps the test and its control quiet"),
    ):
        found = given(verdict(fires, control))
        require(found == right, f"verdict({fires}, {control}) gave {found!r}, but {why}.")
