"""The quadratic twist, on which the ladder computes if it is given an x that the curve does not have.

The ladder uses b and never y, so a wrong y reaches no other curve. The twist's order has small factors, and
Pohlig and Hellman's method gives the scalar modulo their product.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count
from math import isqrt, prod

from ladderlab.operations.group import Group, Point
from ladderlab.operations.weierstrass.curves import Curve, non_square, square_root
from ladderlab.operations.weierstrass.encoding import decode_point, encode_key, encode_point

SMALL_FACTORS = {
    "secp160r1": (523, 11855018473),
    "secp192r1": (23,),
    "secp224r1": (3, 3, 11, 47, 3015283, 40375823),
    "secp256r1": (3, 5, 13, 179),
}
"""The prime factors of each twist's order up to 2^34, in which a logarithm takes about a second.

The two threes of secp224r1 belong to separate cyclic groups, so no point has the order 9.
"""


@dataclass(frozen=True)
class QuadraticTwist:
    """For a non-square d, the curve Y^2 = X^3 - 3 d^2 X + b d^3, on which X = dx."""

    curve: Curve

    @property
    def primes(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(SMALL_FACTORS[self.curve.name]))

    @property
    def order(self) -> int:
        """The greatest order that a point has."""
        size = 2 * self.curve.p + 2 - self.curve.order
        return size // prod(SMALL_FACTORS[self.curve.name]) * prod(self.primes)

    @cached_property
    def _d(self) -> int:
        return non_square(self.curve.p)

    @cached_property
    def group(self) -> Group:
        return Group(self.curve.p, a2=0, a4=-3 * self._d**2)

    @cached_property
    def _x(self) -> int:
        """The first x with that order, from the base point's on. A small one would be unlike other inputs."""
        return next(
            x
            for x in count(self.curve.base[0])
            if (point := self._lift(x)) and all(self._part(point, prime) for prime in self.primes)
        )

    @cached_property
    def base(self) -> tuple[int, int]:
        """The X and Y of `point`."""
        point = self._lift(self._x)
        assert point is not None
        return point

    @property
    def point(self) -> bytes:
        return encode_point(self.curve, (self._x, 1))

    def logarithm(self, output: bytes) -> int | None:
        (x, y), p, d = decode_point(output), self.curve.p, self._d
        # The recovery of y gives the product of the two points' y, divided by the 1 that was sent.
        result = d * x % p, y * d**3 * pow(self.base[1], -1, p) % p
        if result[1] ** 2 % p != d**3 * self.curve.y_squared(x) % p:
            return None
        total, modulus = 0, prod(self.primes)
        for prime in self.primes:
            residue = _logarithm(self.group, self._part(self.base, prime), prime, self._part(result, prime))
            if residue is None:
                return None
            total += residue * (modulus // prime) * pow(modulus // prime, -1, prime)
        return total % modulus

    def residues(self, logarithm: int, of_key_one: int) -> tuple[int, int]:
        # A low key k gives rn + k. A high one runs rn + n - k, and its result is negated.
        added, modulus = of_key_one - 1, prod(self.primes)
        return (logarithm - added) % modulus, (logarithm + added + self.curve.order) % modulus

    def key(self, number: int) -> bytes:
        return encode_key(self.curve, number)

    def number(self, key: bytes) -> int:
        return int.from_bytes(key)

    def _lift(self, x: int) -> Point:
        y = square_root(self._d**3 * self.curve.y_squared(x), self.curve.p)
        return None if y is None else (self._d * x % self.curve.p, y)

    def _part(self, point: Point, prime: int) -> Point:
        """The multiple of a point that keeps only its part of this order."""
        return self.group.times(self.order // prime, point)


@lru_cache(maxsize=2)
def _multiples(group: Group, unit: Point, size: int) -> list[Point]:
    """The multiples of `unit` from 0 to `size` - 1, where `size` is a power of two."""
    points: list[Point] = [None]
    while len(points) < size:
        points += group.add_to_all(points, group.times(len(points), unit))
    return points


def _logarithm(group: Group, unit: Point, order: int, point: Point) -> int | None:
    """Which multiple of `unit` this point is, by Shanks's baby steps and giant steps."""
    size = 1 << isqrt(order).bit_length()
    babies = {baby: multiple for multiple, baby in enumerate(_multiples(group, unit, size))}
    back = group.negate(group.times(size, unit))
    giants = group.add_to_all(_multiples(group, back, size)[: order // size + 1], point)
    return next(((far * size + babies[it]) % order for far, it in enumerate(giants) if it in babies), None)
