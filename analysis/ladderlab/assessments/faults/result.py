"""The counts of a fault campaign, their confidence intervals, and where wrong outputs escape."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from pydantic import computed_field

from ladderlab.assessments.faults.aimed import AimedSkips, sightings
from ladderlab.assessments.faults.trial import OUTCOMES, Trial, count_outcomes
from ladderlab.assessments.place import Cause, Place
from ladderlab.assessments.result import WHOLE_RUN, Assessed, Coverage, Result
from ladderlab.campaign.setup import Setup
from ladderlab.core.plotting import BLUE, GREY, ORANGE, RED, new_figure
from ladderlab.core.schema import Hex, Hidden, LongNumber, Named
from ladderlab.core.wording import counted, sentences
from ladderlab.firmware.image import Firmware

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


KINDS = ("skip", "register", "memory")
CONFIDENCE = 0.95

COLOURS = {"wrong_output": RED, "detected": BLUE, "crashed": ORANGE, "harmless": GREY}


def interval(count: int, total: int) -> tuple[float, float]:
    """Clopper and Pearson's exact interval for a share. It is not empty at a count of 0."""
    from scipy.special import betaincinv

    tail = (1 - CONFIDENCE) / 2
    low = betaincinv(count, total - count + 1, tail) if count else 0
    high = betaincinv(count + 1, total - count, 1 - tail) if count < total else 1
    return float(low), float(high)


class Escape(NamedTuple):
    """A source line at which faults led to wrong outputs."""

    function: str | None
    file: str | None
    line: int | None
    wrong_output: int
    faults: int
    """How many faults struck this line."""


