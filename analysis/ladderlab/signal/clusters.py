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
from itertools import islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, special

from ladderlab.core.arrays import Floats, Indices, Mask
from ladderlab.core.progress import Progress, no_progress
from ladderlab.signal import mixture
from ladderlab.signal.floors import EPSILON, TINY
from ladderlab.signal.mixture import Values

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
FEWEST_STEPS = 4
"""Each of two groups needs two steps to have a spread."""
_CONSTANT = 1e-4
"""A column whose spread is below this share of the largest is taken for a constant with rounding errors."""
_MOST_CORRELATION = 0.9999
"""A correlation is clipped to this, so that a perfect split has a finite t."""
_FALSE_LEAKS = 0.01
"""Chance puts this many samples, on average, among those that are said to differ between the groups."""
_ODD_MISFIT, _ODD_POWER = 2, 3
"""A step is odd from twice the median misfit on, and trust in it falls with the cube of its misfit."""

# These rank the splits. They were set by trial on simulated ladders, where carries outranked the swap on the
# Cortex-M0 and the AVR, and where the odd first steps formed a group of their own.
_EARLY_PARTS, _EARLY_SAMPLES, _LATE_DISCOUNT = 32, 256, 50
"""The start of a step is its first 32nd, or 256 samples. What shows only later counts a 50th."""
_LONE_DISCOUNT = 100
"""One odd step differs from the rest in many samples, so a group of one counts a 100th."""
_ENOUGH_INFORMATION = 100
"""Information beyond this much for each step does not raise a split's rank."""
_SAMPLE_INFORMATION = 0.35
"""Nor does more than this from one sample, which it has if the labels explain half of its variance."""
_CHANCE_GAIN, _BIMODALITY_POWER = 10, 1.5
"""Two clear values weigh more than information. Splits that gain under 10 by them, as noise does,
are alike."""
_PREDICTABLE_MERIT, _ENTROPY_POWER = 0.02, 4
"""A lopsided or predictable split counts far less. The floor keeps such splits in order."""
_CONFIRMING, _CHANCE_MARGIN = 4, 7
"""The best of n samples gains about ln n by chance. A distinct split gains 2 ln n + 7, or ln n if other
samples confirm it, with information of 4 for each step and 4 ln n besides."""
_SAME_SHARE = 0.06
"""Two splits count as one if they differ in no more steps than this share of the smaller group."""

# These choose the labels from which refining starts.
_STARTS, _COLUMNS_FOR_A_START = 24, 40
"""Single samples give up to 24 starts, and so do principal components, each from the best 24 x 40 columns."""
_LOPSIDED, _NEAR_REPEAT = 0.15, 0.1
"""A start goes last if a group has under 15% of the steps, and is dropped if it is within 10% of another."""
_WHOLE_COMPONENTS, _WINDOW_COMPONENTS, _WINDOWS = 6, 3, (12, 48, 192)
"""Six components of the whole step are tried, and three of each window of these widths."""
_STRIDE = 0.75
"""Windows overlap by a quarter, so that a short leak lies whole in one of them."""
_ITERATIONS = 4
"""A few rounds of subspace iteration are enough for a start, and far cheaper than all eigenvectors."""
_CHUNK, _WINDOW_CHUNK = 4096, 64
"""This many columns, or windows, are worked on at once, which bounds the memory."""
_RARE_WINDOW, _RARE_SHARE, _RARE_EXPLAINED = 32, 0.1, 0.85
"""A rare group has under a tenth of the steps, and explains 85% of how the energy in 32 samples varies."""
_FEWEST_TO_CLEAN, _MOST_SMOOTH, _SMOOTH_PARTS = 32, 16, 8
"""From 32 steps on, up to 16 smooth components are removed: at most an eighth of the rows or columns."""
_ABOVE_NOISE, _SMOOTH_BIMODALITY = 2, 0.05
"""Such a component has twice the power of one far down the order, and a bimodality below 0.05."""
_CLEAR_COLUMN, _CLEAR_MARGIN = 2 / np.pi, 2.0
"""Two groups explain 2/π of a normal sample's variance. A sample is clear from 2 / sqrt(steps) more on."""
_CROWD = 12
"""Behind this many clear splits, the remaining samples get a search of their own."""
_MOST_LOCAL, _AROUND, _EXPLAINED = 96, 256, 0.6
"""Up to 96 clear samples start a split of the 256 samples on each side. One that correlates by 0.6 with a
split that is known starts none."""

