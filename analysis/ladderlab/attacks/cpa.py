"""Correlation power analysis (Coron 1999): many known points under one key, and no clone.

Given the bits so far, each guess predicts the words of the doubling, whose weights are correlated with the
samples across traces. The sums, the differences and the addition are of no use: both guesses compute them.

The first steps are searched at every sample and for each word size. Their correlations, pooled, show where
each word leaks. Every step is then judged at those samples alone, which is quicker and needs fewer traces.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ladderlab.attacks.common.attack import PATIENCE, Attack, Guess
from ladderlab.attacks.common.swap import swap_samples
from ladderlab.attacks.common.view import View
from ladderlab.attacks.known_point import words
from ladderlab.attacks.known_point.engines import correlate
from ladderlab.attacks.known_point.profile import FIRST_STEP, seed_for
from ladderlab.attacks.known_point.walk import OFF_TRACK, steps_to_walk, walk
from ladderlab.core.arrays import Floats, Indices, Mask
from ladderlab.core.ladder import KeyFinder, Ladder, LadderState, Predictor
from ladderlab.core.libraries import ENGINES
from ladderlab.signal import clusters
from ladderlab.signal.floors import EPSILON

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
FEWEST_TRACES = 8
"""A correlation over n traces reaches at most sqrt(n - 1) standard deviations, so fewer show too little."""

_FIRST_TRY, _GROWTH = 50, 4
"""The first try takes 50 traces. Each further one takes four times as many, which doubles a leak's score."""
_SURE = 7.0
"""A bit leaves no doubt at these log odds: a thousand to one."""
_MOST_SAMPLES = 50_000_000
"""The most samples of one step in all traces, and of the steps that are read at once."""
_LEARNING_STEPS, _ENOUGH_WORDS = 6, 24
"""The search at every sample ends once it has pooled 6 steps and 24 words stand out."""
_FALSE_ALARMS = 1e-6
"""A word stands out if the odds that chance makes any peak so high are below this."""
_SAMPLES_FOR_A_WORD, _POSITION_ODDS = 3, 10
"""A word is judged at its 3 best samples, where chance would make such a peak in under one word in 10."""
_SWAP_TRACES, _SWAP_STEPS = 16, 4
"""The swap is sought in 16 traces. The odd first steps are left out as far as 4 steps remain."""


