"""Finds the key, and where need be the seed, that makes a run swap as an attacker has guessed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from itertools import count

from ladderlab.core.ladder import Ladder
from ladderlab.core.operation import SEED_BYTES
from ladderlab.operations.x25519.encoding import encode
from ladderlab.operations.x25519.ladder import STEPS
from ladderlab.operations.x25519.scalars import drawn_factor, group_order

_FIXED_STEPS = 2
"""A blinding factor starts with 10 in binary."""
_STEERED_STEPS = 12
"""The steps after those that a choice of seeds steers. It takes about 36,000 seeds to find every prefix."""


@dataclass(frozen=True)
class Keys:
    """Finds keys that give chosen swap bits, on one point and with one seed."""

    steps: int
    order: int = 0
    """The order of the point's group, if the scalar is blinded."""
    factor: int | None = None
    """The blinding factor that the seed gives. None allows any factor."""
    mixes_key: bool = False
    seed: bytes = b""

    @classmethod
    def of(cls, ladder: Ladder, point: bytes, seed: bytes | None) -> Keys:
        if not ladder.blinded:
            return cls(ladder.steps, seed=seed or b"")
        if seed is None:
            return cls(ladder.steps, group_order(point))
        return cls(ladder.steps, group_order(point), drawn_factor(ladder, seed), ladder.mixes_key, seed)

    def seed_for(self, swaps: str) -> bytes:
        return self.seed

    def starting_with(self, swaps: str) -> bytes | None:
        """A clamped key whose run starts with these swap bits. None if there is none."""
        rest = self.steps - len(swaps)
        low = _scalar(swaps) << rest
        high = low + (1 << rest)
        if self.order:
            # All but one scalar in 2^126 start with 10. The others leave no choice for 126 steps, so a guess
            # must not stray there.
            low, high = max(low, 2 << self.steps - 2), min(high, 3 << self.steps - 2)
        drawn_bits = self.steps - STEPS - _FIXED_STEPS
        for factor in self._factors(low, drawn_bits):
            added = factor * self.order
            key = least = -(-max(low - added, 2**254) // 8) * 8
            if self.mixes_key and self.factor is not None:
                # The key's bits from bit 8 on must turn the drawn factor into this one.
                key = (least >> drawn_bits + 8 << drawn_bits | factor ^ self.factor) << 8
                key = max(key, least) if key + 256 > least else key + (256 << drawn_bits)
            if key < min(high - added, 2**255):
                return encode(key)
        return None

    def _factors(self, low: int, drawn_bits: int) -> range:
        """The factors that may give the least scalar from `low` on."""
        if not self.order:
            return range(1)
        if self.factor is not None and not self.mixes_key:
            return range(self.factor, self.factor + 1)
        first = max((low - 2**255) // self.order + 1, 2 << drawn_bits)
        return range(first, min(first + 3, 3 << drawn_bits))


@dataclass(frozen=True)
class Seeds:
    """Steers the first steps of a blinded ladder. They handle only the factor, which the seed gives."""

    ladder: Ladder
    point: bytes

    def starting_with(self, swaps: str) -> bytes | None:
        if len(swaps) > _length(self.ladder) or not "11".startswith(swaps[:_FIXED_STEPS]):
            return None
        return Keys.of(self.ladder, self.point, self.seed_for(swaps)).starting_with(swaps)

    def seed_for(self, swaps: str) -> bytes:
        return _seeds(self.ladder)[_scalar(swaps.ljust(_FIXED_STEPS, "1").ljust(_length(self.ladder), "0"))]


def _steered(ladder: Ladder) -> int:
    return min(_STEERED_STEPS, ladder.steps - STEPS - _FIXED_STEPS)


def _length(ladder: Ladder) -> int:
    return _FIXED_STEPS + _steered(ladder)


@cache
def _seeds(ladder: Ladder) -> dict[int, bytes]:
    """A seed for each value of the factor's first bits."""
    found: dict[int, bytes] = {}
    numbers = count()
    while len(found) < 1 << _steered(ladder):
        seed = next(numbers).to_bytes(SEED_BYTES, "little")
        found.setdefault(drawn_factor(ladder, seed) >> ladder.steps - STEPS - _length(ladder), seed)
    return found


def _scalar(swaps: str) -> int:
    """Each bit is the xor of the swap bits up to it."""
    scalar = int(swaps, 2)
    for doubling in range(len(swaps).bit_length()):
        scalar ^= scalar >> 2**doubling
    return scalar
