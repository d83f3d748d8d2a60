"""A point of low order (Genkin, Valenta and Yarom 2017): one trace of u = 1.

One of the ladder's two points is then always (λ : λ), so X - Z is zero for the doubled point exactly when the
step swaps, and for the other point when it does not. Whole multiplications run on zero, whatever λ is. The
swap itself is left out, so the result holds for a protected swap too. Point validation stops the attack.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ladderlab.attacks.common.attack import Attack, Guess
from ladderlab.attacks.common.polarity import extra_power, guess_from_splits
from ladderlab.attacks.common.view import View
from ladderlab.signal import clusters, mixture

_POINT = "order 4"
# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
_COMPONENTS = 4
"""How many principal components of the steps are tried as the start of a clustering."""
_SMALL_STEPS = 3
"""An unrandomized ladder starts on numbers so small that every product of these steps is nearly zero."""
_SWAP_SHARE = 8
"""No unprotected swap takes an eighth of a step, and the zeros fill the rest of it."""
_FETCH_SHARE = 64
"""The last 64th of a step is left out too, since the next step's swap bit is fetched there."""
_SWAP_CYCLES = 200
"""The most cycles at the start of a step that are asked which group swapped."""


def run(view: View) -> Guess:
    if view.points is not None and view.ladder.kind_of_point(view.points[0].tobytes()) != _POINT:
        view.unsuitable("low-order needs a trace of the point u = 1 or u = p - 1, and the capture has none")
    odd = view.odd_steps(_SMALL_STEPS)
    view.require_steps(clusters.FEWEST_STEPS + odd)
    length = view.steps.length
    keep = np.arange(length) >= length // _SWAP_SHARE
    keep[length - length // _FETCH_SHARE :] = False
    steps = view.steps.levelled(view.mean_rows()[odd:], keep)
    rows = clusters.standardized(steps * keep)
    starts = clusters.components(rows, min(_COMPONENTS, len(rows) - 1)).T
    splits = [split for start in starts if (split := clusters.refine(rows, mixture.halves(start)))]
    splits += clusters.rare_splits(rows)
    # The bit of the step before shapes a step too, but the step's own bit moves the most samples.
    splits.sort(key=lambda split: -split.information() * mixture.unpredictability(split.labels) ** 2)
    # The swap serves only to suggest which group is which, where no fixed bit says so.
    swap = steps[:, : min(length // _SWAP_SHARE, _SWAP_CYCLES * view.samples_per_cycle)]
    guess = guess_from_splits(view, rows, splits, extra_power(swap, splits[0].labels) if splits else 0)
    # Steps that form no groups may all have done the same.
    alike = np.append(np.zeros(odd), np.ones(len(rows)))
    return replace(guess, left_out=~keep, alternatives=[*guess.alternatives, alike])


ATTACK = Attack(
    "low-order",
    "Watches multiplications by zero in one trace of u = 1.",
    run,
    special_point=_POINT,
    instead="zero-value",
    # It leaves the swap out, so firmware that it cannot hurt would stay unhurt with the plain swap.
    control="unprotected",
    reads_values=False,
    rank=60,
)
