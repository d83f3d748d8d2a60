"""Learns which bytes show outside the ladder, where runs are cheap, and tries the models of all bytes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ladderlab.attacks.common.words import Cut, Words
from ladderlab.attacks.profiling.budget import Budget
from ladderlab.attacks.profiling.layout import in_step
from ladderlab.attacks.profiling.runs import Runs, Samples
from ladderlab.attacks.profiling.stretch import Stretch, entries_by_subject, find_bytes, find_masked_bytes
from ladderlab.attacks.profiling.trial import MOST_RUNS, Trial
from ladderlab.signal.lineup import fit_lineup

FEWEST_RUNS, _MOST_RUNS = 64, 4096
"""The limits of the number of runs in which bytes are sought. In fewer, chance correlates above 0.6."""
_ONE_SEED_RUNS = 512
"""Masked bytes are sought in at most this many runs with one seed."""
_FEWEST_FRESH = 256
"""At least this many fresh runs calibrate and try the models."""
_GROUP = 8
"""So many fresh runs share a key. They show which errors more traces of one key do not remove."""
_UNRECORDED = 4
"""A cycle that the simulator only passes through takes about a quarter of the time of a recorded one."""
_LINED_UP = 16
"""This many runs show how to line up a set-up that is out of step."""


def learn_bytes(budget: Budget, name: str, part: slice) -> Stretch:
    """The bytes that show in the samples `part`."""
    cost, lineup = part.stop - part.start + part.start // _UNRECORDED, None
    runs = budget.runs(1 / 2, cost, FEWEST_RUNS, _MOST_RUNS)
    traces = runs.record(part)
    if not part.start and not in_step(traces[1:], traces[0].astype(np.float32)):
        lineup = fit_lineup(traces[:_LINED_UP])

    def placed(rows: Samples) -> Samples:
        return lineup.apply(rows).rows if lineup else rows

    traces = placed(traces)
    found, masked = find_bytes(traces, runs), None
    if not part.start and runs.view.ladder.randomized:
        one_seed = budget.runs(1 / 8, cost, FEWEST_RUNS, _ONE_SEED_RUNS, one_seed=True)
        masked = find_masked_bytes(one_seed.record(part, placed), one_seed, found[0])
    stretch = replace(Stretch.of(name, traces, runs, found, masked), lineup=lineup)
    if not stretch.chosen:
        return stretch
    stretch = stretch.fitted(traces[:, stretch.samples], entries_by_subject(runs))
    del traces
    fresh = budget.runs(1, cost, _FEWEST_FRESH, _MOST_RUNS, group=_GROUP)
    values = fresh.record(part, lambda rows: placed(rows)[:, stretch.samples])
    split = max(len(fresh) // 2, len(fresh) - MOST_RUNS * _GROUP)
    return judged(budget, stretch, values, fresh, split).shifted(part.start)


def judged(budget: Budget, stretch: Stretch, values: Samples, fresh: Runs, split: int) -> Stretch:
    """The stretch, calibrated on the `fresh` runs before `split`, and tried on those after it."""
    entries = {secret: each[:split] for secret, each in entries_by_subject(fresh).items()}
    stretch = stretch.calibrated(values[:split], entries, fresh.group)
    tried, trials = np.arange(split, len(fresh), fresh.group)[:MOST_RUNS], {}
    for secret in dict.fromkeys(secret for secret, _ in stretch.models):
        bits = fresh.key_bits if isinstance(secret, Cut) else fresh.secrets[secret]
        prior = (
            Words.like(budget.dealer.prior("key"), secret)
            if isinstance(secret, Cut)
            else budget.dealer.prior(secret)
        )
        tables = [stretch.tables(secret, len(prior.tables), each) for each in stretch.features(values[tried])]
        trials[secret] = Trial.of([prior.plus(each) for each in tables], bits[tried])
    return replace(stretch, trials=trials)
