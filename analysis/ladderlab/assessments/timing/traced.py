"""Follows the key and the seed through the simulator, and names each place where they steer execution."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass

from ladderlab.assessments.place import Place
from ladderlab.assessments.timing.inputs import PointGroup
from ladderlab.assessments.timing.measured import refused_point, unfinished
from ladderlab.core.progress import Progress
from ladderlab.core.schema import Document
from ladderlab.rigs.sim.simulator import Audit, Simulator

MOST_RUNS = 8
"""A run is traced for each edge-case point and two random ones.

Until a finding, every key takes the same path.
"""

MEANINGS = {
    "branch": "a secret decides a branch",
    "skip": "a secret decides whether an instruction runs",
    "address": "a secret is part of an address",
    "variable-time": "a secret sets how long an instruction takes",
    "peripheral": "a secret sets a peripheral",
    "cycles": "the cycle count depends on a secret, and no traced branch explains it",
}


@dataclass(frozen=True)
class Finding(Document):
    """A source line that depends on a secret, or that declares a value public."""

    kind: str
    function: str | None
    file: str | None = None
    line: int | None = None
    addresses: tuple[int, ...] = ()
    """The addresses of its instructions."""
    times: int = 0
    """The most executions in one run."""
    waived: str | None = None
    """The waiver's reason."""

    @property
    def _where(self) -> Place:
        return Place(self.function, self.file, self.line, self.kind)

    @property
    def place(self) -> str:
        """Its line, or its address in an image without debug information."""
        if self.file:
            return f"{self.file}:{self.line}"
        return f"{self.addresses[0]:#x}" if self.addresses else ""


@dataclass(frozen=True)
class Tracing:
    findings: tuple[Finding, ...]
    declassified: tuple[Finding, ...]
    runs: int
    problem: str | None
    """Why a lack of findings would prove nothing."""
    crashed: bool
    marked_outputs: int
    """In how many runs the output still bore the secrets' mark. This is the check's control."""


def trace(simulator: Simulator, groups: list[PointGroup], progress: Progress) -> Tracing:
    audits: list[Audit] = []
    problem, total = None, min(len(groups), MOST_RUNS)
    for done, group in enumerate(groups[:total]):
        progress("Tracing secrets", done, total)
        audits += simulator.trace_secrets(group.inputs[-1:])
        if problem := _problem(audits[-1]):
            break
    progress("Tracing secrets", total, total)
    found = _by_line(simulator, audits)
    findings = tuple(finding for finding in found if finding.kind != "declassified")
    marked = sum(audit.secret_output for audit in audits)
    # A ladder that swaps by a branch has an unmarked output, but then there is a finding.
    if not (problem or findings or marked):
        problem = "the key's mark reached no output, so tracing could not have found a leak"
    return Tracing(
        findings,
        tuple(finding for finding in found if finding.kind == "declassified"),
        len(audits),
        problem,
        crashed=audits[-1].error is not None,
        marked_outputs=marked,
    )


def _problem(audit: Audit) -> str | None:
    if audit.error:
        return str(audit.error)
    if audit.complete or refused_point(audit.replies):
        return unfinished(audit.replies)
    return unfinished(audit.replies) or "the operation was not followed from its entry to its return"


def _by_line(simulator: Simulator, audits: list[Audit]) -> list[Finding]:
    addresses: dict[Place, set[int]] = defaultdict(set)
    most: Counter[Place] = Counter()
    for audit in audits:
        times: Counter[Place] = Counter()
        for dependence in audit.dependences:
            place = Place.at(simulator.firmware.program.locate(dependence.address), dependence.kind)
            addresses[place].add(dependence.address)
            times[place] += dependence.times
        most |= times
    return [
        Finding(place.kind, place.function, place.file, place.line, tuple(sorted(addresses[place])), count)
        for place, count in most.most_common()
    ]
