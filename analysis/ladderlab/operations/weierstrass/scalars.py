"""The scalar that a run's ladder works through, blinded or not, and the keys behind such a scalar.

For a key k and the order n, the scalar is rn + min(k, n - k). The factor r is 3, or a random odd number if
the scalar is blinded. All such scalars are equally long, and none leads the ladder to the point at infinity.
"""

from ladderlab.core.ladder import Ladder
from ladderlab.operations.generator import stream
from ladderlab.operations.weierstrass.curves import Curve

PLAIN_FACTOR = 3
FOLDED_SHIFT = 2
_FACTOR_TOP, FACTOR_TOP_BITS = 0b110, 3
"""A random factor starts with these bits, which fix the scalar's length whether n is above 2^L or below."""


def plain_steps(curve: Curve) -> int:
    return curve.bits + 1


def blinded_steps(curve: Curve) -> int:
    """The upper half of n is nearly all ones or zeros, so the factor must be longer than that half."""
    return curve.bits + (curve.bits // 2 + 8) - 1


def factor_bits(curve: Curve, steps: int) -> int:
    return steps + 1 - curve.bits


def factor_bytes(curve: Curve, ladder: Ladder) -> int:
    """How many random bytes the blinding takes. They are the first that a run draws."""
    return -(-factor_bits(curve, ladder.steps) // 8) if ladder.blinded else 0


def possible_factors(curve: Curve, ladder: Ladder) -> range:
    """Every factor r that a run may have."""
    if not ladder.blinded:
        return range(PLAIN_FACTOR, PLAIN_FACTOR + 1)
    free = factor_bits(curve, ladder.steps) - FACTOR_TOP_BITS
    return range(_FACTOR_TOP << free | 1, _FACTOR_TOP + 1 << free, 2)


def drawn_factor(curve: Curve, ladder: Ladder, seed: bytes) -> int:
    """The factor r of a run with this seed."""
    if not ladder.blinded:
        return PLAIN_FACTOR
    free = factor_bits(curve, ladder.steps) - FACTOR_TOP_BITS
    drawn = int.from_bytes(stream(seed, factor_bytes(curve, ladder)), "little")
    return _FACTOR_TOP << free | drawn % (1 << free) | 1


def folded_key(curve: Curve, key: int) -> int:
    """What ladder_fold_key() makes of a key: min(k, n - k), and below it a bit for each closing swap."""
    return min(key, curve.order - key) << FOLDED_SHIFT | (2 * key > curve.order)


def executed_scalar(curve: Curve, ladder: Ladder, key: bytes, seed: bytes) -> int:
    """The scalar of one run, with its top bit, which no step handles."""
    number = int.from_bytes(key)
    return drawn_factor(curve, ladder, seed) * curve.order + min(number, curve.order - number)


def plain_scalars(curve: Curve) -> tuple[int, int]:
    """The least and the greatest scalar of a ladder that is not blinded."""
    return PLAIN_FACTOR * curve.order + 1, PLAIN_FACTOR * curve.order + curve.order // 2


def swaps_of(scalar: int) -> str:
    """The swap bit of each step."""
    steps = scalar.bit_length() - 1
    rest = scalar - (1 << steps)
    return f"{rest ^ rest >> 1:0{steps}b}"
