"""Learns on the clone where a firmware shows its secrets, and how far that can be trusted.

The runs that find and fit a model never judge it. Fresh ones make its probabilities true, and yet others
measure the information that it gives.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ladderlab.attacks.common.chain import Chain
from ladderlab.attacks.common.search import possible_firsts
from ladderlab.attacks.common.view import View
from ladderlab.attacks.profiling import shares
from ladderlab.attacks.profiling.clone import open_clone_of
from ladderlab.attacks.profiling.grid import Grid, Survey
from ladderlab.attacks.profiling.layout import Layout, in_step
from ladderlab.attacks.profiling.runs import LANES, Dealer, Runs, Samples, affordable
from ladderlab.attacks.profiling.scan import as_sigmas, chance_limit
from ladderlab.attacks.profiling.step_model import StepModel
from ladderlab.attacks.profiling.stretch import (
    Hits,
    Secret,
    Stretch,
    entries_by_secret,
    find_bytes,
    find_masked_bytes,
    without,
)
from ladderlab.core.arrays import Doubles, Floats, Mask
from ladderlab.signal.lineup import Lineup, fit_lineup

_SAMPLES = 200_000_000
"""At full effort, the runs that are searched together have about this many samples, and take 400 MB."""
_FEWEST_WHOLE, _MOST_WHOLE = 16, 512
"""The limits of the number of runs in which the steps are searched."""
_FEWEST_FOR_BYTES, _MOST_FOR_BYTES = 64, 4096
"""The limits of the number of runs in which bytes are sought. In fewer, chance correlates above 0.6."""
_UNRECORDED = 4
"""A cycle that the simulator only passes through takes about a quarter of the time of a recorded one."""
_OUT_OF_STEP_COST = 8
"""A run that is out of step takes about this many times as long to simulate and to put in step."""
_STEP_GROUP, _BYTE_GROUP = 2, 8
"""So many fresh runs share a key. They show which errors more traces of one key do not remove."""
_MOST_TESTED = 64
"""The information about bytes is measured in at most this many runs."""
_GUARD_CYCLES = 8
"""Bytes are not read within this many cycles of a sample that the steps' models follow."""
_LINED_UP = 16
"""This many runs show how to line up a set-up that is out of step."""


@dataclass(frozen=True)
class Trial:
    """How a model did in runs of the clone that took no part in making it, each with a key of its own."""

    runs: int = 0
    information: float = 0.0
    """The bits by which it made the true values of all those runs likelier than guessing does."""
    bits: int = 0
    """How many swap bits were guessed."""
    right: float = 0.0


@dataclass(frozen=True)
class Profile:
    layout: Layout
    grid: Grid | None
    steps: tuple[StepModel, ...]
    stretches: tuple[Stretch, ...]
    lineup: Lineup | None
    """What puts the set-up in step, if it is not."""
    runs: int
    """How many runs of the clone it took."""
    surveyed: int
    """How many steps were searched together."""
    step_trial: Trial
    byte_trials: dict[Secret, Trial]
    level: tuple[float, float]
    """The mean and the standard deviation of the samples of a trace."""
    likeness: float
    """How well a trace of the clone correlates with the layout's reference."""


def level_of(trace: Samples) -> tuple[float, float]:
    return float(trace.mean()), float(trace.std())


def likeness(trace: Samples, layout: Layout) -> float:
    """The correlation of a trace that is in step with the reference. A flat trace has none."""
    return float(np.corrcoef(trace, layout.reference)[0, 1]) if np.ptp(trace) else 0.0


def bit_odds(models: tuple[StepModel, ...], odds: list[Doubles], grid: Grid | None, count: int) -> Doubles:
    """The log odds of the swap bit and of the scalar's bit in all `count` steps, from those of each model."""
    whole = np.zeros((2, count))
    for model, each in zip(models, odds, strict=True):
        assert grid is not None
        whole[int(model.key_bits), grid.numbers] = each
    return whole


