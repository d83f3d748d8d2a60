"""Learns what the ladder's steps show: their bits, the shares of those, and bytes among them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ladderlab.attacks.common.chain import Chain
from ladderlab.attacks.common.search import possible_firsts
from ladderlab.attacks.profiling.budget import Budget
from ladderlab.attacks.profiling.grid import Grid, Survey
from ladderlab.attacks.profiling.layout import Layout
from ladderlab.attacks.profiling.learn_bytes import FEWEST_RUNS, judged
from ladderlab.attacks.profiling.runs import LANES, Runs, Samples, Secret
from ladderlab.attacks.profiling.scan import as_sigmas, chance_limit, unit_columns
from ladderlab.attacks.profiling.shares import Masked, energy
from ladderlab.attacks.profiling.step_model import StepModel
from ladderlab.attacks.profiling.stretch import Hits, Stretch, entries_by_subject, find_bytes, without
from ladderlab.attacks.profiling.trial import MOST_RUNS, Trial
from ladderlab.core.arrays import Doubles, Floats, Mask

_MOST_RUNS = 512
"""The steps are searched in at most this many runs."""
_FRESH_STEPS = 64_000
"""This many steps of fresh runs calibrate and try the steps' models. Bytes among the steps take more."""
_GROUP = 2
"""So many fresh runs share a key. They show which errors more traces of one key do not remove."""
_GUARD_CYCLES = 8
"""Bytes are not read within this many cycles of a sample that shows a step's bit."""
_NUMBERED_STEPS = 64
"""This many steps from the middle of a trace show which numbers its steps have."""


@dataclass(frozen=True)
class StepProfile:
    grid: Grid
    models: tuple[StepModel, ...]
    surveyed: int
    """How many steps were searched together."""

    def read(self, traces: Samples) -> list[Doubles]:
        """The log odds of each model: runs x steps."""
        return [model.log_odds(self.grid.at(traces, model.columns)) for model in self.models]

    def weigh(self, prior: Chain, odds: Sequence[Doubles], traces: int = 1) -> Chain:
        """The evidence from so many traces of one scalar, given the sum of each model's log odds."""
        whole = np.zeros((2, prior.length))
        for model, total in zip(self.models, odds, strict=True):
            whole[int(model.key_bits), self.grid.numbers] = model.over_traces(total, traces)
        return prior.with_odds(*whole)

    def guessed(self, prior: Chain) -> Mask:
        """The steps that the traces have, but for those whose swap bit is the same in every run."""
        return np.isfinite(prior.log_odds()[0]) & np.isin(np.arange(prior.length), self.grid.numbers)


