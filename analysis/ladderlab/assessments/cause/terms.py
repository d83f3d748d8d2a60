"""Finds the term of the power model that drives a leak, and the instruction that drives that term.

A sample is a sum of counts of bits, each times a weight and a tap. The simulator gives those counts without
noise, so the difference between two groups of runs can be shared out among them.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ladderlab.assessments.cause.counting import BEFORE, Counts, affordable, cost, count_around
from ladderlab.assessments.cause.listing import Listing, Samples
from ladderlab.assessments.cause.watching import Watched, watch
from ladderlab.assessments.cause.words import explanation, weight_term
from ladderlab.assessments.place import Cause
from ladderlab.campaign.setup import Setup
from ladderlab.core.arrays import Doubles, Indices, Mask
from ladderlab.core.progress import Progress, no_progress
from ladderlab.firmware.leakage import MAX_OFFSET, Leakage
from ladderlab.rigs.base import Inputs

BUDGET = 110_000_000
"""The most `counting.cost` for one call. It is enough for a first look at all of a run of `hardened`."""
_FIRST_RUNS, _GROWTH = 32, 4
"""One set of the simulator's lanes settles a strong leak. The others get ever more runs."""
_FEWEST_IN_GROUP = 8
"""Fewer runs would too often agree by chance, and so seem to have no error."""
_WATCHED_RUNS = 16
_CLEAR_TERM, _CLEAR_SUM = 5.0, 3.0
"""The standard errors by which the leading term, one of some hundreds, and the whole sample must differ."""


class _Driver(NamedTuple):
    """The count that adds most to a leak."""

    term: str
    cycle: int
    counts: NDArray[np.uint8]
    """The term in each run, in this cycle and the `BEFORE` that lead up to it."""
    groups: Mask


def explain(
    setup: Setup,
    inputs: Inputs,
    groups: ArrayLike,
    samples: Samples,
    order: int = 1,
    *,
    listing: Listing | None = None,
    budget: int = BUDGET,
    progress: Progress = no_progress,
) -> list[Cause]:
    """The cause of what differs between two groups of runs, at each of these samples of the first run.

    At order 1 the groups' means differ, and at order 2 their variances. A cause that has a term is the
    instruction which drives that term. Any other is the instruction at its sample: the traces are measured or
    have jitter, the runs are out of step there or too few to tell, or the budget went to earlier `samples`.
    Only as many runs are simulated as it takes. A `listing` takes the place of the first run.
    """
    is_second = np.asarray(groups).astype(np.bool_)
    if not len(samples):
        return []
    listing = listing or Listing.of(setup, inputs[:1])
    if not (can_explain(setup) and _FEWEST_IN_GROUP <= is_second.sum() <= len(is_second) - _FEWEST_IN_GROUP):
        return listing.causes(samples, None if setup.sees_inside else setup.samples)
    turns = _by_turns(is_second)
    inputs, is_second, cycles = inputs[turns], is_second[turns], listing.cycles(samples)
    drivers = _drivers(listing, inputs, is_second, cycles, order, budget, progress)

    watched = watch(listing, inputs[:_WATCHED_RUNS], [driver.cycle for driver in drivers.values()], progress)
    drivers = {at: driver for at, driver in drivers.items() if watched[driver.cycle].in_step}
    texts = _explanations(listing, inputs, drivers, watched, order, progress)
    sources = [drivers[at].cycle if at in drivers else at for at in cycles.tolist()]
    return [
        replace(cause, term=drivers[at].term, explanation=texts[at]) if at in drivers else cause
        for at, cause in zip(cycles.tolist(), listing.path.causes(np.array(sources)), strict=True)
    ]


def can_explain(setup: Setup) -> bool:
    """Whether the samples come from a power model, each from a known cycle."""
    return setup.sees_inside and setup.rig is not None and not setup.rig.options().get("jitter")


def _by_turns(is_second: Mask) -> Indices:
    """The runs in an order in which the groups take turns. The first run stays the first."""
    ranks = np.where(is_second, np.cumsum(is_second), np.cumsum(~is_second))
    return np.argsort(ranks, kind="stable")


