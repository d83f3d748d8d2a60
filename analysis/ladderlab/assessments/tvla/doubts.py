"""The reasons why a t-test that finds nothing would prove nothing, even beside a control that fires."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from ladderlab.assessments.control import why_no_frozen_twin
from ladderlab.assessments.tvla.sums import TTest
from ladderlab.campaign.setup import Setup
from ladderlab.core.errors import LadderlabError, warn
from ladderlab.core.wording import flag
from ladderlab.firmware.leakage import CLASSIC
from ladderlab.rigs.sim.preflight import keeps_in_step, uses_key

_COMPARED_RUNS = 8
"""So many runs are compared instruction by instruction."""
_FEWEST_TO_JUDGE = 20
"""Smaller groups say too little about how they were dealt."""


def too_weak(test: TTest, setup: Setup) -> str | None:
    """Why this test had no chance, if its own figures or its firmware say so."""
    if not test.decidable:
        return f"{test.sizes[0]:,} fixed and {test.sizes[1]:,} random traces are too few at this order"
    if test.max_t == 0:
        return "the groups do not differ even by noise: check the probe"
    return why_no_frozen_twin(setup)


def misses_key(setup: Setup) -> str | None:
    """A control may fire on the public point, in a window of cycles where the key is not even used."""
    firmware, window = setup.firmware, setup.window
    if firmware and window and window.unit == "cycles":
        with suppress(LadderlabError):  # a board can run code that the simulator cannot
            if not uses_key(firmware, window, setup.timing, setup.model or CLASSIC):
                return f"nothing in {window} depends on the key: choose other {flag('cycles')}"
    return None


def out_of_step(setup: Setup) -> str | None:
    """Timing that varies smears a leak over many samples, and the frozen control does not suffer from it."""
    firmware, window = setup.firmware, setup.window
    if firmware and window and window.unit == "cycles":
        with suppress(LadderlabError):
            if not keeps_in_step(firmware, setup.plan.inputs(0, _COMPARED_RUNS)[0], window, setup.timing):
                return "the runs fall out of step, which can hide a leak from this test: see `cw timing`"
    return None


def warn_of_groups(groups: NDArray[np.uint8], order: int) -> None:
    """Other tools' captures may break the test's assumptions, which ours meet by design."""
    smaller, larger = sorted(np.bincount(groups, minlength=2)[:2])
    if smaller < _FEWEST_TO_JUDGE:
        return
    if np.count_nonzero(groups[1:] != groups[:-1]) < smaller // 10:
        warn("the groups were recorded in blocks, not interleaved: drift will look like a leak")
    if order == 2 and larger > 3 * smaller:
        warn("the groups are of very different sizes, which raises false alarms at order 2")