def find_grid(layout: Layout, one_seed: Runs, traces: Samples) -> Grid | None:
    """The grid of the steps. Where their numbers are not known, it is the one whose bits show best."""
    steps, ladder = layout.steps, one_seed.view.ladder
    if steps is None or one_seed.scalar_bits is None:
        return None
    if layout.first_step is not None:
        return Grid.of(steps, layout.first_step, ladder.steps)
    firsts = possible_firsts(len(steps), ladder, None)
    if one_seed.clone.from_call and len(steps) < ladder.steps // 2:
        firsts = possible_firsts(ladder.steps, ladder, None)
    likely = len(firsts)
    firsts += [first for first in range(min(firsts), max(firsts)) if first not in firsts]
    rows = np.arange(len(steps))[max(len(steps) - _NUMBERED_STEPS, 0) // 2 :][:_NUMBERED_STEPS]
    numbers = (rows[:, None] + firsts).clip(0, ladder.steps - 1)
    bits = np.stack([one_seed.step_bits(key_bits=kind)[:, numbers] for kind in (False, True)], axis=3)
    labels, some = (
        unit_columns(bits.reshape(*bits.shape[:2], -1)),
        Grid(rows, steps.starts[rows], steps.length),
    )
    total = np.zeros((labels.shape[2], steps.length), np.float32)
    by_step = np.empty((2 * likely, len(rows), steps.length), np.float32)
    for row in range(len(rows)):
        sigmas = labels[:, row].T @ unit_columns(some.block(traces, row)) * np.float32(len(traces) ** 0.5)
        total, by_step[:, row] = total + sigmas, sigmas[: 2 * likely]
    strengths = np.abs(total).max(axis=1) / len(rows) ** 0.5
    # A masked bit has no sign to add up by.
    strengths[: 2 * likely] = np.maximum(strengths[: 2 * likely], [energy(each).max() for each in by_step])
    stands_out = strengths.max() > chance_limit(total.size) + 1
    return Grid.of(steps, firsts[strengths.argmax() // 2 if stands_out else 0], ladder.steps, spread=1)


def find_masked(grid: Grid, one_seed: Runs, traces: Samples) -> list[Masked]:
    """Where a share of the swap bit may lie, and where one of the scalar's bit may."""
    return [Masked.among(sigmas) for sigmas in _by_step(grid, one_seed, traces)]


def _by_step(grid: Grid, runs: Runs, traces: Samples) -> Floats:
    """How each column of each step follows the swap bit and the scalar's bit: 2 x steps x columns."""
    labels = np.stack([runs.step_bits(key_bits=kind)[:, grid.numbers] for kind in (False, True)], axis=2)
    return as_sigmas(grid.correlations(traces, labels), len(runs))


def learn_steps(
    budget: Budget, layout: Layout, grid: Grid, masked: Sequence[Masked]
) -> tuple[StepProfile, Trial, Stretch]:
    """The models of the steps, their trial, and the bytes that show among the steps."""
    whole = slice(0, layout.samples)
    runs = budget.runs(1, layout.samples, LANES, _MOST_RUNS)
    survey = Survey(grid, runs.record(whole, layout.placed))
    rough = [StepModel.fit(survey, runs, each, key_bits=bool(kind)) for kind, each in enumerate(masked)]
    stretch = _among_steps(layout, survey, runs, rough)
    del survey
    columns = np.unique(np.concatenate([model.columns for model in rough]))

    def keep(traces: Samples) -> Samples:
        traces = layout.placed(traces)
        return np.hstack([grid.at(traces, columns).reshape(len(traces), -1), traces[:, stretch.samples]])

    fresh = budget.runs(
        1,
        layout.samples,
        LANES,
        _MOST_RUNS if stretch.chosen else min(_MOST_RUNS, _FRESH_STEPS // len(grid.starts)),
        group=_GROUP,
    )
    pooled, values = np.split(fresh.record(whole, keep), [len(grid.starts) * len(columns)], axis=1)
    pooled, half = pooled.reshape(len(fresh), len(grid.starts), len(columns)), len(fresh) // 2
    models = tuple(
        model.calibrated(
            pooled[:half, :, np.searchsorted(columns, model.columns)],
            fresh.step_bits(key_bits=model.key_bits)[:half, grid.numbers],
            _GROUP,
        )
        for model in rough
    )
    profile, tried = StepProfile(grid, models, len(runs) * len(grid.starts)), slice(half, None, _GROUP)
    odds = [
        model.log_odds(pooled[tried][:MOST_RUNS, :, np.searchsorted(columns, model.columns)])
        for model in models
    ]
    prior, truths = budget.dealer.prior("scalar"), fresh.step_bits(key_bits=True)
    chains = (profile.weigh(prior, each) for each in zip(*odds, strict=True))
    trial = Trial.of(chains, truths[tried][:MOST_RUNS], profile.guessed(prior))
    return profile, trial, judged(budget, stretch, values, fresh, half)


def _among_steps(layout: Layout, survey: Survey, runs: Runs, models: list[StepModel]) -> Stretch:
    """The bytes, and the bits of single steps, that show where the steps' own models do not read."""
    grid, traces, ladder = survey.grid, survey.traces, runs.view.ladder
    read = np.zeros(grid.width, np.bool_)
    for model in models:
        if model.plain:
            read |= np.abs(model.plain.sigmas) > chance_limit(grid.width)
    read = ndimage.maximum_filter1d(read, 2 * _GUARD_CYCLES * runs.view.samples_per_cycle + 1)
    taken = np.full(layout.samples, runs.view.window is None)
    taken[layout.ladder] = False
    taken[(grid.starts[:, None] + np.flatnonzero(read)).clip(0, layout.samples - 1)] = True
    hits, least = find_bytes(traces, runs) if len(runs) >= FEWEST_RUNS else (Hits(), 1.0)
    secret: Secret = "key" if ladder.runs_key else "scalar"
    single = np.abs(_by_step(grid, runs, traces)).max(axis=0)
    for row, column in zip(*np.nonzero(single > chance_limit(single.size) + 1), strict=True):
        byte = (int(grid.numbers[row]) + -ladder.steps % 8) // 8
        sample = int(np.clip(grid.starts[row] + column, 0, layout.samples - 1))
        hits.setdefault((secret, byte), []).append((sample, float(single[row, column])))
    stretch = Stretch.of("in the ladder", traces, runs, (without(hits, taken), least))
    return stretch.fitted(traces[:, stretch.samples], entries_by_subject(runs))
