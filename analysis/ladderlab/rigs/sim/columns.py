"""Lines up runs that are out of step, by the instruction that each cycle belongs to.

An instruction that every run executes equally often is an anchor, and each of its cycles has a column. What
lies between two anchors is a gap. There, a column is the nth cycle of one instruction, and a run may lack it.
Each gap also has a column that stands for the path through it, so that lining the runs up cannot hide that
the path depends on what a test varies.

An instruction whose operands decide its time can be an anchor by its last cycle, which has its result. The
cycles before that are always a gap, even if no probe run showed them to vary: see `mark_waits`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Indices, Mask
from ladderlab.firmware.spans import Spans

Counters = NDArray[np.uint32]
"""The instruction behind each cycle of one run."""
Samples = NDArray[np.int16]
"""One run's samples, with a row for each cycle and a column for each phase."""

# The key of a gap's column holds, from the top down, the gap, the instruction's slot and its count.
_COUNT_BITS, _SLOT_BITS = 16, 21
_GAP_SHIFT = _COUNT_BITS + _SLOT_BITS
_LAST_SLOT, _LAST_COUNT = (1 << _SLOT_BITS) - 1, (1 << _COUNT_BITS) - 1
MOST_CYCLES = 1 << (63 - _GAP_SHIFT)
"""The longest run that can be lined up."""
_WAITING_LOOP = 32
"""A loop of up to this many instructions may run a varying number of times. Field work needs more."""
_PATH_VALUES = 1021
"""A path is reduced to one of this many values. A prime keeps loops of any length apart."""


class Astray(NamedTuple):
    """Why some runs cannot be lined up, and an instruction at which that shows."""

    why: str
    address: int


@dataclass(frozen=True)
class Columns:
    """The columns of some probe runs, in the order of time. `fit` makes them."""

    code: Spans
    is_anchor: Mask
    """For each even address of `code`, whether it is an anchor. The last entry is for all others."""
    path: Counters
    """The anchors' cycles, from the start of the run to the last that has a column."""
    first: int
    """The first of them that has a column."""
    keys: NDArray[np.int64]
    """The sorted keys of the columns in gaps."""
    gaps: Indices
    """Each gap, as the number of anchor cycles before it."""
    order: Indices
    """The columns in the order of time, as indices into the anchors, then the keys, then the gaps."""
    probes: NDArray[np.int32]
    """For each column, a probe run that has it."""
    cycles: NDArray[np.int32]
    """For each column, its cycle in that run."""
    reach: int
    """The most cycles that a probe run took to pass the last column."""
    astray: Astray | None
    """Code whose columns do not hold the same work in every run."""

    def __len__(self) -> int:
        return len(self.order)

    def cut(self, counters: Counters, trace: Samples, usual: Samples, start: int = 0) -> Samples:
        """One run's samples on the columns. `trace` begins at the cycle `start`, and `usual` fills gaps.

        A run that leaves the anchors' path is taken as it is, as it would be by a test that aligns nothing.
        """
        anchors, between, keys = _split(counters, self.code, self.is_anchor, len(self.path))
        cycles, paths = self.cycles.astype(np.intp), None
        count = len(self.path) - self.first
        if np.array_equal(counters[anchors], self.path):
            cycles = np.full(len(self), -1)
            cycles[:count] = anchors[self.first :]
            slots, known = _look_up(self.keys, keys)
            cycles[count + slots[known]] = between[known]
            cycles = cycles[self.order]
            slots, known = _look_up(self.gaps, keys >> _GAP_SHIFT)
            paths = np.bincount(slots[known], 1 + (keys[known] >> _COUNT_BITS & _LAST_SLOT), len(self.gaps))
        cycles -= start
        row = np.take(trace, cycles, axis=0, mode="clip")
        lacking = np.flatnonzero((cycles < 0) | (cycles >= len(trace)))
        row[lacking] = usual[lacking]
        row[self.path_columns] = 0 if paths is None else (paths % _PATH_VALUES)[:, np.newaxis]
        return row

    @cached_property
    def path_columns(self) -> Indices:
        """The column of each gap's path."""
        return np.flatnonzero(self.order >= len(self) - len(self.gaps))


def mark_waits(counters: Counters, uneven: Sequence[int]) -> Counters:
    """Give the waiting cycles of the 4-byte instructions at `uneven` the odd address of their last byte."""
    if uneven:
        counters[:-1][(counters[:-1] == counters[1:]) & np.isin(counters[:-1], uneven)] += 3
    return counters


