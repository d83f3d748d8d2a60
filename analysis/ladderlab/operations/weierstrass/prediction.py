"""The attacker's model of a run: what each step computes, in the Montgomery form that firmware holds.

It follows the public code in variants/weierstrass/. Random values come from a seed that the attacker holds:
the public one of a frozen generator, or one of their own. The seed of the run under attack is never known.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ladderlab.core.ladder import Ladder
from ladderlab.operations.generator import stream
from ladderlab.operations.weierstrass.curves import Curve
from ladderlab.operations.weierstrass.encoding import decode_point
from ladderlab.operations.weierstrass.ladder import State, Step, first_state, ladder_step
from ladderlab.operations.weierstrass.scalars import factor_bytes


class PredictedRun(NamedTuple):
    """A ladder between two steps."""

    curve: Curve
    state: State

    def advance(self, swap: int) -> tuple[Step, PredictedRun]:
        values, bits, p = ladder_step(self.curve, self.state, swap), self.curve.bits, self.curve.p
        return Step._make([(each << bits) % p for each in values]), self._replace(state=values.state)


@dataclass(frozen=True)
class Countermeasures:
    """Predicts the steps of a ladder that has these countermeasures.

    Both ways to keep the difference give the same values, so `rand-lite` and `rand` have one predictor.
    """

    curve: Curve
    ladder: Ladder
    random_start: bool = False

    def start(self, point: bytes, seed: bytes) -> PredictedRun:
        curve, z = self.curve, 1
        if self.random_start:
            earlier = factor_bytes(curve, self.ladder)
            drawn = int.from_bytes(stream(seed, earlier + curve.element_bytes)[earlier:], "little")
            z = (drawn % (curve.radix // 2) | 1) * pow(curve.radix, -1, curve.p) % curve.p
        return PredictedRun(curve, first_state(curve, decode_point(point)[0], z))


def predictors_of(curve: Curve, ladder: Ladder) -> list[Countermeasures]:
    """The countermeasures that `ladder` may have. The samples must choose where the variant is not ours."""
    plain, rand = Countermeasures(curve, ladder), Countermeasures(curve, ladder, random_start=True)
    if not ladder.randomized:
        return [plain]
    return [rand] if ladder.variant in ("rand-lite", "rand", "indexed") else [rand, plain]
