"""ECDH on a short Weierstrass curve as an `Operation`. Its output is the whole point, as in the paper."""

from collections.abc import Callable, Mapping
from itertools import count

import numpy as np

from ladderlab.core.arrays import Mask, Rows
from ladderlab.core.operation import Buffer, KnownAnswer, Operation, Role, Value
from ladderlab.operations.weierstrass import bulk
from ladderlab.operations.weierstrass.attacked import CoZLadder
from ladderlab.operations.weierstrass.curves import CURVES, Curve
from ladderlab.operations.weierstrass.encoding import (
    decode_point,
    encode_key,
    encode_point,
    parse_key,
    parse_point,
)
from ladderlab.operations.weierstrass.scalars import PLAIN_FACTOR, blinded_steps, plain_steps
from ladderlab.operations.weierstrass.sources import sources_of


class Ecdh(Operation):
    """A key times a point. Keys are big-endian, and points are 04, x and y."""

    ladder: CoZLadder

    def __init__(self, curve: Curve) -> None:
        self.curve = curve
        self.name = self.title = curve.name
        self.aliases = curve.aliases
        self.function = "ecdh"
        self.base_point = encode_point(curve, curve.base)
        self.buffers = (
            Buffer("out", len(self.base_point), "output"),
            Buffer("scalar", curve.key_bytes, "secret"),
            Buffer("point", len(self.base_point), "public"),
        )
        self.extreme_keys = tuple(encode_key(curve, key) for key in _extreme_keys(curve))
        self.known_answer = KnownAnswer(
            encode_key(curve, curve.order - 1),
            self.base_point,
            encode_point(curve, curve.negative(curve.base)),
            "SEC 2",
        )
        self.ladder = CoZLadder(plain_steps(curve), curve=curve)
        self.blinded_steps = blinded_steps(curve)
        self.sources = sources_of(curve)

    def __reduce__(self) -> tuple[Callable[[str], "Ecdh"], tuple[str]]:
        """A cluster's worker gets its own operation, not a copy that would compare unequal."""
        return _named, (self.name,)

    def parse(self, role: Role, value: Value, what: str) -> bytes:
        return (parse_key if role == "secret" else parse_point)(self.curve, value, what)

    def draw(self, role: Role, random: Rows) -> Rows:
        if role == "public":
            return bulk.random_points(self.curve, random)
        # A valid key stays as it is.
        numbers = ((int.from_bytes(row) - 1) % (self.curve.order - 1) + 1 for row in random)
        keys = bytearray().join(encode_key(self.curve, number) for number in numbers)
        return np.frombuffer(keys, np.uint8).reshape(random.shape)

    def edge_cases(self, role: Role) -> Mapping[str, bytes]:
        curve, n = self.curve, self.curve.order
        if role == "secret":
            keys = {
                "one": 1,
                "two": 2,
                "n - 1": n - 1,
                "n - 2": n - 2,
                "just below n / 2": n // 2,
                "just above n / 2": n // 2 + 1,
                "even bits set": curve.radix // 3,
                "lower half set": (1 << curve.bits // 2) - 1,
            }
            return {name: encode_key(curve, key) for name, key in keys.items()}
        points = {
            "the base point": curve.base,
            "the least x": next(filter(None, map(curve.lift, count()))),
            "the greatest x": next(filter(None, map(curve.lift, count(curve.p - 1, -1)))),
            "on the twist": (next(x for x in count() if curve.lift(x) is None), 1),
        }
        return {name: encode_point(curve, point) for name, point in points.items()}

    def reference(self, keys: Rows, points: Rows) -> Rows:
        return bulk.multiples(self.curve, keys, points)

    def has_reference(self, points: Rows) -> Mask:
        return np.array([self.curve.contains(decode_point(row.tobytes())) for row in points], np.bool_)


def _extreme_keys(curve: Curve) -> tuple[int, int]:
    """A key under which the ladder always swaps, and one under which it hardly ever does."""
    added, radix = PLAIN_FACTOR * curve.order, curve.radix
    # In binary, these scalars are 11010101..., and 11000... or 111000...
    alternating, steady = 10 * radix // 3, 3 * radix if curve.order < radix else 7 * radix // 2
    return curve.order - (alternating - added), steady - added


OPERATIONS = tuple(map(Ecdh, CURVES))


def _named(name: str) -> Ecdh:
    return next(operation for operation in OPERATIONS if operation.name == name)
