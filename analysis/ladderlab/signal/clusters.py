"""Finds the two-valued signals in the steps of a trace, with no labels.

After Nascimento and Chmielewski (2017): split single samples in two, pick points of interest from those
labels, split again, and repeat. Principal components of short windows give further starts, for a leak that is
spread thinly. Many signals come out (carries, the loop counter, drift), so all are returned, best first.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import special

from ladderlab.core.arrays import Floats
from ladderlab.signal import mixture
from ladderlab.signal.mixture import Labels, Values

FEWEST_STEPS = 4

_STARTS = 24
"""Of each kind."""
_ROUNDS = 6
_FOLDS = 8
_SHORTLIST = 192
_CHUNK = 4096
_SWAP_SHARE = 32
"""The swap is looked for first in this fraction of the step, or in its first 256 samples."""


@dataclass(frozen=True)
class Split:
    """One way to sort the steps into two groups."""

    scores: Values
    """For each step. A classifier gives them only for steps that it did not see."""
    t: Values
    """For each sample of the step, Student's t between the groups."""

    @cached_property
    def labels(self) -> Labels:
        return mixture.halves(self.scores)

    @cached_property
    def bimodality(self) -> float:
        return mixture.bimodality(self.scores)

    @property
    def is_distinct(self) -> bool:
        """Whether the groups lie further apart than the best of this many samples would by chance."""
        count, tries = len(self.scores), np.log(len(self.t))
        # The samples were chosen for splitting well, which explains one good sample but not many.
        confirmed = self.information() > 4 * count + 4 * tries
        return bool(self.bimodality * count > (tries if confirmed else 2 * tries + 7))

    @property
    def leaking(self) -> NDArray[np.intp]:
        """The samples that differ between the groups."""
        return np.flatnonzero(np.abs(self.t) > t_limit(len(self.scores), len(self.t), 0.01))

    def information(self, stop: int | None = None) -> float:
        """The log-likelihood that the labels gain in the samples before `stop`, less what chance gains."""
        count = len(self.scores)
        gains = (count - 2) / 2 * np.log1p(self.t[:stop] ** 2 / (count - 2))
        # A few strong samples anywhere, or a stretch of weak ones. By chance a sample gains a half.
        running = np.cumsum(np.append(0, gains - 1))
        stretch = (running - np.minimum.accumulate(running)).max()
        return float(max(stretch, np.maximum(gains - np.log(len(self.t)), 0).sum(), 1))

    def merit(self, from_start: bool) -> float:
        """A swap is two-valued, as unpredictable as the key, and shows in every limb that it moves.

        A carry is two-valued and unpredictable too, but shows in few samples, and later.
        """
        information = self.information()
        if from_start:
            information = self.information(max(len(self.t) // _SWAP_SHARE, 256)) + information / 50
        if min(self.labels.sum(), (~self.labels).sum()) < 2:
            information /= 100  # One odd step differs from the rest in many samples.
        two_valued = float(np.clip(self.bimodality, 1e-3, 1)) ** 1.5
        return (
            two_valued
            * np.sqrt(min(information, 100 * len(self.scores)))
            * (0.02 + mixture.unpredictability(self.labels) ** 2)
        )


def standardized(rows: Floats) -> Floats:
    """Each column with mean 0 and variance 1, in place. A constant column becomes 0."""
    rows -= rows.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", rows, rows) / len(rows))
    rows /= np.where(spread > 1e-4 * spread.max(), spread, np.inf)
    return rows


def t_limit(steps: int, samples: int, false_alarms: float) -> float:
    """The |t| that this many samples pass `false_alarms` times by chance."""
    return float(-special.stdtrit(max(steps - 2, 1), min(false_alarms / samples, 0.5) / 2))


def t_values(rows: Floats, labels: Labels) -> Values:
    """Student's t of each standardized column between the two groups."""
    centred = (labels - labels.mean()).astype(np.float32)
    r = np.clip(centred @ rows / (len(rows) * centred.std() + 1e-20), -0.9999, 0.9999)
    return r * np.sqrt((len(rows) - 2) / (1 - r * r))


def typicality(rows: Floats, labels: Labels) -> Values:
    """1 for a step like the others of its group; near 0 for an odd one, as the first often are."""
    misfit = np.zeros(len(rows))
    for group in (labels, ~labels):
        if group.any():
            members = rows[group]
            members -= members.mean(axis=0)
            misfit[group] = np.einsum("ij,ij->i", members, members)
    return np.minimum(1, 2 * (np.median(misfit) + 1e-9) / (misfit + 1e-9)) ** 3


def components(rows: Floats, count: int) -> Values:
    """The scores of the steps on the first principal components, as columns of length 1."""
    return np.linalg.eigh((rows @ rows.T).astype(np.float64))[1][:, : -count - 1 : -1].astype(np.float32)


def _best_columns(columns: Values) -> Iterator[Labels]:
    """The splits of the columns that split best, without near repeats."""
    parts = [mixture.two_means(columns[:, at : at + _CHUNK]) for at in range(0, columns.shape[1], _CHUNK)]
    thresholds, explained = (np.concatenate(part) for part in zip(*parts, strict=True))
    order = np.argsort(-explained)[: 40 * _STARTS]
    labels = columns[:, order] > thresholds[order]
    # One odd step explains much of a column's variance too, so even splits go first.
    evenness = np.minimum(labels.mean(axis=0), 1 - labels.mean(axis=0))
    taken: list[Labels] = []
    for index in np.argsort(evenness < 0.15, kind="stable"):
        if all(0.1 < np.mean(labels[:, index] != other) < 0.9 for other in taken):
            taken.append(labels[:, index])
            yield labels[:, index]
            if len(taken) == _STARTS:
                return


def _window_components(rows: Floats, width: int) -> Values:
    """The first three principal components of each window of `width` samples, as columns."""
    windows = sliding_window_view(rows, width, axis=1)[:, :: width * 3 // 4].transpose(1, 0, 2)
    found = []
    for at in range(0, len(windows), 64):
        chunk = np.ascontiguousarray(windows[at : at + 64])
        gram = chunk.transpose(0, 2, 1) @ chunk
        # A few rounds of subspace iteration are enough for a start, and far cheaper than all eigenvectors.
        basis = np.random.default_rng(0).standard_normal((width, 3)).astype(np.float32)
        for _ in range(4):
            basis = np.linalg.qr(gram @ (gram @ (gram @ basis)))[0]
        found.append((chunk @ basis).transpose(1, 0, 2).reshape(len(rows), -1))
    return np.concatenate(found, axis=1)


def rare_splits(rows: Floats) -> list[Split]:
    """Small sets of steps that stand out together. A key of long runs swaps only a few times."""
    width = min(32, rows.shape[1])
    windows = rows[:, : rows.shape[1] // width * width].reshape(len(rows), -1, width)
    # Squared, or one step far out would weigh less than the spread of all the others.
    energy = np.einsum("swj,swj->sw", windows, windows) ** 2
    thresholds, explained = mixture.two_means(energy)
    labels = energy > thresholds
    rare = np.flatnonzero((labels.mean(axis=0) < 0.1) & (explained > 0.85))
    by_group = {labels[:, window].tobytes(): window for window in rare}
    votes = Counter(labels[:, window].tobytes() for window in rare)
    chosen = [by_group[name] for name, _ in votes.most_common(_STARTS // 2)]
    return [Split(energy[:, window], t_values(rows, labels[:, window])) for window in chosen]


def _starts(rows: Floats) -> Iterator[Labels]:
    yield from _best_columns(rows)
    found = [_window_components(rows, width) for width in (12, 48, 192) if width < rows.shape[1]]
    yield from _best_columns(np.concatenate([components(rows, min(6, rows.shape[1])), *found], axis=1))


def _held_out_scores(rows: Floats, labels: Labels, t: Values) -> Values:
    """Fisher's discriminant on the points of interest, each step scored by a fit to other steps."""
    count, length = rows.shape
    significant = int(np.sum(np.abs(t) > t_limit(count, length, 1.0)))
    size = length if length <= count // 8 else min(max(significant, 2), _SHORTLIST // 2)
    shortlist = rows[:, np.argsort(-np.abs(t))[: 2 * size]].astype(np.float64)
    scores = np.zeros(count)
    folds = np.random.default_rng(0).permutation(count) % _FOLDS
    for fold in range(min(_FOLDS, count)):
        seen = folds != fold
        if labels[seen].all() or not labels[seen].any():
            seen = np.ones(count, bool)
        known, ones = shortlist[seen], labels[seen]
        low, high = known[~ones].mean(axis=0), known[ones].mean(axis=0)
        within = known - np.where(ones[:, None], high, low)
        spread = within.var(axis=0) + 0.5 / count
        best = np.argsort(-((high - low) ** 2) / spread)[:size]
        shrink = min(0.9, 0.02 + size / len(known))
        covariance = (1 - shrink) * (within[:, best].T @ within[:, best]) / len(known)
        weights = np.linalg.solve(covariance + np.diag(shrink * spread[best]), (high - low)[best])
        unseen = shortlist[folds == fold][:, best] - (high + low)[best] / 2
        scores[folds == fold] = unseen @ weights / (weights @ (high - low)[best] + 1e-20)
    return scores


def _name(labels: Labels) -> bytes:
    return (labels ^ labels[0]).tobytes()


def refine(rows: Floats, labels: Labels, tried: set[bytes] | None = None) -> Split | None:
    """The split that `labels` settles into. None if it collapses, or leads to labels that were `tried`."""
    tried = set() if tried is None else tried
    own: set[bytes] = set()
    split = None
    for _ in range(_ROUNDS):
        if _name(labels) in own:
            break
        if _name(labels) in tried or labels.all() or not labels.any():
            split = None
            break
        own.add(_name(labels))
        t = t_values(rows, labels)
        split = Split(_held_out_scores(rows, labels, t), t)
        labels = split.labels
    tried |= own
    return split


def _without_smooth_components(rows: Floats) -> Floats | None:
    """Without the strongest components that are not two-valued, which can bury one that is."""
    most = min(16, len(rows) // 8, rows.shape[1] // 8)
    first = components(rows, 2 * most + 1)
    power = np.square(first.T @ rows).sum(axis=1)
    # A component at the level of the noise may hold much of a thin leak.
    strong = first[:, :most][:, power[:most] > 2 * power[-1]]
    smooth = strong[:, [mixture.bimodality(column) < 0.05 for column in strong.T]]
    return standardized(rows - smooth @ (smooth.T @ rows)) if smooth.size else None


def find_splits(rows: Floats, *, from_start: bool = False) -> list[Split]:
    """The two-valued signals in standardized `rows`, the most key-like first.

    `from_start` says that each row starts with its swap, so that a signal which shows only later ranks lower.
    """
    found = rare_splits(rows)
    cleaned = _without_smooth_components(rows) if len(rows) >= 32 else None
    for data in (rows,) if cleaned is None else (rows, cleaned):
        tried: set[bytes] = set()
        found += [split for labels in _starts(data) if (split := refine(data, labels, tried))]
    kept: list[Split] = []
    for split in sorted(found, key=lambda split: -split.merit(from_start)):
        close = 0.06 * min(split.labels.mean(), 1 - split.labels.mean())
        if all(close < np.mean(split.labels != other.labels) < 1 - close for other in kept):
            kept.append(split)
    return kept
