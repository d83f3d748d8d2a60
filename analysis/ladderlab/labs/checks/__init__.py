"""The checks of the exercises. Each calls a student's function on fresh victims, or judges a typed answer."""

from __future__ import annotations

from typing import Any

from ladderlab.core.errors import InputError
from ladderlab.labs.checks import (  # noqa: F401
    chosen_points,
    countermeasures,
    own_code,
    profiling,
    reading,
    statistics,
    vertical,
)
from ladderlab.labs.checks.frame import CHECKS, CheckFailed
from ladderlab.labs.checks.victims import Victim


def run_check(lab: int, exercise: int, victim: Victim, answer: tuple[Any, ...]) -> str:
    """What to tell a student who is right. An error in their own function keeps its traceback."""
    if (lab, exercise) not in CHECKS:
        raise InputError(f"lab {lab} has no exercise {exercise}")
    try:
        remark = CHECKS[lab, exercise](victim, *answer)
    except CheckFailed as failure:
        raise CheckFailed(f"Exercise {lab}.{exercise} is not solved: {failure}") from None
    return f"Exercise {lab}.{exercise} is solved. {remark or ''}".strip()
