"""What the checks share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ladderlab.core.errors import LadderlabError
from ladderlab.operations import x25519 as curve

Check = Callable[..., str | None]
"""A check takes the victim's key and what the notebook passes. It may return a remark."""

CHECKS: dict[tuple[int, int], Check] = {}


class CheckFailed(LadderlabError):
    """An exercise is unsolved, or its answer is wrong."""

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows this in place of a traceback through our code."""
        return [str(self)]


def exercise(lab: int, number: int) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        CHECKS[lab, number] = check
        return check

    return register


def require(condition: object, hint: str) -> None:
    if not condition:
        raise CheckFailed(hint)


def given(value: Any) -> Any:
    """`value`, unless it is what a gap in the notebook leaves."""
    require(
        value is not None and value is not ..., "it has no answer yet. Fill in the `...` and run that cell."
    )
    return value


def require_close(found: Any, right: Any, hint: str, tolerance: float = 1e-4, floor: float = 1e-6) -> None:
    try:
        numbers = np.asarray(given(found), np.float64)
    except (TypeError, ValueError):
        raise CheckFailed(f"the answer must be made of numbers, not {found!r:.60}.") from None
    require(numbers.shape == np.shape(right), f"the shape is {numbers.shape}, and must be {np.shape(right)}.")
    require(np.allclose(numbers, right, tolerance, floor), hint)


def require_truth(found: Any, right: bool, hint: str) -> None:
    require(bool(given(found)) == right, hint)


def require_bits(found: Any, key: bytes, count: int, hint: str, share: float = 1.0) -> str:
    """Require the first `count` swap bits, of which `share` must be right. The result is a remark on them."""
    require(
        isinstance(given(found), str) and set(found) <= {"0", "1"},
        f'the answer must be a string of 0 and 1, such as "1011", not {found!r:.60}.',
    )
    require(len(found) == count, f"there must be {count} bits, one for each step from 0, not {len(found)}.")
    right = curve.swap_bits(key)
    wrong = [step for step, bit in enumerate(found) if bit != right[step]]
    require(len(wrong) < share * count, "the bits are inverted. Step 0 always swaps.")
    if count - len(wrong) < share * count:
        raise CheckFailed(f"{len(wrong)} of {count} bits are wrong, first in step {wrong[0]}. {hint}")
    return f"{count - len(wrong)} of {count} swap bits match the victim's."


def random() -> np.random.Generator:
    """A generator that gives the same test data on every run."""
    return np.random.default_rng(25519)


def random_element(generator: np.random.Generator) -> int:
    return int.from_bytes(generator.bytes(32), "little") % curve.P
