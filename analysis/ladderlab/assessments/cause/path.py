"""The instruction and the call stack in each cycle of a window, from one simulated run."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ladderlab.assessments.cause.calls import CallTree, Counters
from ladderlab.assessments.place import Cause
from ladderlab.core.arrays import Indices
from ladderlab.core.errors import RigError
from ladderlab.core.window import Window
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.calls import pieces
from ladderlab.rigs.sim.simulator import Simulator


def instruction_starts(counters: Counters) -> Indices:
    """The first cycle of each instruction."""
    return np.flatnonzero(np.concatenate([[True], counters[1:] != counters[:-1]]))


class RunPath:
    """Where one run was in `cycles`, which count from the rise of the trigger for `window`.

    Calls are followed from the start of the run. A cycle after the trigger's fall counts as the last one.
    """

    def __init__(self, simulator: Simulator, run: Inputs, window: Window | None, cycles: range) -> None:
        self.firmware = simulator.firmware
        self._simulator, self._run = simulator, run[:1]
        self._tree = CallTree(self.firmware)
        self.counters = simulator.program_counters(
            simulator.job(self._run, window), cycles.start, len(cycles)
        )
        """The instruction behind each of the cycles, as far as the run goes."""
        if window is not None and window.steps is not None and len(self.counters):
            self._follow_to_step(window.start)
        else:
            for piece in pieces(simulator, self._run, cycles.start):
                self._tree.follow(piece)
        if not len(self.counters):
            raise RigError(
                f"the run that places the samples ends before cycle {cycles.start:,} of its window"
            )
        self._first = cycles.start
        self._lead = self._tree.cycles
        self._tree.follow(self.counters)

    def addresses(self, cycles: Indices) -> Indices:
        return self.counters[self._rows(cycles)].astype(np.intp)

    def stacks(self, cycles: Indices) -> Indices:
        """A number for the call stack of each cycle."""
        return self._tree.stacks_at(self._lead + self._rows(cycles))

    def keys(self, cycles: Indices) -> NDArray[np.int64]:
        """A number for each cycle's stack and instruction together: the address is its low 32 bits."""
        return self.stacks(cycles).astype(np.int64) << 32 | self.addresses(cycles)

    def start_of(self, cycle: int) -> int:
        """The cycle in which the instruction of this one began."""
        row = int(self._rows(np.array(cycle)))
        while row and self.counters[row - 1] == self.counters[row]:
            row -= 1
        return self._first + row

    def sites(self, stack: int) -> list[int]:
        """The address of each call in one of `stacks`, innermost first, the harness's included."""
        return self._tree.sites(stack)

    def since_call(self, cycle: int) -> int | None:
        """How long the function under test has run at this cycle. It is None before its call."""
        at, called_at = self._lead + cycle - self._first, self._tree.called_at
        return None if called_at is None or at < called_at else at - called_at

    def causes(self, cycles: Indices) -> list[Cause]:
        """The instruction of each cycle, with its calls from the function under test down."""
        return self._tree.causes(self._lead + self._rows(cycles), self.addresses(cycles))

    def _rows(self, cycles: Indices) -> Indices:
        return np.clip(cycles - self._first, 0, len(self.counters) - 1)

    def _follow_to_step(self, step: int) -> None:
        """Follow the run until the trigger would rise for `step`.

        The ladder sets the trigger before each step, so the window's first instruction runs once a step.
        """
        for piece in pieces(self._simulator, self._run, self._simulator.limit):
            starts = self._tree.starts_in(piece, int(self.counters[0]))
            if step < len(starts):
                self._tree.follow(piece[: starts[step]])
                return
            self._tree.follow(piece)
            step -= len(starts)
        raise RigError("a whole run does not pass through the steps of the window")