class _Traces:
    """One step of many traces at a time, without the swap."""

    def __init__(self, view: View, chosen: Indices, left_out: Mask, engine: str) -> None:
        self.view, self.chosen, self.left_out, self._engine = view, chosen, left_out, engine
        self._block = int(np.clip(_MOST_SAMPLES // (len(chosen) * view.steps.length), 1, PATIENCE + 1))
        self._first, self._rows = 0, np.empty((len(chosen), 0, 0), np.float32)

    def step(self, step: int) -> Floats:
        if not 0 <= step - self._first < self._rows.shape[1]:
            steps, stop = self.view.steps, min(step + self._block, steps_to_walk(self.view))
            self._first, self._rows = (
                step,
                np.empty((len(self.chosen), stop - step, steps.length), np.float32),
            )
            for rows, index in zip(self._rows, self.chosen, strict=True):
                rows[:] = steps.residuals(self.view.rows(int(index), step, stop), ~self.left_out)
                self.view.progress("Reading steps", step, steps_to_walk(self.view))
        return self._rows[:, step - self._first]

    def scores(self, predictions: Floats, samples: Floats) -> Floats:
        """The correlations of predictions with samples, in standard deviations of chance."""
        found = correlate(predictions, samples, self._engine)
        found *= np.float32(np.sqrt(len(samples) - 1))
        return found


def _advance(
    ladder: Ladder, ladders: Sequence[LadderState], swap: int
) -> tuple[Floats, Sequence[LadderState]]:
    """The weights of the doubling's words of every size, for each trace, and the ladders after the step."""
    steps, after = zip(*(state.advance(swap) for state in ladders), strict=True)
    values = words.words_of(ladder, steps, ladder.doubling)
    return np.hstack([words.weights(values.view(f"<u{bits // 8}")) for bits in words.WORD_BITS]), after


def _peaks(scores: Floats) -> Floats:
    return np.maximum(scores.max(axis=1), -scores.min(axis=1))


@dataclass(frozen=True)
class _Search:
    """The first steps, searched at every sample."""

    pooled: Floats
    """The correlation of each word with each sample, in standard deviations of chance."""
    leads: list[float]
    """The lead of guess 1 over guess 0, in each step."""
    found: bool


def _search(traces: _Traces, keys: KeyFinder, ladders: Sequence[LadderState]) -> _Search:
    swaps, leads, found = "", [], 0
    total = np.zeros((1, 1), np.float32)
    count = min(steps_to_walk(traces.view), PATIENCE + 1)
    for step in range(count):
        tried = []
        for bit in [bit for bit in "01" if keys.starting_with(swaps + bit)]:
            predictions, after = _advance(traces.view.ladder, ladders, int(bit))
            pooled = traces.scores(predictions, traces.step(step))
            pooled += total
            tried.append((_peaks(pooled) / np.sqrt(step + 1), bit, pooled, after))
        merits = [float(np.sum(peaks**2)) for peaks, *_ in tried]
        peaks, bit, total, ladders = tried[int(np.argmax(merits))]
        swaps += bit
        leads.append((merits[-1] - merits[0]) / np.sqrt(len(peaks)))
        traces.view.progress("Searching the first steps", step + 1, count)
        # Chance has had every word, every sample and every choice of bits to make a peak from.
        found = int(np.sum(peaks > np.sqrt(2 * (np.log(total.size / _FALSE_ALARMS) + step * np.log(2)))))
        if found >= _ENOUGH_WORDS and step + 1 >= _LEARNING_STEPS:
            break
    return _Search(total / np.float32(np.sqrt(len(swaps))), leads, found > 0)


def _positions(pooled: Floats) -> tuple[Indices, Indices, Floats]:
    """The words and the samples that leak, and a weight for each pair."""
    size = np.abs(pooled)
    most = min(_SAMPLES_FOR_A_WORD, size.shape[1])
    best = np.stack([np.argpartition(row, -most)[-most:] for row in size])
    rows, columns = np.repeat(np.arange(len(size)), most), best.ravel()
    kept = size[rows, columns] > np.sqrt(2 * np.log(_POSITION_ODDS * size.shape[1]))
    rows, columns = rows[kept], columns[kept]
    (leaking, row_of), (samples, column_of) = (
        np.unique(each, return_inverse=True) for each in (rows, columns)
    )
    weights = np.zeros((len(leaking), len(samples)), np.float32)
    weights[row_of, column_of] = pooled[rows, columns]
    return leaking, samples, weights


def _attempt(traces: _Traces, model: Predictor) -> Guess:
    """One try at the key, with these traces and this predictor."""
    view = traces.view
    assert view.points is not None
    points, seed = [view.points[index].tobytes() for index in traces.chosen], seed_for(view)
    keys = view.ladder.key_finder(points[0])
    start: Sequence[LadderState] = [model.start(point, seed) for point in points]
    search = _search(traces, keys, start)
    guess = Guess(
        OFF_TRACK * np.array(search.leads),
        len(points),
        at_chance=True,
        gave_up=len(search.leads) > PATIENCE,
        evidence=_peaks(search.pooled.T),
        evidence_label="pooled correlation (σ)",
        left_out=traces.left_out,
    )
    if not search.found:
        return guess
    leaking, columns, weights = _positions(search.pooled)

    def judge(
        step: int, prefixes: Sequence[tuple[str, Sequence[LadderState]]]
    ) -> Iterable[tuple[float, Sequence[LadderState]]]:
        samples = traces.step(step)[:, columns]
        # Neighbouring samples go together, and so do a word and its halves: that widens what chance gives.
        among_samples = weights @ correlate(samples, samples) @ weights.T
        for swaps, ladders in prefixes:
            predictions, after = _advance(view.ladder, ladders, int(swaps[-1]))
            predictions = predictions[:, leaking]
            spread = np.sqrt(np.sum(correlate(predictions, predictions) * among_samples)) + EPSILON
            yield float(np.sum(weights * traces.scores(predictions, samples)) / spread), after

    found = walk(view, keys, start, judge)
    return replace(guess, log_odds=found.log_odds, at_chance=False, gave_up=found.gave_up, proven=True)


def _distinct(view: View) -> Indices:
    """The first trace of each point. A point that comes again would count its chance correlations twice."""
    assert view.points is not None
    return np.sort(np.unique(view.points, axis=0, return_index=True)[1])


def _swap(view: View) -> Mask:
    """The swap's samples: those that differ from step to step, but not from point to point."""
    chosen, stop = _distinct(view)[:_SWAP_TRACES], min(len(view.steps), FIRST_STEP + PATIENCE)
    first = int(np.clip(stop - _SWAP_STEPS, min(stop - 1, 1), FIRST_STEP))
    rows = np.concatenate([view.rows(int(index), first, stop) for index in chosen])
    data = clusters.standardized(view.steps.residuals(rows))
    means = data.reshape(len(chosen), stop - first, -1).mean(axis=0)
    swaps = clusters.components(means, 1)[:, 0] > 0
    return swap_samples(view, rows, np.tile(swaps, len(chosen)))


def run(view: View, engine: str = "native") -> Guess:
    distinct = _distinct(view)
    if len(distinct) < FEWEST_TRACES:
        view.unsuitable(
            f"cpa needs at least {FEWEST_TRACES} different points under one key, and has {len(distinct)}"
        )
    most = min(len(distinct), max(_MOST_SAMPLES // view.steps.length, _FIRST_TRY))
    models = view.ladder.predictors(seed_is_known=view.public_seed is not None)
    left_out, count = view.learnt(_swap), _FIRST_TRY
    while True:
        count = most if 2 * count > most else count
        traces = _Traces(view, distinct[:count], left_out, engine)
        for model in models:
            if (guess := _attempt(traces, model)).proven:
                break
        if not guess.gave_up and np.abs(guess.log_odds).min() > _SURE:
            return guess
        if count == most:
            limit = (
                f"cpa used {most:,} of the {len(distinct):,} points: with steps this long it takes no more"
            )
            return replace(guess, warnings=[limit] if most < len(distinct) else [])
        count *= _GROWTH


ATTACK = Attack(
    "cpa",
    "Correlates each step's predicted words with many traces of known points.",
    run,
    inputs="random-point",
    traces=100,
    needs_points=True,
    from_first_step=True,
    predicts_values=True,
    title="CPA",
    rank=10,
)
BY_ENGINE = {engine: replace(ATTACK, run=partial(run, engine=engine)) for engine in ENGINES}
