"""The noise-free counts of a power model's terms around some cycles, for as little simulation as possible.

The simulator reaches a cycle only from the start of the run, so cycles that lie close share one stretch.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ladderlab.assessments.cause.listing import Listing
from ladderlab.core.progress import Progress
from ladderlab.firmware.leakage import MAX_OFFSET
from ladderlab.rigs.base import SIMULATOR, Inputs
from ladderlab.rigs.sim.buses import Buses

Counts = NDArray[np.uint8]
"""Terms x runs x cycles."""

LABEL = "Finding causes"
BEFORE = 48
"""So many cycles before an instruction show whether the runs are in step, and what a bus last carried."""
_RECORDED = 6
"""A cycle that is recorded takes about as long as so many more that are only run."""
START = 50_000
"""A run's cycles before its trigger: the request on the serial line, and in a window of steps the set-up."""
_MAX_COUNTS = 1 << 25
"""A stretch of so many 16-bit counts takes 64 MB."""


def _stretches(cycles: Sequence[int], behind: int, runs: int) -> list[list[int]]:
    """The cycles in order, split wherever it is cheaper to start again than to record the gap."""
    stretches: list[list[int]] = []
    for cycle in sorted(cycles):
        is_near = stretches and _RECORDED * (cycle - behind - stretches[-1][-1]) < START + stretches[-1][-1]
        if is_near and (cycle - stretches[-1][0]) * runs < _MAX_COUNTS:
            stretches[-1].append(cycle)
        else:
            stretches.append([cycle])
    return stretches


def cost(cycles: Sequence[int], behind: int, terms: int, runs: int) -> int:
    """The work of `count_around`, in cycles that one set of lanes runs without recording."""
    each = sum(
        START + stretch[-1] + _RECORDED * (stretch[-1] - stretch[0] + behind)
        for stretch in _stretches(cycles, behind, runs)
    )
    return each * -(-terms // 2) * -(-runs // SIMULATOR.lanes)


def affordable(cycles: Sequence[int], behind: int, terms: int, runs: int, budget: int) -> list[int]:
    """As many of the cycles as the budget allows, with a preference for those that are listed first."""
    if cost(cycles, behind, terms, runs) <= budget:
        return list(cycles)
    chosen: list[int] = []
    for cycle in cycles:
        if cost([*chosen, cycle], behind, terms, runs) <= budget:
            chosen.append(cycle)
    return chosen


def count_around(
    listing: Listing,
    inputs: Inputs,
    terms: Sequence[str],
    cycles: Sequence[int],
    behind: int,
    progress: Progress,
) -> Iterator[tuple[int, Counts]]:
    """Each cycle with its counts, from `behind` cycles before it to `MAX_OFFSET` after it.

    A cycle is left out if some run's cycles around it are of other classes than the first run's.
    """
    buses, steps = Buses(listing.rig.simulator, inputs, listing.window), np.arange(-behind, MAX_OFFSET + 1)
    stretches = _stretches(cycles, behind, len(inputs))
    for done, stretch in enumerate(stretches):
        at, parts = np.array(stretch), []
        for first in range(0, len(terms), 2):
            progress(LABEL, done, len(stretches))
            wanted = at[:, None] + steps
            classes, counts = buses.pair_at(terms[first : first + 2], wanted.clip(0))
            # Nothing is known of the cycles before the trigger's rise.
            parts.append(counts * (wanted >= 0))
            in_step = (classes == classes[0]).all(axis=(0, 2))
            at, parts = at[in_step], [part[:, :, in_step] for part in parts]
            if not len(at):
                break
        together = np.concatenate(parts)
        yield from ((cycle, together[:, :, index]) for index, cycle in enumerate(at.tolist()))
