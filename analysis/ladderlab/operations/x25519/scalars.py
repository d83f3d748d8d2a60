"""The scalar that a run's ladder works through, blinded or not, and the key behind such a scalar."""

from ladderlab.core.ladder import Ladder
from ladderlab.operations.generator import stream
from ladderlab.operations.x25519.encoding import clamp, encode
from ladderlab.operations.x25519.ladder import STEPS
from ladderlab.operations.x25519.points import BASE_POINT, ORDER, TWIST_ORDER, on_curve


def group_order(point: bytes) -> int:
    """The number of points on the curve, or on its twist if `point` lies there."""
    return 8 * ORDER if on_curve(point) else 4 * TWIST_ORDER


def factor_bytes(ladder: Ladder) -> int:
    """How many random bytes the blinding takes. They are the first that a run draws."""
    return -(-(ladder.steps - STEPS) // 8) if ladder.blinded else 0


def drawn_factor(ladder: Ladder, seed: bytes) -> int:
    """The blinding factor that a seed gives: 10 in binary, and then the drawn bits."""
    bits = ladder.steps - STEPS
    drawn = int.from_bytes(stream(seed, factor_bytes(ladder)), "little")
    return drawn % (1 << bits - 2) + (1 << bits - 1)


def executed_scalar(ladder: Ladder, key: bytes, point: bytes, seed: bytes) -> int:
    """The scalar of one run. A blinded one is that of variants/scalar_blinded.c."""
    scalar = int.from_bytes(clamp(key), "little")
    if not ladder.blinded:
        return scalar
    factor = drawn_factor(ladder, seed)
    if ladder.mixes_key:
        factor ^= (scalar >> 8) % (1 << ladder.steps - STEPS - 2)
    return scalar + factor * group_order(point)


def unblinded(scalar: int, point: bytes) -> int:
    """The scalar less the multiple of the group's order that brings it into the range of clamped keys."""
    # The twist's order is a little below 2^255, so a plain remainder may be short of one order.
    return 2**254 + (scalar - 2**254) % group_order(point)


def key_from_scalar(scalar: int, point: bytes = BASE_POINT) -> bytes | None:
    """The clamped key behind a scalar that ran on `point`. It is None if the scalar can be no key's."""
    key = encode(unblinded(scalar, point))
    return key if key == clamp(key) else None
