"""Swap clustering (Nascimento and Chmielewski 2017): one trace, and nothing known but the public key.

The swap's mask, its masked differences and its stores differ between a step that swaps and one that does not,
whatever the coordinates are, so randomizing them does not help. Traces of one key are averaged first, which
makes this address-bit DPA (Itoh et al. 2002). A swap that is split in two shows each share as plainly, and
their xor is the bit.

Any two-valued signal can pass for the swap, so every one, and the xor of every two clear ones, is handed on
to be tried against the public key.
"""

from __future__ import annotations

from itertools import combinations

import numpy as np

from ladderlab.attacks.common.attack import Attack, Guess, LogOdds
from ladderlab.attacks.common.polarity import extra_power, guess_from_splits, oriented
from ladderlab.attacks.common.view import View
from ladderlab.core.arrays import Floats
from ladderlab.signal import clusters, mixture, rivals
from ladderlab.signal.clusters import Split
from ladderlab.signal.elastic import ElasticSteps

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
_ODD_STEPS = 1
"""The first step of an unrandomized ladder swaps zeros and ones, and would be a group of its own."""
_SUSPECTS = 4
"""This many distinct splits are checked for drift, which may have shaped the answer from close behind."""
_FEWEST_SAMPLES = 16
"""At least this many of the strongest samples are asked which group draws more power, and so swapped."""
_PAIRED = 24
"""The xors of every two of this many distinct splits are tried: 276 of them."""
_TIMED_PARTS = (1, 4, 16)
"""Where steps differ in length, the time of each whole step, quarter and 16th is tried as a signal too."""
_DOUBTFUL_STEPS = 0.5
"""Steps that are less likely right than this get a warning."""
_AS_LIKELY_OTHER = 0.4
"""A branch is more often on a carry than on the key, and bits beside drift are more often the drift's."""
DRIFT = (
    "the steps fall into long runs of one group, as a random key's never do. Slow drift (temperature, "
    "supply, clock phase) looks the same, so these bits may not be the key's: check with a random key"
)
MISCUT = (
    "the steps do not resemble each other as the passes of one loop do, so the trace may be cut wrongly, "
    "or be too noisy to show it"
)


def _timed(view: View, rows: Floats) -> list[Split]:
    """The splits by how long a part of the step takes. An aligned row has lost what a branch adds."""
    if not isinstance(steps := view.steps, ElasticSteps):
        return []
    times = np.hstack([steps.delays(parts)[-len(rows) :] for parts in _TIMED_PARTS])
    clear = {mixture.halves(each).tobytes(): each for each in times.T if mixture.is_clear(each)}
    return [Split(each, clusters.t_values(rows, mixture.halves(each))) for each in clear.values()]


def run(view: View) -> Guess:
    odd = view.odd_steps(_ODD_STEPS)
    view.require_steps(clusters.FEWEST_STEPS + odd)
    residuals = view.steps.residuals(view.mean_rows()[odd:])
    rows = clusters.standardized(residuals.copy())
    choice = rivals.choose(residuals, rows, from_start=view.window is not None, progress=view.progress)
    if not choice.splits:
        return guess_from_splits(view, rows, [])
    splits, best = [*choice.splits, *_timed(view, rows)], choice.splits[0]
    typicality = clusters.typicality(rows, best.labels)
    alone = {id(each): np.append(np.zeros(odd), mixture.belief(each.scores) * typicality) for each in splits}

    def log_odds(parts: tuple[Split, ...]) -> LogOdds:
        first, *other = (alone[id(each)] for each in parts)
        return mixture.xor(first, *other) if other else first

    distinct = [each for each in splits if each.is_distinct]
    answers: list[tuple[Split, ...]] = [
        *([(best, choice.twin)] if choice.twin else []),
        *((each,) for each in splits),
        *combinations(distinct[:_PAIRED], 2),
    ]
    chosen, *others = answers
    # A swap draws more power than none. Of two shares, each does, so two that agree make no swap.
    signs = []
    for each in chosen:
        strongest = np.argsort(-np.abs(each.t))[: max(len(each.leaking), _FEWEST_SAMPLES)]
        signs.append(np.sign(extra_power(residuals[:, strongest], each.labels)))
    guessed, sure = oriented(view, log_odds(chosen), float(np.prod(signs)))

    suspects = [best, *distinct[:_SUSPECTS]]
    warnings = [DRIFT] if any(mixture.has_long_runs(split.labels) for split in suspects) else []
    trust = choice.trust * view.steps.confidence
    if warnings or rivals.is_branch(view.steps.mean, residuals, best):
        trust *= _AS_LIKELY_OTHER
    if view.steps.confidence < _DOUBTFUL_STEPS:
        warnings.append(MISCUT)
    return Guess(
        guessed,
        view.repeats,
        polarity_known=sure,
        alternatives=[log_odds(parts) for parts in others],
        alternatives_evidence=[[each.t for each in parts] for parts in others],
        trust=trust,
        at_chance=not best.is_distinct and choice.trust < 0.5,
        evidence=np.abs([each.t for each in chosen]).max(axis=0),
        evidence_label="|t| between the groups",
        warnings=warnings,
    )


ATTACK = Attack(
    "horizontal",
    "Clusters the swaps of one trace.",
    run,
    control="plain swap",
    reads_values=False,
    rank=40,
    on_outside_code=True,
    takes_slices=True,
)
