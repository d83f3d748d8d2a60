"""The counts of a fault campaign, their confidence intervals, and where wrong outputs escape."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ladderlab.core.plotting import BLUE, GREY, ORANGE, RED, Drawable, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ladderlab.firmware.image import Firmware

KINDS = ("skip", "register", "memory")
OUTCOMES = ("harmless", "detected", "crashed", "wrong_output")
CONFIDENCE = 0.95

_COLOURS = {"wrong_output": RED, "detected": BLUE, "crashed": ORANGE, "harmless": GREY}


def interval(count: int, total: int) -> tuple[float, float]:
    """Clopper and Pearson's exact interval for a share. It is not empty at a count of 0."""
    from scipy.special import betaincinv

    tail = (1 - CONFIDENCE) / 2
    low = betaincinv(count, total - count + 1, tail) if count else 0
    high = betaincinv(count + 1, total - count, 1 - tail) if count < total else 1
    return float(low), float(high)


class Trial(NamedTuple):
    """One fault and what came of it."""

    cycle: int
    """From the first at which a fault may strike."""
    kind: str
    place: str | None
    """The register's name or the byte's address."""
    bit: int | None
    address: int
    """Of the instruction that was skipped, or that came next."""
    outcome: str
    crash: str | None
    output: bytes | None
    """If it is wrong."""


class Escape(NamedTuple):
    """A source line at which faults led to wrong outputs."""

    function: str | None
    file: str | None
    line: int | None
    wrong_output: int
    faults: int
    """All that struck this line."""


@dataclass(frozen=True)
class FaultResult(Drawable):
    """What `ladderlab.fault` counted."""

    firmware: Firmware
    timing: str
    seed: int
    point: bytes
    cycles: int
    """How long the stretch is in which faults strike."""
    registers: tuple[str, ...]
    ram_bytes: int
    trials: tuple[Trial, ...]
    origin: str = "simulated"

    def __repr__(self) -> str:
        return f"FaultResult({self.subject}, {self.counts()})"

    def counts(self, kind: str | None = None) -> dict[str, int]:
        """By outcome, for one kind of fault or for all."""
        found = Counter(trial.outcome for trial in self.trials if kind in (None, trial.kind))
        return {outcome: found[outcome] for outcome in OUTCOMES}

    def interval(self, outcome: str) -> tuple[float, float]:
        """The 95% confidence interval of an outcome's share."""
        return interval(self.counts()[outcome], self.faults)

    @property
    def faults(self) -> int:
        return len(self.trials)

    @property
    def harmless(self) -> int:
        """Runs with the right output."""
        return self.counts()["harmless"]

    @property
    def detected(self) -> int:
        """Runs that the firmware refused to give an output for."""
        return self.counts()["detected"]

    @property
    def crashed(self) -> int:
        """Runs that faulted, hung, or gave no readable answer."""
        return self.counts()["crashed"]

    @property
    def wrong_output(self) -> int:
        """Runs that released a wrong output as if it were right."""
        return self.counts()["wrong_output"]

    @property
    def kinds(self) -> list[str]:
        present = {trial.kind for trial in self.trials}
        return [kind for kind in KINDS if kind in present]

    @property
    def crashes(self) -> dict[str, int]:
        return dict(Counter(trial.crash for trial in self.trials if trial.crash).most_common())

    @property
    def subject(self) -> str:
        return self.firmware.subject

    @property
    def verdict(self) -> str:
        low, high = self.interval("wrong_output")
        faults = f"{self.faults:,} {self.origin} fault{'s' * (self.faults != 1)}"
        if not self.wrong_output:
            return f"No wrong output in {faults}: their share is below {high:.2%}, with 95% confidence."
        return (
            f"{self.wrong_output:,} of {faults} released a wrong output: "
            f"{low:.2%} to {high:.2%}, with 95% confidence."
        )

    def _source(self, trial: Trial) -> tuple[str | None, str | None, int | None]:
        function, file, line = self.firmware.program.locate(trial.address)
        return None if function == "?" else function, file if line else None, line or None

    @cached_property
    def escapes(self) -> tuple[Escape, ...]:
        """The line with the most wrong outputs comes first."""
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
        return {
            "origin": self.origin,
            "faults": self.faults,
            **self.counts(),
            "verdict": self.verdict,
            "intervals": {outcome: list(self.interval(outcome)) for outcome in OUTCOMES},
            "kinds": {kind: self.counts(kind) for kind in self.kinds},
            "crashes": self.crashes,
            "escapes": [escape._asdict() for escape in self.escapes],
            "wrong_outputs": wrong_outputs,
            "cycles": self.cycles,
            "registers": list(self.registers),
            "ram_bytes": self.ram_bytes,
            "target": self.firmware.target.name,
            "variant": self.firmware.variant.name,
            "core": self.firmware.target.chip["core"],
            "timing": self.timing,
            "firmware": self.firmware.describe(),
            "point": self.point.hex(),
            "seed": str(self.seed),
        }

    def figure(self) -> Figure:
        """The outcomes over the time of the fault, and under them each wrong output by its kind of fault."""
        title = f"Faults in {self.subject}: a wrong output in {self.wrong_output:,} of {self.faults:,} runs"
        figure, (top, bottom) = new_figure(
            title, self.origin, rows=2, size=(10, 5), share_x=True, heights=(3, 1)
        )
        edges = np.linspace(0, self.cycles, min(max(self.faults // 25, 4), 80) + 1)
        totals = np.histogram([trial.cycle for trial in self.trials], edges)[0]
        below = np.zeros(len(totals))
        for outcome, colour in _COLOURS.items():
            times = [trial.cycle for trial in self.trials if trial.outcome == outcome]
            share = 100 * np.histogram(times, edges)[0] / totals.clip(1)
            label = f"{outcome.replace('_', ' ')} ({len(times):,})"
            top.stairs(below + share, edges, baseline=below, fill=True, color=colour, label=label)
            below = below + share
        top.set(ylabel="share of the faults (%)", ylim=(0, 100))
        top.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, reverse=True, fontsize=9)

        for row, kind in enumerate(self.kinds):
            times = [trial.cycle for trial in self.trials if trial.output and trial.kind == kind]
            bottom.plot(times, [row] * len(times), "|", color=RED, ms=9, clip_on=False)
        bottom.set_yticks(range(len(self.kinds)), self.kinds)
        bottom.set(xlim=(0, self.cycles), ylim=(len(self.kinds) - 0.5, -0.5), ylabel="wrong outputs")
        bottom.set_xlabel("cycle of the fault, from the copying of the arguments to the last check")
        bottom.xaxis.set_major_formatter("{x:,.0f}")
        return figure
