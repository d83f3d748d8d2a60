"""A run with marked data, which is followed from branch to branch and can be sent another way."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from ladderlab import _engine
from ladderlab.core.errors import SimulationError
from ladderlab.rigs.base import Inputs, Replies
from ladderlab.rigs.sim.chart import Chart
from ladderlab.rigs.sim.engine import Outcomes
from ladderlab.rigs.sim.simulator import Simulator

FOR_EVER = 1 << 63
_BETWEEN_REPORTS = 10_000_000
"""So many cycles take well under a second."""
_BETWEEN_COPIES, _COPIES_A_DOUBLING = 50_000, 8
"""Copies of a run lie ever farther apart, so that the longest run has fewer than 100."""

Spot = tuple[int, int]
"""An instruction in one chain of calls: a number for that context, and the address."""


class Site(NamedTuple):
    """A block of instructions without a branch. Its spot is that of its last instruction."""

    start: int
    ways: list[int]
    """The addresses to which its last instruction went, if that has a choice. A guard's ways are 0 and 1."""
    marked: bool
    """Whether marked data ever made the choice."""
    cycles: list[int]
    """When it chose for the first four times, the 8th, the 16th and so on, and the last."""


class Hit(NamedTuple):
    """An instruction at which marked data steered execution."""

    spot: Spot
    kind: str
    times: int
    cycle: int
    """When it first did."""


class Force(NamedTuple):
    """Sends the choice that is made at `cycle` another way, and if `always` each later one at its spot."""

    cycle: int
    way: int
    always: bool


class Route(NamedTuple):
    """All that decides a path through the code. What is marked does not."""

    run: int
    forces: tuple[Force, ...] = ()


class Ending(NamedTuple):
    """How a run that was not forced has ended."""

    replies: Replies | None
    error: SimulationError | None
    returned: bool
    """Whether the function was followed from its entry to its return."""
    marked_output: bool
    copies: list[_engine.Walk]
    """The walk as it was at its start and at some later cycles, from which parts can be walked again."""


class Walker:
    """Walks the runs of `inputs`, the first of which has a random point.

    What it can mark is each of `Simulator.secrets`, the "point", and the "state" that variables had before
    the call. It calls `report` at least once a second.
    """

    def __init__(self, simulator: Simulator, inputs: list[Inputs], report: Callable[[], None]) -> None:
        self.simulator, self.chart = simulator, Chart(simulator)
        self.entry = simulator.firmware.program.symbol(simulator.firmware.function)
        self.stacks: dict[int, tuple[int, ...]] = {}
        """The calls of each context that `sites` has given, innermost first."""
        self._inputs, self._report = inputs, report
        self.allow(())

    def allow(self, landings: Iterable[int]) -> None:
        """Name the addresses to which a computed jump may go on a forced path."""
        self._landings = _engine.Landings(set(landings))

    def start(self, run: int, marks: Iterable[str]) -> _engine.Walk:
        """A walk that stands at the function's entry. It raises if the firmware does not get there."""
        simulator, wanted = self.simulator, set(marks)
        walk = simulator.walk(self._inputs[run], self.chart.engine)
        if "state" in wanted:
            # The harness then overwrites what it sets for each run.
            for variables in simulator.variables:
                walk.mark(variables.start, len(variables), True)
        try:
            if not walk.enter(self.entry):
                raise NotEnteredError
        except _engine.Failure as failure:
            raise simulator.error(*failure.args) from None
        for name, spans in simulator.secrets.items():
            for span in spans:
                walk.mark(*span, name in wanted)
        if "point" in wanted:
            for span in self._point:
                walk.mark(*span, True)
        return walk

    def advance(self, walk: _engine.Walk, until: int, depth: int = 0) -> str:
        """Run to the first choice at or after the cycle `until`, or until fewer than `depth` calls are open.

        It says why the walk stopped: paused, returned, left or lost.
        """
        while True:
            self._report()
            pause = min(until, walk.cycles + _BETWEEN_REPORTS)
            halt = walk.run(pause, depth)
            if halt != "paused" or walk.cycles >= until:
                return halt

    def forced(self, walk: _engine.Walk, force: Force) -> _engine.Walk:
        """A copy of `walk`, which has paused at the cycle of `force`, that will go its way."""
        fork = walk.fork()
        fork.force(force.way, force.always, self._landings)
        return fork

    def follow(
        self, route: Route, marks: Iterable[str], until: int, *, pointers: bool = False
    ) -> _engine.Walk:
        """Walk a route again, up to `until` or its end. The trail is that since its last force."""
        walk = self.start(route.run, marks)
        if pointers:
            walk.watch_pointers()
        with suppress(_engine.Failure):
            for force in route.forces:
                self.advance(walk, force.cycle)
                walk = self.forced(walk, force)
            self.advance(walk, until)
        return walk

    def complete(self, run: int, walk: _engine.Walk) -> Ending:
        """Take a walk that was not forced to the end of its run."""
        copies, halt, first = [], "paused", walk.cycles
        try:
            while halt == "paused":
                copies.append(walk.fork())
                stride = max(_BETWEEN_COPIES, (walk.cycles - first) // _COPIES_A_DOUBLING)
                halt = self.advance(walk, walk.cycles + stride)
            marked, row = walk.finish(self.simulator.job(self._inputs[run]))
        except _engine.Failure as failure:
            return Ending(None, self.simulator.error(*failure.args), False, False, copies)
        return Ending(self.simulator.replies(Outcomes(*row)), None, halt == "returned", marked, copies)

    def sites(self, walk: _engine.Walk) -> dict[Spot, Site]:
        self.stacks |= {context: tuple(calls) for context, calls in walk.stacks().items()}
        return {spot: Site(*site) for spot, site in walk.sites()}

    @staticmethod
    def hits(walk: _engine.Walk) -> list[Hit]:
        """In the order in which they were first met."""
        return sorted((Hit(*hit) for hit in walk.findings()), key=lambda hit: hit.cycle)

    @cached_property
    def _point(self) -> list[tuple[int, int]]:
        """The main loop keeps the point on its stack, where no symbol names it: it is found by its bytes."""
        if self.simulator.has_placed_buffers:
            return self.simulator.caller.spans("public")
        (start, ram), point = self.start(0, ()).ram(), self._inputs[0].points[0].tobytes()
        spans, offset = [], -1
        while (offset := ram.find(point, offset + 1)) >= 0:
            spans.append((start + offset, len(point)))
        return spans


class NotEnteredError(Exception):
    """The run ended before it called the function."""
