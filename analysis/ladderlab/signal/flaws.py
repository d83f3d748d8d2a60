"""What can be wrong with single traces, and the words for it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ladderlab.core.arrays import Indices
from ladderlab.core.schema import Document
from ladderlab.core.wording import counted, listed

Kind = Literal["flat", "clipped", "repeated", "outlying"]

_WHY: dict[Kind, str] = {
    "flat": "one value fills all or part of the trace, as after a missed trigger or a short read",
    "clipped": "samples sit at an end of the range, where no leak can show",
    "repeated": "every sample equals that of an earlier trace, which noise does not allow",
    "outlying": "samples lie far from those of the other traces, and their variance can swamp a leak",
}
_LISTED_ROWS = 1000
"""A flaw keeps the numbers of this many traces, so that a result stays small."""
_SPELT_RANGES = 6
"""A sentence spells out this many ranges of traces."""


@dataclass(frozen=True)
class Flaw(Document):
    """The traces that have one kind of flaw."""

    kind: Kind
    count: int
    rows: tuple[int, ...]
    """Their numbers, counted from 0. Only the first 1,000 are kept."""
    why: str
    left_out: int = 0
    """How many of them a t-test leaves out."""

    @classmethod
    def of(cls, kind: Kind, rows: Indices, left_out: int = 0) -> Flaw:
        return cls(kind, len(rows), tuple(rows[:_LISTED_ROWS].tolist()), _WHY[kind], left_out)

    @property
    def phrase(self) -> str:
        """The count, the kind and the rows.

        >>> Flaw.of("flat", np.array([3, 7, 8, 9])).phrase
        '4 traces are flat (rows 3 and 7-9)'
        """
        rows = np.array(self.rows)
        ranges = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1)[:_SPELT_RANGES]
        words = [f"{each[0]}-{each[-1]}" if len(each) > 1 else f"{each[0]}" for each in ranges]
        if rest := self.count - sum(map(len, ranges)):
            words.append(f"{rest:,} more")
        verb, noun = ("is", "row") if self.count == 1 else ("are", "rows")
        return f"{counted(self.count, 'trace')} {verb} {self.kind} ({noun} {listed(words)})"

    @property
    def sentence(self) -> str:
        return f"{self.phrase}: {self.why}."


def merged(flaws: Iterable[Flaw]) -> tuple[Flaw, ...]:
    """One flaw of each kind, from the flaws of different traces."""
    kinds: dict[Kind, Flaw] = {}
    for flaw in flaws:
        if (known := kinds.get(flaw.kind)) is not None:
            rows = tuple(sorted(known.rows + flaw.rows)[:_LISTED_ROWS])
            flaw = Flaw(flaw.kind, known.count + flaw.count, rows, flaw.why, known.left_out + flaw.left_out)
        kinds[flaw.kind] = flaw
    return tuple(kinds[kind] for kind in _WHY if kind in kinds)


def in_words(flaws: Sequence[Flaw]) -> str | None:
    """The flaws as a clause, or None if there is none."""
    return listed(flaw.phrase for flaw in flaws) or None
