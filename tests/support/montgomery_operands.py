"""Operands for Montgomery arithmetic that make rare carries common."""

import itertools
import random

from ladderlab.operations.weierstrass.curves import square_root


def patterned(curve, chance):
    """A number of the prime's length whose digits, of 8, 16 or 32 bits, are mostly extreme."""
    width = chance.choice((8, 16, 32, 32))
    top = (1 << width) - 1
    common = chance.choice((0, top, None))
    digits = (0, 0, 1, 2, top, top, top - 1, top >> 1, (top >> 1) + 1, chance.getrandbits(width))
    number = 0
    for _ in range(curve.bits // width):
        is_common = common is not None and chance.random() < 0.7
        number = number << width | (common if is_common else chance.choice(digits))
    return number


def corners(curve):
    p, half = curve.p, 1 << curve.bits // 2
    excess = curve.radix - p
    return [
        0,
        1,
        2,
        p - 1,
        p - 2,
        p // 2,
        p // 2 + 1,
        excess,
        excess - 1,
        p - excess,
        half,
        half - 1,
        p - half,
    ]


def element(curve, chance):
    kind = chance.random()
    if kind < 0.1:
        return chance.choice(corners(curve))
    if kind < 0.2:
        return chance.randrange(curve.p)
    number = patterned(curve, chance)
    # The second kind has the pattern before the prime is taken from it, or after it is added.
    return (number if kind < 0.8 else curve.radix + number) % curve.p


def pairs(curve, name, count, seed=1):
    """Pairs for "add", "sub" or "mul". Beside all corners, they have a pattern in the operands, in the
    result, or in the multiple of the prime that the reduction adds."""
    chance, p, radix = random.Random(seed), curve.p, curve.radix
    found = [(a, b) for a in corners(curve) for b in corners(curve)]
    for _ in range(count):
        a, b, kind = element(curve, chance), element(curve, chance), chance.randrange(3)
        if kind and name != "mul":
            b = (b - a if name == "add" else a - b) % p
        elif kind == 1 and a:
            b = b * radix * pow(a, -1, p) % p
        elif kind == 2 and a & 1:
            b = -patterned(curve, chance) * p * pow(a, -1, radix) % radix % p
        found.append((a, b) if name == "sub" or chance.random() < 0.5 else (b, a))
    return found


def roots(curve, count, seed=1):
    """Operands for "sqr". One in eight has a pattern in its square instead."""
    chance = random.Random(seed)
    found = [element(curve, chance) for _ in range(count)]
    found[::8] = [square_root(each * curve.radix % curve.p, curve.p) or each for each in found[::8]]
    return corners(curve) + found


def karatsuba_operands(curve, bits, count):
    """Pairs whose quarters make each difference of both levels zero, tiny or huge, with either sign.

    Extreme quarters also give the products runs of ones and zeros, through which a carry must travel.
    A quarter has `bits` bits, but the top one may be shorter.
    """
    chance = random.Random(3)
    top = 2**bits - 1

    def number(quarters):
        return min(sum(quarter << bits * i for i, quarter in enumerate(quarters)) % curve.radix, curve.p - 1)

    def drawn():
        near = chance.getrandbits(bits)
        power = 1 << chance.randrange(bits)
        return number(
            chance.choices([0, 1, top, top - 1, near, near ^ 1, power, top - power, power - 1], k=4)
        )

    extremes = [number(quarters) for quarters in itertools.product([0, 1, top], repeat=4)]
    return [*itertools.product(extremes, repeat=2), *((drawn(), drawn()) for _ in range(count))]


def long_runs(curve):
    """Powers of two, their negatives and the corners. They drive an inversion's matrices to their limits."""
    return [a for bit in range(curve.bits) for a in (2**bit, curve.p - 2**bit)] + corners(curve)


def inverse_of(curve, a):
    """The inverse of an element in Montgomery form, or 0 for 0."""
    return pow(a, curve.p - 2, curve.p) * curve.radix**2 % curve.p
