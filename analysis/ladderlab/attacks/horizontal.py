"""Swap clustering (Nascimento and Chmielewski 2017): one trace, and nothing known but the public key.

The swap's mask, its masked differences and its stores differ between a step that swaps and one that does not,
whatever the coordinates are, so randomizing them does not help. Traces of one key are averaged first, which
makes this address-bit DPA (Itoh et al. 2002).

Without a public key, do not trust the result blindly: any two-valued signal can pass for the swap.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ladderlab.attacks.common.attack import Attack, Guess
from ladderlab.attacks.common.polarity import extra_power, guess_from_splits
from ladderlab.attacks.common.view import View
from ladderlab.signal import clusters, mixture

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
_ODD_STEPS = 1
"""The first step of an unrandomized ladder swaps zeros and ones, and would be a group of its own."""
_SUSPECTS = 3
"""This many of the best splits are checked for drift, which may have shaped the answer from close behind."""
_FEWEST_SAMPLES = 16
"""At least this many of the strongest samples are asked which group draws more power, and so swapped."""
DRIFT = (
    "the steps fall into long runs of one group, as a random key's never do. Slow drift (temperature, "
    "supply, clock phase) looks the same, so these bits may not be the key's: check with a random key"
)


def run(view: View) -> Guess:
    odd = view.odd_steps(_ODD_STEPS)
    view.require_steps(clusters.FEWEST_STEPS + odd)
    residuals = view.steps.residuals(view.mean_rows()[odd:])
    rows = clusters.standardized(residuals.copy())
    splits = clusters.find_splits(rows, from_start=view.window is not None, progress=view.progress)
    if not splits:
        return guess_from_splits(view, rows, splits)
    best = splits[0]
    strongest = np.argsort(-np.abs(best.t))[: max(len(best.leaking), _FEWEST_SAMPLES)]
    guess = guess_from_splits(view, rows, splits, extra_power(residuals[:, strongest], best.labels))
    suspects = [best, *(split for split in splits[1:_SUSPECTS] if split.is_distinct)]
    if any(mixture.has_long_runs(split.labels) for split in suspects):
        return replace(guess, warnings=[DRIFT])
    return guess


ATTACK = Attack(
    "horizontal",
    "Clusters the swaps of one trace.",
    run,
    control="plain swap",
    reads_values=False,
    rank=40,
    on_outside_code=True,
)
