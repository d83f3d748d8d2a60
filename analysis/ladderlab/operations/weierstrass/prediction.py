"""The attacker's model of a run: what each step computes, in the Montgomery form that firmware holds.

It follows the public code in variants/weierstrass/. Random values come from a seed that the attacker holds:
the public one of a frozen generator, or one of their own. The seed of the run under attack is never known.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from ladderlab.core.ladder import Ladder
from ladderlab.operations.generator import stream
from ladderlab.operations.weierstrass.curves import Curve
from ladderlab.operations.weierstrass.encoding import decode_point
from ladderlab.operations.weierstrass.ladder import State, Step, first_state, ladder_step
from ladderlab.operations.weierstrass.scalars import factor_bytes

_SCALAR_DRAWS = {"in place": 5, "shares": 2}
"""How many whole shares the built-in scalar part of each kind draws, after the factor."""


class PredictedRun(NamedTuple):
    """A ladder between two steps."""

    curve: Curve
    state: State
    second_shares: str = ""
    """The second shares of variants/swap_signed.c, for the steps to come. Other swaps have none."""

    def advance(self, swap: int) -> tuple[Step, PredictedRun]:
        state, bits, p = self.state, self.curve.bits, self.curve.p
        if self.second_shares:
            rho = (state.z << bits) % p & 0x7FE | 0x801
            factor = 2 * rho if int(self.second_shares[0]) ^ swap else -2 * rho
            state = State(*(factor * coordinate % p for coordinate in state))
        values = ladder_step(self.curve, state, swap)
        held = Step._make([(each << bits) % p for each in values])
        return held, PredictedRun(self.curve, values.state, self.second_shares[1:])


@dataclass(frozen=True)
class Countermeasures:
    """Predicts the steps of a ladder that has these countermeasures.

    Both ways to keep the difference give the same values, so `rand-lite` and `rand` have one predictor.
    """

    curve: Curve
    ladder: Ladder
    random_start: bool = False
    signed_swap: bool = False

    def start(self, point: bytes, seed: bytes) -> PredictedRun:
        curve, ladder, x = self.curve, self.ladder, decode_point(point)[0]
        if not self.random_start:
            return PredictedRun(curve, first_state(curve, x))
        share_bytes = -(-(ladder.steps + ladder.closing_swaps) // 32) * 4
        earlier = factor_bytes(curve, ladder)
        if ladder.key_form != "copy":
            earlier += -earlier % 4 + _SCALAR_DRAWS[ladder.key_form] * share_bytes
        drawn = stream(seed, earlier + curve.element_bytes + share_bytes)[earlier:]
        if self.signed_swap and ladder.key_form != "copy":
            # The swap draws as soon as it is given shares, which is before the start does.
            drawn = drawn[share_bytes:] + drawn[:share_bytes]
        shares, scale = divmod(int.from_bytes(drawn, "little"), curve.radix)
        z = (scale % (curve.radix // 2) | 1) * pow(curve.radix, -1, curve.p) % curve.p
        second_shares = f"{shares:0{8 * share_bytes}b}" if self.signed_swap else ""
        return PredictedRun(curve, first_state(curve, x, z), second_shares)


def predictors_of(curve: Curve, ladder: Ladder) -> list[Countermeasures]:
    """The countermeasures that `ladder` may have. The samples must choose where the variant is not ours."""
    plain = Countermeasures(curve, ladder)
    if not ladder.randomized:
        return [plain]
    rand = replace(plain, random_start=True)
    signed = replace(rand, signed_swap=True)
    named = {"rand-lite": rand, "rand": rand, "indexed": rand, "lean": signed, "hardened": signed}
    return [named[ladder.variant]] if ladder.variant in named else [rand, signed, plain]
