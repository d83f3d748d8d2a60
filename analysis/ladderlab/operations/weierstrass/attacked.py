"""The co-Z ladder as attacks see it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

import numpy as np

from ladderlab.core.arrays import Mask, Rows, places_of
from ladderlab.core.ladder import KeyFinder, KeyForm, Ladder, LadderState, Predictor, RunFinder
from ladderlab.operations.weierstrass.curves import Curve
from ladderlab.operations.weierstrass.encoding import decode_point
from ladderlab.operations.weierstrass.key_search import keys_near
from ladderlab.operations.weierstrass.ladder import Step
from ladderlab.operations.weierstrass.prediction import Countermeasures, predictors_of
from ladderlab.operations.weierstrass.scalars import (
    FOLDED_SHIFT,
    executed_scalar,
    folded_key,
    plain_scalars,
    swaps_of,
)
from ladderlab.operations.weierstrass.slips import SLIPS, slipped_outputs
from ladderlab.operations.weierstrass.steering import Keys, PlainKeys, Seeds
from ladderlab.operations.weierstrass.twist import QuadraticTwist
from ladderlab.operations.weierstrass.zero_points import GoubinPoints

_STATE_ELEMENTS = 16
"""The struct `ladder` has room for no more field elements than this."""
_Z_BEFORE_X = 5
"""In that struct, z lies so many elements before the input point."""
_LEADING_STEPS = 2
"""Keys span half of n, so they take every value in all steps after these."""


@dataclass(frozen=True)
class CoZLadder(Ladder):
    """The ladder of Hutter, Joye and Sierra, with the values of variants/weierstrass/ladder.c."""

    curve: Curve = field(kw_only=True, repr=False)
    is_rare: bool = field(default=False, kw_only=True)
    """Whether its finders give the rare keys, and not the others."""

    values = Step._fields
    # The first undoes the swaps so far. The second picks the sign of y.
    closing_swaps = 2
    doubles_first = True
    # Both guesses compute Z^2, bZ and U, and S - D up to its sign.
    doubling = ("dd_zz", "v", "e", "uv", "z", "d")
    squared = ("gap", "e", "ve")
    products = ("ee", "veve")
    # A step ends with two squarings and four sums. Z and T are stored before those.
    result_parts = 6
    reloads_point = True
    slips = SLIPS
    slip_place = 1.0

    @property
    def value_bytes(self) -> int:
        return self.curve.element_bytes

    @property
    def runs_key(self) -> bool:
        return False

    @property
    def key_forms(self) -> Mapping[KeyForm, int]:
        # Without blinding, the scalar stands for the folded key: they differ by a constant.
        return {"key": 0, "folded": FOLDED_SHIFT} if self.blinded else {"key": 0}

    def bits_of_keys(self, keys: Rows, form: KeyForm = "key") -> Mask:
        curve, numbers = self.curve, map(int.from_bytes, keys)
        if form == "folded":
            return _bits([folded_key(curve, each) for each in numbers], curve.bits + FOLDED_SHIFT)
        return _bits(numbers, curve.order.bit_length())

    def for_outside_code(self) -> Ladder:
        return PlainKeyLadder(self.curve.bits, curve=self.curve)

    def executed_swaps(self, key: bytes, point: bytes, seed: bytes) -> str:
        return swaps_of(executed_scalar(self.curve, self, key, seed))

    def scalar_part_input(self, keys: Rows, points: Rows) -> tuple[Rows, int]:
        key_at = _STATE_ELEMENTS * self.value_bytes
        return np.hstack([np.zeros((len(keys), key_at), np.uint8), keys]), key_at

    def factors_in(self, ram: Rows, point: bytes) -> Iterator[dict[str, int]]:
        curve, size = self.curve, self.value_bytes
        stored = b"".join(
            (each * curve.radix % curve.p).to_bytes(size, "little") for each in decode_point(point)
        )
        for x_at in places_of(stored, ram[0]):
            if (z_at := x_at - _Z_BEFORE_X * size) >= 0:
                yield {"z": z_at}

    def unscaled(self, stored: bytes) -> int:
        return super().unscaled(stored) * pow(self.curve.radix, -1, self.curve.p) % self.curve.p

    def acts_as(self, scalar: int, key: bytes) -> bool:
        number, order = int.from_bytes(key), self.curve.order
        return (scalar + (1 << self.steps)) % order in (number, order - number)

    @property
    def special_points(self) -> Mapping[str, bytes]:
        return {}

    @property
    def zero_points(self) -> GoubinPoints:
        return GoubinPoints(self.curve)

    @property
    def twist(self) -> QuadraticTwist:
        return QuadraticTwist(self.curve)

    def kind_of_point(self, point: bytes) -> str | None:
        return None

    def fixed_bits(self, *, key_bits: bool = False) -> dict[int, bool]:
        if self.blinded or self.variant is None:
            return {}
        # Keys near 0 or n may have other first bits than the rest, so only one swap bit is fixed.
        least, most = (scalar - (1 << self.steps) for scalar in plain_scalars(self.curve))
        fixed = {}
        for step in range(_LEADING_STEPS):
            place = self.steps - 1 - step
            # A bit changes at each multiple of its weight, and a swap bit at each odd multiple.
            first, last = least >> place, most >> place
            if first == last if key_bits else (first + 1) // 2 == (last + 1) // 2:
                fixed[step] = bool((first if key_bits else first ^ first >> 1) & 1)
        return fixed

    def keys_near(
        self, scalar: int, changes: Sequence[int], point: bytes | None, public_key: bytes
    ) -> Iterator[tuple[list[int], bytes]]:
        # Our scalars have a top bit that no step handles, and so has k + n. A plain key has none.
        tops = (1 << self.steps,) if self.variant is not None else (1 << self.steps, 0)
        for top in tops:
            yield from keys_near(self.curve, top + scalar, changes, public_key)

    def predictors(self, *, seed_is_known: bool = True) -> list[Predictor]:
        return [*predictors_of(self.curve, self)] if seed_is_known else [Countermeasures(self.curve, self)]

    def run_among(self, numbers: Set[int], point: bytes, swaps: str) -> LadderState | None:
        # These curves have no standard ladder, so the values of outside code are not predicted.
        return None

    def key_finder(self, point: bytes, seed: bytes | None = None) -> KeyFinder:
        return Keys.of(self.curve, self, seed, is_rare=self.is_rare)

    def run_finder(self, point: bytes, seed: bytes, *, seed_is_known: bool) -> RunFinder:
        if self.blinded and not seed_is_known:
            return Seeds(self, point, self.curve)
        return Keys.of(self.curve, self, seed, is_rare=self.is_rare)

    def for_rare_keys(self) -> Ladder | None:
        return None if self.blinded or self.variant is None else replace(self, is_rare=True)

    def closing_bits(self, key: bytes, swaps: str) -> str:
        return f"{swaps.count('1') % 2}{2 * int.from_bytes(key) > self.curve.order:d}"

    def blind_spot(self, swaps: str) -> int | None:
        # The output has a y, so the scalar's negative does not give it.
        return None

    def slipped_outputs(self, slip: str, endings: Sequence[str], public_key: bytes) -> dict[bytes, list[str]]:
        return slipped_outputs(self.curve, slip, endings, decode_point(public_key), indexed=self.indexed)


class PlainKeyLadder(CoZLadder):
    """The ladder of outside code, which is taken to work through the key as it is."""

    closing_swaps = 0

    @property
    def runs_key(self) -> bool:
        return True

    def bits_of_keys(self, keys: Rows, form: KeyForm = "key") -> Mask:
        return _bits(map(int.from_bytes, keys), self.steps)

    def executed_swaps(self, key: bytes, point: bytes, seed: bytes) -> str:
        return swaps_of(int.from_bytes(key) % (1 << self.steps) + (1 << self.steps))

    def key_finder(self, point: bytes, seed: bytes | None = None) -> KeyFinder:
        return PlainKeys(self.curve, b"")

    def run_finder(self, point: bytes, seed: bytes, *, seed_is_known: bool) -> RunFinder:
        return PlainKeys(self.curve, seed)


def _bits(numbers: Iterable[int], count: int) -> Mask:
    """The lowest `count` bits of each number, the highest first."""
    text = "".join(f"{each:0{count}b}"[-count:] for each in numbers)
    return np.asarray(np.frombuffer(text.encode(), np.uint8).reshape(-1, count) == ord("1"))
