"""Whole points of the curve, with both coordinates."""

from ladderlab.operations.group import Group, Multiples, Point
from ladderlab.operations.x25519.points import ORDER, A, P

__all__ = ["GROUP", "Point", "add", "lift", "negate", "times", "times_base"]


def lift(u: int) -> Point:
    """One of the two points with this u-coordinate, or None if it is on the twist."""
    square = u * (u * u + A * u + 1) % P
    root = pow(square, (P + 3) // 8, P)
    if root * root % P != square:
        root = root * pow(2, (P - 1) // 4, P) % P
    return (u % P, root) if root * root % P == square else None


GROUP = Group(P, a2=A, a4=1)
add, negate, times = GROUP.add, GROUP.negate, GROUP.times
times_base = Multiples(GROUP, lift(9), ORDER)