@dataclass(frozen=True)
class FaultResult(Assessed):
    """What `ladderlab.fault` counted. All figures but `aimed` are those of the random faults."""

    firmware: Hidden[Firmware]
    timing: str
    seed: LongNumber
    point: Hex
    cycles: int
    """How long the stretch is in which faults strike."""
    registers: tuple[str, ...]
    ram_bytes: int
    trials: Hidden[tuple[Trial, ...]]
    origin: str = "simulated"
    aimed: AimedSkips | None = None
    """The instructions of two steps, each skipped once. It is None if the kinds of fault exclude skips."""
    generator_cycles: int | None = field(default=None, kw_only=True)
    """How many of `cycles` our generator takes, where it stands in for outside code's. None is struck."""
    during: str | None = field(default=None, kw_only=True)
    """The call that the faults were kept to, if they were."""
    _causes: Hidden[tuple[Cause, ...]] = field(default=(), kw_only=True)
    """The instruction that was running at each random fault that released a wrong output."""
    _setup: Hidden[Setup] = field(default_factory=Setup, kw_only=True, compare=False)
    _control: Hidden[FaultResult | None] = field(default=None, kw_only=True)
    """The same campaign on `base`, if this one released no wrong output."""

    @cached_property
    def _result(self) -> Result:
        aimed = self.aimed
        others = (
            f"Of the random faults, {self.detected:,} were detected, {self.crashed:,} crashed and "
            f"{self.harmless:,} were harmless."
        )
        detail = f"{counted(self.wrong_output, 'wrong output')} in {self.faults:,}"
        if not self.wrong_output:
            detail = counted(aimed.wrong_output, "aimed skip") if aimed and aimed.wrong_output else ""
        return Result(
            self._setup,
            "leaks" if self.escaped else None,
            sentences(self.verdict, others),
            self._covered,
            counted(self.faults, "fault") + (f" and {counted(aimed.skips, 'aimed skip')}" if aimed else ""),
            aimed.doubt if aimed else None,
            control=self._control._result if self._control else None,
            twin="unprotected",
            places=[*sightings(aimed.causes if aimed else (), "aimed"), *sightings(self._causes, "random")],
            detail=detail,
        )

    @property
    def _covered(self) -> Coverage:
        return Coverage(
            self._setup.during.words if self._setup.during else WHOLE_RUN,
            ("fault",),
            smallest_effect=interval(0, self.faults)[1],
            effect_unit="of the random faults",
            extent=self.aimed.scope if self.aimed else "no instruction skipped",
        )

    @property
    def escaped(self) -> bool:
        """Whether any fault, random or aimed, released a wrong output."""
        return bool(self.wrong_output or (self.aimed and self.aimed.wrong_output))

    def __repr__(self) -> str:
        return f"FaultResult({self.subject}, {self.counts()})"

    def counts(self, kind: str | None = None) -> dict[str, int]:
        """How many runs had each outcome, for one kind of fault or for all."""
        return count_outcomes(trial for trial in self.trials if kind in (None, trial.kind))

    def interval(self, outcome: str) -> tuple[float, float]:
        """The 95% confidence interval of an outcome's share."""
        return interval(self.counts()[outcome], self.faults)

    @computed_field
    @property
    def faults(self) -> int:
        return len(self.trials)

    @computed_field
    @property
    def harmless(self) -> int:
        """How many runs gave the right output."""
        return self.counts()["harmless"]

    @computed_field
    @property
    def detected(self) -> int:
        """How many runs the firmware refused to give an output for."""
        return self.counts()["detected"]

    @computed_field
    @property
    def crashed(self) -> int:
        """How many runs faulted, hung, or gave no readable answer."""
        return self.counts()["crashed"]

    @computed_field
    @property
    def wrong_output(self) -> int:
        """How many runs released a wrong output as if it were right."""
        return self.counts()["wrong_output"]

    @property
    def kinds(self) -> list[str]:
        present = {trial.kind for trial in self.trials}
        return [kind for kind in KINDS if kind in present]

    @computed_field
    @property
    def crashes(self) -> dict[str, int]:
        return dict(Counter(trial.crash for trial in self.trials if trial.crash).most_common())

    @property
    def subject(self) -> str:
        return self.firmware.subject

    @computed_field
    @property
    def verdict(self) -> str:
        return sentences(self._on_random, self.aimed.sentence if self.aimed else None)

    @property
    def _on_random(self) -> str:
        low, high = self.interval("wrong_output")
        faults, covered = counted(self.faults, f"{self.origin} fault"), self._covered.phrase
        if self.wrong_output:
            return (
                f"{self.wrong_output:,} of {faults} released a wrong output: "
                f"{low:.2%} to {high:.2%}, with 95% confidence {covered}."
            )
        if self.escaped:
            return f"No wrong output in {faults} at random, but an aimed skip released one {covered}."
        return f"No wrong output in {faults}: their share is below {high:.2%}, with 95% confidence {covered}."

    def _source(self, trial: Trial) -> tuple[str | None, str | None, int | None]:
        if trial.address is None:
            return None, None, None
        return Place.at(self.firmware.program.locate(trial.address))[:3]

    @computed_field
    @cached_property
    def escapes(self) -> tuple[Named[Escape], ...]:
        """Where faults led to wrong outputs. The line with the most wrong outputs comes first."""
        struck = Counter(map(self._source, self.trials))
        wrong = Counter(self._source(trial) for trial in self.trials if trial.output)
        return tuple(Escape(*source, count, struck[source]) for source, count in wrong.most_common())

    def to_json(self) -> dict[str, Any]:
        wrong_outputs = [
            {
                **{name: getattr(trial, name) for name in ("cycle", "kind", "place", "bit", "address")},
                **dict(zip(("function", "file", "line"), self._source(trial), strict=True)),
                "output": trial.output.hex(),
            }
            for trial in self.trials
            if trial.output
        ]
        return super().to_json() | {
            "intervals": {outcome: list(self.interval(outcome)) for outcome in OUTCOMES},
            "kinds": {kind: self.counts(kind) for kind in self.kinds},
            "wrong_outputs": wrong_outputs,
            "core": self.firmware.target.core.name,
        }

    def _draw_shares(self, axes: Axes, of_what: str) -> None:
        edges = np.linspace(0, self.cycles, min(max(self.faults // 25, 4), 80) + 1)
        totals = np.histogram([trial.cycle for trial in self.trials], edges)[0]
        below = np.zeros(len(totals))
        for outcome, colour in COLOURS.items():
            times = [trial.cycle for trial in self.trials if trial.outcome == outcome]
            share = 100 * np.histogram(times, edges)[0] / totals.clip(1)
            label = f"{outcome.replace('_', ' ')} ({len(times):,})"
            axes.stairs(below + share, edges, baseline=below, fill=True, color=colour, label=label)
            below = below + share
        axes.set(ylabel=f"share of the {of_what} (%)", ylim=(0, 100))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, reverse=True, fontsize=9)

    def figure(self) -> Figure:
        """The outcomes over the time of the fault, and under them each wrong output by its kind of fault."""
        title = f"Faults in {self.subject}: a wrong output in {self.wrong_output:,} of {self.faults:,} runs"
        if self.aimed:
            title += f", and in {self.aimed.wrong_output:,} of {counted(self.aimed.skips, 'aimed skip')}"
        figure, (top, bottom) = new_figure(
            title, self.origin, rows=2, size=(10, 5), share_x=True, heights=(3, 1)
        )
        self._draw_shares(top, "random faults")

        rows = {kind: [trial for trial in self.trials if trial.kind == kind] for kind in self.kinds}
        if self.aimed:
            rows["aimed"] = list(self.aimed.trials)
        for row, trials in enumerate(rows.values()):
            times = [trial.cycle for trial in trials if trial.output]
            bottom.plot(times, [row] * len(times), "|", color=RED, ms=9, clip_on=False)
        bottom.set_yticks(range(len(rows)), list(rows))
        bottom.set(xlim=(0, self.cycles), ylim=(len(rows) - 0.5, -0.5), ylabel="wrong outputs")
        span = (
            f"in {self._covered.window}"
            if self.during
            else "from the copying of the arguments to the last check"
        )
        bottom.set_xlabel(f"cycle of the fault, {span}")
        bottom.xaxis.set_major_formatter("{x:,.0f}")
        return figure
