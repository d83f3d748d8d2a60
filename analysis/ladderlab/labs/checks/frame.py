"""What the checks share: their registry, and the reading of an answer in any ordinary form."""

from __future__ import annotations

from collections.abc import Callable, Iterator, ValuesView
from numbers import Real
from typing import Any

import numpy as np

from ladderlab.core.arrays import Doubles
from ladderlab.core.errors import InputError, LadderlabError
from ladderlab.labs.bits import as_bits
from ladderlab.operations import x25519 as curve

Check = Callable[..., str | None]
"""A check takes the lab's `Victim` and what the notebook passes. It may return a remark."""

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
    hint = "it has no answer yet, or returns none. Fill in the `...` and run that cell."
    require(value is not None and value is not ..., hint)
    return list(value) if isinstance(value, Iterator | ValuesView) else value


def function(answer: Any) -> Callable[..., Any]:
    require(callable(given(answer)), "the answer must be the function, so that it can meet other victims.")
    return answer


def numbers(found: Any, shape: tuple[int, ...]) -> Doubles:
    """The answer as an array of this shape. Axes of length 1 do not count."""
    found = given(found)
    try:
        array = np.asarray(found, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise CheckFailed(f"the answer must be made of numbers, not {found!r:.60}.") from None
    is_alike = array.squeeze().shape == tuple(length for length in shape if length != 1)
    require(is_alike, f"the shape is {array.shape}, and must be {shape}.")
    return array.reshape(shape)


def require_close(found: Any, right: Any, hint: str, tolerance: float = 1e-4, floor: float = 1e-6) -> None:
    require(np.allclose(numbers(found, np.shape(right)), right, tolerance, floor, equal_nan=True), hint)


def require_truth(found: Any, right: bool, hint: str) -> None:
    """A function that ends without a `return` has said no."""
    found = False if found is None and not right else given(found)
    require(isinstance(found, Real | np.bool_), f"the answer must be True or False, not {found!r:.60}.")
    require(bool(found) == right, hint)


def words(found: Any) -> str:
    """A typed answer, whatever its case, its spaces and the marks around it."""
    require(isinstance(given(found), str), f"the answer must be a string, not {found!r:.60}.")
    return " ".join(found.lower().split()).strip("`'\".")


def bits_of(found: Any) -> str:
    try:
        return as_bits(given(found))
    except InputError as error:
        raise CheckFailed(f"{error}.") from None


def require_bits(found: Any, right: str, hint: str, share: float = 1.0) -> str:
    """Require these swap bits, or at least this share of them. The result is a remark on them."""
    bits, count = bits_of(found), len(right)
    require(len(bits) == count, f"there must be {count} bits, one for each step from 0, not {len(bits)}.")
    wrong = [step for step in range(count) if bits[step] != right[step]]
    require(len(wrong) < min(share * count, count - 1), "the bits are inverted. Step 0 always swaps.")
    if count - len(wrong) < share * count:
        raise CheckFailed(f"{len(wrong)} of {count} bits are wrong, first in step {wrong[0]}. {hint}")
    return f"{count - len(wrong)} of {count} swap bits match the victim's."


def random() -> np.random.Generator:
    """A generator of test data that no answer can know beforehand."""
    return np.random.default_rng()


def random_element() -> int:
    return int.from_bytes(random().bytes(32), "little") % curve.P
