"""Finds the key, and where need be the seed, that makes a run swap as an attacker has guessed."""

from __future__ import annotations

from dataclasses import dataclass

from ladderlab.core.ladder import Ladder
from ladderlab.operations.steering import SeedFinder, scalars_starting_with
from ladderlab.operations.weierstrass.curves import Curve
from ladderlab.operations.weierstrass.encoding import encode_key
from ladderlab.operations.weierstrass.scalars import (
    FACTOR_TOP_BITS,
    drawn_factor,
    factor_bits,
    possible_factors,
)

_USUAL_SWAPS = "11"
"""Nearly every scalar starts with 110, so its first two steps swap."""


@dataclass(frozen=True)
class Keys:
    """Finds keys below n / 2 that give chosen swap bits. The key n - k has those of k."""

    curve: Curve
    steps: int
    factors: range
    """The multiples of n that a run may add."""
    is_rare: bool | None
    """Whether it finds only scalars that do not start as usual, or only those that do. None finds both."""
    seed: bytes

    @classmethod
    def of(cls, curve: Curve, ladder: Ladder, seed: bytes | None, *, is_rare: bool = False) -> Keys:
        if ladder.blinded and seed is not None:
            factor = drawn_factor(curve, ladder, seed)
            return cls(curve, ladder.steps, range(factor, factor + 1), None, seed)
        return cls(curve, ladder.steps, possible_factors(curve, ladder), is_rare, seed or b"")

    def seed_for(self, swaps: str) -> bytes:
        return self.seed

    def starting_with(self, swaps: str) -> bytes | None:
        if len(swaps) < len(_USUAL_SWAPS):
            return self.starting_with(swaps + "0") or self.starting_with(swaps + "1")
        if self.is_rare == swaps.startswith(_USUAL_SWAPS):
            return None
        wanted, top, order = scalars_starting_with(swaps, self.steps), 1 << self.steps, self.curve.order
        low, high = top + wanted.start, top + wanted.stop
        # This is the least odd factor under which some key reaches `low`.
        factor = max(-((order // 2 - low) // order) | 1, self.factors.start)
        key = max(low - factor * order, 1)
        return encode_key(self.curve, key) if factor in self.factors and factor * order + key < high else None


@dataclass(frozen=True)
class PlainKeys:
    """Finds keys for a ladder that works through the key as it is."""

    curve: Curve
    seed: bytes

    def seed_for(self, swaps: str) -> bytes:
        return self.seed

    def starting_with(self, swaps: str) -> bytes | None:
        wanted = scalars_starting_with(swaps, self.curve.bits)
        # The key goes on with ones and zeros in turn, so that it is neither 0 nor nearly n.
        key = min(wanted.start + (wanted.stop - wanted.start) // 3, self.curve.order - 1)
        return encode_key(self.curve, key) if key and key in wanted else None


@dataclass(frozen=True)
class Seeds(SeedFinder):
    curve: Curve

    @property
    def drawn_bits(self) -> int:
        # The factor's last bit is set, and the key reaches into the one before.
        return factor_bits(self.curve, self.ladder.steps) - FACTOR_TOP_BITS - 2

    def first_bits(self, seed: bytes, count: int) -> int:
        scalar = drawn_factor(self.curve, self.ladder, seed) * self.curve.order
        return (scalar >> self.ladder.steps - count) - (1 << count)
