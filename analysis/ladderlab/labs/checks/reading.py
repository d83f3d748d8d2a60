"""The checks of labs 1 and 6, which read the swaps from one run."""

from __future__ import annotations

from typing import Any

import numpy as np

from ladderlab.labs.checks.frame import (
    bits_of,
    exercise,
    function,
    numbers,
    random,
    require,
    require_bits,
    require_close,
)
from ladderlab.labs.checks.victims import Victim, on_a_stranger, require_bits_as_given, require_reader
from ladderlab.labs.steps import split_steps
from ladderlab.operations import x25519 as curve
from ladderlab.store import Capture

_OWN_SWAPS = (20, 80, 140, 200)
_TIMED_VICTIMS = 64
"""An answer that cuts 123.9999 down to 123 does so for a good part of these."""


@exercise(1, 1)
def _swap_bits(victim: Victim, swap_bits: Any) -> None:
    for key in (curve.clamp(random().bytes(32)) for _ in range(8)):
        hint = "Step i compares key bits 254 - i and 255 - i."
        require_bits(function(swap_bits)(key), curve.swap_bits(key), hint)


@exercise(1, 2)
def _step_length(victim: Victim, length: Any, capture: Capture) -> None:
    hint = "that is not one step. Lower peaks come from multiplications, later ones from several steps."
    require_close(length, split_steps(capture).shape[2], hint, tolerance=0.01)


def _require_count(found: Any, right: int) -> None:
    count = float(numbers(found, ()))
    require(
        count != right - 1,
        f"{count:.0f} is one too few. If you used int() or //, they cut {right - 1}.9999 down: use round().",
    )
    hint = f"it does not swap {count:,.1f} times. What does the line give for no swap, and add for each?"
    require(abs(count - right) < 0.5, hint)


@exercise(1, 3)
def _swap_count(victim: Victim, count_swaps: Any, *timings: Any) -> None:
    if not timings:  # a notebook of the first release hands in the count
        return _require_count(count_swaps, victim.swaps().count("1"))
    own_swaps, own_cycles, cycles = timings
    _require_count(function(count_swaps)(own_swaps, own_cycles, cycles), victim.swaps().count("1"))
    for _ in range(_TIMED_VICTIMS):
        rest, each, swaps = map(int, random().integers([500_000, 100, 90], [9_000_000, 900, 160]))
        line = [rest + each * count for count in _OWN_SWAPS]
        with on_a_stranger():
            _require_count(count_swaps(list(_OWN_SWAPS), line, rest + each * swaps), swaps)
    return None


@exercise(1, 4)
def _by_eye(victim: Victim, bits: Any) -> str:
    hint = "A row that swaps starts like row 0, and its arithmetic comes later."
    return require_bits(bits, victim.swaps(12), hint)


@exercise(1, 5)
def _by_duration(victim: Victim, read: Any, *durations: Any) -> str:
    hint = "Put the threshold between the two durations."
    if not callable(read):
        return require_bits_as_given(victim, read, durations, hint, 1.0)
    return require_reader(victim, read, np.asarray(*durations), hint, 1.0)


@exercise(6, 1)
def _points_of_interest(victim: Victim, most_varying: Any) -> None:
    hint = "these are not the columns with the largest variance, in the order of time."
    for count in (2, 3, 5, 6):
        spreads = random().permutation(1.5 ** np.arange(9))
        rows = random().normal(0, 1, (200, 9))
        # One spike gives a column that varies little the widest range.
        rows[:, np.argsort(spreads)[-count - 1]] = np.arange(200) == 7
        rows = rows / rows.std(axis=0) * spreads + random().uniform(0, 900, 9)
        require_close(function(most_varying)(rows, count), np.sort(np.argsort(spreads)[-count:]), hint)


@exercise(6, 2)
def _two_means(victim: Victim, two_means: Any) -> None:
    for (lower, upper), case in (
        ((np.linspace(-5, -1, 150), np.linspace(1, 5, 150)), "the groups are alike"),
        ((np.linspace(-2, 2, 30), np.linspace(6, 10, 270)), "most values are in the upper group"),
        ((np.linspace(-2, 2, 270), np.linspace(6, 10, 30)), "most values are in the lower group"),
        ((np.linspace(-1, 1, 150), np.linspace(8, 22, 150)), "one group is wide, and the centres must move"),
    ):
        order = random().permutation(300)
        values = np.r_[lower, upper][order] * random().uniform(1, 50) + random().uniform(-900, 900)
        hint = f"it fails when {case}. The upper group must get True."
        require_close(function(two_means)(values), order >= len(lower), hint)


def _labels_like(upper: Any, bits: str, flipped: bool) -> Any:
    """These bits as labels, in the form that the student's `two_means` gives."""
    labels = np.array([(bit == "1") != flipped for bit in bits]).astype(np.asarray(upper).dtype)
    return type(upper)(labels.tolist()) if isinstance(upper, list | tuple) else labels


@exercise(6, 3)
def _clustering(victim: Victim, read_swaps: Any, upper: Any) -> str:
    read, groups, hint = function(read_swaps), bits_of(upper), "Give each group one bit."
    own = victim.swaps(len(groups))
    # The sign of a principal component is arbitrary, so a right answer works with both.
    for flipped in (False, True):
        require_bits(read(_labels_like(upper, own, flipped)), own, hint)
        for swaps in victim.strangers(len(groups)):
            with on_a_stranger():
                require_bits(read(_labels_like(upper, swaps, flipped)), swaps, hint)
    hint = "Your function is right, so the groups are not: run the cells above again."
    remark = require_bits(read(upper), own, hint, victim.share)
    if len(own) == curve.STEPS and bits_of(read(_labels_like(upper, "0" + own[1:], False))) != own:
        remark += " It trusts the group of step 0, so it will fail on a trace of `base`."
    return remark
