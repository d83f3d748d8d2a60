"""Chooses the samples whose pairs are tested, where a step has too many for all of them.

A share of the swap bit is handled by the ladder's own code, or is read as a field routine begins. The long
rest of each routine works on whole field elements, and is the first to be left out.
"""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ladderlab.assessments.named.rows import RowSource
from ladderlab.campaign.setup import Setup
from ladderlab.core.arrays import Indices
from ladderlab.core.errors import InputError, LadderlabError
from ladderlab.core.window import Window
from ladderlab.core.wording import option
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.sim.aligned import counters_of
from ladderlab.rigs.sim.columns import MOST_CYCLES, Counters
from ladderlab.rigs.sim.simulator import Simulator

MOST_SAMPLES = 5_632
"""The sums over the pairs of so many samples take 300 MB. A step with swap_masked.c on the Cortex-M4 fits."""
_MOST_FILTERED = 2_048
"""So many samples are paired a second time, after filtering."""
_FIELD_PREFIX = "fe_"


class Chosen(NamedTuple):
    """Columns of a row, in the order of time."""

    plain: Indices
    filtered: Indices
    limit: str | None
    """Which samples `plain` has, in words, unless it has all."""


def choose_samples(setup: Setup, source: RowSource, most: int) -> Chosen:
    """At most `most` samples of a row of `source`."""
    samples = source.samples
    if not source.value.by_step and samples > most:
        raise InputError(
            f"{option('bivariate')} pairs at most {most:,} samples, and {setup.window} has {samples:,}: "
            f"choose fewer {option(source.window.keyword)}"
        )
    depths = np.zeros(samples, np.intp)
    if source.value.by_step:
        with suppress(LadderlabError):  # a board can run code that the simulator cannot
            depths = _column_depths(setup, source)
    order = np.argsort(depths, kind="stable")
    if source.ours is not None:
        order = order[~source.ours[order]]
    limit = None
    if samples > most:
        whole = int(depths[order[most]]) - 1
        which = (
            f"all but the field routines, and the first {whole:,} cycles of each of those"
            if whole >= 0
            else "the first outside the field routines"
        )
        limit = f"pairs among {most:,} of each step's {samples:,} samples: {which}"
    return Chosen(np.sort(order[:most]), np.sort(order[:_MOST_FILTERED]), limit)


def _column_depths(setup: Setup, source: RowSource) -> Indices:
    simulator, lineup = Simulator(setup.image, setup.timing, 1), source.cutter.lineup
    if lineup is None:
        step = Window(source.window.start, source.window.start + 1)
        depths = _depths(
            setup.image, counters_of(simulator, source.labels.of(0, 1).inputs, step, MOST_CYCLES)
        )
        return depths[np.arange(source.samples) * len(depths) // source.samples]
    found, depths = lineup.columns, np.zeros(len(lineup.columns), np.intp)
    for probe in np.unique(found.probes).tolist():
        counters = counters_of(
            simulator, lineup.probes[probe : probe + 1], lineup.window_of(probe), MOST_CYCLES
        )
        its = found.probes == probe
        depths[its] = _depths(setup.image, counters).take(found.cycles[its], mode="clip")
    return depths.repeat(lineup.usual.shape[1])


def _depths(firmware: Firmware, counters: Counters) -> Indices:
    """For each cycle of a step, how long a field routine has been at work. It is 0 outside them."""
    addresses, slots = np.unique(counters, return_inverse=True)
    functions = np.array([firmware.program.locate(address).function for address in addresses.tolist()])[slots]
    starts = np.flatnonzero(np.append(True, functions[1:] != functions[:-1])).tolist()
    depths, outside, called_at = np.zeros(len(counters), np.intp), set(), None
    for start, stop in zip(starts, [*starts[1:], len(counters)], strict=True):
        function = str(functions[start])
        if function in outside:
            called_at = None
        elif called_at is None and function.startswith(_FIELD_PREFIX):
            called_at = start
        if called_at is None:
            outside.add(function)
        else:
            depths[start:stop] = np.arange(start, stop) - called_at + 1
    return depths
