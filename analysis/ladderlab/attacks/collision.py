"""Horizontal collisions (after Hanley, Kim and Tunstall): one trace, and nothing known but the public key.

A step's doubled point feeds A and B of the next step if that step does not swap, and C and D if it does. So a
sample where a word is stored correlates with one sample of the next step or with another, by the swap bit and
whatever λ is. The covariance between neighbouring steps finds such pairs with no labels; their products sort
the steps into two groups; and each group then shows its own pairs more clearly. The swap is left out.

The pairs are learnt from the trace itself, which takes a hundred steps or more. The first step has no guess.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ladderlab.attacks.common.attack import Attack, Guess
from ladderlab.attacks.common.polarity import AT_CHANCE, oriented
from ladderlab.attacks.common.swap import swap_samples
from ladderlab.attacks.common.view import View
from ladderlab.core.arrays import Floats, Mask
from ladderlab.signal import clusters, mixture
from ladderlab.signal.mixture import Labels, Values

Columns = NDArray[np.intp]

_FEWEST_STEPS = 100
"""Counted over all traces."""
_ENOUGH_STEPS = 1000
_MOST_SAMPLES = 16_000_000
_MOST_PAIRS = 300_000_000
"""Of samples, whose covariance is computed."""
_PAIRS = 600
_ROUNDS = 6
_FOLDS = 8
_DISTINCT = 10
"""Held-out scores stay below half of this where no pair collides."""
_CHUNK = 2048


def _load_columns(swap: Mask) -> Columns:
    """Where the operands are loaded: the additions come straight after the swap."""
    length = len(swap)
    edges = np.flatnonzero(np.diff(np.tile(swap, 2), prepend=False, append=False)).reshape(-1, 2)
    start, stop = max(edges, key=lambda edge: edge[1] - edge[0], default=(0, 0))
    # Where no swap showed, it may be a long one.
    width = length // 7 if stop - start > length // 200 + 80 else length
    after = (stop + np.arange(min(width, _MOST_PAIRS // length))) % length
    return after[~swap[after]]


def _strongest_pairs(before: Floats, after: Floats) -> tuple[Columns, Columns]:
    """The columns of `before` and of `after` that covary most: of each column of `after`, its best few."""
    before, after = (side.reshape(-1, side.shape[2]) for side in (before, after))
    values, places = [], []
    for at in range(0, before.shape[1], _CHUNK):
        sums = after.T @ before[:, at : at + _CHUNK]
        for _ in range(2):
            best = sums.argmax(axis=1)
            values.append(sums[np.arange(len(sums)), best])
            places.append(at + best)
            sums[np.arange(len(sums)), best] = -np.inf
    order = np.argsort(-np.stack(values), axis=None)[:_PAIRS]
    return np.stack(places).ravel()[order], order % after.shape[1]


def _fit(r: Values, a: Values, b: Values) -> Values:
    """The log-likelihood of standard normal pairs, if their correlations are `r`."""
    return ((2 * r * a * b - r * r * (a * a + b * b)) / (1 - r * r) - np.log1p(-r * r)) / 2


def _contrast(before: Floats, after: Floats, labels: Labels) -> tuple[list[Values], Values]:
    """Each group's correlation of each pair of columns, and the groups' difference in standard deviations."""
    groups = [
        [clusters.standardized(side[:, group].reshape(-1, side.shape[2])) for side in (before, after)]
        for group in (~labels, labels)
    ]
    r = [np.clip(a.T @ b / len(a), -0.95, 0.95) for a, b in groups]
    error = np.sqrt(sum(1 / max(len(a) - 3, 1) for a, _ in groups))
    return r, (np.arctanh(r[1]) - np.arctanh(r[0])) / error


def _held_out_scores(before: Floats, after: Floats, labels: Labels) -> Values:
    """Each step's log-likelihood ratio, from pairs that were chosen and fitted on other steps."""
    scores = np.zeros(len(labels))
    folds = np.arange(len(labels)) % _FOLDS
    for fold in range(min(_FOLDS, len(labels))):
        seen = folds != fold
        if labels[seen].all() or not labels[seen].any():
            continue
        r, z = _contrast(before[:, seen], after[:, seen], labels[seen])
        best = np.argpartition(-np.abs(z), min(_PAIRS, z.size - 1), axis=None)[:_PAIRS]
        best = best[np.abs(z.ravel()[best]) >= min(3.5, np.abs(z).max())]
        first, second = np.unravel_index(best, z.shape)
        a, b = before[:, ~seen][..., first], after[:, ~seen][..., second]
        votes = _fit(r[1].ravel()[best], a, b) - _fit(r[0].ravel()[best], a, b)
        scores[~seen] = votes.sum(axis=-1).mean(axis=0)
    return scores


def _settle(before: Floats, after: Floats, labels: Labels) -> Values:
    for _ in range(_ROUNDS):
        scores = _held_out_scores(before, after, labels)
        previous, labels = labels, mixture.halves(scores)
        if (labels == previous).all():
            break
    return scores


def _sharpness(scores: Values) -> float:
    """How sure held-out scores are, on the whole. Labels that mean nothing give scores near zero."""
    return float(min(np.quantile(scores, 0.75), -np.quantile(scores, 0.25)))


def run(view: View) -> Guess:
    view.require_steps(max(24, -(-_FEWEST_STEPS // view.repeats)))
    count, length = len(view.steps), view.steps.length
    used = max(1, min(view.repeats, _ENOUGH_STEPS // count, _MOST_SAMPLES // (count * length)))
    rows = np.concatenate([view.rows(index) for index in range(used)])
    swap = swap_samples(view, rows)
    loads = _load_columns(swap)
    if len(loads) < 8:
        view.unsuitable(
            f"collision needs all of each step, and these {length} samples hold little but the swap"
        )
    data = clusters.standardized(view.steps.residuals(rows, ~swap))
    # The first steps of an unrandomized ladder compute on 0 and 1, far from all others.
    data = np.clip(data, -3.5, 3.5, out=data).reshape(used, count, length)

    view.progress("Finding collisions", 0, 2)
    before, after = data[:, :-1], data[:, 1:][..., loads]
    first, second = _strongest_pairs(before, after)
    products = clusters.standardized(-((before[..., first] - after[..., second]) ** 2).mean(axis=0))
    few = before[..., np.unique(first)], after[..., np.unique(second)]
    answers = [_settle(*few, start > np.median(start)) for start in clusters.components(products, 3).T]
    answers.sort(key=_sharpness, reverse=True)

    view.progress("Finding collisions", 1, 2)
    labels, evidence = mixture.halves(answers[0]), np.full(length, np.nan)
    if labels.any():
        # A pair collides in half of all steps but in all steps of its group, where weaker pairs show too.
        pairs = [_strongest_pairs(before[:, group], after[:, group]) for group in (labels, ~labels)]
        stored, loaded = (np.unique(np.concatenate(side)) for side in zip(*pairs, strict=True))
        more = before[..., stored], after[..., loaded]
        answers.insert(0, _settle(*more, labels))
        z = np.abs(_contrast(*more, labels)[1])
        evidence[stored], evidence[loads[loaded]] = z.max(axis=1), z.max(axis=0)
    guesses = [np.append(0, mixture.log_odds(scores)) for scores in answers]
    distinct = _sharpness(answers[0]) > _DISTINCT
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


ATTACK = Attack("collision", "Matches each step's results with the next step's operands.", run, rank=50)
