"""Horizontal correlation (Clavier et al. 2010): one trace of a known point, and a clone to learn positions.

The words that one step handles take the place of CPA's many traces. Their weights, the distances between
neighbours and the word products of the two squares are predicted under each guess, and correlated with the
step along time. The clone only shows where each of them leaks: it never runs the point under attack.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse, special

from ladderlab.attacks.common.attack import Attack, Guess
from ladderlab.attacks.common.view import View
from ladderlab.attacks.known_point import profile, words
from ladderlab.attacks.known_point.outside import with_steps_placed
from ladderlab.attacks.known_point.walk import walk
from ladderlab.core.arrays import Floats
from ladderlab.core.ladder import Ladder, LadderState, Predictor, StepValues
from ladderlab.signal.clusters import standardized
from ladderlab.signal.floors import EPSILON

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
_PROFILED_SAMPLES, _PROFILED_STEPS = 20_000_000, (512, 2048)
"""The profile has as many steps as make this many samples, or 80 MB, within these bounds."""
_CHUNK = 4096
"""This many samples are correlated with all features at once, which bounds the memory."""
_LEAST_SCALE = 1e-6
"""This is added to each feature's spread, so that a constant feature gives 0."""
_FALSE_POSITIONS, _MOST_FALSE_SHARE = 5, 1e-4
"""Chance may give 5 positions of each sign, which are too weak to matter, but not over one pair in 10,000."""
_FEWEST_TO_SCALE, _FLOOR_PARTS = 32, 4
"""From 32 steps on, each sample is scaled by its spread. A quarter of the mean spread is added to each."""


_Layout = tuple[int, words.Limbs | None]
"""The size of a word, and the limbs of a value that is not packed."""


@dataclass(frozen=True)
class _OneRoundMore:
    """Predicts code that also runs the cleared bit above the key's top one. That round scales a point."""

    plain: Predictor

    def start(self, point: bytes, seed: bytes) -> LadderState:
        return self.plain.start(point, seed).advance(0)[1]


def _candidates(view: View) -> tuple[list[Predictor], list[_Layout]]:
    """The predictors and the layouts among which the clone's samples choose."""
    packed: list[_Layout] = [(bits, None) for bits in words.WORD_BITS]
    if view.ladder.variant is not None:
        return view.ladder.predictors(), packed
    if view.predictor is not None:
        return [view.predictor], packed
    plain = view.ladder.predictors(seed_is_known=False)
    return [*plain, *map(_OneRoundMore, plain)], [*packed, *product(words.WORD_BITS, words.LIMBS)]


def _features(ladder: Ladder, steps: Sequence[StepValues], layout: _Layout) -> Floats:
    """What each step may leak: its words' weights and distances, and the word products of its squares."""
    values = words.words_of(ladder, steps, ladder.values, *layout)
    squared = words.words_of(ladder, steps, ladder.squared, *layout)
    return np.hstack([words.weights(values), words.distances(values), words.square_products(squared)])


def _profiled_values(clone: profile.Profile, model: Predictor) -> list[StepValues]:
    """The values that `model` predicts for each recorded step of the profile."""
    steps = []
    for point, seed, swaps in zip(clone.points, clone.seeds, clone.swaps, strict=True):
        ladder = model.start(point.tobytes(), seed.tobytes())
        for index, bit in enumerate(swaps):
            values, ladder = ladder.advance(int(bit))
            if index >= profile.FIRST_STEP:
                steps.append(values)
    return steps


@dataclass(frozen=True)
class _Positions:
    """Where each feature leaks, and how strongly."""

    ladder: Ladder
    layout: _Layout
    mean: Floats
    scale: Floats
    correlations: sparse.csr_array
    """The correlation of each sample with each feature, or zero where chance explains it."""

    def predict(self, steps: Sequence[StepValues]) -> Floats:
        """The standardized samples that these steps should give."""
        return (
            self.correlations @ ((_features(self.ladder, steps, self.layout) - self.mean) / self.scale).T
        ).T


def _clearness(ladder: Ladder, steps: Sequence[StepValues], layout: _Layout, rows: Floats) -> float:
    """How well the words of this layout show in their best samples. A wrong model shows nothing."""
    predicted = standardized(words.weights(words.words_of(ladder, steps, ladder.products, *layout)))
    return float(np.abs(predicted.T @ rows).max(axis=1).mean())


def _learn(ladder: Ladder, steps: Sequence[StepValues], layout: _Layout, rows: Floats) -> _Positions:
    features = _features(ladder, steps, layout)
    mean, scale = features.mean(axis=0), features.std(axis=0) + np.float32(_LEAST_SCALE)
    features = (features - mean) / (scale * len(rows))
    tail = min(_FALSE_POSITIONS / (features.shape[1] * rows.shape[1]), _MOST_FALSE_SHARE)
    limit = -special.ndtri(tail) / np.sqrt(len(rows))
    parts = []
    for at in range(0, rows.shape[1], _CHUNK):
        found = rows[:, at : at + _CHUNK].T @ features
        parts.append(sparse.csr_array(found * (np.abs(found) > limit)))
    return _Positions(ladder, layout, mean, scale, sparse.csr_array(sparse.vstack(parts)))


def _profile(view: View) -> tuple[profile.Profile, Predictor, _Positions, Floats]:
    """The clone's profile, the predictor that fits it, where the features leak, and some unrelated steps."""
    count = int(np.clip(_PROFILED_SAMPLES // view.steps.length, *_PROFILED_STEPS))
    clone = profile.record_profile(view, count)
    profiled = standardized(clone.rows)
    models, layouts = _candidates(view)
    values = {model: _profiled_values(clone, model) for model in models}
    model, layout = max(
        product(models, layouts),
        key=lambda choice: _clearness(view.ladder, values[choice[0]], choice[1], profiled),
    )
    positions = _learn(view.ladder, values[model], layout, profiled)
    return clone, model, positions, positions.predict(values[model][: profile.CHANCE_STEPS])


def run(view: View) -> Guess:
    clone, model, positions, unrelated = view.learnt(_profile)
    target = profile.victim_of(view, clone.left_out)
    used = np.diff(positions.correlations.indptr) > 0
    # The spread is a median, since the first step's zeros are far from every other step's values.
    scale = np.median(np.abs(target.rows), axis=0) if len(target.rows) >= _FEWEST_TO_SCALE else 1
    rows = profile.unit_rows(
        target.rows * used / (scale + np.mean(scale) / _FLOOR_PARTS + np.float32(EPSILON))
    )
    spread = profile.chance_spread(rows, profile.unit_rows(unrelated))

    def judge(step: int, prefixes: Sequence[tuple[str, LadderState]]) -> Iterable[tuple[float, LadderState]]:
        steps, after = zip(*(ladder.advance(int(swaps[-1])) for swaps, ladder in prefixes), strict=True)
        return zip(profile.unit_rows(positions.predict(steps)) @ rows[step] / spread, after, strict=True)

    seed = profile.seed_for(view)
    found = walk(view, view.ladder.key_finder(target.point), model.start(target.point, seed), judge)
    evidence = abs(positions.correlations).max(axis=1).toarray().ravel()
    return profile.guess_of(found, target.traces, clone, evidence, "|r| on the clone")


ATTACK = Attack(
    "correlation",
    "Correlates the words predicted for each step with one trace, along time.",
    run,
    needs_points=True,
    needs_clone=True,
    from_first_step=True,
    predicts_values=True,
    rank=30,
    on_outside_code=True,
    place_steps=with_steps_placed,
)
