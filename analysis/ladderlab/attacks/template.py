"""Online templates (Batina et al. 2014): one trace of a known point, and a clone.

For each step the clone runs the same point under the bits found so far, followed by 0 and by 1. The run that
correlates better with the step under attack gives the bit. This needs no model of the arithmetic or the leak.

The average step is subtracted first, or the pattern of the instructions would match under any key.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from ladderlab.attacks.common.attack import Attack, Guess
from ladderlab.attacks.common.view import View
from ladderlab.attacks.known_point import profile
from ladderlab.attacks.known_point.walk import walk
from ladderlab.core.arrays import Floats, as_rows
from ladderlab.signal.floors import TINY

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
_PROFILED_STEPS = 384
"""This many steps are recorded twice. What the two recordings share is data, and the rest is noise."""
_LEAST_SHARE, _LEAST_ENERGY = 0.01, 1e-3
"""Data counts as at least 1% of the variance. A 1,000th of the mean variance is added to each sample's."""
_FLOOR_PARTS = 2
"""A sample's own share of data is a noisy estimate, so it counts as at least half the share over all."""
_TEMPLATE_SNR, _MOST_REPEATS = 2, 16
"""A template averages up to 16 runs: enough that its data has twice the variance of its noise."""


def _weights_and_repeats(view: View, clone: profile.Profile) -> tuple[Floats, int]:
    """How much each sample counts, and how many runs make a template whose own noise matters little."""
    twin = clone.again(view)
    total = np.einsum("ij,ij->j", twin, twin) + np.einsum("ij,ij->j", clone.rows, clone.rows)
    shared = 2 * np.einsum("ij,ij->j", twin, clone.rows)
    share = max(float(shared.sum() / (total.sum() + TINY)), _LEAST_SHARE)
    total += np.float32(_LEAST_ENERGY * total.mean() + TINY)
    weights = np.sqrt(np.maximum(shared / total, share / _FLOOR_PARTS) / total) * ~clone.left_out
    repeats = np.ceil(_TEMPLATE_SNR * (1 - share) / share)
    return weights.astype(np.float32), int(np.clip(repeats, 1, _MOST_REPEATS))


def _profile(view: View) -> tuple[profile.Profile, Floats, int]:
    clone = profile.record_profile(view, _PROFILED_STEPS)
    return clone, *_weights_and_repeats(view, clone)


def run(view: View) -> Guess:
    clone, weights, repeats = view.learnt(_profile)
    target = profile.victim_of(view, clone.left_out)
    rows = profile.unit_rows(target.rows * weights)
    spread = profile.chance_spread(rows, profile.unit_rows(clone.rows * weights))
    point = target.point
    keys = view.ladder.run_finder(point, profile.seed_for(view), seed_is_known=view.public_seed is not None)
    evidence = np.zeros_like(weights)

    def judge(step: int, prefixes: Sequence[tuple[str, None]]) -> Iterable[tuple[float, None]]:
        chosen = as_rows([keys.starting_with(swaps) or b"" for swaps, _ in prefixes])
        seeds = as_rows([keys.seed_for(swaps) for swaps, _ in prefixes])
        inputs = np.repeat(chosen, repeats, axis=0), as_rows([point]), np.repeat(seeds, repeats, axis=0)
        runs = clone.record(view, inputs, range(step, step + 1))
        templates = profile.unit_rows(runs.reshape(len(chosen), repeats, -1).mean(axis=1) * weights)
        fits = templates @ rows[step] / spread
        if step:
            evidence[:] += templates[fits.argmax()] * rows[step] / spread
        return [(fit, None) for fit in fits]

    found = walk(view, keys, None, judge)
    evidence /= len(found.log_odds) - 1
    return profile.guess_of(found, target.traces, clone, evidence, "share of the fit (σ)")


ATTACK = Attack(
    "template",
    "Matches one trace, step by step, against a clone that runs each guess.",
    run,
    needs_points=True,
    needs_clone=True,
    from_first_step=True,
    rank=20,
)
