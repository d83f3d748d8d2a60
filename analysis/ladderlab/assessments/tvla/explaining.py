"""Chooses the peaks of a t-test that get a term of the power model, and the runs that show it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ladderlab.assessments.cause import Listing, explain
from ladderlab.assessments.cause.aligned import AlignedListing
from ladderlab.assessments.cause.counting import START
from ladderlab.assessments.cause.terms import BUDGET, can_explain
from ladderlab.assessments.tvla.peaks import Peak
from ladderlab.assessments.tvla.sums import TTest
from ladderlab.campaign.setup import Setup
from ladderlab.core.arrays import Indices, Rows
from ladderlab.core.progress import Progress
from ladderlab.rigs.base import Inputs

_STRONGEST = 24
"""So many of the strongest peaks come first, then the strongest of each other call, and then the rest."""
_MOST_IN_WINDOW, _MOST_IN_RUN = 48, 128
"""A step makes some 20 calls, and a whole run about 100 different ones."""
_WANTED_T = 12
"""There are as many runs as would give each of the strongest peaks this |t|, within the next two limits."""
_FEWEST_RUNS, _MOST_RUNS = 128, 2048
_EARLY = 200_000
"""A later peak is explained where its instruction first leaks, as the simulator runs from the start."""
_AS_STRONG = 0.7
"""That earlier sample must have this share of the peak's t."""
_FEWEST_TRACES = 600
_COST_OF_SAMPLE = 1 / 3
"""The budget is about what the t-test's own samples cost, as if it had had that many traces at least."""
_OUT_OF_STEP_SHARE = 8
"""Runs that are out of step take about so many times as long."""


@dataclass(frozen=True)
class Explainer:
    setup: Setup
    listing: Listing | AlignedListing | None
    progress: Progress
    runs: Callable[[int, int], tuple[Inputs, Rows]] | None = None
    """Gives a range of runs with their groups, where those are not the plan's."""

    def with_terms(self, peaks: Sequence[Peak], test: TTest) -> list[Peak]:
        """The same peaks. Those whose term was found have the instruction that drives it as their cause."""
        listing, found = self.listing, list(peaks)
        if listing is None or not (peaks and can_explain(self.setup)):
            return found
        chosen = _chosen(peaks)[: _MOST_IN_RUN if self.setup.spans_run else _MOST_IN_WINDOW]
        samples = np.array([peaks[index].sample for index in chosen])
        cycles = len(test.t) + (window.start if (window := self.setup.window) and not window.steps else 0)
        budget = min(int(max(test.traces, _FEWEST_TRACES) * max(cycles, START) * _COST_OF_SAMPLE), BUDGET)
        if isinstance(listing, AlignedListing):
            rows, listing, samples = listing.in_first_probe(samples)
            chosen, budget = [chosen[row] for row in rows], budget // _OUT_OF_STEP_SHARE
        else:
            samples = _earliest(listing, test, samples)
        if not chosen:
            return found
        needed = test.traces * (_WANTED_T / min(abs(peaks[index].t) for index in chosen[:_STRONGEST])) ** 2
        inputs, groups = (self.runs or self.setup.plan.inputs)(
            0, int(np.clip(needed, _FEWEST_RUNS, _MOST_RUNS))
        )
        causes = explain(
            self.setup,
            inputs,
            groups,
            samples,
            test.order,
            listing=listing,
            budget=budget,
            progress=self.progress,
        )
        for index, cause in zip(chosen, causes, strict=True):
            if cause.term:
                found[index] = peaks[index].caused_by(cause)
        return found


def _chosen(peaks: Sequence[Peak]) -> list[int]:
    leaders: dict[object, int] = {}
    for index, peak in enumerate(peaks):
        leaders.setdefault((peak.function, peak.caller), index)
    every = range(len(peaks))
    return list(dict.fromkeys([*every[:_STRONGEST], *leaders.values(), *every]))


def _earliest(listing: Listing, test: TTest, samples: Indices) -> Indices:
    """For each late sample, the first at which the same instruction and stack leak nearly as much."""
    late = np.flatnonzero(samples > _EARLY)
    if not len(late):
        return samples
    over = np.flatnonzero((test.t > test.threshold) | (test.t < -test.threshold))
    keys, wanted = (listing.path.keys(listing.cycles(each)) for each in (over, samples[late]))
    is_wanted = np.isin(keys, wanted)
    over, keys, moved = over[is_wanted], keys[is_wanted], samples.copy()
    for row, key in zip(late, wanted, strict=True):
        alike = over[keys == key]
        moved[row] = alike[np.argmax(test.t[alike] / test.t[samples[row]] >= _AS_STRONG)]
    return moved
