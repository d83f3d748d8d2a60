"""An image's RAMs beside the main one, for those who look at what a call leaves, or carry it to the next."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ladderlab.core.arrays import Rows
from ladderlab.firmware.spans import Spans

_SMALL = 64 << 10
"""A larger RAM, such as one for a display, is slow to copy. It is left out unless a run uses it."""


class OtherRams(Spans):
    """They are the first columns of a table of RAM, and of the reply to a job that reads them first."""

    @classmethod
    def among(cls, rams: Sequence[range], used: Callable[[], Sequence[int]]) -> OtherRams:
        """`used` gives the addresses that one run reads or writes."""
        addresses = used() if any(len(ram) > _SMALL for ram in rams) else ()
        return cls(ram for ram in rams if len(ram) <= _SMALL or any(at in ram for at in addresses))

    @property
    def stretches(self) -> list[tuple[int, int]]:
        """What a job's `read_first` takes."""
        return [(ram.start, len(ram)) for ram in self.ranges]

    def blocks(self, table: Rows, main: int) -> list[tuple[int, Rows]]:
        """What a call writes to restore a table, whose other columns lie from the address `main` on."""
        parts = np.hsplit(table, np.cumsum([len(ram) for ram in self.ranges], dtype=np.intp))
        starts = [*(ram.start for ram in self.ranges), main]
        return [(start, np.ascontiguousarray(part)) for start, part in zip(starts, parts, strict=True)]
