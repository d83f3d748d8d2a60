"""Finds the key, and where need be the seed, that makes a run swap as an attacker has guessed."""

from __future__ import annotations

from dataclasses import dataclass

from ladderlab.core.ladder import Ladder
from ladderlab.operations.steering import SeedFinder, scalars_starting_with
from ladderlab.operations.x25519.encoding import encode
from ladderlab.operations.x25519.ladder import STEPS
from ladderlab.operations.x25519.scalars import drawn_factor, group_order

_FIXED_STEPS = 2
"""A blinding factor starts with 10 in binary."""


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
        wanted = scalars_starting_with(swaps, self.steps)
        low, high = wanted.start, wanted.stop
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


class Seeds(SeedFinder):
    @property
    def drawn_bits(self) -> int:
        return self.ladder.steps - STEPS - _FIXED_STEPS

    def first_bits(self, seed: bytes, count: int) -> int:
        return drawn_factor(self.ladder, seed) >> self.ladder.steps - STEPS - count
