"""The attacker's model of a run: what each step computes, and which key makes a clone swap as guessed.

It follows the public code in variants/. Random values come from a seed that the attacker holds: the public
one of a frozen generator, or one of their own. The seed of the run under attack is never known.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from ladderlab.core.ladder import Ladder
from ladderlab.operations.generator import stream
from ladderlab.operations.x25519.encoding import decode_point, encode
from ladderlab.operations.x25519.ladder import STEPS, State, Step, ladder_step
from ladderlab.operations.x25519.points import P
from ladderlab.operations.x25519.scalars import factor_bytes, group_order

_K2 = 121666**2


class PredictedRun(NamedTuple):
    """A ladder between two steps."""

    state: State
    difference: tuple[int, int]
    step: int = 0
    masking: tuple[bytes, int, int] | None = None
    """The random shares, rho and the mask of variants/swap_masked.c."""

    def advance(self, swap: int) -> tuple[Step, PredictedRun]:
        state, masking = self.state, self.masking
        if masking is not None:
            shares, rho, mask = masking
            selector, rho = 0x80 >> self.step % 8, _nonzero(rho)
            sign = 128 * selector * (1 if bool(shares[self.step // 8] & selector) != bool(swap) else -1)
            factor = 2 * _K2 * sign * rho % P
            state = State(*(factor * coordinate % P for coordinate in state))
            masking = shares, rho * mask % P, _K2 * (121666 * mask + sign) * rho % P
        values = ladder_step(state, self.difference[0], swap, self.difference[1])
        return values, PredictedRun(values.state, self.difference, self.step + 1, masking)


@dataclass(frozen=True)
class Countermeasures:
    """Predicts the steps of a ladder that has these countermeasures."""

    ladder: Ladder
    random_start: bool = False
    random_difference: bool = False
    masked_swap: bool = False

    def start(self, point: bytes, seed: bytes = bytes(32)) -> PredictedRun:
        u = decode_point(point) % P
        if not self.random_start:
            return PredictedRun(State(1, 0, u, 1), (u, 1))
        drawn = stream(seed, 320)[factor_bytes(self.ladder) :]
        scale, infinity = (_nonzero(_number(drawn[at : at + 32])) for at in (0, 32))
        state = State(infinity, 0, scale * u % P, scale)
        run = PredictedRun(state, (state.x3, state.z3) if self.random_difference else (u, 1))
        if not self.masked_swap:
            return run
        end = 64 + -(-self.ladder.steps // 8)
        rho, mask = (_number(drawn[at : at + 32]) for at in (end, end + 32))
        return run._replace(masking=(drawn[64:end], rho, mask))


def predictors_of(ladder: Ladder) -> list[Countermeasures]:
    """The countermeasures that `ladder` may have.

    The samples must choose where the variant is not one of ours.
    """
    plain = Countermeasures(ladder)
    if not ladder.randomized:
        return [plain]
    lite = replace(plain, random_start=True)
    rand = replace(lite, random_difference=True)
    named = {"rand-lite": lite, "rand": rand, "hardened": replace(rand, masked_swap=True)}
    if ladder.variant in named:
        return [named[ladder.variant]]
    return [*named.values(), replace(lite, masked_swap=True), plain]


@dataclass(frozen=True)
class Keys:
    """Finds keys that give chosen swap bits, on one point and with one seed."""

    steps: int
    order: int = 0
    """The order of the point's group, if the scalar is blinded."""
    drawn: int = 0
    """The random bits of the blinding factor."""

    @classmethod
    def of(cls, ladder: Ladder, point: bytes, seed: bytes) -> Keys:
        if not ladder.blinded:
            return cls(ladder.steps)
        return cls(ladder.steps, group_order(point), _number(stream(seed, factor_bytes(ladder))))

    def starting_with(self, swaps: str) -> bytes | None:
        """A clamped key whose run starts with these swap bits. None if there is none."""
        rest = self.steps - len(swaps)
        low = _scalar(swaps) << rest
        high = low + (1 << rest)
        if not self.order:
            key = -(-max(low, 2**254) // 8) * 8
            return encode(key) if key < min(high, 2**255) else None
        # variants/scalar_blinded.c: the factor is 10 in binary, then the drawn bits xor the key's from bit 8.
        mixed = self.steps - STEPS - 2
        # All but one scalar in 2^126 start with 10. The others leave no choice for 126 steps, so a guess
        # must not stray there.
        low, high = max(low, 2 << self.steps - 2), min(high, 3 << self.steps - 2)
        first = max((low - 2**255) // self.order + 1, 2 << mixed)
        for factor in range(first, min(first + 3, 3 << mixed)):
            added = factor * self.order
            least = -(-max(low - added, 2**254) // 8) * 8
            key = (least >> mixed + 8 << mixed | (factor ^ self.drawn) % 2**mixed) << 8
            key = max(key, least) if key + 256 > least else key + (256 << mixed)
            if key < min(high - added, 2**255):
                return encode(key)
        return None


def _scalar(swaps: str) -> int:
    """Each bit is the xor of the swap bits up to it."""
    scalar = int(swaps, 2)
    for doubling in range(len(swaps).bit_length()):
        scalar ^= scalar >> 2**doubling
    return scalar


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _nonzero(number: int) -> int:
    return number % 2**255 | 2
