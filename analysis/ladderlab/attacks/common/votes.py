"""Sorts steps into two groups, by which pairs of samples collide in each. Every pair has a vote.

`before` and `after` are standardized samples of neighbouring steps: traces x steps x columns.
"""

from __future__ import annotations

import numpy as np

from ladderlab.core.arrays import Floats, Mask
from ladderlab.signal import clusters, mixture
from ladderlab.signal.floors import EPSILON
from ladderlab.signal.mixture import Values

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
PAIRS = 600
"""This many of the strongest pairs are kept."""
_MOST_CORRELATION = 0.95
"""A correlation is clipped to this, since the likelihood divides by 1 - r² and one pair would outvote all."""
_LEAST_CONTRAST = 3.5
"""A pair votes if its correlations in the two groups differ by this many standard deviations."""
_ROUNDS, _FOLDS = 6, 8
"""Labels are refitted up to 6 times, each eighth from the other seven."""
_QUARTILE = 0.25


def _fit(r: Values, a: Values, b: Values) -> Values:
    """The log-likelihood of standard normal pairs, if their correlations are `r`."""
    return ((2 * r * a * b - r * r * (a * a + b * b)) / (1 - r * r) - np.log1p(-r * r)) / 2


def contrast(before: Floats, after: Floats, labels: Mask) -> tuple[list[Values], Values]:
    """Each group's correlation of each pair of columns, and the groups' difference in standard deviations."""
    groups = [
        [clusters.standardized(side[:, group].reshape(-1, side.shape[2])) for side in (before, after)]
        for group in (~labels, labels)
    ]
    r = [np.clip(a.T @ b / len(a), -_MOST_CORRELATION, _MOST_CORRELATION) for a, b in groups]
    # Fisher's transform of the correlation of n values has the variance 1 / (n - 3).
    error = np.sqrt(sum(1 / max(len(a) - 3, 1) for a, _ in groups))
    return r, (np.arctanh(r[1]) - np.arctanh(r[0])) / error


def sharpness(scores: Values) -> float:
    """How sure held-out scores are, on the whole. Labels that mean nothing give scores near zero."""
    return float(min(np.quantile(scores, 1 - _QUARTILE), -np.quantile(scores, _QUARTILE)))


class Votes:
    """Votes that count alike, which suits pairs that each show a word of their own."""

    distinct = 10.0
    """Groups are distinct if a quarter of the held-out scores lie this far above 0, and a quarter below.

    The limit was set by trial on simulated traces, where scores stayed below half of it if no pair collided.
    """

    def labels(self, scores: Values) -> Mask:
        return mixture.halves(scores)

    def log_odds(self, scores: Values) -> Values:
        return mixture.log_odds(scores)

    def settle(self, before: Floats, after: Floats, labels: Mask) -> Values:
        """The held-out scores of the labels that `labels` settles into."""
        for _ in range(_ROUNDS):
            scores = self._held_out_scores(before, after, labels)
            previous, labels = labels, self.labels(scores)
            # A single group has nothing to be compared with, so a further round would score no step.
            if (labels == previous).all() or (labels == labels[0]).all():
                break
        return scores

    def _held_out_scores(self, before: Floats, after: Floats, labels: Mask) -> Values:
        """Each step's log-likelihood ratio, from pairs that were chosen and fitted on other steps."""
        scores = np.zeros(len(labels))
        folds = np.arange(len(labels)) % _FOLDS
        for fold in range(min(_FOLDS, len(labels))):
            seen = folds != fold
            if labels[seen].all() or not labels[seen].any():
                continue
            r, z = contrast(before[:, seen], after[:, seen], labels[seen])
            best = np.argpartition(-np.abs(z), min(PAIRS, z.size - 1), axis=None)[:PAIRS]
            best = best[np.abs(z.ravel()[best]) >= min(_LEAST_CONTRAST, np.abs(z).max())]
            first, second = np.unravel_index(best, z.shape)
            a, b = before[..., first], after[..., second]
            votes = _fit(r[1].ravel()[best], a, b) - _fit(r[0].ravel()[best], a, b)
            scores[~seen] = self._counted(votes, labels, seen)
        return scores

    def _counted(self, votes: Values, labels: Mask, seen: Mask) -> Values:
        """The score of each step that is not `seen`. `votes` are traces x steps x pairs."""
        return np.asarray(votes[:, ~seen].sum(axis=-1).mean(axis=0))


class WeightedVotes(Votes):
    """For a word that is loaded many times, and would outvote the rest: pairs that vote alike share a vote.

    The scores of so few words have long tails, which two means would take for a group. So their sign decides.
    """

    distinct = 4.0

    def labels(self, scores: Values) -> Mask:
        return scores > 0

    def log_odds(self, scores: Values) -> Values:
        sizes = np.abs(scores)
        return np.asarray(2 * sizes.mean() * scores / (sizes.var() + EPSILON))

    def _counted(self, votes: Values, labels: Mask, seen: Mask) -> Values:
        groups = [votes[:, seen & group].reshape(-1, votes.shape[2]) for group in (labels, ~labels)]
        errors = clusters.standardized(np.vstack([each - each.mean(axis=0) for each in groups]))
        alike = np.square(errors.T @ errors / len(errors)).sum(axis=0)
        return np.asarray(votes[:, ~seen].mean(axis=0) @ (1 / np.maximum(alike, 1)))
