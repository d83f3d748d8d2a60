"""How an attack's success falls with noise, or rises with traces."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats

from ladderlab.assessments.key_recovery.result import AttackResult
from ladderlab.core.plotting import BLUE, GREY, ORANGE, Drawable, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class SweepPoint:
    """All seeds at one level. The intervals hold 95%."""

    level: float
    keys: int
    """How many seeds gave the key."""
    key_interval: tuple[float, float]
    """Of the chance of a key, by Wilson's method."""
    bits_right: float
    """The mean share of swap bits. A run with nothing to score counts as a half."""
    bits_interval: tuple[float, float]
    """By Student's t over the seeds."""

    @classmethod
    def of(cls, level: float, results: Sequence[AttackResult]) -> SweepPoint:
        keys = sum(result.key is not None for result in results)
        wilson = stats.binomtest(keys, len(results)).proportion_ci(method="wilson")
        shares = [0.5 if result.bits_right is None else result.bits_right for result in results]
        mean = float(np.mean(shares))
        reach = float(stats.t.ppf(0.975, len(shares) - 1) * stats.sem(shares))
        bits_interval = (max(0.0, mean - reach), min(1.0, mean + reach))
        return cls(level, keys, (float(wilson.low), float(wilson.high)), mean, bits_interval)


@dataclass(frozen=True)
class AttackSweep(Drawable):
    """The outcome of `ladderlab.attack_sweep`."""

    attack: str
    subject: str
    over: str
    """noise or traces"""
    seeds: int
    points: tuple[SweepPoint, ...]
    origin: str = "simulated"

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "points": [asdict(point) for point in self.points]}

    def figure(self) -> Figure:
        title = f"{self.attack} on {self.subject}: {self.seeds} seeds, 95% intervals"
        figure, (axes,) = new_figure(title, self.origin, size=(8, 4.5))
        levels = [point.level for point in self.points]
        keys = [(point.keys / self.seeds, *point.key_interval) for point in self.points]
        bits = [(point.bits_right, *point.bits_interval) for point in self.points]
        for rows, colour, label in ((keys, ORANGE, "keys recovered"), (bits, BLUE, "swap bits right")):
            mean, low, high = 100 * np.array(rows).T
            axes.plot(levels, mean, "o-", color=colour, label=label)
            axes.fill_between(levels, low, high, color=colour, alpha=0.18, linewidth=0)
        axes.axhline(50, color=GREY, linestyle=":", label="bits by chance")
        if min(levels) > 0:
            axes.set_xscale("log")
        axes.set_xticks(levels, [f"{level:g}" for level in levels])
        axes.minorticks_off()
        axes.set(
            xlabel="noise, times the default" if self.over == "noise" else "traces",
            ylabel="%",
            ylim=(-3, 103),
        )
        axes.legend(fontsize=9)
        return figure
