"""Follows the key and the seed through the simulator, and names each place where they steer execution."""

from __future__ import annotations

from dataclasses import dataclass, field

from ladderlab.assessments.timing.findings import Finding, Findings
from ladderlab.assessments.timing.forcing import Explorer
from ladderlab.assessments.timing.inputs import PointGroup
from ladderlab.assessments.timing.measured import unfinished
from ladderlab.assessments.timing.paths import Path
from ladderlab.assessments.timing.reach import Reach
from ladderlab.core.errors import SimulationError
from ladderlab.core.progress import Progress
from ladderlab.core.wording import flag
from ladderlab.rigs.sim.simulator import Simulator
from ladderlab.rigs.sim.walk import Ending, NotEnteredError, Route, Walker

MOST_RUNS = 8
"""A run is traced for each edge-case point and two random ones.

Until a finding, every key takes the same path.
"""

_NOT_FOLLOWED = "the operation was not followed from its entry to its return"


@dataclass(frozen=True)
class Tracing:
    findings: tuple[Finding, ...] = ()
    declassified: tuple[Finding, ...] = ()
    runs: int = 0
    problem: str | None = None
    """Why a lack of findings would prove nothing."""
    crashed: bool = False
    marked_output: bool = False
    """Whether the key's marks were seen to reach an output. This is the check's control."""
    reach: Reach = field(default_factory=Reach)


def trace(simulator: Simulator, groups: list[PointGroup], progress: Progress) -> Tracing:
    """Trace a run of each group, and then the sides of branches that none of them took."""
    inputs = [group.inputs[-1:] for group in groups[:MOST_RUNS]]
    runs: list[Path] = []
    endings: list[Ending] = []
    total, problem = len(inputs) + 1, None
    walker = Walker(simulator, inputs, lambda: progress("Tracing secrets", len(runs), total))
    for run in range(len(inputs)):
        try:
            walk = walker.start(run, simulator.secrets)
        except SimulationError as error:
            return Tracing(problem=str(error), crashed=True)
        except NotEnteredError:
            return Tracing(problem=_NOT_FOLLOWED)
        endings.append(walker.complete(run, walk))
        runs.append(Path(Route(run), endings[-1].copies, walk.cycles, walker.sites(walk), walker.hits(walk)))
        if problem := _problem(endings[-1]):
            break
    explorer = Explorer(walker, runs)
    if not problem:
        explorer.explore()
    found = Findings(walker, [*runs, *explorer.paths]).by_line()
    reach = Reach.of(walker, runs, explorer)
    # A ladder that swaps by a branch has an unmarked output, but then the key decides a finding.
    needs_control = not (problem or any("key" in it.secrets and not it.forced for it in found))
    marked = needs_control and _key_reaches_output(walker, endings)
    progress("Tracing secrets", total, total)
    if needs_control and not marked:
        problem = "the key's mark reached no output, so tracing could not have found a leak"
        if (own := simulator.firmware.own) and not own.secret:
            problem += f". If the code takes its key from a variable, name that with {flag('secret')}"
    return Tracing(
        tuple(finding for finding in found if finding.kind != "declassified"),
        tuple(finding for finding in found if finding.kind == "declassified"),
        len(runs),
        problem or reach.problem,
        crashed=endings[-1].error is not None,
        marked_output=marked,
        reach=reach,
    )


def _problem(ending: Ending) -> str | None:
    if ending.replies is None:
        return str(ending.error)
    return unfinished(ending.replies) or (None if ending.returned else _NOT_FOLLOWED)


def _key_reaches_output(walker: Walker, endings: list[Ending]) -> bool:
    """The seed's marks do not count: they reach the output of code that takes its key from elsewhere."""
    runs = [run for run, ending in enumerate(endings) if ending.marked_output]
    if list(walker.simulator.secrets) == ["key"]:
        return bool(runs)
    return any(walker.complete(run, walker.start(run, ["key"])).marked_output for run in runs)
