"""Goubin's attack (PKC 2003): valid points, each of which makes one step double a zero if a guess is right.

A zero stays a zero under random coordinates. The attack keeps many guesses at the scalar's first bits. In
each step it sends the points of the two likeliest, until one of them has shown its zero. After a wrong bit
the next zeros stay away, and the right guess comes back. Scalar blinding stops the attack.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest
from math import ceil, log
from typing import NamedTuple

import numpy as np
from scipy import special

from ladderlab.attacks.chosen.bench import Bench, Victim
from ladderlab.attacks.chosen.zero_template import Template, doubled_multiple
from ladderlab.attacks.common.attack import PATIENCE, Guess, LogOdds

_GUESSES = 256
"""How many guesses are kept. That is enough for all values of the last eight bits."""
_SURE = log(100)
"""A step is settled at odds of 100 to 1, both against the other guesses and against there being no zero."""
_MOST_FROM_A_QUERY = 8.0
"""No query counts for more than these log odds, so that later ones can outweigh a spoilt trace."""
_MOST_LOG_ODDS = 30.0
"""A bit that all guesses share is given these odds."""
WANTED_SEPARATION, _MOST_TRACES = 3.0, 64
"""By default a query averages enough traces for this separation, at which two or three settle a step."""
_PROOF = 24
"""So many settled steps prove a leak. Blinded scalars share their first few bits, but not so many."""

Guesses = dict[int, float]
"""The log likelihood of each guess at the scalar's first bits, its top bit included."""


class Query(NamedTuple):
    step: int
    multiple: int
    """Its point gives a zero if the step doubles this multiple of it."""
    score: float
    """The template's mean score of its traces. It is NaN if the victim refused the point."""


class Haul(NamedTuple):
    """What the attack got from the victim."""

    guess: Guess
    queries: Sequence[Query]
    start: int
    """The best guess at the scalar's first bits, up to the last step that was settled."""
    taken_back: int
    """How often a step overturned the best guess at the bits before it."""


def usual_traces(template: Template) -> int:
    """How many traces a query has, unless the user says."""
    return min(ceil((WANTED_SEPARATION / template.separation) ** 2), _MOST_TRACES)


def attack(bench: Bench, template: Template, victim: Victim, steps: int, traces: int) -> Haul:
    """Go for the bits of the first `steps` steps, with so many `traces` in each query."""
    guesses: Guesses = {1: 0.0}
    queries: list[Query] = []
    settled = taken_back = 0
    for step in range(steps):
        bench.progress("Querying the victim", step, steps)
        longer = {2 * start + bit: weight for start, weight in guesses.items() for bit in (0, 1)}
        if (weighed := _settle(bench, template, victim, longer, traces, queries)) is None:
            break
        taken_back += _best(weighed) >> 1 != _best(guesses)
        guesses, settled = dict(nlargest(_GUESSES, weighed.items(), key=lambda pair: pair[1])), step + 1
    guess = Guess(
        _swap_odds(guesses, settled),
        traces=traces * len(queries),
        gave_up=settled < steps,
        proven=settled >= _PROOF,
        evidence=template.evidence,
        evidence_label="standard deviations from an ordinary step",
    )
    return Haul(guess, queries, _best(guesses), taken_back)


def _settle(
    bench: Bench, template: Template, victim: Victim, guesses: Guesses, traces: int, queries: list[Query]
) -> Guesses | None:
    """The guesses once one of them has shown its zero, or None if none does. This adds to `queries`."""
    assert bench.ladder.zero_points is not None
    step = _best(guesses).bit_length() - 2
    # A guess that ends in 1 doubles the same multiple as the next one up, so they share their point.
    before = defaultdict[int, float](lambda: -np.inf)
    for start, weight in guesses.items():
        before[doubled_multiple(start)] = np.logaddexp(before[doubled_multiple(start)], weight)
    multiples, prior = list(before), np.array(list(before.values()))
    seen = np.zeros(len(multiples))
    for _ in range(PATIENCE):
        asked = np.argsort(-(prior + seen), kind="stable")[:2]
        points = bench.ladder.zero_points.for_multiples([multiples[index] for index in asked])
        rows, accepted = victim.traces(np.repeat(points, traces, axis=0), step)
        scores = np.where(accepted, template.scores(rows), np.nan).reshape(len(asked), traces).mean(axis=1)
        queries += [
            Query(step, multiples[at], score) for at, score in zip(asked, scores.tolist(), strict=True)
        ]
        log_odds = traces * template.separation**2 * (scores - 0.5)
        # A refusal shows no zero. If the other guess shows none either, the refused one is what is left.
        seen[asked] += np.nan_to_num(log_odds).clip(-_MOST_FROM_A_QUERY, _MOST_FROM_A_QUERY)
        after = prior + seen
        best = int(after.argmax())
        is_seen = seen[best] >= _SURE or np.isnan(scores[asked == best]).any()
        if is_seen and after[best] - special.logsumexp(np.delete(after, best)) >= _SURE:
            gained = dict(zip(multiples, seen.tolist(), strict=True))
            return {start: weight + gained[doubled_multiple(start)] for start, weight in guesses.items()}
    return None


def _best(guesses: Guesses) -> int:
    return max(guesses, key=guesses.__getitem__)


def _swap_odds(guesses: Guesses, steps: int) -> LogOdds:
    """The log odds of each swap bit. A step swaps if its bit differs from the last, and step 0 on a 1."""
    rests = [start - (1 << steps) for start in guesses]
    swaps = np.array(
        [[(rest ^ rest >> 1) >> place & 1 for place in reversed(range(steps))] for rest in rests]
    )
    weights = np.array(list(guesses.values()))[:, np.newaxis]
    ones, zeros = (np.logaddexp.reduce(np.where(swaps == bit, weights, -np.inf), axis=0) for bit in (1, 0))
    return np.asarray((ones - zeros).clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS))
