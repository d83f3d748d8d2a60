"""Operands that reach the carries which random numbers miss.

A carry through a whole 32-bit limb happens once in 2^32 random products, so a routine that drops it passes
any number of random tests. Such a fault was found in published X25519 code for AVR. These operands put
runs of ones and zeros into the inputs, and are also solved for so that the runs appear in the product, in
the products of halves that Karatsuba's method forms, and in the reduced result. None depends on a limb size.
"""

import math
import random
from functools import cache

P = 2**255 - 19
TOP = 2**256

_NEAR = (0, 1, 2, 18, 19, 20, 37, 38, 39)
EDGES = sorted(
    {
        value
        for anchor in (0, 2**255, TOP)
        for distance in _NEAR
        for value in (anchor - distance, anchor + distance)
        if 0 <= value < TOP
    }
    | {2**128 - 1, 2**128, TOP - 2**128, 2**224 - 1, TOP - 2**224, TOP // 38, TOP // 121666, TOP // 3}
)


def _runs(rng, bits):
    """Long runs of ones and zeros, which start and end anywhere."""
    value = rng.choice((0, 2**bits - 1))
    for _ in range(rng.randint(1, 6)):
        value ^= 2 ** rng.randrange(bits) - 1
    return value


def _extreme_limbs(rng, bits):
    width = min(rng.choice((8, 16, 32, 64)), bits)
    full = 2**width - 1
    choices = (0, 0, 1, full, full, full, full - 1, full // 2, full // 2 + 1, rng.getrandbits(width))
    palette = rng.sample(choices, rng.randint(2, 5))
    return sum(rng.choice(palette) << shift for shift in range(0, bits, width)) % 2**bits


def _one_run(rng, bits):
    """Random, but for one stretch of ones or zeros."""
    low, high = sorted(rng.sample(range(0, bits + 1, 8), 2))
    run = 2**high - 2**low
    return rng.getrandbits(bits) & ~run | rng.choice((0, run))


def _like_halves(rng, bits):
    """Halves that are equal or nearly so, whose difference is zero or changes sign."""
    half = pattern(rng, bits // 2)
    return half << bits // 2 | (half + rng.randint(-1, 1)) % 2 ** (bits // 2)


def pattern(rng, bits=256):
    makers = (_runs, _extreme_limbs, _extreme_limbs, _one_run, _like_halves)
    return rng.choice(makers if bits > 32 else makers[:-1])(rng, bits)


def _operand(rng, bits=256):
    return pattern(rng, bits) if rng.random() < 0.6 else rng.getrandbits(bits)


def _result(rng):
    """A value that the last fold of a reduction reaches only by a long carry or borrow."""
    near = rng.choice((0, P, 2**255, pattern(rng) >> (shift := rng.randrange(0, 256, 8)) << shift))
    return (near + rng.choice((-1, 1)) * rng.getrandbits(rng.choice((3, 6, 11, 22)))) % P


def _any_form(rng, value):
    """One of the numbers below 2^256 that equal `value` modulo p."""
    return rng.choice(range(value % P, TOP, P))


def _square_root_mod_p(value):
    root = pow(value, (P + 3) // 8, P)
    return root if root * root % P == value else root * pow(2, (P - 1) // 4, P) % P


def _square_root_mod_power(value, bits):
    """The root of a value that is 1 modulo 8, by Newton's iteration for its inverse."""
    inverse = 1
    for _ in range(bits.bit_length() + 1):
        inverse = inverse * (3 - value * inverse**2) // 2 % 2 ** (bits + 1)
    return value * inverse % 2**bits


def _factors(rng, bits, square):
    """Two numbers of `bits` bits whose product, or the product of two of their halves, is a pattern."""
    half = bits // 2
    way = rng.randrange(5 if bits > 32 else 3)
    if way == 0:
        a = _operand(rng, bits)
        return a, a if square else _operand(rng, bits)
    if way == 1:  # in the high half, with a low half that is about to carry or just has
        product = pattern(rng, 2 * bits)
        a = math.isqrt(product) if square else _operand(rng, bits) | product >> bits | 1
        b = min((a if square else product // a) + rng.randint(0, 1), 2**bits - 1)
        return b if square else a, b
    if way == 2:  # in the low half
        if square:
            return (_square_root_mod_power(pattern(rng, bits) & ~7 | 1, bits),) * 2
        a = _operand(rng, bits) | 1
        return a, pattern(rng, bits) * pow(a, -1, 2**bits) % 2**bits
    lows, highs = _factors(rng, half, square), _factors(rng, half, square)
    if way == 4:  # in the product of the differences
        sign = rng.choice((-1, 1))
        highs = [(low + sign * difference) % 2**half for low, difference in zip(lows, highs, strict=True)]
    return tuple(high << half | low for low, high in zip(lows, highs, strict=True))


def _aimed_pair(rng, operation):
    """Operands of which `operation` makes a chosen result."""
    a, wanted = _operand(rng), _result(rng)
    if operation == "sqr":
        return (_any_form(rng, _square_root_mod_p(wanted)),) * 2
    if operation == "mul":
        return a, _any_form(rng, wanted * pow(a % P or 1, -1, P))
    b = {"add": wanted - a, "sub": a - wanted, "mul_a24_add": wanted - 121666 * a}[operation]
    return a, _any_form(rng, b)


def _carrying_pair(rng, operation):
    """Operands whose unreduced result is a pattern."""
    if operation in ("mul", "sqr"):
        return _factors(rng, 256, square=operation == "sqr")
    a, wanted = _operand(rng), pattern(rng)
    if operation == "mul_a24_add" and rng.random() < 0.5:
        return pattern(rng, 280) // 121666 % TOP, _operand(rng)
    return a, {"add": wanted - a, "sub": a - wanted, "mul_a24_add": wanted - 121666 * a}[operation] % TOP


@cache
def rare_pairs(operation, count, seed=0):
    """`count` pairs aimed at the carries of add, sub, mul, mul_a24_add or sqr (whose two are equal)."""
    rng = random.Random(f"{operation} {seed}")
    makers = (_carrying_pair, _carrying_pair, _carrying_pair, _aimed_pair)
    return [makers[index % len(makers)](rng, operation) for index in range(count)]


def random_pairs(count):
    rng = random.Random(count)
    return [(rng.getrandbits(256), rng.getrandbits(256)) for _ in range(count)]


def single_values(count, seed=0):
    """The edges, then `count` patterns, random numbers and numbers at the brink of a long carry."""
    rng = random.Random(seed)
    return EDGES + [_operand(rng) if index % 3 else _any_form(rng, _result(rng)) for index in range(count)]
