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


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _nonzero(number: int) -> int:
    return number % 2**255 | 2
