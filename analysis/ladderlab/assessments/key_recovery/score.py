"""Compares a finished guess with the swaps that really ran. No other part of an attack reads `secret/`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import stats

from ladderlab.assessments.key_recovery.blinding import swaps_of
from ladderlab.attacks.common.attack import Guess, LogOdds
from ladderlab.attacks.common.search import Bits
from ladderlab.campaign.plan import plan_of
from ladderlab.core.errors import InputError
from ladderlab.core.ladder import Ladder
from ladderlab.core.operation import SEED_BYTES
from ladderlab.signal.mixture import unpredictability
from ladderlab.store import Capture
from ladderlab.store.secrets import load_secrets

LEAK_LEVEL = 1e-3
"""Bits count as better than chance if guessing would do as well less often than this."""
_ALTERNATIVE_LEVEL = LEAK_LEVEL / 100
"""The best alternative is scored only if guessing gives as good a one less often than this, which adds next
to nothing to the false alarms."""
_RANDOM_ENOUGH = 0.7
"""Swap bits with less entropy than this are a pattern, which some counter or drift may happen to follow."""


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
    of_key_bits: bool = False
    """Whether the guess was compared with the scalar's bits, and not with the swap bits."""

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
    text = ladder.executed_swaps(secrets.key, operation.base_point, bytes(SEED_BYTES))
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
    if best is None:
        return None
    p_value, of_key_bits = min(1.0, best.p_value * len(tried)), tried.index(best) >= len(firsts)
    return replace(best, p_value=p_value, readings=len(tried), of_key_bits=of_key_bits)


def scored_answer(
    guess: Guess, swaps: Bits, firsts: list[int], *, or_key_bits: bool
) -> tuple[Guess, Score | None]:
    """The guess and its score; or, if one of its alternatives beyond all doubt does better, that one.

    A capture with too few steps for a key has no other way to tell which of several signals is the swap.
    """
    own = best_score(
        guess.log_odds, swaps, firsts, either_polarity=not guess.polarity_known, or_key_bits=or_key_bits
    )
    if not len(guess.alternatives) or unpredictability(swaps) < _RANDOM_ENOUGH:
        return guess, own
    signs = np.sign(guess.alternatives)
    steps = np.add.outer(np.arange(signs.shape[1]), firsts)
    truths = [swaps, np.logical_xor.accumulate(swaps)] if or_key_bits else [swaps]
    # A step outside the ladder takes the 0 that is appended.
    laid = [np.append(each - each.mean(), 0)[steps.clip(-1, len(swaps))] for each in truths]
    agreement = np.abs((signs - signs.mean(axis=1, keepdims=True)) @ np.hstack(laid))
    index = int(agreement.max(axis=1).argmax())
    other = best_score(
        guess.alternatives[index], swaps, firsts, either_polarity=True, or_key_bits=or_key_bits
    )
    if other is None:
        return guess, own
    other = replace(other, p_value=other.p_value * len(signs), readings=other.readings * len(signs))
    if other.p_value < (_ALTERNATIVE_LEVEL if own is None else _ALTERNATIVE_LEVEL * own.p_value):
        return replace(guess.settled(index + 1, guess.alternatives[index]), polarity_known=False), other
    return guess, own
