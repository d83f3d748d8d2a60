"""From samples over the threshold to places in the source."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ladderlab.assessments.cause import Listing
from ladderlab.assessments.cause.aligned import AlignedListing
from ladderlab.assessments.cause.listing import Reached
from ladderlab.assessments.place import Cause, Frame, Place
from ladderlab.assessments.tvla.sums import TTest
from ladderlab.core.errors import LadderlabError, warn
from ladderlab.core.schema import Document, Named
from ladderlab.core.window import Window

# Without firmware, leaking samples this close are one peak. In a long trace the gap grows.
_GAP = 8
_MAX_STRETCHES = 10_000


@dataclass(frozen=True)
class Peak(Document):
    """A place that leaks: a source line as reached from one call; without firmware, a run of samples."""

    sample: int
    """Where |t| is largest."""
    t: float
    samples: int
    """How many of its samples pass the threshold."""
    confirmed: bool | None
    """Whether both halves of the traces show it. None where the halves were not kept."""
    step: int | None = None
    function: str | None = None
    file: str | None = None
    line: int | None = None
    caller: str | None = None
    """The file and line of the nearest call from C."""
    waived: str | None = None
    """The reason that a waiver gives."""
    address: int | None = None
    """This and the next four fields are those of its `cause`."""
    instruction: str | None = None
    stack: tuple[Named[Frame], ...] = ()
    term: str | None = None
    explanation: str | None = None

    @property
    def cause(self) -> Cause | None:
        """The instruction that leaks. With a term, it may lie some cycles from the sample and its line."""
        if self.address is None:
            return None
        return Cause(self.address, self.instruction, self.stack, self.term, self.explanation)

    def caused_by(self, cause: Cause) -> Peak:
        return replace(self, **vars(cause))

    def place(self, order: int) -> Place:
        return Place(self.function, self.file, self.line, f"order-{order}", self.caller)


FindListing = Callable[[], Listing | AlignedListing | None]
"""Gives what ran at each sample, which takes a simulation. It holds no rig, so a result may keep it."""


def listing_or_warning(find: FindListing) -> Listing | AlignedListing | None:
    """A leak is still one if the simulator cannot place it."""
    try:
        return find()
    except LadderlabError as error:
        warn(f"the peaks have no source lines: {error}")
        return None


def find_peaks(test: TTest, listing: Listing | AlignedListing | None, window: Window | None) -> list[Peak]:
    """Every place that leaks, strongest first."""
    if not test.fires:
        return []
    length = len(test.t)
    over = test.leaking
    sizes = np.abs(test.t[over])
    places: list[Reached] = []
    if listing is None:
        opens = np.diff(over, prepend=over[0]) > max(_GAP, length // _MAX_STRETCHES)
        owners = np.cumsum(opens.astype(np.intp))
    else:
        owners, places = listing.places(over, length)
    counts = np.bincount(owners)
    largest = np.zeros(len(counts))
    np.maximum.at(largest, owners, sizes)
    tops = np.flatnonzero(sizes == largest[owners])
    tops = over[tops[np.unique(owners[tops], return_index=True)[1]]]
    agreed = None if test.confirmed is None else np.bincount(owners, test.confirmed[over]) > 0
    causes = listing.causes(tops, length) if listing else []

    peaks = []
    for owner in np.argsort(-largest, kind="stable"):
        sample = int(tops[owner])
        fields: dict[str, Any] = {}
        if window is not None and window.unit == "steps":
            fields["step"] = window.start + sample * (window.stop - window.start) // length
        if places:
            function, file, line, _, caller = places[owner].place
            fields |= {
                "function": function,
                "file": file,
                "line": line,
                "caller": caller,
                **vars(causes[owner]),
            }
        confirmed = None if agreed is None else bool(agreed[owner])
        peaks.append(Peak(sample, float(test.t[sample]), int(counts[owner]), confirmed, **fields))
    return peaks
