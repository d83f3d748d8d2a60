"""From samples over the threshold to places in the source."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.assessments.calibration.placing import Placement
from ladderlab.assessments.place import Place
from ladderlab.assessments.tvla.sums import TTest
from ladderlab.core.schema import Document
from ladderlab.core.window import Window
from ladderlab.firmware.elf import Location, Program
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.rig import SimulatedRig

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

    def place(self, order: int) -> Place:
        return Place(self.function, self.file, self.line, f"order-{order}", self.caller)


class Listing:
    """What ran at each sample of a window, learnt from one simulated run.

    Without a `placement`, a board's samples are mapped to cycles by their share of the window.
    """

    def __init__(
        self, rig: SimulatedRig, inputs: Inputs, window: Window, placement: Placement | None = None
    ) -> None:
        self.placement = placement
        window = placement.window if placement else window
        self._program: Program = rig.firmware.program
        self._counters = rig.program_counters(inputs, window)
        # Every swap bit but the first is the opposite under this key.
        other = replace(inputs, keys=inputs.keys ^ np.uint8(0x55))
        self.same_for_all_keys = np.array_equal(self._counters, rig.program_counters(other, window))
        self._addresses = np.unique(self._counters)
        self._locations = [self._program.locate(int(address)) for address in self._addresses]
        self._starts, self._callers = self._follow_calls()

    def places(
        self, samples: NDArray[np.intp], length: int
    ) -> tuple[NDArray[np.intp], list[tuple[Location, str]]]:
        """For samples of a trace of this length, their indices into a list of (location, caller)."""
        if self.placement:
            positions = self.placement.cycles(samples)
        else:
            positions = samples.astype(np.intp) * len(self._counters) // length
        lines, line_of = _numbered(self._locations)
        callers, caller_of = _numbered(self._callers)
        line = line_of[np.searchsorted(self._addresses, self._counters[positions])]
        caller = caller_of[np.searchsorted(self._starts, positions, "right") - 1]
        pairs, indices = np.unique(line * len(callers) + caller, return_inverse=True)
        return indices, [(lines[pair // len(callers)], callers[pair % len(callers)]) for pair in pairs]

    def _follow_calls(self) -> tuple[NDArray[np.intp], list[str]]:
        """The samples at which the function changes, and from each on, the nearest call from C."""
        _, function_of = _numbered([location.function for location in self._locations])
        slots = np.searchsorted(self._addresses, self._counters).astype(np.int32)
        functions = function_of.astype(np.int32)[slots]
        starts = np.concatenate([[0], np.flatnonzero(functions[1:] != functions[:-1]) + 1])
        stack: list[tuple[str, str]] = []
        frames = []
        for start in starts:
            name = self._locations[slots[start]].function
            names = [function for function, _ in stack]
            if name in names:
                del stack[names.index(name) + 1 :]
            elif stack and self._is_entry(name, int(self._counters[start])):
                site = self._locations[slots[start - 1]]
                from_c = site.line and site.file.endswith((".c", ".h"))
                stack.append((name, f"{site.file}:{site.line}" if from_c else stack[-1][1]))
            elif stack and not self._locations[slots[start - 1]].file.endswith((".c", ".h")) and stack[-1][1]:
                stack[-1] = (name, stack[-1][1])  # assembly that jumps into the middle of other assembly
            else:  # a return to a caller from before the window
                stack = [(name, "")]
            frames.append(stack[-1])
        # The window opens inside a function, whose call may be seen only when it comes round again.
        seen = {frame for frame in frames if frame[1]}
        calls = Counter(name for name, _ in seen)
        only = {name: caller for name, caller in seen if calls[name] == 1}
        return starts, [caller or only.get(name, "") for name, caller in frames]

    def _is_entry(self, function: str, address: int) -> bool:
        return address < 2 or self._program.locate(address - 2).function != function


def _numbered(values: list[Any]) -> tuple[list[Any], NDArray[np.intp]]:
    """The distinct values, and each value's index among them."""
    numbers: dict[Any, int] = {}
    indices = np.array([numbers.setdefault(value, len(numbers)) for value in values], np.intp)
    return list(numbers), indices


def find_peaks(test: TTest, listing: Listing | None, window: Window | None) -> list[Peak]:
    """Every place that leaks, strongest first."""
    if not test.fires:
        return []
    length = len(test.t)
    over = np.flatnonzero((test.t > test.threshold) | (test.t < -test.threshold))
    sizes = np.abs(test.t[over])
    places: list[tuple[Location, str]] = []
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

    peaks = []
    for owner in np.argsort(-largest, kind="stable"):
        sample = int(tops[owner])
        fields: dict[str, Any] = {}
        if window is not None and window.unit == "steps":
            fields["step"] = window.start + sample * (window.stop - window.start) // length
        if places:
            location, caller = places[owner]
            function, file, line, *_ = Place.at(location)
            fields |= {"function": function, "file": file, "line": line, "caller": caller or None}
        confirmed = None if agreed is None else bool(agreed[owner])
        peaks.append(Peak(sample, float(test.t[sample]), int(counts[owner]), confirmed, **fields))
    return peaks
