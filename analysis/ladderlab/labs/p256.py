"""The curve of lab 9, on integers."""

from contextlib import suppress
from operator import index
from typing import Any

from ladderlab.operations.weierstrass import CURVES, Point

P256 = next(curve for curve in CURVES if "p256" in curve.aliases)


def as_point(value: Any) -> Point | None:
    """The x and y of any pair of whole numbers below the prime. It is None for anything else."""
    with suppress(TypeError, ValueError):
        x, y = map(index, value)
        if 0 <= x < P256.p and 0 <= y < P256.p:
            return x, y
    return None
