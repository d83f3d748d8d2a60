"""The cycles in which a simulated run is inside a function. They count from the trigger's rise."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache

import numpy as np

from ladderlab.core.arrays import Indices, Mask
from ladderlab.firmware.cores import Flow
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.columns import Counters
from ladderlab.rigs.sim.simulator import Simulator

# A run is followed in pieces, which grow from about a set-up's length to 32 MB.
_FIRST_PIECE, _LARGEST_PIECE = 1 << 16, 1 << 23


def pieces(simulator: Simulator, run: Inputs, stop: int) -> Iterator[Counters]:
    """A run's cycles up to `stop`, a piece at a time, with the trigger high throughout."""
    job, start, size = simulator.job(run), 0, _FIRST_PIECE
    while start < stop:
        piece = simulator.program_counters(job, start, min(size, stop - start))
        if len(piece):
            yield piece
        if len(piece) < size:
            return
        start, size = start + size, min(4 * size, _LARGEST_PIECE)


class _Follower:
    """Keeps the return address of each open call, so that recursion of any depth finds its way back.

    A function that is entered by a jump, as in a tail call, returns with the call in which that happened.
    A jump to a function's own start is a loop, and no call. Nor is a jump from one of its clones to another,
    or its call of a part that the compiler split off it.
    """

    def __init__(
        self, firmware: Firmware, entries: Collection[int], parts: Collection[int], *, as_struck: bool
    ) -> None:
        self._parts, self._as_struck = parts, as_struck
        self._program, self._core, self._entries = firmware.program, firmware.target.core, set(entries)
        self._flow, self._function = cache(self._decode), cache(self._program.function_start)
        self._backs: list[int] = []
        self._awaited: Counter[int] = Counter()
        self._open: list[tuple[int, int]] = []
        """The depth and the number of each call of the function that has not returned."""
        self._last: Counters = np.empty(0, np.uint32)
        self.cycles = 0
        self.spans: list[list[int]] = []
        """The first cycle of each call, and the first after it. That is 0 until it returns."""

    def follow(self, piece: Counters) -> None:
        if not self.cycles and int(piece[0]) in self._entries:
            self._enter(0)
        counters, first = np.concatenate([self._last, piece]), self.cycles - len(self._last)
        self._last, self.cycles = piece[-1:], self.cycles + len(piece)
        turns = self._turns(counters)
        jumps = zip(counters[turns - 1].tolist(), counters[turns].tolist(), strict=True)
        if self._as_struck:
            starts = np.flatnonzero(np.concatenate([[True], counters[1:] != counters[:-1]]))
            turns = starts[np.searchsorted(starts, turns) - 1] + 1
        for cycle, (source, destination) in zip((first + turns).tolist(), jumps, strict=True):
            flow, following = self._flow(source)
            is_call = flow == "call" and destination != following
            if is_call:
                self._backs.append(following)
                self._awaited[following] += 1
            elif flow == "indirect" and self._awaited[destination]:
                self._return(destination, cycle)
                continue
            if destination in self._entries:
                caller = self._function(source)
                is_split = destination in self._parts and caller not in self._parts
                if caller not in self._entries or (is_call and not is_split):
                    self._enter(cycle)

    def _enter(self, cycle: int) -> None:
        self._open.append((len(self._backs), len(self.spans)))
        self.spans.append([cycle, 0])

    def _return(self, destination: int, cycle: int) -> None:
        """Calls that never return, such as a Cortex-M0's far jumps, are closed on the way."""
        back = None
        while back != destination:
            self._awaited[back := self._backs.pop()] -= 1
        while self._open and self._open[-1][0] > len(self._backs):
            self.spans[self._open.pop()[1]][1] = cycle

    def _turns(self, counters: Counters) -> Indices:
        """The cycles that follow a call or an indirect jump, or that start the function."""
        moves = np.flatnonzero(counters[1:] != counters[:-1])
        sources, is_entry = counters[moves], np.isin(counters[moves + 1], list(self._entries))
        code = self._program.code_space
        slots = code.index(sources) >> 1
        leaves = np.zeros(int(slots.max(initial=0)) + 1, np.bool_)
        leaves[slots] = True
        used = np.flatnonzero(leaves)
        leaves[used] = [self._flow(address)[0] != "plain" for address in code.address(2 * used).tolist()]
        return np.asarray(moves[leaves[slots] | is_entry] + 1)

    def _decode(self, address: int) -> tuple[Flow, int]:
        flow, size = self._core.flow(self._program.code_around(address).words(address))
        return flow, address + size


def calls_of(
    simulator: Simulator,
    run: Inputs,
    entries: Collection[int],
    *,
    parts: Collection[int] = (),
    stop: int | None = None,
    until: int | None = None,
    as_struck: bool = False,
) -> Indices:
    """A row for each call, in the first run, of the code at any of `entries`: its start and its stop.

    Those of them that are `parts` were split off the others.
    The run is followed to the cycle `stop`, or until the call with the index `until` has returned.
    A fault strikes the next instruction to start, so `as_struck` gives the cycles whose faults hit the call.
    """
    follower = _Follower(simulator.firmware, entries, parts, as_struck=as_struck)
    for piece in pieces(simulator, run[:1], simulator.limit if stop is None else stop):
        follower.follow(piece)
        if until is not None and until < len(follower.spans) and follower.spans[until][1]:
            break
    return np.array([(start, end or follower.cycles) for start, end in follower.spans], np.intp).reshape(
        -1, 2
    )


def within(spans: Indices, cycles: Indices) -> Mask:
    """Which of `cycles` lie in one of these calls, none of which lies in another."""
    return np.asarray(np.searchsorted(spans.ravel(), cycles, "right") % 2 == 1)
