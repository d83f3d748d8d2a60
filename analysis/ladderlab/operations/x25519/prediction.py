"""The attacker's model of a run: what each step computes.

It follows the public code in variants/. Random values come from a seed that the attacker holds: the public
one of a frozen generator, or one of their own. The seed of the run under attack is never known.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from ladderlab.core.ladder import Ladder
from ladderlab.operations.generator import stream
from ladderlab.operations.x25519.encoding import decode_point
from ladderlab.operations.x25519.ladder import State, Step, ladder_step
from ladderlab.operations.x25519.points import P
from ladderlab.operations.x25519.scalars import factor_bytes

_K2 = 121666**2
_SCALAR_DRAWS = {"in place": 1, "shares": 2}
"""How many whole shares the built-in scalar part of each kind draws, after whole words for a factor."""
_LATER_BYTES = 256
"""The start and the swap of the longest ladder draw no more than this."""


class PredictedRun(NamedTuple):
    """A ladder between two steps."""

    state: State
    difference: tuple[int, int]
    step: int = 0
    masking: tuple[bytes, int, int] | None = None
    """The random shares, rho and the mask of variants/swap_masked.c."""
    second_shares: int | None = None
    """The second shares of variants/swap_signed.c, with that of step 0 lowest."""

    def advance(self, swap: int) -> tuple[Step, PredictedRun]:
        state, masking = self.state, self.masking
        if masking is not None:
            shares, rho, mask = masking
            selector, rho = 0x80 >> self.step % 8, _nonzero(rho)
            sign = 128 * selector * (1 if bool(shares[self.step // 8] & selector) != bool(swap) else -1)
            factor = 2 * _K2 * sign * rho % P
            state = State(*(factor * coordinate % P for coordinate in state))
            masking = shares, rho * mask % P, _K2 * (121666 * mask + sign) * rho % P
        if self.second_shares is not None:
            first_share = self.second_shares >> self.step & 1 ^ swap
            rho = state.x2 >> 128 & 0x7FE | 0x801
            factor = 2 * rho if first_share else -2 * rho
            state = State(*(factor * coordinate % P for coordinate in state))
        values = ladder_step(state, self.difference[0], swap, self.difference[1])
        return values, self._replace(state=values.state, step=self.step + 1, masking=masking)


@dataclass(frozen=True)
class Countermeasures:
    """Predicts the steps of a ladder that has these countermeasures."""

    ladder: Ladder
    random_start: bool = False
    random_difference: bool = False
    masked_swap: bool = False
    signed_swap: bool = False

    def start(self, point: bytes, seed: bytes = bytes(32)) -> PredictedRun:
        u = decode_point(point) % P
        if not self.random_start:
            return PredictedRun(State(1, 0, u, 1), (u, 1))
        share_bytes = -(-self.ladder.steps // 32) * 4
        earlier = factor_bytes(self.ladder)
        if self.ladder.key_form != "copy":
            earlier += -earlier % 4 + _SCALAR_DRAWS[self.ladder.key_form] * share_bytes
        drawn = stream(seed, earlier + _LATER_BYTES)[earlier:]
        if self.signed_swap and self.ladder.key_form != "copy":
            # The swap draws as soon as it is given shares, which is before the start does.
            drawn = drawn[share_bytes:][:64] + drawn[:share_bytes]
        scale, infinity = (_nonzero(_number(drawn[at : at + 32])) for at in (0, 32))
        state = State(infinity, 0, scale * u % P, scale)
        run = PredictedRun(state, (state.x3, state.z3) if self.random_difference else (u, 1))
        if self.signed_swap:
            shares = f"{_number(drawn[64 : 64 + share_bytes]):0{8 * share_bytes}b}"
            return run._replace(second_shares=int(shares[::-1], 2))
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
    masked, signed = replace(rand, masked_swap=True), replace(rand, signed_swap=True)
    # A capture of release 0.1.0 has a `hardened` that copies its key and uses swap_masked.c.
    hardened = masked if ladder.key_form == "copy" else signed
    named = {"rand-lite": lite, "rand": rand, "lean": signed, "hardened": hardened}
    if ladder.variant in named:
        return [named[ladder.variant]]
    return [
        lite,
        rand,
        masked,
        signed,
        replace(lite, masked_swap=True),
        replace(lite, signed_swap=True),
        plain,
    ]


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _nonzero(number: int) -> int:
    return number % 2**255 | 2