def _drivers(
    listing: Listing,
    inputs: Inputs,
    is_second: Mask,
    cycles: Indices,
    order: int,
    budget: int,
    progress: Progress,
) -> dict[int, _Driver]:
    """The driver of the sample in each of these cycles, where one stands out."""
    leakage, behind = listing.rig.model.leakage, listing.rig.reach + BEFORE
    names, gains = _gains(leakage, listing.rig.reach)
    drivers: dict[int, _Driver] = {}
    waiting, runs = list(dict.fromkeys(cycles.tolist())), _FIRST_RUNS
    while True:
        runs = min(runs, len(inputs))
        chosen = affordable(waiting, behind, len(names), runs, budget)
        budget -= cost(chosen, behind, len(names), runs)
        unclear = set()
        for at, counts in count_around(listing, inputs[:runs], names, chosen, behind, progress):
            if leader := _leader(counts[:, :, BEFORE:], gains, is_second[:runs], order):
                term, column = leader
                own = counts[term, :, column : column + BEFORE + 1].copy()
                drivers[at] = _Driver(names[term], at - listing.rig.reach + column, own, is_second[:runs])
            else:
                unclear.add(at)
        waiting = [at for at in waiting if at in unclear]
        if not waiting or runs == len(inputs):
            return drivers
        runs *= _GROWTH


def _gains(leakage: Leakage, behind: int) -> tuple[list[str], Doubles]:
    """The model's terms, and what a bit of each adds to a sample, from `behind` cycles before that one on."""
    names, taps = list(dict.fromkeys(term.name for term in leakage.terms)), leakage.analogue.taps
    gains = np.zeros((len(names), behind + 1 + MAX_OFFSET))
    for name, offset, weight in leakage.terms:
        gains[names.index(name), behind - offset - np.arange(len(taps))] += weight * np.array(taps)
    return names, gains


def _leader(counts: Counts, gains: Doubles, is_second: Mask, order: int) -> tuple[int, int] | None:
    """The term and the column that add most to the difference, if chance cannot have put them first."""
    parts = counts * gains[:, None, :]
    if order == 2:
        # A sum's variance is the sum of its parts' covariances with it.
        for group in (is_second, ~is_second):
            parts[:, group] -= parts[:, group].mean(axis=1, keepdims=True)
        parts *= parts.sum(axis=(0, 2), keepdims=True)
    difference, error = _welch(parts.sum(axis=(0, 2)), is_second)
    shares = (parts[:, is_second].mean(axis=1) - parts[:, ~is_second].mean(axis=1)) * np.sign(difference)
    column = int(shares.sum(axis=0).argmax())
    term = int(shares[:, column].argmax())
    is_clear = shares[term, column] > _CLEAR_TERM * _welch(parts[term, :, column], is_second)[1]
    return (term, column) if is_clear and abs(difference) > _CLEAR_SUM * error else None


def _welch(values: Doubles, is_second: Mask) -> tuple[float, float]:
    """The difference between the groups' means, and its standard error. Rounding alone never passes that."""
    first, second = values[~is_second], values[is_second]
    error = np.sqrt(first.var(ddof=1) / len(first) + second.var(ddof=1) / len(second))
    return float(second.mean() - first.mean()), float(error) + 1e-6


def _explanations(
    listing: Listing,
    inputs: Inputs,
    drivers: dict[int, _Driver],
    watched: dict[int, Watched],
    order: int,
    progress: Progress,
) -> dict[int, str]:
    """Each driver in words. The values on its bus are told by the bits that are set in them."""
    width, texts = 8 * listing.path.firmware.target.core.word_bytes, {}
    for term in {driver.term for driver in drivers.values()}:
        alike = {at: driver for at, driver in drivers.items() if driver.term == term}
        counts = {driver.cycle: np.stack([driver.counts[:_FIRST_RUNS]] * 2) for driver in alike.values()}
        if weight_term(term) != term:
            weights = count_around(
                listing, inputs[:_FIRST_RUNS], [weight_term(term)], list(counts), BEFORE, progress
            )
            for cycle, (ones,) in weights:
                counts[cycle][1] = ones[:, : BEFORE + 1]
        for at, (_, cycle, own, groups) in alike.items():
            texts[at] = explanation(term, counts[cycle], watched[cycle], own[:, -1], groups, width, order)
    return texts
