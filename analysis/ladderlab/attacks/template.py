"""Online templates (Batina et al. 2014): one trace of a known point, and a clone.

For each step the clone runs the same point under the bits found so far, followed by 0 and by 1. The run that
correlates better with the step under attack gives the bit. This needs no model of the arithmetic or the leak.

The average step is subtracted first, or the pattern of the instructions would match under any key.

A run of outside code is slow to reach its step. Its guesses therefore go several bits ahead, as far as
one group of the simulator's runs allows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import product

import numpy as np

from ladderlab.attacks.common.attack import Attack, Guess
from ladderlab.attacks.common.view import View
from ladderlab.attacks.known_point import profile
from ladderlab.attacks.known_point.outside import with_steps_placed
from ladderlab.attacks.known_point.walk import steps_to_walk, walk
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
_AMPLE_FIT = 8
"""Outside code gets no more runs than make a right template fit by this many standard deviations."""


def _weights_and_repeats(view: View, clone: profile.Profile) -> tuple[Floats, int]:
    """How much each sample counts, and how many runs make a template whose own noise matters little."""
    twin = clone.again(view)
    total = np.einsum("ij,ij->j", twin, twin) + np.einsum("ij,ij->j", clone.rows, clone.rows)
    shared = 2 * np.einsum("ij,ij->j", twin, clone.rows)
    share = max(float(shared.sum() / (total.sum() + TINY)), _LEAST_SHARE)
    total += np.float32(_LEAST_ENERGY * total.mean() + TINY)
    weights = np.sqrt(np.maximum(shared / total, share / _FLOOR_PARTS) / total) * ~clone.left_out
    repeats = np.ceil(_TEMPLATE_SNR * (1 - share) / share)
    if view.ladder.variant is None:
        first, second = (
            profile.unit_rows(each[: profile.CHANCE_STEPS] * weights) for each in (clone.rows, twin)
        )
        half = len(first) // 2
        fit = np.mean(np.einsum("ij,ij->i", first, second)) / profile.chance_spread(
            first[:half], second[half:]
        )
        repeats = min(repeats, np.ceil((_AMPLE_FIT / max(fit, 1)) ** 2))
    return weights.astype(np.float32), int(np.clip(repeats, 1, _MOST_REPEATS))


def _profile(view: View) -> tuple[profile.Profile, Floats, int]:
    clone = profile.record_profile(view, _PROFILED_STEPS)
    return clone, *_weights_and_repeats(view, clone)


class _Templates:
    """The clone's steps under guesses at the swap bits, on the point under attack."""

    def __init__(self, view: View, clone: profile.Profile, point: bytes, repeats: int) -> None:
        self._view, self._clone, self._point, self._repeats = view, clone, point, repeats
        self.keys = view.ladder.run_finder(
            point, profile.seed_for(view), seed_is_known=view.public_seed is not None
        )
        self._runs: list[str] = []
        """The swap bits of each run of the last batch."""
        self._cut: Callable[[int, int], Floats]

    def of(self, guesses: Sequence[str]) -> Floats:
        """The last step of each guess, in the form of the profile's rows."""
        if not all(map(self._runs_of, guesses)):
            self._record(guesses)
        step = len(guesses[0]) - 1
        rows = [np.mean([self._cut(run, step) for run in self._runs_of(each)], axis=0) for each in guesses]
        return self._clone.reduced(self._view, np.stack(rows) * np.float32(self._clone.sign))

    def _runs_of(self, guess: str) -> list[int]:
        return [run for run, swaps in enumerate(self._runs) if swaps.startswith(guess)][: self._repeats]

    def _record(self, guesses: Sequence[str]) -> None:
        view, keys, known, ahead = self._view, self.keys, len(guesses[0]), 0
        assert view.clone is not None
        if view.ladder.variant is None:
            spare = max(view.clone.lanes // (len(guesses) * self._repeats), 1)
            ahead = min(spare.bit_length() - 1, steps_to_walk(view) - known)
        longer = [guess + "".join(bits) for guess in guesses for bits in product("01", repeat=ahead)]
        self._runs = [swaps for swaps in longer if keys.starting_with(swaps) for _ in range(self._repeats)]
        self._cut = view.clone.cutter(
            profile.steps_with_sign(view, self._clone.sign),
            as_rows(keys.starting_with(swaps) or b"" for swaps in self._runs),
            as_rows([self._point]),
            known - 1,
            known + ahead,
            as_rows(map(keys.seed_for, self._runs)),
        )


def run(view: View) -> Guess:
    clone, weights, repeats = view.learnt(_profile)
    target = profile.victim_of(view, clone.left_out)
    rows = profile.unit_rows(target.rows * weights)
    spread = profile.chance_spread(rows, profile.unit_rows(clone.rows * weights))
    recorded = _Templates(view, clone, target.point, repeats)
    evidence = np.zeros_like(weights)

    def judge(step: int, prefixes: Sequence[tuple[str, None]]) -> Iterable[tuple[float, None]]:
        templates = profile.unit_rows(recorded.of([swaps for swaps, _ in prefixes]) * weights)
        fits = templates @ rows[step] / spread
        if step:
            evidence[:] += templates[fits.argmax()] * rows[step] / spread
        return [(fit, None) for fit in fits]

    found = walk(view, recorded.keys, None, judge)
    evidence /= len(found.log_odds) - 1
    return profile.guess_of(found, target.traces, clone, evidence, "share of the fit (σ)")


ATTACK = Attack(
    "template",
    "Matches one trace, step by step, against a clone that runs each guess.",
    run,
    needs_points=True,
    needs_clone=True,
    from_first_step=True,
    title="Online template",
    rank=20,
    on_outside_code=True,
    place_steps=with_steps_placed,
)
