"""The checks of the exercises. Each tries a student's function on data of its own, or scores their bits."""

from __future__ import annotations

from typing import Any

from ladderlab.core.errors import InputError
from ladderlab.labs.checks import attacks, chosen_points, countermeasures, statistics  # noqa: F401
from ladderlab.labs.checks.frame import CHECKS, CheckFailed


def run_check(lab: int, exercise: int, key: bytes, answer: tuple[Any, ...]) -> str:
    """What to tell a student who is right. An error in their own function keeps its traceback."""
    if (lab, exercise) not in CHECKS:
        raise InputError(f"lab {lab} has no exercise {exercise}")
    try:
        remark = CHECKS[lab, exercise](key, *answer)
    except CheckFailed as failure:
        raise CheckFailed(f"Exercise {lab}.{exercise} is not solved: {failure}") from None
    return f"Exercise {lab}.{exercise} is solved. {remark or ''}".strip()
