"""The verdict of a timing check, and its evidence."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ladderlab.assessments.timing.measured import Measurement
from ladderlab.assessments.timing.traced import Finding, Tracing
from ladderlab.assessments.waivers import Place, Waiver, reasons
from ladderlab.core.plotting import BLUE, GREY, RED, Drawable, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ladderlab.firmware.image import Firmware

_CHANGES_CYCLES = ("branch", "skip", "variable-time")
_MOST_POINTS_DRAWN = 12


def judge(
    firmware: Firmware, measured: Measurement, traced: Tracing, waivers: list[Waiver]
) -> tuple[Finding, ...]:
    """All findings, with their waivers. A spread that tracing cannot explain is a finding of its own."""
    findings = list(traced.findings)
    if measured.spread and not any(finding.kind in _CHANGES_CYCLES for finding in findings):
        findings.append(Finding("cycles", firmware.function))
    places = [Place(finding.function, finding.file, finding.line, finding.kind) for finding in findings]
    return tuple(
        replace(finding, waived=why) for finding, why in zip(findings, reasons(waivers, places), strict=True)
    )


@dataclass(frozen=True)
class TimingResult(Drawable):
    """What `ladderlab.timing` found."""

    origin: str
    """Of the cycle counts. Secrets are always traced on the simulator."""
    firmware: Firmware
    timing: str
    seed: int
    findings: tuple[Finding, ...]
    declassified: tuple[Finding, ...]
    """Each place where the firmware marks a value as public. The verdict trusts them."""
    measured: Measurement
    traced_runs: int
    problem: str | None
    """Why the check could not be completed."""
    caveats: tuple[str, ...] = ()
    """For outside code in which nothing was found: what the check did not cover."""

    @property
    def secrets(self) -> tuple[str, ...]:
        """What was traced. Outside code gets our seed only through `--rng-function`."""
        return ("key",) if self.firmware.own and not self.firmware.own.rng_function else ("key", "seed")

    @property
    def constant_time(self) -> bool | None:
        """False with any finding, waived or not. None if the check is inconclusive."""
        return False if self.findings else None if self.problem else True

    @property
    def unwaived_leaks(self) -> bool | None:
        """What `--fail-on-leak` acts on."""
        if any(finding.waived is None for finding in self.findings):
            return True
        return None if self.problem else False

    @property
    def subject(self) -> str:
        return self.firmware.subject

    @property
    def verdict(self) -> str:
        if self.findings:
            count, waived = len(self.findings), sum(finding.waived is not None for finding in self.findings)
            text = f"Not constant time: {count} finding{'s' * (count != 1)}" + f", {waived} waived" * bool(
                waived
            )
            return text + (f". The check is also incomplete: {self.problem}." if self.problem else ".")
        if self.problem:
            return f"Inconclusive: {self.problem}."
        secrets = " or the ".join(self.secrets)
        return f"Constant time: no cycle count, branch or address was found to depend on the {secrets}."

    def to_json(self) -> dict[str, Any]:
        return {
            "origin": self.origin,
            "constant_time": self.constant_time,
            "verdict": self.verdict,
            "problem": self.problem,
            "secrets": list(self.secrets),
            "caveats": list(self.caveats),
            "findings": [finding.to_json() for finding in self.findings],
            "declassified": [
                {name: getattr(mark, name) for name in ("function", "file", "line")}
                for mark in self.declassified
            ],
            "measured": self.measured.to_json(),
            "traced_runs": self.traced_runs,
            "wrong_result": self.measured.wrong_result,
            "target": self.firmware.target.name,
            "variant": self.firmware.variant.name,
            "core": self.firmware.target.chip["core"],
            "timing": self.timing,
            "firmware": self.firmware.describe(),
            "seed": str(self.seed),
        }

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
        left.set(xlabel="cycles of X25519", ylabel="runs")
        left.yaxis.set_major_locator(MaxNLocator(integer=True))

        groups = sorted(self.measured.groups, key=lambda group: not group.varies)[:_MOST_POINTS_DRAWN]
        for row, group in enumerate(groups):
            colour = RED if group.varies else GREY if group.refused else BLUE
            right.plot(group.cycles - group.cycles.min(), [row] * len(group.cycles), "|", color=colour, ms=10)
        right.set_yticks(range(len(groups)), [group.name + " (refused)" * group.refused for group in groups])
        reach = max([4, *(int(np.ptp(group.cycles)) for group in groups)])
        right.set(xlabel="cycles above the quickest key, for each point", xlim=(-0.05 * reach, 1.05 * reach))
        right.invert_yaxis()
        for axes in (left, right):
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
            axes.xaxis.set_major_formatter("{x:,.0f}")
        if len(cycles) and not np.ptp(cycles):
            left.set_xticks(cycles[:1])
        return figure
