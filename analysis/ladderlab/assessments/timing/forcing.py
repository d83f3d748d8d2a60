"""Forces each choice that the inputs made one way only, and follows the secrets along its other side.

A forced path may be one that no input can take, on which a loop overruns its buffer or a variable is never
set. Such a path must not invent findings, so there are two kinds of path, and each is believed only so far.

A short path forces one execution, and ends where it rejoins code that has run. It counts what it meets in
the code before that. A long path forces every execution of a steered choice, and goes on to the function's
return. If it gets there, it also counts what the other side has done to code that has run.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ladderlab import _engine
from ladderlab.assessments.timing.paths import Path
from ladderlab.assessments.timing.steering import Steering
from ladderlab.rigs.sim.chart import COMPUTED
from ladderlab.rigs.sim.walk import Force, Hit, Site, Spot, Walker

MOST_DEPTH = 80
"""The most forced choices on one path: enough to compare 32 bytes, one by one, twice over."""
MOST_PATHS = 10_000
MOST_CYCLES = 300_000_000
"""The cycles of all forced paths together, which take a few seconds. Long runs get `_RUNS_IN_ALL` instead."""
_RUNS_IN_ALL = 8
_RUNS_IN_A_PATH = 3
"""A path that takes this many times as long as the longest run is taken to be endless."""
_ENDLESS_SHARE = 100
"""The same side at another execution is then given this fraction of that time: several steps of a ladder."""
_SHORT_PATHS_A_WAY = 32
"""The most short paths that force one way of one choice, from all the paths that meet it."""
_FIRST_STRIDE = 64
"""The cycles after which a short path first looks whether it has rejoined. Each stride is twice the last."""

Way = tuple[Spot, int]


class _Fork(NamedTuple):
    """A path that is yet to be walked."""

    parent: Path
    spot: Spot
    force: Force


class Explorer:
    """`explore` fills the public attributes."""

    def __init__(self, walker: Walker, runs: list[Path]) -> None:
        self.paths: list[Path] = []
        """The forced paths on which something was met."""
        self.blocks: set[tuple[int, int]] = set()
        """The first and the last instruction of each block on any forced path."""
        self.walked = 0
        self.cut_short = 0
        """The paths that crashed, got lost or did not end."""
        self.omitted = 0
        """The paths that a limit left unwalked."""
        self.wanted: set[Way] = set()
        self.forced: set[Way] = set()

        self._walker, self._chart, self._runs = walker, walker.chart, runs
        self._steering = Steering(walker)
        self._starts: dict[Spot, int] = {}
        self._ways_at: dict[Spot, set[int]] = defaultdict(set)
        self._ways_of: dict[int, set[int]] = defaultdict(set)
        self._found = {(hit.spot, hit.kind) for run in runs for hit in run.hits}
        self._planned: Counter[tuple[Way, bool]] = Counter()
        self._endless: set[Way] = set()
        self._firsts: list[_Fork] = []
        self._others: list[_Fork] = []
        longest = max(run.end - run.copies[0].cycles for run in runs)
        self._path_cycles = _RUNS_IN_A_PATH * longest
        self._cycles_left = self._all_cycles = max(MOST_CYCLES, _RUNS_IN_ALL * longest)
        for run in runs:
            for spot, site in run.sites.items():
                self._starts[spot] = min(site.start, self._starts.get(spot, site.start))
                self._ways_at[spot].update(site.ways)
                self._ways_of[spot[1]].update(site.ways)

    def explore(self) -> None:
        """Force every choice once before any is forced again, so that a limit costs the least."""
        self._allow_landings()
        planned: set[Spot] = set()
        for run in self._runs:
            if sites := {
                spot: site for spot, site in run.sites.items() if site.cycles and spot not in planned
            }:
                planned.update(sites)
                self._steering.learn(run)
                for spot, site in sites.items():
                    self._plan_on_run(run, spot, site)
        while self._firsts or self._others:
            waiting = self._firsts or self._others
            by_parent = defaultdict(list)
            for fork in waiting:
                by_parent[fork.parent].append(fork)
            waiting.clear()
            for parent, forks in by_parent.items():
                self._walk_from(parent, forks)

    def _allow_landings(self) -> None:
        chart = self._chart
        seen = {
            way
            for address, ways in self._ways_of.items()
            if chart.at(address).flow in COMPUTED
            for way in ways
        }
        cases = chart.cases_among(chart.reachable([self._walker.entry, *chart.labels.intersection(seen)]))
        self._walker.allow(chart.labels.union(seen, cases))

    def _ways(self, spot: Spot, site: Site) -> set[int]:
        """All the ways of a choice."""
        address = spot[1]
        line = self._chart.at(address)
        if line.flow == "guard":
            return {0, 1}
        if line.flow == "branch":
            return {line.operand, address + line.length}
        ways = set(self._chart.cases(self._switch(spot, site)))
        if spot in self._steering.by_point:
            ways.update(*map(self._chart.beside, self._chart.labels.intersection(site.ways)))
        return ways

    def _switch(self, spot: Spot, site: Site) -> int | None:
        """The function whose `switch` a computed jump serves: its own, or the one that called this helper."""
        chart, (context, address) = self._chart, spot
        if chart.at(address).flow != "computed call":
            for function in map(chart.function, (address, *self._walker.stacks[context][:1])):
                if chart.cases(function) and all(chart.function(way) == function for way in site.ways):
                    return function
        return None

    def _plan_on_run(self, run: Path, spot: Spot, site: Site) -> None:
        """A shared routine may get constants from one caller, so its choices count as one unless steered."""
        is_steered, ways = self._steering.steers(spot), self._ways(spot, site)
        for way in sorted(ways - (self._ways_at[spot] if is_steered else self._ways_of[spot[1]])):
            self._plan(run, spot, site, way, is_steered)
        if spot in self._steering.by_point:
            # A loop that compares the point with a constant goes both ways, but never one way throughout.
            steady = [each.sites[spot].ways for each in self._runs if spot in each.sites]
            for way in sorted(ways & self._ways_at[spot]):
                if [way] not in steady:
                    self._others.append(_Fork(run, spot, Force(site.cycles[0], way, True)))

    def _plan_on_path(self, path: Path, spot: Spot, site: Site) -> None:
        """A choice that a long path meets first is steered if it lies in the same call or an outer one."""
        assert path.forced_at is not None
        stack, forced = (self._walker.stacks[context] for context, _ in (spot, path.forced_at))
        is_steered = path.route.forces[-1].always and forced[len(forced) - len(stack) :] == stack
        seen = set(site.ways) if is_steered else {*site.ways, *self._ways_of[spot[1]]}
        for way in sorted(self._ways(spot, site) - seen):
            self._plan(path, spot, site, way, is_steered)

    def _plan(self, parent: Path, spot: Spot, site: Site, way: int, is_steered: bool) -> None:
        """The secret may be live at only some executions, so several are forced."""
        key = (spot, way)
        self.wanted.add(key)
        if len(parent.route.forces) >= MOST_DEPTH:
            self.omitted += 1
            return
        for cycle in site.cycles[: _SHORT_PATHS_A_WAY - self._planned[key, False]]:
            waiting = self._others if self._planned[key, False] else self._firsts
            waiting.append(_Fork(parent, spot, Force(cycle, way, False)))
            self._planned[key, False] += 1
        if is_steered and not self._planned[key, True]:
            self._firsts.append(_Fork(parent, spot, Force(site.cycles[0], way, True)))
            self._planned[key, True] += 1

    def _walk_from(self, parent: Path, forks: list[_Fork]) -> None:
        walk = parent.copies[0].fork()
        for fork in sorted(forks, key=lambda fork: (fork.force.cycle, fork.force.always)):
            if fork.force.always and (fork.spot, fork.force.way) in self._endless:
                continue
            # Long paths leave half of the cycles to the short ones, which reach far more for their cost.
            reserve = self._all_cycles // 2 if fork.force.always else 0
            if self.walked >= MOST_PATHS or self._cycles_left <= reserve:
                self.omitted += 1
                continue
            if ahead := [it for it in parent.copies if walk.cycles < it.cycles <= fork.force.cycle]:
                walk = ahead[-1].fork()
            self._walker.advance(walk, fork.force.cycle)
            assert walk.spot == fork.spot
            self._walk(fork, self._walker.forced(walk, fork.force))

    def _walk(self, fork: _Fork, start: _engine.Walk) -> None:
        parent, spot, force = fork
        walk, halt = start.fork(), "crashed"
        with suppress(_engine.Failure):
            is_endless = (spot, force.way) in self._endless
            last = force.cycle + self._path_cycles // (_ENDLESS_SHARE if is_endless else 1)
            halt = (
                self._walker.advance(walk, last) if force.always else self._until_rejoined(fork, walk, last)
            )
        self.walked += 1
        self._cycles_left -= walk.cycles - force.cycle
        self.cut_short += halt in ("crashed", "lost", "paused")
        self.forced.add((spot, force.way))
        if halt == "paused" and not force.always:
            self._endless.add((spot, force.way))

        sites, hits = self._walker.sites(walk), self._walker.hits(walk)
        self.blocks.update((site.start, end) for (_, end), site in sites.items())
        doubted = walk.cycles + 1
        if not (force.always and halt == "returned"):
            doubted = min((hit.cycle for hit in self._in_old_code(parent, hits)), default=doubted)
        believed = [hit for hit in hits if hit.cycle < doubted]
        self._found.update((hit.spot, hit.kind) for hit in believed)
        route = parent.route._replace(forces=(*parent.route.forces, force))
        path = Path(route, [start], walk.cycles, {}, believed, spot, parent)
        for each, site in sites.items():
            known = self._start_of(parent, each)
            if known is None or site.start < known:
                path.sites[each] = site
            if known is None and (cycles := [cycle for cycle in site.cycles if cycle < doubted]):
                self._plan_on_path(path, each, site._replace(cycles=cycles))
        if believed:
            self.paths.append(path)

    def _until_rejoined(self, fork: _Fork, walk: _engine.Walk, last: int) -> str:
        """A short path also ends with the call in which it was forced, since that may return nonsense."""
        in_helper = self._chart.at(fork.spot[1]).flow in COMPUTED
        depth, stride = max(walk.depth - in_helper, 0), _FIRST_STRIDE
        while (halt := self._walker.advance(walk, min(walk.cycles + stride, last), depth)) == "paused":
            if self._start_of(fork.parent, walk.spot) is not None:
                return "rejoined"
            if walk.cycles >= last:
                break
            stride *= 2
        return halt

    def _start_of(self, path: Path | None, spot: Spot) -> int | None:
        """From where a block has run, on any input's path, on this path or on one that led to it."""
        while path is not None and path.forced_at is not None:
            if spot in path.sites:
                return path.sites[spot].start
            path = path.parent
        return self._starts.get(spot)

    def _in_old_code(self, parent: Path, hits: list[Hit]) -> Iterator[Hit]:
        """The hits at instructions that have run in the same context without one."""
        for hit in hits:
            context, address = hit.spot
            start = self._start_of(parent, (context, self._chart.at(address).end))
            if start is not None and start <= address and (hit.spot, hit.kind) not in self._found:
                yield hit
