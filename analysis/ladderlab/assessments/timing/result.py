"""The verdict of a timing check, and its evidence."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import computed_field

from ladderlab.assessments.cause import place_of
from ladderlab.assessments.place import Place, Sighting
from ladderlab.assessments.result import WHOLE_RUN, Assessed, Coverage, Result
from ladderlab.assessments.timing.findings import NO_INPUT, Finding
from ladderlab.assessments.timing.measured import Measurement
from ladderlab.assessments.timing.reach import Reach
from ladderlab.assessments.timing.traced import Tracing
from ladderlab.assessments.waivers import Waiver, warn_of_unused
from ladderlab.campaign.setup import Setup
from ladderlab.core.plotting import BLUE, GREY, RED, new_figure
from ladderlab.core.schema import Hidden, LongNumber
from ladderlab.core.wording import counted, sentences
from ladderlab.firmware.image import Firmware

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_CHANGES_CYCLES = ("branch", "skip", "cache", "variable-time")
_MOST_POINTS_DRAWN = 12


def judge(
    firmware: Firmware, measured: Measurement, traced: Tracing, waivers: list[Waiver]
) -> tuple[Finding, ...]:
    """All findings, with their waivers. A spread that tracing cannot explain is a finding of its own."""
    findings = list(traced.findings)
    if measured.spread and not any(it.kind in _CHANGES_CYCLES and not it.forced for it in findings):
        spread = Finding("cycles", firmware.function)
        findings.append(replace(spread, _sightings=(Sighting(spread._where, spread.meaning),)))
    used: set[Waiver] = set()
    for index, finding in enumerate(findings):
        covering = [[it for it in waivers if any(map(it.covers, places))] for places in _places(finding)]
        used.update(*covering)
        if all(covering):
            findings[index] = replace(finding, waived=covering[0][0].reason)
    warn_of_unused(waivers, used)
    return tuple(findings)


def _places(finding: Finding) -> list[list[Place]]:
    """For each chain of calls that leads to a finding, the places by which a waiver can name it."""
    chains = [[it.place, place_of(it.cause, finding.kind)] for it in finding._sightings if it.cause]
    return [[finding._where, *chain] for chain in chains or [[]]]


@dataclass(frozen=True)
class TimingResult(Assessed):
    """What `ladderlab.timing` found."""

    origin: str
    """The origin of the cycle counts. Secrets are always traced on the simulator."""
    firmware: Hidden[Firmware]
    timing: str
    seed: LongNumber
    findings: tuple[Finding, ...]
    declassified: tuple[Finding, ...]
    """Each place where the firmware marks a value as public. The verdict trusts them."""
    measured: Measurement
    traced_runs: int
    problem: str | None
    """Why the check could not be completed."""
    caveats: tuple[str, ...] = ()
    """For outside code in which nothing was found: what the check did not cover."""
    code: Reach = field(default_factory=Reach, kw_only=True)
    """How much of the code was traced."""
    generator_cycles: int | None = field(default=None, kw_only=True)
    """How many of one run's cycles our generator took, where it stands in for outside code's."""
    _setup: Hidden[Setup] = field(default_factory=Setup, kw_only=True, repr=False, compare=False)
    _marked_output: Hidden[bool] = field(default=False, kw_only=True, repr=False)

    @property
    def _result(self) -> Result:
        marked = self._marked_output
        places: dict[Place, Sighting] = {}
        for finding in (*self.findings, *self.declassified):
            for sighting in finding._sightings:
                places.setdefault(sighting.place, sighting)
        control = Result(
            self._setup,
            "leaks" if marked else None,
            f"The key's marks {'were' if marked else 'were not'} seen to reach the output of a traced run.",
        )
        return Result(
            self._setup,
            "leaks" if self.findings else None,
            self.verdict,
            self._coverage,
            counted(len(self.measured.cycles), "run"),
            self.problem,
            None if self.findings else control,
            "itself",
            places=list(places.values()),
            detail=counted(len(self.findings), "finding") if self.findings else "",
        )

    @property
    def _coverage(self) -> Coverage:
        varied = (*self.secrets, "point") if self.firmware.operation.size("public") else self.secrets
        return Coverage(WHOLE_RUN, varied, smallest_effect=1, effect_unit="cycle, branch or address")

    @computed_field
    @property
    def secrets(self) -> tuple[str, ...]:
        """What was traced. Outside code gets our seed only through the generator that it names."""
        return ("key",) if self.firmware.own and not self.firmware.own.rng_function else ("key", "seed")

    @computed_field
    @property
    def constant_time(self) -> bool | None:
        """False with any finding, waived or not. None if the check is inconclusive."""
        leaks = self._result.leaks
        return None if leaks is None else not leaks

    @property
    def unwaived_leaks(self) -> bool | None:
        """Whether there is a finding that no waiver covers. It decides the exit status."""
        if any(finding.waived is None for finding in self.findings):
            return True
        return None if self.problem or self.constant_time is None else False

    @property
    def subject(self) -> str:
        return self.firmware.subject

    @computed_field
    @property
    def verdict(self) -> str:
        incomplete = None
        if self.findings:
            first = f"Not constant time: {self._tally}"
            incomplete = self.problem and f"The check is also incomplete: {self.problem}."
        elif self.problem:
            first = f"Inconclusive: {self.problem}"
        else:
            secrets = " or the ".join(self.secrets)
            first = f"Constant time: no cycle count, branch or address was found to depend on the {secrets}"
        # The message of a crash may go on with advice.
        first, _, advice = first.partition(". ")
        code = f"{self.code.summary}." if self.code.reachable else None
        return sentences(f"{first} {self._coverage.phrase}.", advice and f"{advice}.", incomplete, code)

    @property
    def _tally(self) -> str:
        counts = {
            NO_INPUT: sum(finding.forced for finding in self.findings),
            "decided by the seed and not the key": sum(it.secrets == ("seed",) for it in self.findings),
            "waived": sum(finding.waived is not None for finding in self.findings),
        }
        parts = [f"{count:,} {words}" for words, count in counts.items() if count]
        return ", ".join([counted(len(self.findings), "finding"), *parts])

    @computed_field
    @property
    def wrong_result(self) -> str | None:
        """What was wrong with an output, if anything was."""
        return self.measured.wrong_result

    @computed_field
    @property
    def core(self) -> str:
        return self.firmware.target.core.name

    def figure(self) -> Figure:
        """The histogram of the cycle counts, and beside it the spread for each point."""
        from matplotlib.ticker import MaxNLocator

        word = {True: "constant time", False: "not constant time", None: "inconclusive"}[self.constant_time]
        figure, (left, right) = new_figure(f"{self.subject}: {word}", self.origin, columns=2)
        cycles = self.measured.cycles
        if len(cycles):
            low, high = int(cycles.min()), int(cycles.max())
            width = (high - low) // 40 + 1
            edges = np.arange(low, high + width + 1, width) - 0.5
            left.hist(cycles, bins=edges.tolist(), color=RED if self.measured.spread else BLUE)
            left.set_xlim(edges[0] - 4 * width, edges[-1] + 4 * width)
        left.set(xlabel=f"cycles of one {self.firmware.operation.title}", ylabel="runs")
        left.yaxis.set_major_locator(MaxNLocator(integer=True))

        groups = sorted(self.measured.groups, key=lambda group: not group.varies)[:_MOST_POINTS_DRAWN]
        for row, group in enumerate(groups):
            colour = RED if group.varies else GREY if group.refused else BLUE
            right.plot(group.cycles - group.cycles.min(), [row] * len(group.cycles), "|", color=colour, ms=10)
        right.set_yticks(
            range(len(groups)), [f"{it.name} (refused)" if it.refused else it.name for it in groups]
        )
        reach = max([4, *(int(np.ptp(group.cycles)) for group in groups)])
        right.set(xlabel="cycles above the quickest key, for each point", xlim=(-0.05 * reach, 1.05 * reach))
        right.invert_yaxis()
        for axes in (left, right):
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
            axes.xaxis.set_major_formatter("{x:,.0f}")
        if len(cycles) and not np.ptp(cycles):
            left.set_xticks(cycles[:1])
        return figure
