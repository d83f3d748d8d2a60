"""Horizontal collisions (after Hanley, Kim and Tunstall): one trace, and nothing known but the public key.

The point that a step has doubled is doubled again if the next step does not swap, and added if it does. So a
sample where a word is stored correlates with one sample of the next step or with another, by the swap bit and
whatever λ is. The covariance between neighbouring steps finds such pairs with no labels; their products sort
the steps into two groups; and each group then shows its own pairs more clearly. The swap is left out.

The pairs are learnt from the trace itself, which takes a hundred steps or more. The first step has no guess.
"""

from __future__ import annotations

import numpy as np

from ladderlab.attacks.common.attack import Attack, Guess
from ladderlab.attacks.common.polarity import AT_CHANCE, oriented
from ladderlab.attacks.common.swap import swap_samples
from ladderlab.attacks.common.view import View
from ladderlab.attacks.common.votes import PAIRS, Votes, WeightedVotes, contrast, sharpness
from ladderlab.core.arrays import Floats, Indices, Mask
from ladderlab.signal import clusters

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
_FEWEST_STEPS, _FEWEST_IN_A_TRACE, _FEWEST_LOADS = 100, 24, 8
"""The attack needs 100 steps over all traces, 24 in each, and 8 samples after the swap."""
_ENOUGH_STEPS, _MOST_SAMPLES = 1000, 16_000_000
"""Further traces are used up to this many steps, or samples, in all. The samples take 64 MB."""
_MOST_PAIRS, _CHUNK = 300_000_000, 2048
"""The covariance of this many pairs of samples is computed at most, for 2,048 earlier samples at a time."""
_LOAD_PARTS = 7
"""Points that are loaded once are sought in the seventh of the step that follows the swap."""
_SWAP_PARTS, _SWAP_SAMPLES = 200, 80
"""A swap has shown if it is longer than a 200th of the step and 80 samples, and so more than a guard."""
_PARTNERS = 2
"""A load has a partner for each swap bit, so each chunk offers two."""
_MOST_DEVIATION = 3.5
"""Samples are clipped to this many standard deviations, since an unrandomized ladder starts on 0 and 1."""
_STARTS = 3
"""The first labels come from each of this many principal components."""


def _columns(view: View, swap: Mask) -> tuple[Indices, Indices]:
    """Where the points are stored, which is before the swap, and where they are loaded again after it."""
    length, ladder = len(swap), view.ladder
    edges = np.flatnonzero(np.diff(np.tile(swap, 2), prepend=False, append=False)).reshape(-1, 2)
    start, stop = max(edges, key=lambda edge: edge[1] - edge[0], default=(0, 0))
    # Where no swap showed, it may be a long one.
    has_shown = stop - start > length // _SWAP_PARTS + _SWAP_SAMPLES
    # Without a trigger, only the swap tells where a step ends. Outside code has an order of its own.
    knows_end = ladder.variant is not None and (has_shown or view.window is not None)
    count = length // ladder.result_parts if knows_end else length
    before = np.sort((start - 1 - np.arange(count)) % length)
    width = length // _LOAD_PARTS if has_shown and not ladder.reloads_point else length
    after = (stop + np.arange(min(width, _MOST_PAIRS // count))) % length
    return before, after[~swap[after]]


def _strongest_pairs(before: Floats, after: Floats) -> tuple[Indices, Indices]:
    """The columns of `before` and of `after` that covary most: of each column of `after`, its best few."""
    before, after = (side.reshape(-1, side.shape[2]) for side in (before, after))
    values, places = [], []
    for at in range(0, before.shape[1], _CHUNK):
        sums = after.T @ before[:, at : at + _CHUNK]
        for _ in range(_PARTNERS):
            best = sums.argmax(axis=1)
            values.append(sums[np.arange(len(sums)), best])
            places.append(at + best)
            sums[np.arange(len(sums)), best] = -np.inf
    order = np.argsort(-np.stack(values), axis=None)[:PAIRS]
    return np.stack(places).ravel()[order], order % after.shape[1]


def run(view: View) -> Guess:
    view.require_steps(max(_FEWEST_IN_A_TRACE, -(-_FEWEST_STEPS // view.repeats)))
    count, length = len(view.steps), view.steps.length
    used = max(1, min(view.repeats, _ENOUGH_STEPS // count, _MOST_SAMPLES // (count * length)))
    rows = np.concatenate([view.rows(index) for index in range(used)])
    swap = swap_samples(view, rows)
    stores, loads = _columns(view, swap)
    if len(loads) < _FEWEST_LOADS:
        view.unsuitable(
            f"collision needs all of each step, and these {length} samples hold little but the swap"
        )
    data = clusters.standardized(view.steps.residuals(rows, ~swap))
    data = np.clip(data, -_MOST_DEVIATION, _MOST_DEVIATION, out=data).reshape(used, count, length)

    view.progress("Finding collisions", 0, 2)
    votes = WeightedVotes() if view.ladder.reloads_point else Votes()
    before, after = data[:, :-1].take(stores, axis=2), data[:, 1:][..., loads]
    first, second = _strongest_pairs(before, after)
    products = clusters.standardized(-((before[..., first] - after[..., second]) ** 2).mean(axis=0))
    few = before[..., np.unique(first)], after[..., np.unique(second)]
    starts = clusters.components(products, _STARTS).T
    answers = [votes.settle(*few, start > np.median(start)) for start in starts]
    answers.sort(key=sharpness, reverse=True)

    view.progress("Finding collisions", 1, 2)
    labels, evidence = votes.labels(answers[0]), np.full(length, np.nan)
    if labels.any() and not labels.all():
        # A pair collides in half of all steps but in all steps of its group, where weaker pairs show too.
        pairs = [_strongest_pairs(before[:, group], after[:, group]) for group in (labels, ~labels)]
        stored, loaded = (np.unique(np.concatenate(side)) for side in zip(*pairs, strict=True))
        more = before[..., stored], after[..., loaded]
        answers.insert(0, votes.settle(*more, labels))
        z = np.abs(contrast(*more, labels)[1])
        evidence[stores[stored]], evidence[loads[loaded]] = z.max(axis=1), z.max(axis=0)
    if view.ladder.reloads_point:
        # The further pairs are then mostly the same words again, and may do harm.
        answers.sort(key=sharpness, reverse=True)
    guesses = [np.append(0, votes.log_odds(scores)) for scores in answers]
    distinct = sharpness(answers[0]) > votes.distinct
    log_odds, sure = oriented(view, guesses[0] * (1 if distinct else AT_CHANCE))
    return Guess(
        log_odds,
        used,
        polarity_known=sure,
        alternatives=guesses[1:],
        at_chance=not distinct,
        evidence=evidence,
        evidence_label="|z| of the best pair",
        left_out=swap,
    )


ATTACK = Attack(
    "collision",
    "Matches each step's results with the next step's operands.",
    run,
    control="plain swap",
    rank=50,
)
