"""ECDH on a short Weierstrass curve as an `Operation`. Its output is the whole point, as in the paper."""

from collections.abc import Callable, Mapping
from functools import cache
from itertools import count

import numpy as np

from ladderlab.core.arguments import parse_hex
from ladderlab.core.arrays import Mask, Rows, as_rows
from ladderlab.core.operation import KnownAnswer, Operation, Role, Sizes, Value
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
    key_order = "big"

    def __init__(self, curve: Curve, output_bytes: int | None = None) -> None:
        """`output_bytes` is for outside code that gives one of the shorter `output_forms`."""
        self.curve = curve
        self.name = self.title = curve.name
        self.aliases = curve.aliases
        self.function = "ecdh"
        self.base_point = encode_point(curve, curve.base)
        point_bytes = len(self.base_point)
        self.buffers = Sizes(curve.key_bytes, point_bytes, output_bytes or point_bytes).buffers()
        self.extreme_keys = tuple(encode_key(curve, key) for key in _extreme_keys(curve))
        self.known_answer = KnownAnswer(
            encode_key(curve, curve.order - 1),
            self.base_point,
            self._shortened(as_rows([encode_point(curve, curve.negative(curve.base))])).tobytes(),
            "SEC 2",
        )
        self.ladder = CoZLadder(plain_steps(curve), curve=curve)
        self.blinded_steps = blinded_steps(curve)
        self.sources = sources_of(curve)

    def __reduce__(self) -> tuple[Callable[[Curve, int], "Ecdh"], tuple[Curve, int]]:
        """A cluster's worker gets its own operation, not a copy that would compare unequal."""
        return _giving, (self.curve, self.size("output"))

    @property
    def is_standard(self) -> bool:
        return self.size("output") == len(self.base_point)

    def point_forms(self) -> Mapping[int, int]:
        return {len(self.base_point): 0, len(self.base_point) - 1: 1}

    def output_forms(self) -> Mapping[int, Operation]:
        """The whole point with or without its first byte, the compressed point, or x alone."""
        x = self.curve.element_bytes
        return {size: _giving(self.curve, size) for size in (2 * x + 1, 2 * x, x + 1, x)}

    def _shortened(self, points: Rows) -> Rows:
        x, size = self.curve.element_bytes, self.size("output")
        if size == x + 1:
            return np.hstack([2 + points[:, -1:] % 2, points[:, 1:size]])
        return points if self.is_standard else points[:, 1 : 1 + size]

    def parse_public_key(self, value: Value, what: str) -> bytes:
        return parse_point(self.curve, value, what)

    def public_key(self, key: bytes) -> bytes:
        return bulk.multiples(self.curve, as_rows([key]), as_rows([self.base_point])).tobytes()

    def parse(self, role: Role, value: Value, what: str) -> bytes:
        if role == "output" and not self.is_standard:
            return parse_hex(value, self.size(role), what)
        return (parse_key if role == "secret" else parse_point)(self.curve, value, what)

    def draw(self, role: Role, random: Rows) -> Rows:
        if role == "public":
            return bulk.random_points(self.curve, random)
        # A valid key stays as it is.
        numbers = ((int.from_bytes(row) - 1) % (self.curve.order - 1) + 1 for row in random)
        keys = bytearray().join(encode_key(self.curve, number) for number in numbers)
        return np.frombuffer(keys, np.uint8).reshape(random.shape)

    def even_keys(self) -> Rows:
        """They suit our scalar, the key as it is, and the key plus n or 2n."""
        curve, n = self.curve, self.curve.order
        keys = (_extreme_keys(curve)[1], curve.radix // 2 - 1, (5 << n.bit_length() - 2) % n)
        return as_rows([encode_key(curve, key) for key in keys])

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
        return self._shortened(bulk.multiples(self.curve, keys, points))

    def has_reference(self, points: Rows) -> Mask:
        return np.array([self.curve.contains(decode_point(row.tobytes())) for row in points], np.bool_)


def _extreme_keys(curve: Curve) -> tuple[int, int]:
    """A key under which the ladder always swaps, and one under which it hardly ever does."""
    added, radix = PLAIN_FACTOR * curve.order, curve.radix
    # In binary, these scalars are 11010101..., and 11000... or 111000...
    alternating, steady = 10 * radix // 3, 3 * radix if curve.order < radix else 7 * radix // 2
    return curve.order - (alternating - added), steady - added


@cache
def _giving(curve: Curve, output_bytes: int) -> Ecdh:
    return Ecdh(curve, output_bytes)


OPERATIONS = tuple(_giving(curve, 1 + 2 * curve.element_bytes) for curve in CURVES)
