"""From the samples of a trace to the instructions behind them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ladderlab.assessments.calibration.placing import Placement, place
from ladderlab.assessments.cause.frames import caller_in, frames_at, own_place
from ladderlab.assessments.cause.path import RunPath
from ladderlab.assessments.place import Cause, Place
from ladderlab.campaign.setup import Setup
from ladderlab.core.arrays import Indices
from ladderlab.core.errors import InputError
from ladderlab.core.slices import STEP_CYCLES, SliceWindow
from ladderlab.core.window import Window
from ladderlab.firmware.leakage import MAX_OFFSET
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.settings import RigSettings
from ladderlab.rigs.sim.rig import SimulatedRig
from ladderlab.store.alignment import Alignment

Samples = Sequence[int] | Indices


class Reached(NamedTuple):
    """A source line with its caller. Two uses of one of our routines are told apart, however deep it lies."""

    place: Place
    through: Place
    """The nearest call from outside ladderlab's library."""


class _Slices(NamedTuple):
    """How the rig that recorded a window of slices cut them out of the whole steps."""

    window: SliceWindow
    step_cycles: int
    per_cycle: int

    @property
    def whole_samples(self) -> int:
        return self.window.slices * self.step_cycles * self.per_cycle


class Listing:
    """What ran at each sample of a window, learnt from one simulated run.

    Without a `placement`, a board's samples are mapped to cycles by their share of the window.
    """

    def __init__(
        self,
        rig: SimulatedRig,
        inputs: Inputs,
        window: Window,
        placement: Placement | None = None,
        cycles: range | None = None,
    ) -> None:
        """`cycles` are those to list, from the trigger's rise, if they are not the window's usual ones."""
        self.rig, self.placement, self._run = rig, placement, inputs[:1]
        self._slices: _Slices | None = None
        self.window = placement.window if placement else window
        cycles = cycles or rig.cycles(self.window)
        # An instruction just outside the window may leak into it.
        self._cycles = range(max(cycles.start - rig.reach, 0), cycles.stop + MAX_OFFSET)
        self.path = RunPath(rig.simulator, self._run, self.window, self._cycles)

    @classmethod
    def of(cls, setup: Setup, run: Inputs, alignment: Alignment | None = None) -> Listing:
        """The listing of one run under `setup`. An `alignment` places the samples of a board."""
        if setup.rig is None or setup.window is None:
            raise InputError("only traces of a known firmware and window can be placed in its code")
        timing = alignment.cycles.timing if alignment else None
        rig = setup.rig if setup.sees_inside else RigSettings(timing=timing)
        simulator, window, slices = rig.simulator(setup.image, 1), setup.window, None
        if isinstance(window, SliceWindow):
            step = setup.reported.get(STEP_CYCLES) or simulator.step_cycles(window)
            slices = _Slices(window, step, setup.rig.samples_per_cycle or 1)
            window = window.whole
            setup = replace(setup, window=window, samples=slices.whole_samples)
        listing = cls(simulator, run, window, place(setup, run, alignment) if alignment else None)
        listing._slices = slices
        return listing

    @cached_property
    def same_for_all_keys(self) -> bool:
        # Every swap bit but the first is the opposite under this key.
        key = self.rig.firmware.operation.any_keys(self._run.keys ^ np.uint8(0x55))
        other, simulator = replace(self._run, keys=key), self.rig.simulator
        job = simulator.job(other, self.window)
        theirs = simulator.program_counters(job, self._cycles.start, len(self._cycles))
        return np.array_equal(self.path.counters, theirs)

    def cycles(self, samples: Samples, length: int | None = None) -> Indices:
        """The cycle behind each sample, from the trigger's rise. `length` is that of a board's trace."""
        samples = np.asarray(samples, np.intp)
        if slices := self._slices:
            samples = slices.window.in_whole(samples, slices.step_cycles, slices.per_cycle)
            length = slices.whole_samples
        if self.placement:
            return self.rig.cycles(self.window).start + self.placement.cycles(samples)
        if length is not None:
            samples = samples * self.rig.samples(self.window) // length
        return self.rig.cycles_behind(samples, self.window)

    def causes(self, samples: Samples, length: int | None = None) -> list[Cause]:
        return self.path.causes(self.cycles(samples, length))

    def places(self, samples: Samples, length: int | None = None) -> tuple[Indices, list[Reached]]:
        """For each sample, its index into a list of distinct source lines, each as it was reached."""
        firmware, cycles = self.path.firmware, self.cycles(samples, length)
        keys = self.path.keys(cycles)
        pairs = np.unique(keys)
        callers: dict[int, tuple[str | None, Place]] = {}
        lines: dict[int, Place] = {}
        numbers: dict[Reached, int] = {}
        indices = np.empty(len(pairs), np.intp)
        for row, (stack, address) in enumerate(divmod(pair, 1 << 32) for pair in pairs.tolist()):
            if stack not in callers:
                calls = sum((frames_at(firmware, site) for site in self.path.sites(stack)), ())
                callers[stack] = caller_in(calls), own_place(Cause(address, stack=calls))
            if address not in lines:
                lines[address] = Place.at(firmware.program.locate(address))
            caller, through = callers[stack]
            reached = Reached(lines[address]._replace(caller=caller), through)
            indices[row] = numbers.setdefault(reached, len(numbers))
        return indices[np.searchsorted(pairs, keys)], list(numbers)


def causes_at(setup: Setup, run: Inputs, samples: Samples) -> list[Cause]:
    """The instruction and the call stack at each of these samples of one run's trace in `setup.window`."""
    if not len(samples):
        return []
    return Listing.of(setup, run).causes(samples, None if setup.sees_inside else setup.samples)
