"""Finds the width and the offset at which a glitch most often makes a fault and no crash."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

from ladderlab.assessments.faults.result import COLOURS
from ladderlab.assessments.faults.trial import OUTCOMES
from ladderlab.core.progress import Progress
from ladderlab.core.schema import Document
from ladderlab.rigs.base import Glitcher, Inputs
from ladderlab.rigs.glitch import Glitch, Reply

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COARSE_TRIES, _NEAR_TRIES, _FINAL_TRIES = 3, 4, 24
_FEWEST_COARSE = 96
"""A sweep along one line tries each of its settings more often, to make about so many runs."""
_BEST = 3
"""So many settings get a closer look, and so many of all then run the final."""


def outcome_of(reply: Reply, right: bytes) -> str:
    if isinstance(reply, bytes):
        return "harmless" if reply == right else "wrong_output"
    return "detected" if reply == "refused" else "crashed"


@dataclass(frozen=True)
class Cell(Document):
    """How the runs at one setting ended."""

    width: float
    offset: float
    harmless: int
    detected: int
    crashed: int
    wrong_output: int

    @property
    def runs(self) -> int:
        return self.harmless + self.crashed + self.faults

    @property
    def faults(self) -> int:
        """The runs that were disturbed, and still answered."""
        return self.detected + self.wrong_output

    @property
    def promise(self) -> tuple[float, bool, float]:
        """A share from few runs counts for less. Without faults, the narrowest crash is nearest to one."""
        return self.faults / (self.runs + _NEAR_TRIES), self.crashed > 0, -abs(self.width)


def choose_glitch(
    glitcher: Glitcher, run: Inputs, right: bytes, cycles: Sequence[int], progress: Progress
) -> tuple[Glitch | None, tuple[Cell, ...]]:
    """The glitch to use, and the sweep behind it. It is None if no setting has made a fault.

    Each try repeats `run`, whose output is `right`, and strikes at one of `cycles`.
    """
    coarse = list(product(glitcher.widths.coarse, glitcher.offsets.coarse))
    if len(coarse) == 1:
        return glitcher.shaped(*coarse[0]), ()
    counts: dict[tuple[float, float], Counter[str]] = {}
    draw = random.Random(0).choice

    def tried(settings: Sequence[tuple[float, float]], tries: int, label: str) -> list[Cell]:
        """All cells so far, the most promising first."""
        for done, setting in enumerate(settings):
            progress(label, done * tries, len(settings) * tries)
            replies = (glitcher.strike(run, glitcher.shaped(*setting), draw(cycles)) for _ in range(tries))
            counts.setdefault(setting, Counter()).update(outcome_of(reply, right) for reply in replies)
        progress(label, len(settings) * tries, len(settings) * tries)
        cells = (Cell(*setting, *(found[each] for each in OUTCOMES)) for setting, found in counts.items())
        return sorted(cells, key=lambda cell: cell.promise, reverse=True)

    cells = tried(coarse, max(_COARSE_TRIES, _FEWEST_COARSE // len(coarse)), "Sweeping the glitch")
    if near := {
        setting
        for cell in cells[:_BEST]
        if cell.harmless < cell.runs
        for setting in product(glitcher.widths.around(cell.width), glitcher.offsets.around(cell.offset))
    }:
        cells = tried(sorted(near), _NEAR_TRIES, "Sweeping more finely")
    if finalists := [(cell.width, cell.offset) for cell in cells[:_BEST] if cell.faults]:
        cells = tried(finalists, _FINAL_TRIES, "Comparing the best settings")
    best = glitcher.shaped(cells[0].width, cells[0].offset) if finalists else None
    return best, tuple(sorted(cells, key=lambda cell: (cell.width, cell.offset)))


def why_no_fault(cells: Sequence[Cell], kind: str) -> str:
    """A clause on a sweep without a fault, with what to check."""
    if any(cell.crashed for cell in cells):
        return "each setting of the sweep did nothing or crashed the board: try others near the crashes"
    wiring = (
        "the glitch cable reaches the board's supply" if kind == "voltage" else "J3 routes HS2 to the chip"
    )
    return f"no setting of the sweep had any effect: check that {wiring}, or try a stronger glitch"


def draw_sweep(axes: Axes, cells: Sequence[Cell], chosen: Glitch | None, unit: str) -> None:
    """Each setting has a disc for each outcome, whose area is that outcome's share and those within it."""
    inside = list(COLOURS)
    while inside:
        outcome, areas = inside[-1], [sum(getattr(it, each) for each in inside) / it.runs for it in cells]
        axes.scatter(
            [cell.offset for cell in cells],
            [cell.width for cell in cells],
            [
                (25 if cell.harmless == cell.runs else 130) * area * (getattr(cell, outcome) > 0)
                for cell, area in zip(cells, areas, strict=True)
            ],
            COLOURS[outcome],
            linewidths=0,
        )
        axes.plot([], [], "o", color=COLOURS[outcome], label=outcome.replace("_", " "))
        inside.pop()
    if chosen:
        axes.plot(chosen.offset, chosen.width, "s", color="black", mfc="none", ms=12, label="chosen")
    axes.set(xlabel=f"offset ({unit})", ylabel="width, in the same unit")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
