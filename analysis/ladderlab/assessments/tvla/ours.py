"""The samples of outside code's traces that are our generator's. They count for no verdict."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from ladderlab.assessments.cause import Listing
from ladderlab.assessments.tvla.sums import TTest
from ladderlab.campaign.setup import Setup
from ladderlab.core.arrays import Mask
from ladderlab.core.errors import LadderlabError
from ladderlab.core.wording import flag
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.aligned import Lineup
from ladderlab.rigs.sim.calls import within
from ladderlab.rigs.sim.generator import draws, has_stand_in
from ladderlab.rigs.sim.simulator import Simulator
from ladderlab.store.alignment import Alignment


def our_samples(
    setup: Setup, run: Inputs, samples: int, lineup: Lineup | None, alignment: Alignment | None
) -> Mask | None:
    """Which of so many samples those are, if any. Like the peaks, they are placed by `lineup` or `run`."""
    if not has_stand_in(setup.firmware):
        return None
    with suppress(LadderlabError):  # a board can run code that the simulator cannot
        if lineup is not None:
            ours = _columns(Simulator(setup.image, setup.timing, jobs=1), lineup)
        else:
            listing = Listing.of(setup, run, alignment)
            cycles = listing.cycles(np.arange(samples), samples)
            ours = within(draws(listing.rig.simulator, run, int(cycles.max()) + 1), cycles)
        return ours if ours.any() else None
    return None


def _columns(simulator: Simulator, lineup: Lineup) -> Mask:
    columns = lineup.columns
    ours = np.zeros(len(columns), np.bool_)
    for probe in np.unique(columns.probes).tolist():
        its = columns.probes == probe
        ours[its] = within(
            draws(simulator, lineup.probes[probe : probe + 1], columns.reach), columns.cycles[its]
        )
    # How often the code draws, and how much, is its own doing.
    ours[columns.path_columns] = False
    return np.repeat(ours, lineup.usual.shape[1])


def may_hide(test: TTest, *, is_exact: bool) -> str | None:
    """Why a leak of the code under test may lie among those samples. `is_exact` says that they are known."""
    if is_exact or test.our_t <= test.threshold:
        return None
    return (
        f"|t| is {test.our_t:,.1f} where the simulator has our generator, and these samples may be some "
        f"cycles off: test that part on the simulator, without {flag('jitter')} or {flag('keep_ram')}"
    )
