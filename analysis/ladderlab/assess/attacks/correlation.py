"""Horizontal correlation (Clavier et al. 2010): one trace of a known point, and a clone to learn positions.

The words that one step handles take the place of CPA's many traces. Their weights, the distances between
neighbours and the word products of the two squares are predicted under each guess, and correlated with the
step along time. The clone only shows where each of them leaks: it never runs the point under attack.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from ladderlab import curve
from ladderlab.assess.attacks.frame.attack import Attack, Guess
from ladderlab.assess.attacks.frame.clusters import standardized
from ladderlab.assess.attacks.frame.period import Floats
from ladderlab.assess.attacks.frame.view import View
from ladderlab.assess.attacks.known_point import profile, words
from ladderlab.assess.attacks.known_point.model import Keys, Model, Run, models_of
from ladderlab.assess.attacks.known_point.walk import walk

_PROFILED_SAMPLES = 20_000_000
_PROFILED_STEPS = (512, 2048)
_CHUNK = 4096


def _features(steps: Sequence[curve.Step], bits: int) -> Floats:
    values = words.words_of(steps, curve.Step._fields, bits)
    squared = words.words_of(steps, ("a", "b"), bits)
    return np.hstack([words.weights(values), words.distances(values), words.square_products(squared)])


def _profiled_values(clone: profile.Profile, model: Model) -> list[curve.Step]:
    steps = []
    for point, seed, swaps in zip(clone.points, clone.seeds, clone.swaps, strict=True):
        ladder = model.start(point.tobytes(), seed.tobytes())
        for index, bit in enumerate(swaps):
            values, ladder = ladder.advance(int(bit))
            steps += [values] * (index >= profile.FIRST_STEP)
    return steps


@dataclass(frozen=True)
class _Positions:
    """Where each feature leaks, and how strongly."""

    bits: int
    mean: Floats
    scale: Floats
    correlations: sparse.csr_array
    """Samples x features. Zero unless beyond chance."""

    def predict(self, steps: Sequence[curve.Step]) -> Floats:
        """The standardized samples that these steps should give."""
        return (self.correlations @ ((_features(steps, self.bits) - self.mean) / self.scale).T).T


def _clearness(steps: Sequence[curve.Step], bits: int, rows: Floats) -> float:
    """How well the words of this size show in their best samples. A wrong model shows nothing."""
    predicted = standardized(words.weights(words.words_of(steps, ("z2", "z3"), bits)))
    return float(np.abs(predicted.T @ rows).max(axis=1).mean())


def _learn(steps: Sequence[curve.Step], bits: int, rows: Floats) -> _Positions:
    features = _features(steps, bits)
    mean, scale = features.mean(axis=0), features.std(axis=0) + np.float32(1e-6)
    features = (features - mean) / (scale * len(rows))
    # About ten false positions in all, which are too weak to matter.
    limit = -special.ndtri(min(5 / (features.shape[1] * rows.shape[1]), 1e-4)) / np.sqrt(len(rows))
    parts = []
    for at in range(0, rows.shape[1], _CHUNK):
        found = rows[:, at : at + _CHUNK].T @ features
        parts.append(sparse.csr_array(found * (np.abs(found) > limit)))
    return _Positions(bits, mean, scale, sparse.csr_array(sparse.vstack(parts)))


def run(view: View) -> Guess:
    count = int(np.clip(_PROFILED_SAMPLES // view.steps.length, *_PROFILED_STEPS))
    clone = profile.record_profile(view, count)
    profiled = standardized(clone.rows)
    values = {model: _profiled_values(clone, model) for model in models_of(view.ladder)}
    choices = [(model, bits) for model in values for bits in words.WORD_BITS]
    model, bits = max(choices, key=lambda choice: _clearness(values[choice[0]], choice[1], profiled))
    positions = _learn(values[model], bits, profiled)

    target = profile.target_of(view, clone.left_out)
    used = np.diff(positions.correlations.indptr) > 0
    # The median, since the first step's zeros are far from every other step's values.
    scale = np.median(np.abs(target.rows), axis=0) if len(target.rows) >= 32 else 1
    rows = profile.unit_rows(target.rows * used / (scale + np.mean(scale) / 4 + np.float32(1e-9)))
    spread = profile.chance_spread(rows, profile.unit_rows(positions.predict(values[model][:128])))

    def judge(step: int, prefixes: Sequence[tuple[str, Run]]) -> Iterable[tuple[float, Run]]:
        steps, after = zip(*(ladder.advance(int(swaps[-1])) for swaps, ladder in prefixes), strict=True)
        return zip(profile.unit_rows(positions.predict(steps)) @ rows[step] / spread, after, strict=True)

    seed = profile.seed_for(view)
    found = walk(view, Keys.of(view.ladder, target.point, seed), model.start(target.point, seed), judge)
    evidence = abs(positions.correlations).max(axis=1).toarray().ravel()
    return profile.guess_of(found, target.traces, clone, evidence, "|r| on the clone")


ATTACK = Attack(
    "correlation",
    "Correlates the words predicted for each step with one trace, along time.",
    run,
    needs_points=True,
    needs_clone=True,
    from_first_step=True,
)
