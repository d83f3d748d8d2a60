"""A profiled attack on the whole run: swap bits, their shares, and the bytes of the key and of its scalar.

The attacker runs keys and seeds of their own on a clone, and learns from its traces where each of those
values shows. The traces under attack then give every candidate key a likelihood.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ladderlab.attacks.common.attack import Attack, Guess
from ladderlab.attacks.common.view import View
from ladderlab.attacks.profiling.beliefs import Beliefs, believe
from ladderlab.attacks.profiling.profile import learn_profile

_CERTAIN = 700.0
"""The log odds of a bit that every key has. They are finite, so that they can be drawn and stored."""


@dataclass(frozen=True, kw_only=True)
class WeighedGuess(Guess):
    """A guess at all steps of the first trace, and the evidence behind it."""

    beliefs: Beliefs


def run(view: View) -> WeighedGuess:
    return guess_from(view, believe(view, view.learnt(learn_profile)))


def guess_from(view: View, beliefs: Beliefs) -> WeighedGuess:
    log_odds = np.zeros(view.ladder.steps)
    if beliefs.scalar_prior is not None:
        log_odds = beliefs.scalar().log_odds()[0].clip(-_CERTAIN, _CERTAIN).round(9)
    return WeighedGuess(log_odds, len(view), beliefs=beliefs)


ATTACK = Attack(
    "profiled",
    "Learns on a clone where swap bits, their shares and key bytes show, and ranks the key.",
    run,
    inputs="random-point",
    needs_clone=True,
    control="plain swap",
    reads_values=False,
    rank=70,
    on_outside_code=True,
    ranks=True,
)
