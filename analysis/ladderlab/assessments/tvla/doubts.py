"""The reasons why a t-test that finds nothing would prove nothing, even beside a control that fires."""

from contextlib import suppress
from typing import cast

import numpy as np
from numpy.typing import NDArray

from ladderlab.assessments.control import Twin, why_no_twin
from ladderlab.assessments.dirt import doubt_of
from ladderlab.assessments.result import moving_call
from ladderlab.assessments.tvla.sums import TTest
from ladderlab.campaign.setup import Setup
from ladderlab.core.errors import LadderlabError, warn
from ladderlab.core.wording import flag
from ladderlab.firmware.leakage import CLASSIC
from ladderlab.rigs.sim.marks import Varied
from ladderlab.rigs.sim.preflight import has_effect

QUIET_CONTROL = "the control found none either: take more traces, or check the rig"

_FEWEST_TO_JUDGE = 20
"""Smaller groups say too little about how they were dealt."""


def too_weak(test: TTest, setup: Setup, twin: Twin = "frozen", sizes: str = "") -> str | None:
    """Why this test had no chance, if its own figures or its firmware say so. `sizes` names its groups."""
    sizes = sizes or f"{test.sizes[0]:,} fixed and {test.sizes[1]:,} random traces"
    if not test.decidable:
        return f"{sizes} are too few at this order"
    if test.max_t == 0:
        return "the groups do not differ even by noise: check the probe"
    if test.fires:
        return None
    if test.untrusted is not None:
        return (
            f"|t| is {test.max_t:,.1f} at sample {np.abs(test.t).argmax():,}, which skewed noise alone "
            f"can give with {sizes}: take groups of equal size"
        )
    if look := test.passed:
        return (
            f"an earlier look, at {look.traces:,} traces, had |t| {look.max_t:,.1f} against a threshold of "
            f"{look.threshold:.2f}: check whether the set-up changed, and test again"
        )
    return why_no_twin(setup, twin)


def with_dirt(doubt: str | None, test: TTest, control: TTest | None) -> str | None:
    """The doubt that dirty traces raise, before any other."""
    if (dirty := doubt_of(test.flaws, control.flaws if control else ())) is None:
        return doubt
    other = doubt or (QUIET_CONTROL if control and not control.fires else None)
    return f"{dirty}; and {other}" if other else dirty


def misses_key(setup: Setup) -> str | None:
    """A control may fire on the public point, in a window of cycles where the key is not even used."""
    window = setup.window
    if window and (window.unit == "cycles" or window.slice) and not _has_effect(setup, "key"):
        return f"nothing in {window} depends on the key: choose other {flag(window.keyword)}"
    return None


def misses_input(setup: Setup) -> str | None:
    """Why the input that the test varies cannot show in its window, if it cannot."""
    window, varied = setup.window, str(setup.inputs.kind).rpartition("-")[2]
    if why := moving_call(setup):
        return why
    # A byte of the scalar can show early, in a word of RAM that it shares, and that makes a control fire.
    if varied == "key" and window and window.steps and window.stop <= (first := _blinding_steps(setup)):
        return (
            f"the key has no effect on the swaps of {window}, which handle only the blinding: "
            f"choose {flag('steps')} from {first} on"
        )
    if window and varied in ("key", "point") and not _has_effect(setup, cast(Varied, varied)):
        return f"the {varied} has no effect in {window}: choose other {flag(window.keyword)}"
    return None


def _blinding_steps(setup: Setup) -> int:
    """How many steps come before the first that handles a bit of the key."""
    variant = setup.firmware and setup.firmware.variant
    return variant.extra_steps if variant and variant.scalar == "blinded" else 0


def _has_effect(setup: Setup, varied: Varied) -> bool:
    with suppress(LadderlabError):  # a board can run code that the simulator cannot
        if setup.firmware and setup.window:
            return has_effect(setup.firmware, varied, setup.window, setup.timing, setup.model or CLASSIC)
    return True


def warn_of_groups(groups: NDArray[np.uint8], order: int) -> None:
    """Other tools' captures may break the test's assumptions, which ours meet by design."""
    smaller, larger = sorted(np.bincount(groups, minlength=2)[:2])
    if smaller < _FEWEST_TO_JUDGE:
        return
    if np.count_nonzero(groups[1:] != groups[:-1]) < smaller // 10:
        warn("the groups were recorded in blocks, not interleaved: drift will look like a leak")
    if order == 2 and larger > 3 * smaller:
        warn("the groups are of very different sizes, and the smaller one limits what order 2 can find")
