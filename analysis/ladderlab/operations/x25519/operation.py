"""X25519 as an `Operation`, and its Montgomery ladder as attacks see it."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np

from ladderlab.core.arguments import parse_hex
from ladderlab.core.arrays import Mask, Rows, places_of
from ladderlab.core.ladder import KeyFinder, KeyForm, Ladder, LadderState, Predictor, RunFinder
from ladderlab.core.operation import Buffer, KnownAnswer, Operation, Role, Sources, Value
from ladderlab.operations.meet_in_the_middle import corrections
from ladderlab.operations.x25519.affine import lift, times_base
from ladderlab.operations.x25519.bulk import random_points, x25519_many
from ladderlab.operations.x25519.encoding import clamp, decode_point, encode
from ladderlab.operations.x25519.ladder import STEPS, Step
from ladderlab.operations.x25519.points import BASE_POINT, LOW_ORDER_POINTS, ORDER, TWIST_ORDER, P, on_curve
from ladderlab.operations.x25519.prediction import Countermeasures, predictors_of
from ladderlab.operations.x25519.scalars import executed_scalar, key_from_scalar, unblinded
from ladderlab.operations.x25519.scaled_start import run_among
from ladderlab.operations.x25519.slips import SLIPS, slipped_outputs
from ladderlab.operations.x25519.steering import Keys, Seeds

_BYTE_ORDER = "least significant byte first: the base point is 09 and then 62 zeros"
# These follow the struct `ladder` in variants/ladder_curve.h.
_KEY_ELEMENT, _POINT_ELEMENT, _STATE_ELEMENTS = 4, 6, 9
_START_ELEMENTS = {"doubled.x": 0, "doubled.z": 1, "added.z": 3, "difference.z": 8}
_ALTERNATING, _ALL_ONES = b"\x55" * 32, b"\xff" * 32
_EDGE_KEYS = {
    "zero": bytes(32),
    "all bits set": _ALL_ONES,
    "even bits set": _ALTERNATING,
    "odd bits set": b"\xaa" * 32,
    "eight": encode(8),
    "lower half set": encode(2**128 - 1),
    "gives a point of prime order back": encode(5 * ORDER - 1),
}
_EDGE_POINTS = {
    "the base point": BASE_POINT,
    "zero": encode(0),
    "all bits set": _ALL_ONES,
    "order 8": LOW_ORDER_POINTS[3],
    "on the twist": encode(2),
    "p + 9": encode(P + 9),
}


@dataclass(frozen=True)
class MontgomeryLadder(Ladder):
    """The ladder of RFC 7748, with the values of variants/ladder.c."""

    steps: int = STEPS

    value_bytes = 32
    starts_small = True
    values = Step._fields
    # E is left out. In step 0 it is 4u, so the public point would pass for a leak of the key.
    doubling = ("aa", "bb", "x2", "f", "z2")
    squared = ("a", "b")
    products = ("z2", "z3")
    slips = SLIPS
    # The multiplication by the curve's constant and one of the step's ten products are then still to come.
    slip_place = 7 / 8

    @property
    def special_points(self) -> Mapping[str, bytes]:
        return {"order 4": encode(1)}

    def kind_of_point(self, point: bytes) -> str | None:
        return "order 4" if decode_point(point) % P in (1, P - 1) else None

    @property
    def runs_key(self) -> bool:
        return not self.blinded

    def bits_of_keys(self, keys: Rows, form: KeyForm = "key") -> Mask:
        return np.unpackbits(X25519.draw("secret", keys)[:, ::-1], axis=1)[:, -STEPS:].astype(np.bool_)

    def fixed_bits(self, *, key_bits: bool = False) -> dict[int, bool]:
        if self.blinded:
            return {}
        # Clamping sets the key's top bit and clears its lowest three, between which no step swaps.
        return {0: True} | dict.fromkeys(range(self.steps - (3 if key_bits else 2), self.steps), False)

    def executed_swaps(self, key: bytes, point: bytes, seed: bytes) -> str:
        scalar = executed_scalar(self, key, point, seed)
        return f"{scalar ^ scalar >> 1:0{self.steps}b}"

    def scalar_part_input(self, keys: Rows, points: Rows) -> tuple[Rows, int]:
        elements = np.zeros((len(keys), _STATE_ELEMENTS, 32), np.uint8)
        elements[:, _KEY_ELEMENT], elements[:, _POINT_ELEMENT] = X25519.draw("secret", keys), points
        elements[:, _POINT_ELEMENT, 31] &= 0x7F
        return elements.reshape(len(keys), -1), 32 * _KEY_ELEMENT

    def factors_in(self, ram: Rows, point: bytes) -> Iterator[dict[str, int]]:
        # The top bit of u has been cleared.
        for u_at in places_of(point[:-1], ram[0]):
            at = {name: u_at + 32 * (element - _POINT_ELEMENT) for name, element in _START_ELEMENTS.items()}
            held = {name: ram[:, start : start + 32] for name, start in at.items()}
            if at["doubled.x"] >= 0 and not held["doubled.z"].any():
                del at["doubled.z"]
                if np.array_equal(held["difference.z"], held["added.z"]):
                    del at["difference.z"]
                yield at

    def acts_as(self, scalar: int, key: bytes) -> bool:
        number = int.from_bytes(clamp(key), "little")
        return any(
            (scalar + sign * number) % order == 0 for sign in (1, -1) for order in (ORDER, TWIST_ORDER)
        )

    def keys_near(
        self, scalar: int, changes: Sequence[int], point: bytes | None, public_key: bytes
    ) -> Iterator[tuple[list[int], bytes]]:
        point = point if self.blinded and point is not None else BASE_POINT
        # Blinding added a multiple of the point's group order. The curve's vanishes from the public key.
        # The twist's is taken from the guess, whose upper bits must then be right.
        start = scalar if on_curve(point) else unblinded(scalar, point)
        choices = corrections(times_base, lift(decode_point(public_key)), start, changes) if changes else [[]]
        for chosen in choices:
            key = key_from_scalar(scalar + sum(changes[index] for index in chosen), point)
            if key is not None and X25519.public_key(key) == public_key:
                yield chosen, key

    def predictors(self, *, seed_is_known: bool = True) -> list[Predictor]:
        return [*predictors_of(self)] if seed_is_known else [Countermeasures(self)]

    def run_among(self, numbers: Set[int], point: bytes, swaps: str) -> LadderState | None:
        return run_among(numbers, point, swaps)

    def key_finder(self, point: bytes, seed: bytes | None = None) -> KeyFinder:
        return Keys.of(self, point, seed)

    def run_finder(self, point: bytes, seed: bytes, *, seed_is_known: bool) -> RunFinder:
        if self.blinded and not (seed_is_known or self.mixes_key):
            return Seeds(self, point)
        return Keys.of(self, point, seed)

    def blind_spot(self, swaps: str) -> int | None:
        # The scalar's negative gives the same output. Its swaps differ only in the step before the last swap.
        last = swaps.rfind("1")
        return last - 1 if last > 0 else None

    def slipped_outputs(self, slip: str, endings: Sequence[str], public_key: bytes) -> dict[bytes, list[str]]:
        return slipped_outputs(slip, endings, decode_point(public_key))


class _X25519(Operation):
    name = function = "x25519"
    aliases = ("curve25519",)
    title = "X25519"
    buffers = (Buffer("out", 32, "output"), Buffer("scalar", 32, "secret"), Buffer("point", 32, "public"))
    base_point = BASE_POINT
    # The ladder always swaps under the first, and hardly ever under the second.
    extreme_keys = (_ALTERNATING, _ALL_ONES)
    known_answer = KnownAnswer(
        bytes.fromhex("a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4"),
        bytes.fromhex("e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c"),
        bytes.fromhex("c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552"),
        "RFC 7748",
    )
    ladder: Ladder = MontgomeryLadder()
    sources = Sources(
        ladder=(
            "ladder.c",
            "helpers.c",
            "twist.c",
            "shares.c",
            "result_shared.c",
            "power.c",
            "signed_swap.c",
        ),
        portable=("field_portable.c", "invert.c"),
        routines={
            "fe_add": 3,
            "fe_sub": 3,
            "fe_mul": 3,
            "fe_sqr": 2,
            "fe_mul_a24_add": 3,
            "fe_reduce": 1,
            "fe_invert": 2,
            "point_cswap": 3,
        },
    )

    def __reduce__(self) -> str:
        """A cluster's worker gets its own `X25519`, not a copy that would compare unequal."""
        return "X25519"

    def parse(self, role: Role, value: Value, what: str) -> bytes:
        return parse_hex(value, self.size(role), what, _BYTE_ORDER)

    def draw(self, role: Role, random: Rows) -> Rows:
        if role == "public":
            return random_points(random)
        keys = np.array(random)
        keys[:, 0] &= 248
        keys[:, 31] = keys[:, 31] & 127 | 64
        return keys

    def any_keys(self, random: Rows) -> Rows:
        return random

    def edge_cases(self, role: Role) -> Mapping[str, bytes]:
        return _EDGE_KEYS if role == "secret" else _EDGE_POINTS

    def reference(self, keys: Rows, points: Rows) -> Rows:
        return x25519_many(keys, points)


X25519 = _X25519()
