"""Calls that are compared stage by stage, whether or not they keep in step."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ladderlab.assessments.masks.bench import Bench, Calls
from ladderlab.assessments.masks.stages import Stage
from ladderlab.core.arrays import Indices, Rows
from ladderlab.rigs.base import SIMULATOR, Inputs

MISSING = 255
"""Stands for the result of an instruction that a step does not execute."""

_HELD_COUNTS = 1 << 24
"""So many 16-bit counts are recorded at once, which is 32 MB."""
_DEVICES_AT_ONCE = 2 * SIMULATOR.lanes
"""So many whole calls take under a second on the slowest core, and progress is then reported."""


class Slots(NamedTuple):
    """Cycles of a step, each named by its instruction and by how many of that one's cycles came before it."""

    addresses: Indices
    counts: Indices

    def take(self, rows: Indices) -> Slots:
        return Slots(self.addresses[rows], self.counts[rows])


class Timetable:
    """When one device passes each stage. Its path is read only as far as it is asked for."""

    def __init__(self, bench: Bench, calls: Calls, addresses: Sequence[int]) -> None:
        self._bench, self._calls = bench, calls[:1]
        self._hits: dict[int, list[int]] = {address: [] for address in addresses}
        self._unread, self._last = self._read(), 0
        self._slots: dict[tuple[bytes, range], Indices] = {}

    def _read(self) -> Iterator[bool]:
        for first, piece in self._bench.path(self._calls):
            for address, hits in self._hits.items():
                cycles = np.flatnonzero(piece == address)
                before = np.where(cycles > 0, piece[cycles - 1], self._last)
                hits += (first + cycles[before != address]).tolist()
            self._last = int(piece[-1])
            yield True

    def cycle(self, stage: Stage) -> int | None:
        """The first cycle of the stage's instruction. It is None if the call never gets there."""
        hits = self._hits[stage.address]
        while len(hits) <= stage.nth and next(self._unread, False):
            pass
        return hits[stage.nth] if stage.nth < len(hits) else None

    def starts(self, marker: int, stop: int | None = None) -> list[int]:
        """The first cycle of each step before `stop`, or of all."""
        self.cycle(Stage(marker, 1 << 31 if stop is None else stop - 1))
        return self._hits[marker][:stop]

    def slots_of(self, marker: int, step: int) -> Slots:
        """All cycles of one step."""
        addresses = np.sort(self._bench.counters(self._calls, range(*self.starts(marker, step + 2)[-2:])))
        return Slots(addresses.astype(np.intp), np.arange(len(addresses)) - addresses.searchsorted(addresses))

    def cycles_of(self, marker: int, slots: Slots, steps: range) -> Indices:
        """The cycle of each slot in each of these steps, or -1: steps x slots."""
        if (key := (np.array(slots).tobytes(), steps)) not in self._slots:
            starts = self.starts(marker, steps.stop + 1)[steps.start :]
            table = np.full((len(steps), len(slots.addresses)), -1)
            for first, stop in _pieces(starts, _HELD_COUNTS // 4):
                counters = self._bench.counters(self._calls, range(starts[first], starts[stop]))
                wanted = np.flatnonzero(np.isin(counters, slots.addresses))
                step = np.searchsorted(starts[first:stop], starts[first] + wanted, "right") - 1
                names = step << 32 | counters[wanted]
                order = np.argsort(names, kind="stable")
                names, cycles = np.append(names[order], -1), np.append(starts[first] + wanted[order], -1)
                sought = np.arange(stop - first)[:, np.newaxis] << 32 | slots.addresses
                found = np.minimum(names[:-1].searchsorted(sought) + slots.counts, len(order))
                table[first:stop] = np.where(names[found] == sought, cycles[found], -1)
            self._slots[key] = table
        return self._slots[key]


def _pieces(starts: Sequence[int], cycles: int) -> Iterator[tuple[int, int]]:
    """The steps between these starts, in runs of at most so many cycles, or of one step."""
    first = 0
    while first < len(starts) - 1:
        stop = max(int(np.searchsorted(starts, starts[first] + cycles, "right")) - 1, first + 1)
        yield first, stop
        first = stop


@dataclass(frozen=True, eq=False)
class Batch:
    """The same call, such as the third since a reset, on several devices."""

    bench: Bench
    calls: Calls
    landmarks: tuple[int, ...]
    """The addresses of all stages, that of the steps first."""
    shared: Timetable | None = None
    """The timetable of all devices, if they keep in step."""
    before: Batch | None = None
    """The call that these devices made last."""

    def __len__(self) -> int:
        return len(self.calls)

    def __getitem__(self, rows: slice | Indices) -> Batch:
        return replace(self, calls=self.calls[rows], before=self.before and self.before[rows])

    @property
    def number(self) -> int:
        """Which call since the reset this is, from 1."""
        return self.before.number + 1 if self.before else 1

    def step(self, nth: int) -> Stage:
        return Stage(self.landmarks[0], nth, is_step=True)

    @cached_property
    def _ends(self) -> tuple[Rows, Indices]:
        ram, cycles = zip(*(self.bench.finish(self.calls[rows]) for rows in self._chunks()), strict=True)
        return np.concatenate(ram), np.concatenate(cycles)

    @property
    def cycles(self) -> int:
        """How long the longest call takes."""
        return int(self._ends[1].max())

    def timed(self, known: Sequence[Batch] = ()) -> Batch:
        """This batch with one timetable, if all its calls take equally long. A `known` one may lend it."""
        if np.ptp(self._ends[1]):
            return self
        lent = (other.shared for other in known if other.shared and other.cycles == self.cycles)
        timed = replace(self, shared=next(lent, None) or Timetable(self.bench, self.calls, self.landmarks))
        vars(timed)["_ends"] = self._ends
        return timed

    def then(self, inputs: Inputs) -> Batch:
        """The next call of these devices."""
        return Batch(self.bench, Calls(inputs, self._ends[0]), self.landmarks, before=self)

    @cached_property
    def _own_timetables(self) -> list[Timetable]:
        return [Timetable(self.bench, self.calls[row : row + 1], self.landmarks) for row in range(len(self))]

    @property
    def timetable(self) -> Timetable:
        """That of the first device."""
        return self.shared or self._own_timetables[0]

    def _chunks(self) -> list[slice]:
        return [slice(row, row + _DEVICES_AT_ONCE) for row in range(0, len(self), _DEVICES_AT_ONCE)]

    def _in_step(self) -> Iterator[tuple[Calls, Timetable]]:
        if self.shared:
            yield from ((self.calls[rows], self.shared) for rows in self._chunks())
        else:
            yield from ((self.calls[row : row + 1], each) for row, each in enumerate(self._own_timetables))

    def ram(self, stage: Stage, columns: Indices | slice = slice(None), later: int = 0) -> Rows | None:
        """The RAM at a stage, or so many cycles `later`. It is None if some device never gets there."""
        parts = []
        for calls, timetable in self._in_step():
            if (cycle := timetable.cycle(stage)) is None:
                return None
            parts.append(self.bench.ram_after(calls, max(cycle + later - 1, 0))[:, columns])
        return np.concatenate(parts)

    def result_ones(self, slots: Slots, steps: range) -> Rows:
        """How many bits are set in the ALU's result: devices x steps x slots."""
        parts = []
        for calls, timetable in self._in_step():
            cycles = timetable.cycles_of(self.landmarks[0], slots, steps)
            starts = timetable.starts(self.landmarks[0], steps.stop + 1)[steps.start :]
            part = np.full((len(calls), *cycles.shape), MISSING, np.uint8)
            for first, stop in _pieces(starts, _HELD_COUNTS // len(calls)):
                counts = self.bench.result_ones(calls, range(starts[first], starts[stop]))
                part[:, first:stop] = counts[:, (cycles[first:stop] - starts[first]).clip(0)]
            part[:, cycles < 0] = MISSING
            parts.append(part)
        return np.concatenate(parts)
