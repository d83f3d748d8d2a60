"""How an attack's success falls with noise, or rises with traces."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats

from ladderlab.assessments.key_recovery.ranking.judge import judge_of
from ladderlab.assessments.key_recovery.result import AttackResult
from ladderlab.assessments.key_recovery.run import setup_for
from ladderlab.attacks.common.attack import Attack
from ladderlab.campaign.capturing import temporary_capture
from ladderlab.campaign.choose import named_firmware
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.arguments import one_of, thread_count, whole_number
from ladderlab.core.errors import InputError
from ladderlab.core.plotting import BLUE, GREY, ORANGE, Drawable, new_figure
from ladderlab.core.progress import Progress
from ladderlab.core.schema import Document
from ladderlab.core.window import WINDOW_KEYWORDS
from ladderlab.core.wording import option
from ladderlab.firmware.leakage import CLASSIC
from ladderlab.store import Capture

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_LEVELS = {"noise": (1, 2, 4, 8, 16, 32), "traces": (1, 3, 10, 30, 100)}
_MANY_TRACES = (8, 12, 16, 32, 64)
"""The levels for an attack that needs several traces."""
_MOST_SEEDS = 10_000


@dataclass(frozen=True)
class SweepPoint:
    """All seeds at one level. The intervals hold 95%."""

    level: int | float
    keys: int
    """How many seeds gave the key."""
    key_interval: tuple[float, float]
    """The interval of the chance of a key, by Wilson's method."""
    bits_right: float
    """The mean share of swap bits. A run with nothing to score counts as a half."""
    bits_interval: tuple[float, float]
    """The interval of that share, by Student's t over the seeds."""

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
class AttackSweep(Document, Drawable):
    """The outcome of `ladderlab.attack_sweep`."""

    attack: str
    subject: str
    over: str
    """What the levels are of: noise or traces."""
    seeds: int
    points: tuple[SweepPoint, ...]
    origin: str = "simulated"
    models: tuple[str, ...] = ()
    """The power model behind the traces."""

    def figure(self) -> Figure:
        title = f"{self.attack} on {self.subject}: {self.seeds} seeds, 95% intervals"
        figure, (axes,) = new_figure(title, self.origin, models=self.models, size=(8, 4.5))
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


def sweep(
    attack: Attack,
    over: str,
    levels: Sequence[float] | None,
    seeds: range,
    like: Capture | None,
    options: Mapping[str, Any],
    progress: Progress,
) -> AttackSweep:
    """Attack a simulated capture for each level and seed.

    `like` gives the conditions that `options` leave open.
    """
    if one_of("over", over, _LEVELS) in options:
        raise InputError(f"the sweep sets {option(over)}: give its values as {option('levels')}")
    if options.get("scope", "sim") not in ("sim", "auto"):
        raise InputError("a sweep runs on the simulator only")
    ordered = _ordered(attack, over, levels)
    setup = setup_for(attack, {**_conditions_of(like, options), **options, "scope": "sim"})
    judge, workers = judge_of(attack), Workers(thread_count(options.get("jobs")))
    if refusal := judge.refusal(setup):
        raise InputError(f"there is nothing to sweep. {refusal.reason}")
    points: list[SweepPoint] = []
    for level in ordered:
        results: list[AttackResult] = []
        for seed in seeds:
            progress("Sweeping", len(points) * len(seeds) + len(results), len(ordered) * len(seeds))
            varied = {over: int(level) if over == "traces" else level, "seed": seed}
            with temporary_capture(setup.changed(**varied), workers) as capture:
                results.append(judge.run(capture))
        points.append(SweepPoint.of(level, results))
    return AttackSweep(attack.name, setup.image.subject, over, len(seeds), tuple(points), models=setup.models)


def seeds_from(seed: int, seeds: int) -> range:
    first = whole_number("seed", seed, 0)
    return range(first, first + whole_number("seeds", seeds, 2, _MOST_SEEDS))


def _ordered(attack: Attack, over: str, levels: Sequence[float] | None) -> list[float]:
    usual = _MANY_TRACES if over == "traces" and attack.traces > 1 else _LEVELS[over]
    ordered = sorted(set(usual if levels is None else np.asarray(levels).tolist()))
    if over == "traces" and not (ordered and all(level >= 1 and level % 1 == 0 for level in ordered)):
        raise InputError(f"{option('levels')} must be whole numbers of traces, each 1 or more")
    if over == "noise" and not (ordered and all(0 <= level <= 1000 for level in ordered)):
        raise InputError(f"{option('levels')} must be multiples of the default noise, each from 0 to 1,000")
    return ordered


def _conditions_of(capture: Capture | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """What a sweep takes from a capture: its firmware, its steps, and how the simulator would record them."""
    if capture is None:
        return {}
    setup = Setup.of(capture)
    if setup.firmware is None or setup.rig is None:
        raise InputError(
            "a sweep simulates the capture's firmware, and it has none: name firmware, not a capture"
        )
    found = setup.rig.moved_to("sim").options() | {"frozen_rng": capture.frozen_rng}
    if setup.window and setup.window.steps and not options.keys() & {"cycles", "during"}:
        found["steps"] = setup.window.span
        found["slice"] = setup.options().get("slice")
    if setup.during and not options.keys() & WINDOW_KEYWORDS:
        found["during"] = str(setup.during)
    if not named_firmware(options):
        return found | {"firmware": setup.firmware}
    # Each target has a `classic` of its own.
    return found | {"model": CLASSIC} if setup.model and setup.model.name == CLASSIC else found
