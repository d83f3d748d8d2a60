"""Horizontal collisions (after Hanley, Kim and Tunstall): one trace, and nothing known but the public key.

A step's doubled point feeds A and B of the next step if that step does not swap, and C and D if it does. So a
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
from ladderlab.core.arrays import Floats, Indices, Mask
from ladderlab.signal import clusters, mixture
from ladderlab.signal.mixture import Values

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
_FEWEST_STEPS, _FEWEST_IN_A_TRACE, _FEWEST_LOADS = 100, 24, 8
"""The attack needs 100 steps over all traces, 24 in each, and 8 samples after the swap."""
_ENOUGH_STEPS, _MOST_SAMPLES = 1000, 16_000_000
"""Further traces are used up to this many steps, or samples, in all. The samples take 64 MB."""
_MOST_PAIRS, _CHUNK = 300_000_000, 2048
"""The covariance of this many pairs of samples is computed at most, for 2,048 earlier samples at a time."""
_LOAD_PARTS = 7
"""The operands are sought in the seventh of the step that follows the swap. That suits our ladder's order."""
_SWAP_PARTS, _SWAP_SAMPLES = 200, 80
"""A swap has shown if it is longer than a 200th of the step and 80 samples, and so more than a guard."""
_PAIRS, _PARTNERS = 600, 2
"""The 600 strongest pairs are kept. A load has a partner for each swap bit, so each chunk offers two."""
_MOST_CORRELATION = 0.95
"""A correlation is clipped to this, since the likelihood divides by 1 - r² and one pair would outvote all."""
_LEAST_CONTRAST = 3.5
"""A pair votes if its correlations in the two groups differ by this many standard deviations."""
_MOST_DEVIATION = 3.5
"""Samples are clipped to this many standard deviations, since an unrandomized ladder starts on 0 and 1."""
_STARTS, _ROUNDS, _FOLDS = 3, 6, 8
"""Labels from each of 3 principal components are refitted up to 6 times, each eighth from the other seven."""
_QUARTILE, _DISTINCT = 0.25, 10
"""Groups are distinct if a quarter of the held-out scores lie above 10 and a quarter below -10.

The limit was set by trial on simulated traces, where scores stayed below half of it if no pair collided.
"""


def _load_columns(swap: Mask) -> Indices:
    """Where the operands are loaded: the additions come straight after the swap."""
    length = len(swap)
    edges = np.flatnonzero(np.diff(np.tile(swap, 2), prepend=False, append=False)).reshape(-1, 2)
    start, stop = max(edges, key=lambda edge: edge[1] - edge[0], default=(0, 0))
    # Where no swap showed, it may be a long one.
    width = length // _LOAD_PARTS if stop - start > length // _SWAP_PARTS + _SWAP_SAMPLES else length
    after = (stop + np.arange(min(width, _MOST_PAIRS // length))) % length
    return after[~swap[after]]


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
    order = np.argsort(-np.stack(values), axis=None)[:_PAIRS]
    return np.stack(places).ravel()[order], order % after.shape[1]


def _fit(r: Values, a: Values, b: Values) -> Values:
    """The log-likelihood of standard normal pairs, if their correlations are `r`."""
    return ((2 * r * a * b - r * r * (a * a + b * b)) / (1 - r * r) - np.log1p(-r * r)) / 2


def _contrast(before: Floats, after: Floats, labels: Mask) -> tuple[list[Values], Values]:
    """Each group's correlation of each pair of columns, and the groups' difference in standard deviations."""
    groups = [
        [clusters.standardized(side[:, group].reshape(-1, side.shape[2])) for side in (before, after)]
        for group in (~labels, labels)
    ]
    r = [np.clip(a.T @ b / len(a), -_MOST_CORRELATION, _MOST_CORRELATION) for a, b in groups]
    # Fisher's transform of the correlation of n values has the variance 1 / (n - 3).
    error = np.sqrt(sum(1 / max(len(a) - 3, 1) for a, _ in groups))
    return r, (np.arctanh(r[1]) - np.arctanh(r[0])) / error


def _held_out_scores(before: Floats, after: Floats, labels: Mask) -> Values:
    """Each step's log-likelihood ratio, from pairs that were chosen and fitted on other steps."""
    scores = np.zeros(len(labels))
    folds = np.arange(len(labels)) % _FOLDS
    for fold in range(min(_FOLDS, len(labels))):
        seen = folds != fold
        if labels[seen].all() or not labels[seen].any():
            continue
        r, z = _contrast(before[:, seen], after[:, seen], labels[seen])
        best = np.argpartition(-np.abs(z), min(_PAIRS, z.size - 1), axis=None)[:_PAIRS]
        best = best[np.abs(z.ravel()[best]) >= min(_LEAST_CONTRAST, np.abs(z).max())]
        first, second = np.unravel_index(best, z.shape)
        a, b = before[:, ~seen][..., first], after[:, ~seen][..., second]
        votes = _fit(r[1].ravel()[best], a, b) - _fit(r[0].ravel()[best], a, b)
        scores[~seen] = votes.sum(axis=-1).mean(axis=0)
    return scores


def _settle(before: Floats, after: Floats, labels: Mask) -> Values:
    """The held-out scores of the labels that `labels` settles into."""
    for _ in range(_ROUNDS):
        scores = _held_out_scores(before, after, labels)
        previous, labels = labels, mixture.halves(scores)
        if (labels == previous).all():
            break
    return scores


def _sharpness(scores: Values) -> float:
    """How sure held-out scores are, on the whole. Labels that mean nothing give scores near zero."""
    return float(min(np.quantile(scores, 1 - _QUARTILE), -np.quantile(scores, _QUARTILE)))


def run(view: View) -> Guess:
    view.require_steps(max(_FEWEST_IN_A_TRACE, -(-_FEWEST_STEPS // view.repeats)))
    count, length = len(view.steps), view.steps.length
    used = max(1, min(view.repeats, _ENOUGH_STEPS // count, _MOST_SAMPLES // (count * length)))
    rows = np.concatenate([view.rows(index) for index in range(used)])
    swap = swap_samples(view, rows)
    loads = _load_columns(swap)
    if len(loads) < _FEWEST_LOADS:
        view.unsuitable(
            f"collision needs all of each step, and these {length} samples hold little but the swap"
        )
    data = clusters.standardized(view.steps.residuals(rows, ~swap))
    data = np.clip(data, -_MOST_DEVIATION, _MOST_DEVIATION, out=data).reshape(used, count, length)

    view.progress("Finding collisions", 0, 2)
    before, after = data[:, :-1], data[:, 1:][..., loads]
    first, second = _strongest_pairs(before, after)
    products = clusters.standardized(-((before[..., first] - after[..., second]) ** 2).mean(axis=0))
    few = before[..., np.unique(first)], after[..., np.unique(second)]
    answers = [_settle(*few, start > np.median(start)) for start in clusters.components(products, _STARTS).T]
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


ATTACK = Attack(
    "collision",
    "Matches each step's results with the next step's operands.",
    run,
    control="plain swap",
    rank=50,
)
