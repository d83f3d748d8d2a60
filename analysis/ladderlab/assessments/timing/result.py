"""The verdict of a timing check, and its evidence."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import computed_field

from ladderlab.assessments.place import Sighting
from ladderlab.assessments.result import WHOLE_RUN, Assessed, Coverage, Result
from ladderlab.assessments.timing.measured import Measurement
from ladderlab.assessments.timing.traced import Finding, Tracing
from ladderlab.assessments.waivers import Waiver, reasons
from ladderlab.campaign.setup import Setup
from ladderlab.core.plotting import BLUE, GREY, RED, new_figure
from ladderlab.core.schema import Hidden, LongNumber
from ladderlab.core.wording import counted
from ladderlab.firmware.image import Firmware

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_CHANGES_CYCLES = ("branch", "skip", "variable-time")
_MOST_POINTS_DRAWN = 12


def judge(
    firmware: Firmware, measured: Measurement, traced: Tracing, waivers: list[Waiver]
) -> tuple[Finding, ...]:
    """All findings, with their waivers. A spread that tracing cannot explain is a finding of its own."""
    findings = list(traced.findings)
    if measured.spread and not any(finding.kind in _CHANGES_CYCLES for finding in findings):
        findings.append(Finding("cycles", firmware.function))
    places = [finding._where for finding in findings]
    return tuple(
        replace(finding, waived=why) for finding, why in zip(findings, reasons(waivers, places), strict=True)
    )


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
    _setup: Hidden[Setup] = field(default_factory=Setup, kw_only=True, repr=False, compare=False)
    _marked_outputs: Hidden[int] = field(default=0, kw_only=True, repr=False)

    @property
    def _result(self) -> Result:
        marked, traced = self._marked_outputs, counted(self.traced_runs, "traced run")
        control = Result(
            self._setup,
            "leaks" if marked else None,
            f"The secrets' marks reached the output in {marked} of {traced}.",
        )
        return Result(
            self._setup,
            "leaks" if self.findings else None,
            self.verdict,
            Coverage(
                WHOLE_RUN,
                (*self.secrets, "point"),
                smallest_effect=1,
                effect_unit="cycles, branches or addresses",
            ),
            counted(len(self.measured.cycles), "run"),
            self.problem,
            None if self.findings else control,
            "itself",
            places=[
                *(Sighting(each._where, each.kind) for each in self.findings),
                *(Sighting(each._where, each.kind, harmless="declassified") for each in self.declassified),
            ],
            detail=counted(len(self.findings), "finding") if self.findings else "",
        )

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
        if self.findings:
            waived = sum(finding.waived is not None for finding in self.findings)
            text = f"Not constant time: {counted(len(self.findings), 'finding')}"
            text += f", {waived} waived" if waived else ""
            return text + (f". The check is also incomplete: {self.problem}." if self.problem else ".")
        if self.problem:
            return f"Inconclusive: {self.problem}."
        secrets = " or the ".join(self.secrets)
        return f"Constant time: no cycle count, branch or address was found to depend on the {secrets}."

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
        left.set(xlabel=f"cycles of {self.firmware.operation.title}", ylabel="runs")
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