def _look_up(table: NDArray[np.int64], wanted: NDArray[np.int64]) -> tuple[Indices, Mask]:
    """Where each wanted value stands in a sorted table, and whether it is there at all."""
    slots = np.searchsorted(table, wanted)
    return slots, np.append(table, -1)[slots] == wanted


def _slots(counters: Counters, code: Spans, size: int) -> NDArray[np.uint32]:
    """Each instruction's place in a table of the even addresses of `code`. The last is for all others."""
    return np.minimum(code.index(counters) >> 1, size - 1)


def _split(
    counters: Counters, code: Spans, is_anchor: Mask, most: int
) -> tuple[Indices, Indices, NDArray[np.int64]]:
    """The first `most` anchor cycles of a run; and the cycles in the gaps around them, with their keys."""
    slots = _slots(counters, code, len(is_anchor))
    anchored = is_anchor[slots]
    anchors = np.flatnonzero(anchored)
    between = np.flatnonzero(~anchored[: anchors[most] if most < len(anchors) else None])
    stems = (between - np.arange(len(between))) << _SLOT_BITS | slots[between]
    order = np.argsort(stems, kind="stable")
    stems, between = stems[order], between[order]
    nth = np.arange(len(stems)) - np.searchsorted(stems, stems)
    return anchors[:most], between, stems << _COUNT_BITS | np.minimum(nth, _LAST_COUNT)


def fit(
    counters_of: Callable[[int], Counters], runs: int, code: Spans, cycles: range | None
) -> Columns | Astray:
    """The columns of so many probe runs, for these `cycles` of the first, or for all."""
    size = min(len(code) // 2, _LAST_SLOT) + 1
    counts = [np.bincount(_slots(counters_of(run), code, size), minlength=size) for run in range(runs)]
    is_anchor = (np.ptp(counts, axis=0) == 0) & (counts[0] > 0)
    reference = counters_of(0)
    is_anchor[_slots(reference[reference % 2 == 1], code, size)] = False
    anchors = np.flatnonzero(is_anchor[_slots(reference, code, size)])
    first, stop = (
        (0, len(anchors)) if cycles is None else np.searchsorted(anchors, [cycles.start, cycles.stop])
    )
    path, found, reach = reference[anchors[:stop]], [], 0
    for run in range(runs):
        counters = counters_of(run)
        its_anchors, between, keys = _split(counters, code, is_anchor, stop)
        for place in np.flatnonzero(counters[its_anchors] != path)[:1]:
            return Astray("they execute the same instructions in different orders", int(path[place]))
        inside = keys >> _GAP_SHIFT >= first
        found.append((keys[inside], np.full(np.count_nonzero(inside), run), between[inside]))
        reach = max(reach, 1 + its_anchors.max(initial=0), 1 + between.max(initial=0))
    every_key, its_probe, its_cycle = map(np.concatenate, zip(*found, strict=True))
    keys, where, sharers = np.unique(every_key, return_index=True, return_counts=True)
    gaps, opening = np.unique(keys >> _GAP_SHIFT, return_index=True)

    chosen = np.concatenate([where, where[opening]])
    probes = np.concatenate([np.zeros(stop - first, int), its_probe[chosen]])
    times = np.concatenate([anchors[first:stop], its_cycle[chosen]])
    stages = np.concatenate([2 * np.arange(first, stop) + 1, 2 * (every_key[chosen] >> _GAP_SHIFT)])
    order = np.lexsort((times, probes, stages))
    return Columns(
        code,
        is_anchor,
        path,
        int(first),
        keys,
        gaps,
        order,
        probes[order].astype(np.int32),
        times[order].astype(np.int32),
        int(reach),
        _drifting(keys, sharers, code),
    )


def _drifting(keys: NDArray[np.int64], sharers: Indices, code: Spans) -> Astray | None:
    """Much code that repeats a varying number of times. Its nth round may do other work in each run."""
    stems = keys >> _COUNT_BITS
    looping = np.unique(stems[1:][(stems[1:] == stems[:-1]) & (sharers[1:] != sharers[:-1])])
    _, opening, sizes = np.unique(looping >> _SLOT_BITS, return_index=True, return_counts=True)
    if sizes.max(initial=0) <= _WAITING_LOOP:
        return None
    address = int(code.address(2 * (looping[opening[[sizes.argmax()]]] & _LAST_SLOT))[0])
    return Astray("they repeat a long stretch of code a varying number of times", address)