class _Profiler:
    def __init__(self, view: View) -> None:
        self.view, self.clone, self.dealer = view, open_clone_of(view), Dealer(view)
        self.budget, self.runs = _SAMPLES * self.clone.effort, 0
        self.trials: dict[Secret, list[Trial]] = {"key": [], "scalar": []}
        self.lineup: Lineup | None = None

    def deal(self, share: float, each: int, fewest: int, most: int, **kind: int) -> Runs:
        """As many runs of `each` samples as this share of the budget buys."""
        count = affordable(share * self.budget, each, fewest, min(most, self.clone.most_runs))
        self.runs += count
        return self.dealer.runs(count, group=kind.get("group", 1), one_seed=bool(kind.get("one_seed")))

    def learn(self) -> Profile:
        whole, length = slice(0, self.clone.samples), self.clone.samples
        one_seed = self.deal(1 / 3, length, _FEWEST_WHOLE, 2 * LANES, one_seed=True)
        traces = one_seed.record(whole)
        layout = Layout.learn(one_seed, traces)
        if not layout.is_in_step:
            self.budget /= _OUT_OF_STEP_COST
        traces = layout.placed(traces)
        level, like = level_of(traces[-1]), likeness(traces[-1], layout)
        grid = _grid(layout, one_seed, traces)
        steps, stretches, surveyed, trial = (), [], 0, Trial()
        if grid is not None:
            sigmas = _by_step(grid, one_seed, traces)
            del traces
            steps, stretches, surveyed, trial = self.ladder(layout, grid, one_seed, sigmas)
        ladder = layout.ladder if grid is not None else slice(length, length)
        if self.view.window is None:
            stretches.insert(0, self.stretch("before the ladder" if grid else "in the run", 0, ladder.start))
            if layout.is_in_step:
                stretches.append(self.stretch("after the ladder", ladder.stop, length))
        trials = {
            secret: Trial(min(each.runs for each in found), sum(each.information for each in found))
            for secret, found in self.trials.items()
            if found
        }
        kept = tuple(filter(None, stretches))
        return Profile(
            layout, grid, steps, kept, self.lineup, self.runs, surveyed, trial, trials, level, like
        )

    def ladder(
        self, layout: Layout, grid: Grid, one_seed: Runs, sigmas: Floats
    ) -> tuple[tuple[StepModel, ...], list[Stretch | None], int, Trial]:
        """The models of the steps, the bytes that show among them, the steps searched, and the trial."""
        whole = slice(0, layout.samples)
        runs = self.deal(1, layout.samples, _FEWEST_WHOLE, _MOST_WHOLE)
        survey = Survey(grid, runs.record(whole, layout.placed))
        models = [
            StepModel.fit(survey, runs, one_seed, each, key_bits=bool(kind))
            for kind, each in enumerate(sigmas)
        ]
        stretch = self.among_steps(layout, survey, runs, models) if len(runs) >= LANES else None
        del survey
        columns = np.concatenate([model.columns for model in models])
        samples = stretch.samples if stretch else np.zeros(0, np.intp)

        def keep(traces: Samples) -> Samples:
            traces = layout.placed(traces)
            return np.hstack([grid.at(traces, columns).reshape(len(traces), -1), traces[:, samples]])

        most = _MOST_WHOLE if len(samples) else 4 * LANES
        fresh = self.deal(1, layout.samples, _FEWEST_WHOLE, most, group=_STEP_GROUP)
        pooled, values = np.split(fresh.record(whole, keep), [len(grid.starts) * len(columns)], axis=1)
        pooled = pooled.reshape(len(fresh), len(grid.starts), -1)
        half, start, steps, odds = len(fresh) // 2, 0, [], []
        for model in models:
            own, start = pooled[:, :, start : start + len(model.columns)], start + len(model.columns)
            bits = fresh.step_bits(key_bits=model.key_bits)[:, grid.numbers]
            steps.append(final := model.calibrated(own[:half], bits[:half], _STEP_GROUP))
            skipped = len(model.plain.columns) if model.plain and not final.plain else 0
            odds.append(final.log_odds(own[half::_STEP_GROUP, :, skipped:]))
        trial = _step_trial(tuple(steps), odds, grid, fresh, slice(half, None, _STEP_GROUP))
        return (
            tuple(steps),
            [stretch and self.judged(stretch, values, fresh, 0)],
            len(runs) * len(grid.starts),
            trial,
        )

    def among_steps(self, layout: Layout, survey: Survey, runs: Runs, models: list[StepModel]) -> Stretch:
        """The bytes, and the bits of single steps, that show where the steps' own models do not read."""
        grid, traces = survey.grid, survey.traces
        read = np.zeros(grid.width, np.bool_)
        for model in models:
            if model.plain:
                read |= np.abs(model.plain.sigmas) > chance_limit(grid.width)
        read = ndimage.maximum_filter1d(read, 2 * _GUARD_CYCLES * self.view.samples_per_cycle + 1)
        taken = np.ones(layout.samples, np.bool_)
        taken[layout.ladder] = False
        taken[(grid.starts[:, None] + np.flatnonzero(read)).clip(0, layout.samples - 1)] = True
        hits, least = find_bytes(traces, runs) if len(runs) >= _FEWEST_FOR_BYTES else (Hits(), 1.0)
        secret: Secret = "scalar" if self.view.ladder.blinded else "key"
        single = np.abs(_by_step(grid, runs, traces)).max(axis=0)
        for row, column in zip(*np.nonzero(single > chance_limit(single.size) + 1), strict=True):
            byte = (int(grid.numbers[row]) + -self.view.ladder.steps % 8) // 8
            sample = int(np.clip(grid.starts[row] + column, 0, layout.samples - 1))
            hits.setdefault((secret, byte), []).append((sample, float(single[row, column])))
        stretch = Stretch.of("in the ladder", traces, runs, (without(hits, taken), least))
        return stretch.fitted(traces[:, stretch.samples], entries_by_secret(runs))

    def stretch(self, name: str, start: int, stop: int) -> Stretch | None:
        """The bytes that show between two samples."""
        if stop <= start:
            return None
        part, cost = slice(start, stop), stop - start + start // _UNRECORDED
        runs = self.deal(1 / 2, cost, _FEWEST_FOR_BYTES, _MOST_FOR_BYTES)
        traces = runs.record(part)
        place: Callable[[Samples], Samples] = lambda rows: rows  # noqa: E731
        if not start and not in_step(traces[1:], traces[0].astype(np.float32)):
            lineup = self.lineup = fit_lineup(traces[:_LINED_UP])
            place = lambda rows: lineup.apply(rows).rows  # noqa: E731
            traces = place(traces)
        found, masked = find_bytes(traces, runs), None
        if not start and self.view.ladder.randomized:
            one_seed = self.deal(1 / 8, cost, _FEWEST_FOR_BYTES, _MOST_FOR_BYTES // 8, one_seed=True)
            masked = find_masked_bytes(one_seed.record(part, place), one_seed, found[0])
        stretch = Stretch.of(name, traces, runs, found, masked)
        if not stretch.chosen:
            return stretch
        known = traces[:, stretch.samples]
        del traces
        fresh = self.deal(1, cost, 4 * LANES, _MOST_FOR_BYTES, group=_BYTE_GROUP)
        values = fresh.record(part, lambda rows: place(rows)[:, stretch.samples])
        fitted = stretch.fitted(known, entries_by_secret(runs))
        return self.judged(fitted, values, fresh, len(fresh) * 3 // 4).shifted(start)

    def judged(self, stretch: Stretch, values: Samples, fresh: Runs, split: int) -> Stretch:
        """The stretch, calibrated on the `fresh` runs before `split`. The rest are its trial."""
        split = (split or len(fresh) // 2) // fresh.group * fresh.group
        entries = {secret: each[:split] for secret, each in entries_by_secret(fresh).items()}
        stretch = stretch.calibrated(values[:split], entries, fresh.group)
        tested = np.arange(split, len(fresh), fresh.group)[:_MOST_TESTED]
        features = stretch.features(values[tested])
        for secret in {secret for secret, _ in stretch.models}:
            bits = fresh.key_bits if secret == "key" else fresh.scalar_bits
            assert bits is not None
            prior = Chain.like(bits)
            chains = (prior.plus(stretch.tables(secret, len(prior.tables), each)) for each in features)
            gained = sum(chain.information(truth) for chain, truth in zip(chains, bits[tested], strict=True))
            self.trials[secret].append(Trial(len(tested), gained))
        return stretch


def _by_step(grid: Grid, runs: Runs, traces: Samples) -> Floats:
    """How each column of each step follows the swap bit and the scalar's bit: 2 x steps x columns."""
    labels = np.stack([runs.step_bits(key_bits=kind)[:, grid.numbers] for kind in (False, True)], axis=2)
    return as_sigmas(grid.correlations(traces, labels), len(runs))


def _grid(layout: Layout, one_seed: Runs, traces: Samples) -> Grid | None:
    """The grid of the steps. Where their numbers are not known, it is the one whose bits show best."""
    steps, ladder = layout.steps, one_seed.view.ladder
    if steps is None or one_seed.scalar_bits is None:
        return None
    if layout.first_step is not None:
        return Grid.of(steps, layout.first_step, ladder.steps)
    low, high = min(firsts := possible_firsts(len(steps), ladder, None)), max(firsts)
    firsts += [first for first in range(low, high) if first not in firsts]
    # A few steps from the middle tell their numbers as well as all would.
    rows = np.arange(len(steps))[max(len(steps) // 2 - LANES, 0) :][: 2 * LANES]
    numbers = (rows[:, None] + firsts).clip(0, ladder.steps - 1)
    labels = np.concatenate([one_seed.step_bits(key_bits=kind)[:, numbers] for kind in (False, True)], axis=2)
    some, strengths = Grid(rows, steps.starts[rows], steps.length), []
    for part in np.array_split(labels, -(-labels.shape[2] // LANES), axis=2):
        for sigmas in as_sigmas(some.correlations(traces, part), len(traces)):
            strengths.append(
                max(np.abs(sigmas.sum(axis=0)).max() / len(rows) ** 0.5, shares.energy(sigmas).max())
            )
    best = int(np.argmax(strengths))
    stands_out = strengths[best] > chance_limit(len(strengths) * steps.length) + 1
    return Grid.of(steps, firsts[best % len(firsts) if stands_out else 0], ladder.steps, spread=1)


def _step_trial(
    models: tuple[StepModel, ...], odds: list[Doubles], grid: Grid, fresh: Runs, rows: slice
) -> Trial:
    bits, swaps = (fresh.step_bits(key_bits=kind) for kind in (True, False))
    prior, varies = Chain.like(bits), np.zeros(bits.shape[1], np.bool_)
    varies[grid.numbers] = (swaps != swaps[0]).any(axis=0)[grid.numbers]
    gained = right = 0.0
    for run, (truth, swapped) in enumerate(zip(bits[rows], swaps[rows], strict=True)):
        chain = prior.with_odds(*bit_odds(models, [each[run] for each in odds], grid, bits.shape[1]))
        gained += chain.information(truth)
        right += share_right(chain.log_odds()[0][varies], swapped[varies]) * varies.sum()
    return Trial(len(bits[rows]), gained, len(bits[rows]) * int(varies.sum()), float(right))


def share_right(log_odds: Doubles, truth: Mask) -> float:
    """The share of bits that these log odds get right. No guess counts half."""
    return float(np.mean(np.sign(np.round(log_odds, 9)) * (2.0 * truth - 1)) + 1) / 2


def learn_profile(view: View) -> Profile:
    return _Profiler(view).learn()
