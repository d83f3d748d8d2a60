"""Recognizes a ladder among the numbers that some code held in memory.

Code may scale its starting points by any factors, fixed or random, and may run 254 to 256 rounds. After the
step of the key's top bit every such ladder holds 2P and P, each with a factor of its own. Those two factors
and the form of the difference determine all later values.
"""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass
from functools import reduce
from itertools import product

from ladderlab.core.ladder import LadderState
from ladderlab.operations.x25519.encoding import decode_point
from ladderlab.operations.x25519.ladder import State, Step, ladder_step
from ladderlab.operations.x25519.points import P
from ladderlab.operations.x25519.prediction import PredictedRun

_MOST_FACTORS = 8
"""A ladder holds a point in at most a few forms. A small point is a ratio of many small numbers by chance."""


@dataclass(frozen=True)
class _Run:
    """A run that is known from the end of step 0 on. That step's values are taken for those of RFC 7748."""

    values: Step
    after: PredictedRun
    has_begun: bool = False

    def advance(self, swap: int) -> tuple[Step, _Run]:
        values, after = self.after.advance(swap) if self.has_begun else (self.values, self.after)
        return values, _Run(values, after, has_begun=True)


def run_among(numbers: Set[int], point: bytes, swaps: str) -> LadderState | None:
    """The start of the run whose steps from 1 on, with these swap bits, end in some of `numbers`."""
    u, held = decode_point(point) % P, {number % P for number in numbers} - {0}
    first = ladder_step(State(1, 0, u, 1), u, 1)
    doubled = first.x2 * pow(first.z2, P - 2, P) % P
    of_doubled, of_point = (
        sorted((z for z in held if z * x % P in held), reverse=True)[:_MOST_FACTORS] for x in (doubled, u)
    )
    for z2, z3, z1 in product(of_doubled, of_point, (1, *of_point)):
        run = PredictedRun(State(doubled * z2 % P, z2, u * z3 % P, z3), (u * z1 % P, z1), 1)
        last = reduce(lambda before, bit: before.advance(int(bit))[1], swaps, run)
        if held.issuperset(last.state):
            return _Run(first, run)
    return None
