"""Compares a finished guess with the swaps that really ran. No other part of an attack reads `secret/`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import stats

from ladderlab.assessments.key_recovery.blinding import swaps_of
from ladderlab.attacks.common.attack import LogOdds
from ladderlab.attacks.common.search import Bits
from ladderlab.campaign.plan import plan_of
from ladderlab.core.errors import InputError
from ladderlab.core.ladder import Ladder
from ladderlab.core.operation import SEED_BYTES
from ladderlab.store import Capture
from ladderlab.store.secrets import load_secrets

LEAK_LEVEL = 1e-3
"""Bits count as better than chance if guessing would do as well less often than this."""


class Tally(NamedTuple):
    """How one attempt did on the bits that differ from run to run."""

    right: int
    scored: int
    polarity_known: bool = True
    readings: int = 1
    """How many ways to lay the guess on the ladder were tried, of which this is the best."""


@dataclass(frozen=True)
class Score:
    wrong: tuple[int, ...]
    """The places in the guess of the bits that are wrong."""
    guessed: tuple[int, ...]
    """The places in the guess of all bits that were scored."""
    p_value: float
    first_step: int
    readings: int = 1
    """How many readings of the guess this is the best of."""

    @property
    def scored(self) -> int:
        return len(self.guessed)

    def tally(self, varying: Bits, *, polarity_known: bool) -> Tally:
        """The count for a pool, which leaves out the steps that are not `varying`."""
        counted = {place for place in self.guessed if varying[place + self.first_step]}
        return Tally(len(counted - set(self.wrong)), len(counted), polarity_known, self.readings)

    @property
    def share(self) -> float:
        return 1 - len(self.wrong) / self.scored


def true_swaps(capture: Capture, trace: int, ladder: Ladder) -> Bits | None:
    """The swap bit of every step of one run, as the capture's own image executes it. None if not known."""
    plan, operation = plan_of(capture), capture.operation
    if plan is not None and ladder.variant is not None and capture.firmware is not None:
        swaps = swaps_of(capture.firmware, plan.inputs(trace, trace + 1)[0])
        return None if swaps is None else swaps[0]
    if (secrets := load_secrets(capture.path, capture.operation)) is None:
        return None
    if capture.public_key not in (None, operation.public_key(secrets.key)):
        raise InputError(f"{capture.path / 'secret'} belongs to another capture: its key does not match")
    if ladder.blinded:  # An import keeps no seeds, and the key alone does not give a blinded scalar.
        return None
    assert operation.ladder is not None
    text = operation.ladder.executed_swaps(secrets.key, operation.base_point, bytes(SEED_BYTES))
    return np.array([bit == "1" for bit in text])


def score(log_odds: LogOdds, truth: Bits, first_step: int, *, either_polarity: bool) -> Score | None:
    """The score of a guess that starts at `first_step`. It is None if no guessed step is in the ladder."""
    steps = np.arange(len(log_odds)) + first_step
    guessed = np.flatnonzero((log_odds != 0) & (steps >= 0) & (steps < len(truth)))
    if not len(guessed):
        return None
    bits, real = log_odds[guessed] > 0, truth[steps[guessed]]
    wrong = bits != real
    if either_polarity and wrong.mean() > 0.5:
        wrong = ~wrong
    # Fisher's test, since a guess of mostly zeros is no feat against a key of mostly zeros. It has two sides:
    # bits that are reliably wrong give the key away too.
    table = np.bincount(2 * bits + real, minlength=4).reshape(2, 2)
    p_value = float(stats.fisher_exact(table)[1])
    return Score(tuple(guessed[wrong].tolist()), tuple(guessed.tolist()), p_value, first_step)


def best_score(
    log_odds: LogOdds, swaps: Bits, firsts: list[int], *, either_polarity: bool, or_key_bits: bool
) -> Score | None:
    """The best reading, where it is open which step came first or which bit leaks. Each try costs."""
    truths = [swaps, np.logical_xor.accumulate(swaps)] if or_key_bits else [swaps]
    tried = [
        score(log_odds, truth, first, either_polarity=either_polarity) for truth in truths for first in firsts
    ]
    best = min(filter(None, tried), key=lambda each: each.p_value, default=None)
    return best and replace(best, p_value=min(1.0, best.p_value * len(tried)), readings=len(tried))