# These refine the labels.
_ROUNDS, _FOLDS = 6, 8
"""Labels are refitted up to 6 times. Each eighth of the steps is scored by a fit to the other seven."""
_MOST_POINTS, _STEPS_FOR_A_POINT = 96, 8
"""A fit takes up to 96 points of interest, or every sample if there are 8 steps for each."""
_VARIANCE_FLOOR = 0.5
"""This, over the number of steps, is added to each variance, since few steps may agree by chance."""
_LEAST_SHRINKAGE, _MOST_SHRINKAGE = 0.02, 0.9
"""To stay invertible, the covariance shrinks towards its diagonal by 0.02 + points / steps, up to 0.9."""


@dataclass(frozen=True)
class Split:
    """One way to sort the steps into two groups."""

    scores: Values
    """The score of each step. A classifier scores only the steps that it did not see."""
    t: Values
    """For each sample of the step, Student's t between the groups."""

    @cached_property
    def labels(self) -> Mask:
        return mixture.halves(self.scores)

    @cached_property
    def bimodality(self) -> float:
        return mixture.bimodality(self.scores)

    @cached_property
    def is_distinct(self) -> bool:
        """Whether the groups lie further apart than the best of this many samples would by chance."""
        count, tries = len(self.scores), np.log(len(self.t))
        # The samples were chosen for splitting well, which explains one good sample but not many.
        confirmed = self.information() > _CONFIRMING * count + _CONFIRMING * tries
        return bool(self.bimodality * count > (tries if confirmed else 2 * tries + _CHANCE_MARGIN))

    @cached_property
    def leaking(self) -> Indices:
        """The samples that differ between the groups."""
        return np.flatnonzero(np.abs(self.t) > t_limit(len(self.scores), len(self.t), _FALSE_LEAKS))

    def information(self, stop: int | None = None, most: float = np.inf) -> float:
        """The log-likelihood that the labels gain in the samples before `stop`, less what chance gains.

        No sample gains more than `most`.
        """
        count = len(self.scores)
        gains = np.minimum((count - 2) / 2 * np.log1p(self.t[:stop] ** 2 / (count - 2)), most)
        # A few strong samples anywhere count, or a stretch of weak ones. By chance a sample gains a half.
        running = np.cumsum(np.append(0, gains - 1))
        stretch = (running - np.minimum.accumulate(running)).max()
        return float(max(stretch, np.maximum(gains - np.log(len(self.t)), 0).sum(), 1))

    def merit(self, from_start: bool) -> float:
        """How much the split looks like one by a secret bit, such as that of a conditional swap.

        A swap is two-valued, as unpredictable as the key, and shows in every limb that it moves. A carry is
        two-valued and unpredictable too, but shows in few samples, and later.
        """
        count = len(self.scores)
        most = _SAMPLE_INFORMATION * count + 2 * np.log(len(self.t))
        information = self.information(most=most)
        if from_start:
            early = max(len(self.t) // _EARLY_PARTS, _EARLY_SAMPLES)
            information = self.information(early, most) + information / _LATE_DISCOUNT
        if min(self.labels.sum(), (~self.labels).sum()) < 2:
            information /= _LONE_DISCOUNT
        two_valued = min(max(self.bimodality, _CHANCE_GAIN / count), 1) ** _BIMODALITY_POWER
        return (
            two_valued
            * np.sqrt(min(information, _ENOUGH_INFORMATION * count))
            * (_PREDICTABLE_MERIT + mixture.unpredictability(self.labels) ** _ENTROPY_POWER)
        )


def standardized(rows: Floats) -> Floats:
    """Give each column mean 0 and variance 1, in place. A constant column becomes 0."""
    rows -= rows.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", rows, rows) / len(rows))
    rows /= np.where(spread > _CONSTANT * spread.max(), spread, np.inf)
    return rows


def t_limit(steps: int, samples: int, false_alarms: float) -> float:
    """The |t| that this many samples pass `false_alarms` times by chance."""
    return float(-special.stdtrit(max(steps - 2, 1), min(false_alarms / samples, 0.5) / 2))


def t_values(rows: Floats, labels: Mask) -> Values:
    """Student's t of each standardized column between the two groups."""
    centred = (labels - labels.mean()).astype(np.float32)
    r = np.clip(centred @ rows / (len(rows) * centred.std() + TINY), -_MOST_CORRELATION, _MOST_CORRELATION)
    return r * np.sqrt((len(rows) - 2) / (1 - r * r))


def typicality(rows: Floats, labels: Mask) -> Values:
    """How like its group each step is: 1 for most, and near 0 for an odd one, as the first often are."""
    misfit = np.zeros(len(rows))
    for group in (labels, ~labels):
        if group.any():
            members = rows[group]
            members -= members.mean(axis=0)
            misfit[group] = np.einsum("ij,ij->i", members, members)
    return np.minimum(1, _ODD_MISFIT * (np.median(misfit) + EPSILON) / (misfit + EPSILON)) ** _ODD_POWER


def components(rows: Floats, count: int) -> Values:
    """The scores of the steps on the first principal components, as columns of length 1."""
    return np.linalg.eigh((rows @ rows.T).astype(np.float64))[1][:, : -count - 1 : -1].astype(np.float32)


def _cuts(columns: Values) -> tuple[Values, Values]:
    """`mixture.two_means`, in bounded memory."""
    parts = [mixture.two_means(columns[:, at : at + _CHUNK]) for at in range(0, columns.shape[1], _CHUNK)]
    thresholds, explained = (np.concatenate(part) for part in zip(*parts, strict=True))
    return thresholds, explained


def _best_columns(columns: Values, thresholds: Values, explained: Values) -> Iterator[Mask]:
    """The splits of the columns that split best, given their `_cuts`, without near repeats."""
    order = np.argsort(-explained)[: _COLUMNS_FOR_A_START * _STARTS]
    labels = columns[:, order] > thresholds[order]
    # One odd step explains much of a column's variance too, so even splits go first.
    evenness = np.minimum(labels.mean(axis=0), 1 - labels.mean(axis=0))
    taken: list[Mask] = []
    for index in np.argsort(evenness < _LOPSIDED, kind="stable"):
        if all(_NEAR_REPEAT < np.mean(labels[:, index] != other) < 1 - _NEAR_REPEAT for other in taken):
            taken.append(labels[:, index])
            yield labels[:, index]
            if len(taken) == _STARTS:
                return


def _window_components(rows: Floats, width: int) -> Values:
    """The first principal components of each window of `width` samples, as columns."""
    windows = sliding_window_view(rows, width, axis=1)[:, :: int(width * _STRIDE)].transpose(1, 0, 2)
    found = []
    for at in range(0, len(windows), _WINDOW_CHUNK):
        chunk = np.ascontiguousarray(windows[at : at + _WINDOW_CHUNK])
        gram = chunk.transpose(0, 2, 1) @ chunk
        basis = np.random.default_rng(0).standard_normal((width, _WINDOW_COMPONENTS)).astype(np.float32)
        for _ in range(_ITERATIONS):
            basis = np.linalg.qr(gram @ (gram @ (gram @ basis)))[0]
        found.append((chunk @ basis).transpose(1, 0, 2).reshape(len(rows), -1))
    return np.concatenate(found, axis=1)


def rare_splits(rows: Floats) -> list[Split]:
    """The splits in which a few steps stand out together. A key of long runs swaps only a few times."""
    width = min(_RARE_WINDOW, rows.shape[1])
    windows = rows[:, : rows.shape[1] // width * width].reshape(len(rows), -1, width)
    # The energy is squared, or one step far out would weigh less than the spread of all the others.
    energy = np.einsum("swj,swj->sw", windows, windows) ** 2
    thresholds, explained = mixture.two_means(energy)
    labels = energy > thresholds
    rare = np.flatnonzero((labels.mean(axis=0) < _RARE_SHARE) & (explained > _RARE_EXPLAINED))
    by_group = {labels[:, window].tobytes(): window for window in rare}
    votes = Counter(labels[:, window].tobytes() for window in rare)
    chosen = [by_group[name] for name, _ in votes.most_common(_STARTS // 2)]
    return [Split(energy[:, window], t_values(rows, labels[:, window])) for window in chosen]


def _starts(rows: Floats, cuts: tuple[Values, Values]) -> Iterator[Mask]:
    yield from _best_columns(rows, *cuts)
    found = [_window_components(rows, width) for width in _WINDOWS if width < rows.shape[1]]
    whole = components(rows, min(_WHOLE_COMPONENTS, rows.shape[1]))
    columns = np.concatenate([whole, *found], axis=1)
    yield from _best_columns(columns, *_cuts(columns))


def _held_out_scores(rows: Floats, labels: Mask, t: Values) -> Values:
    """Fisher's discriminant on the points of interest, each step scored by a fit to other steps."""
    count, length = rows.shape
    significant = int(np.sum(np.abs(t) > t_limit(count, length, 1.0)))
    size = length if length <= count // _STEPS_FOR_A_POINT else min(max(significant, 2), _MOST_POINTS)
    shortlist = rows[:, np.argsort(-np.abs(t))[: 2 * size]].T.astype(np.float64, order="C")
    folds = np.random.default_rng(0).permutation(count) % _FOLDS
    # All folds are fitted at once, each along the first axis.
    fold = np.arange(min(_FOLDS, count))[:, None]
    seen = folds != fold
    seen[~((seen & labels).any(axis=1) & (seen & ~labels).any(axis=1))] = True
    members = np.stack([seen & ~labels, seen & labels], axis=1).astype(np.float64)
    sizes, known = members.sum(axis=2, keepdims=True), seen.sum(axis=1, keepdims=True)
    means = members @ shortlist.T / sizes
    within = (members.sum(axis=1) @ np.square(shortlist).T - (sizes * means**2).sum(axis=1)) / known
    spread, gap = within + _VARIANCE_FLOOR / count, means[:, 1] - means[:, 0]
    best = np.argsort(-(gap**2) / spread)[:, :size]
    gap, means = gap[fold, best], np.take_along_axis(means, best[:, None], axis=2).transpose(0, 2, 1)

    chosen = shortlist[best]
    chosen *= seen[:, None]
    scatter = chosen @ chosen.transpose(0, 2, 1) - means @ (sizes * means.transpose(0, 2, 1))
    shrink = np.minimum(_MOST_SHRINKAGE, _LEAST_SHRINKAGE + size / known)
    scatter *= ((1 - shrink) / known)[..., None]
    diagonal = np.arange(best.shape[1])
    scatter[:, diagonal, diagonal] += shrink * spread[fold, best]
    weights = np.linalg.solve(scatter, gap[..., None])[..., 0]

    placed = np.zeros((len(fold), len(shortlist)))
    placed[fold, best] = weights
    scores = placed @ shortlist - (weights * means.mean(axis=2)).sum(axis=1, keepdims=True)
    return (scores / ((weights * gap).sum(axis=1, keepdims=True) + TINY))[folds, np.arange(count)]


def _name(labels: Mask) -> bytes:
    """A name that the labels share with their inverse."""
    return (labels ^ labels[0]).tobytes()


def refine(rows: Floats, labels: Mask, tried: set[bytes] | None = None) -> Split | None:
    """The split that `labels` settles into, or None if it collapses or leads to labels that were `tried`."""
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


def _unexplained(rows: Floats, cuts: tuple[Values, Values], known: list[Split]) -> Iterator[Split]:
    """The splits of the clear samples that no `known` split explains.

    A step may have dozens of carries that are clearer than its swap, and that take up all other starts.
    """
    thresholds, explained = cuts
    clear = np.flatnonzero(explained > _CLEAR_COLUMN + _CLEAR_MARGIN / np.sqrt(len(rows)))
    clear = clear[np.argsort(-explained[clear])]
    labels = rows[:, clear] > thresholds[clear]
    is_open = np.abs(labels.mean(axis=0) - 0.5) < 0.5 - _LOPSIDED
    columns = standardized(labels.astype(np.float32)) if len(clear) else rows[:, clear]
    limit = _EXPLAINED * np.sqrt((len(rows) - 2) / (1 - _EXPLAINED**2))
    for split in known:
        is_open &= np.abs(t_values(columns, split.labels)) < limit
    for _ in range(_MOST_LOCAL):
        if not is_open.any():
            return
        index = int(is_open.argmax())
        near = rows[:, max(clear[index] - _AROUND, 0) : clear[index] + _AROUND]
        is_open &= np.abs(t_values(columns, labels[:, index])) < limit
        if local := refine(near, labels[:, index]):
            is_open &= np.abs(t_values(columns, local.labels)) < limit
            yield Split(local.scores, t_values(rows, local.labels))


def _behind(rows: Floats, known: list[Split]) -> Iterator[Split]:
    """The splits from the principal components of the samples that lie far from all clear `known` splits.

    A leak that is spread thinly has no clear sample, and many clear signals leave it no component either.
    """
    clear = [split.leaking for split in known if mixture.is_clear(split.scores)]
    if len(clear) < _CROWD:
        return
    is_taken = np.zeros(rows.shape[1], bool)
    is_taken[np.concatenate(clear)] = True
    rest = rows[:, ~ndimage.maximum_filter1d(is_taken, _WINDOWS[0])]
    if rest.shape[1] <= _WINDOWS[-1]:
        return
    columns = np.hstack([components(rest, _WHOLE_COMPONENTS), _window_components(rest, _WINDOWS[-1])])
    tried: set[bytes] = set()
    whole = (mixture.halves(each) for each in columns.T[:_WHOLE_COMPONENTS])
    for labels in (*whole, *islice(_best_columns(columns, *_cuts(columns)), _WHOLE_COMPONENTS)):
        if split := refine(rest, labels, tried):
            yield Split(split.scores, t_values(rows, split.labels))


def _without_smooth_components(rows: Floats) -> Floats | None:
    """The rows without their strong components that are not two-valued, which can bury one that is."""
    most = min(_MOST_SMOOTH, len(rows) // _SMOOTH_PARTS, rows.shape[1] // _SMOOTH_PARTS)
    first = components(rows, 2 * most + 1)
    power = np.square(first.T @ rows).sum(axis=1)
    # A component at the level of the noise may hold much of a thin leak.
    strong = first[:, :most][:, power[:most] > _ABOVE_NOISE * power[-1]]
    smooth = strong[:, [mixture.bimodality(column) < _SMOOTH_BIMODALITY for column in strong.T]]
    return standardized(rows - smooth @ (smooth.T @ rows)) if smooth.size else None


def find_splits(rows: Floats, *, from_start: bool = False, progress: Progress = no_progress) -> list[Split]:
    """The two-valued signals in standardized `rows`, the most key-like first.

    `from_start` says that the wanted signal shows at the start of each row, so that a later one ranks lower.
    """
    found = rare_splits(rows)
    cleaned = _without_smooth_components(rows) if len(rows) >= _FEWEST_TO_CLEAN else None
    cuts = _cuts(rows)
    for data in (rows,) if cleaned is None else (rows, cleaned):
        tried: set[bytes] = set()
        for done, labels in enumerate(_starts(data, cuts if data is rows else _cuts(data))):
            progress("Clustering the steps", done, 2 * _STARTS)
            if split := refine(data, labels, tried):
                found.append(split)
    found += list(_unexplained(rows, cuts, found))
    found += list(_behind(rows, found))
    kept: list[Split] = []
    for split in sorted(found, key=lambda split: -split.merit(from_start)):
        close = _SAME_SHARE * min(split.labels.mean(), 1 - split.labels.mean())
        if all(close < np.mean(split.labels != other.labels) < 1 - close for other in kept):
            kept.append(split)
    return kept
