"""Chooses among the two-valued signals of a trace's steps, and says how likely the choice is a secret bit.

No label is known, so the choice rests on how a secret bit looks: it has two values, shows in many samples and
cannot be predicted. Where other signals look much the same, only a check of the key can tell them apart.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import signal, special

from ladderlab.core.arrays import Floats, Mask
from ladderlab.core.progress import Progress, no_progress
from ladderlab.signal import clusters, mixture
from ladderlab.signal.clusters import Split
from ladderlab.signal.floors import TINY

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
_RELATED, _CHANCE = 0.35, 3.5
"""Two splits show one signal if they correlate by 0.35, and by 3.5 standard errors of chance."""
_CLEARER = 12
"""A fitted split replaces the first principal component if two groups gain this much more log-likelihood."""
_UNPREDICTABLE = 0.8
"""A component with less entropy than this in each label is drift, and is not preferred."""
_TWIN_RANKS, _TWIN_MATCH = 4, 0.8
"""One of the next 4 splits is the first one's twin if their patterns correlate by 0.8 at some shift."""
_OTHER_CODE, _BOTH_WAYS = 0.7, 2
"""Other code makes samples differ by 70% of the pattern's spread, and by twice as much as they do
on average."""

# These suit the cases of benchmarks/confidence.py.
_EVEN_LEAD, _LEAD_POWER = 1.7, 4
"""A split with 1.7 times the merit of any other is as likely the secret as not. The odds go as the
4th power."""
_SAMPLES_FOR_A_MERIT, _MOST_UNSEEN = 2000, 5
"""A long step has faint signals that are no secret, so a rival's merit is 1 for each 2,000
samples, up to 5."""
_MOST_TRUST, _BLURRED_TRUST = 0.95, 0.8
"""Even a lone clear signal may be a carry. A lone blurred one may also be no pair of groups at all."""
_EVEN_PEAK = 5
"""A first component stands out if it leads the second by 5 times the scale on which noise spreads them."""
_EVEN_ERRORS, _LOPSIDED_TRUST = 2, 0.05
"""The two groups of a random key are even within 2 standard errors. Past that trust falls, to a twentieth."""


@dataclass(frozen=True)
class Choice:
    """The signals of some steps."""

    splits: list[Split]
    """All of them, the most key-like first."""
    twin: Split | None
    """A signal that the code of the first one shows again with other bits, as the two shares of a bit do."""
    trust: float
    """The probability that the first, or its xor with the twin, is a secret bit."""


def are_related(first: Mask, second: Mask) -> bool:
    """Whether one is much like the other, a step earlier or later, or like the changes of the other."""
    limit = max(_RELATED, min(_CHANCE / np.sqrt(len(first)), 1 - _RELATED))
    for one, other in ((first, second), (second, first)):
        changes = other[1:] ^ other[:-1]
        for mine, theirs in ((one, other), (one[1:], other[:-1]), (one[1:], changes), (one[:-1], changes)):
            if abs(np.mean((mine - mine.mean()) * theirs)) > limit * mine.std() * theirs.std() + TINY:
                return True
    return False


def _twin(splits: list[Split]) -> Split | None:
    def pattern(split: Split) -> Floats:
        shown = np.zeros(len(split.t), np.float32)
        t = split.t[split.leaking]
        shown[split.leaking] = t / np.sqrt(t**2 + len(split.scores))
        return shown / np.float32(np.linalg.norm(shown) + TINY)

    best = splits[0]
    for other in splits[1 : 1 + _TWIN_RANKS] if best.is_distinct else ():
        if other.is_distinct and min(len(best.leaking), len(other.leaking)) >= clusters.FEWEST_STEPS:
            match = np.abs(signal.fftconvolve(pattern(best), pattern(other)[::-1])).max()
            if match > _TWIN_MATCH and not are_related(best.labels, other.labels):
                return other
    return None


def is_branch(mean: Floats, residuals: Floats, split: Split) -> bool:
    """Whether the two groups run different code. Data move samples less than the `mean` step's own
    pattern."""
    if len(split.leaking) < clusters.FEWEST_STEPS or split.labels.all() or not split.labels.any():
        return False
    shown = residuals[:, split.leaking]
    difference = shown[split.labels].mean(axis=0) - shown[~split.labels].mean(axis=0)
    return bool(difference.std() > max(_OTHER_CODE * mean.std(), _BOTH_WAYS * abs(difference.mean())))


def _serves_as_well(component: Split, best: Split, *, from_start: bool) -> bool:
    """Whether the first principal component should stand for the best split.

    A fit to its own labels follows the noise where the groups overlap, and the component does not.
    """
    gain = (best.bimodality - component.bimodality) * len(best.scores)
    same = np.mean(best.labels == component.labels)
    if abs(2 * same - 1) > _RELATED and gain < _CLEARER:
        return not best.is_distinct or abs(2 * same - 1) > 1 - _RELATED
    is_drift = mixture.unpredictability(component.labels) < _UNPREDICTABLE
    return not (best.is_distinct or from_start or is_drift)


def choose(
    residuals: Floats, rows: Floats, *, from_start: bool = False, progress: Progress = no_progress
) -> Choice:
    """The signals in `residuals`, of which `rows` are the standardized copy. The rest is as in
    `find_splits`."""
    splits = clusters.find_splits(rows, from_start=from_start, progress=progress)
    if not splits:
        return Choice([], None, 0)
    centred = residuals - residuals.mean(axis=0)
    components = clusters.components(centred, 2)
    first = Split(components[:, 0], clusters.t_values(rows, mixture.halves(components[:, 0])))
    leader = splits[0]
    splits.insert(0 if _serves_as_well(first, leader, from_start=from_start) else len(splits), first)

    twin = _twin(splits)
    chosen = [splits[0]] if twin is None else [splits[0], twin]
    others = (each for each in splits if not any(are_related(each.labels, one.labels) for one in chosen))
    rival = next(others, None)
    merit = (leader if are_related(leader.labels, splits[0].labels) else first).merit(from_start)
    lead = merit / max(
        min(rows.shape[1] / _SAMPLES_FOR_A_MERIT, _MOST_UNSEEN),
        0 if rival is None else rival.merit(from_start),
    )
    trust = _MOST_TRUST * special.expit(_LEAD_POWER * np.log(lead / _EVEN_LEAD))
    if not (leader.is_distinct or splits[0].is_distinct):
        power = np.square(clusters.components(rows, 2).T @ rows).sum(axis=1)
        # This is the relative scale of Tracy and Widom's law for the largest eigenvalue of noise.
        roots = np.sqrt(rows.shape)
        scale = (1 / roots).sum() ** (1 / 3) / roots.sum()
        peak = special.expit((power[0] / (power[1] + TINY) - 1) / scale - _EVEN_PEAK)
        trust = _BLURRED_TRUST * peak * (splits[0] is first)
    else:
        errors = (2 * splits[0].labels.mean() - 1) * np.sqrt(len(rows))
        trust *= np.clip(np.exp((_EVEN_ERRORS**2 - errors**2) / 2), _LOPSIDED_TRUST, 1)
    # A counter or drift is no secret, however clear it is.
    trust *= min(mixture.unpredictability(splits[0].labels) / _UNPREDICTABLE, 1) ** 2
    return Choice(splits, twin, float(trust))
