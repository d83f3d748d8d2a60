"""What the Rust engine is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderlab import _engine
from ladderlab.core.arrays import Rows
from ladderlab.core.errors import InputError
from ladderlab.rigs.sim.probe import Probe

Segments = Sequence[tuple[int, bytes]]


class Call(NamedTuple):
    """Write `memory`, call a function, and at its return read the bytes `read` (address and size)."""

    function: int
    arguments: Sequence[int]
    stack_top: int
    memory: Sequence[tuple[int, Rows]]
    read: tuple[int, int]
    results: Sequence[int] = ()
    """Registers whose bytes follow those that were read, as indices into `Simulator.registers`."""
    setup: tuple[int, tuple[int, int]] | None = None
    """A function that runs first, with the trigger low, and the bytes that are put back after it."""


class Job(NamedTuple):
    start: Rows | Call
    """The bytes that each run is sent, or a call."""
    runs: int
    limit: int
    """The most cycles that a run may take."""
    threads: int
    read_first: Sequence[tuple[int, int]] = ()
    """Stretches of other RAMs, as address and size, that a call reads before its own bytes."""

    def part(self, rows: slice) -> Job:
        """The job that has only these of the runs."""
        start = self.start
        if isinstance(start, Call):
            start = start._replace(memory=[(address, table[rows]) for address, table in start.memory])
        else:
            start = start[rows]
        return self._replace(start=start, runs=len(range(self.runs)[rows]))


class Recording(NamedTuple):
    probe: Probe
    skip: int
    """The cycles from the trigger's rise to the window."""
    cycles: int
    seeds: Rows
    finish: bool
    """Whether to go on after the window."""
    sink: NDArray[np.int16] | tuple[_engine.Moments, NDArray[np.uint8]]


class Outcomes(NamedTuple):
    """How runs ended, with a row for each."""

    replies: Rows
    """What the firmware sent, or the memory that a call read."""
    lengths: NDArray[np.int64]
    returned: NDArray[np.int64]
    cycles: NDArray[np.int64]
    """How long the trigger was high, or the call took."""
    lowest_stack: NDArray[np.int64]
    finished: NDArray[np.bool_]
    failures: dict[int, tuple[str, int, str]]
    """The kind, address and message of each failure, by run."""

    @classmethod
    def joined(cls, parts: Sequence[Outcomes]) -> Outcomes:
        """The outcomes of several jobs without failures, one after another."""
        width = max(part.replies.shape[1] for part in parts)
        replies = [np.pad(part.replies, ((0, 0), (0, width - part.replies.shape[1]))) for part in parts]
        columns = zip(*(part[1:-1] for part in parts), strict=True)
        lengths, returned, cycles, lowest_stack, finished = map(np.concatenate, columns)
        return cls(np.concatenate(replies), lengths, returned, cycles, lowest_stack, finished, {})


class More(NamedTuple):
    """What an image for another board has beside one flash and one RAM."""

    flash: Sequence[range] = ()
    ram: Sequence[range] = ()
    code: Sequence[range] = ()
    """The instructions in RAM and in those further pieces of flash."""
    peripherals: Sequence[range] = ()
    """Where a write that no modelled peripheral takes is ignored."""


def load_image(
    chip: Mapping[str, Any],
    flash: Segments,
    timing: str | None = None,
    *,
    ram: Segments = (),
    stack_limit: int = 0,
    declassified: int | None = None,
    more: More | None = None,
) -> _engine.Simulator:
    """A chip at power-on. `chip` is a target's table of that name, whose first timing is the default."""
    settings = {
        "timing": timing or chip["timings"][0],
        "stack_limit": stack_limit,
        "declassified": declassified,
        "more": [[[it.start, len(it)] for it in spans] for spans in more or More()],
    }
    try:
        return _engine.Simulator({**chip, **settings}, flash, ram)
    except (ValueError, OverflowError) as error:
        raise InputError(f"cannot simulate this image: {error}") from error
