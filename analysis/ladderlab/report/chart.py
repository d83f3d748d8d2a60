"""The report's chart: what each row costs, against the effort of the cheapest attack that took its key."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ladderlab.core.plotting import COLOURS, GREY, Drawable, literal, new_figure
from ladderlab.report.conclusion import titles
from ladderlab.report.scorecard import Scorecard, runs_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MARKERS = "osD^vP<>"
_LINEAR_UP_TO = 10
"""Overheads beyond so many percent are on a logarithmic scale, so that 1% and 1,000% both show."""


def cheapest_break(card: Scorecard) -> str:
    """What the chart shows of a row, in words."""
    for effort, attacks in card.breaks().items():
        return f"{effort}: {titles(attacks)}"
    if card.kept_key("static"):
        unsettled = card.having("inconclusive", "partly", "not run", "left out", among=card.attacks)
        ran = len(card.attacks) - len(unsettled)
        return f"none took it; {ran} of {len(card.attacks)} attacks ran in full and were conclusive"
    return "not known: no attack took it, but they did not run in full"


@dataclass(frozen=True)
class CostChart(Drawable):
    cards: Mapping[str, Sequence[Scorecard]]
    origin: str
    models: Sequence[str]
    is_narrow: bool = False
    """Whether it is drawn for a phone."""

    def figure(self) -> Figure:
        across = 1 if self.is_narrow else min(len(self.cards), 2)
        down = -(-len(self.cards) // across)
        rows = list(dict.fromkeys(card.row for cards in self.cards.values() for card in cards))
        legend_height = 0.22 * len({row.label for row in rows}) if self.is_narrow else 0
        figure, panels = new_figure(
            "Cost against attack effort",
            self.origin,
            models=self.models,
            rows=down,
            columns=across,
            size=(4 if self.is_narrow else 10, 1 + 3 * down + legend_height),
        )
        variants = list(dict.fromkeys(row.variant for row in rows))
        marks = {}
        for axes, (target, cards) in zip(panels, self.cards.items(), strict=False):
            shown = [it for it in cards if it.overhead is not None and (_runs(it) or it.kept_key("static"))]
            top = 10 ** math.ceil(math.log10(max([10, *filter(None, map(_runs, shown))])))
            for card in shown:
                index = variants.index(card.row.variant)
                colour, marker = COLOURS[index % len(COLOURS)], _MARKERS[index % len(_MARKERS)]
                face = "none" if card.row.validate else colour
                point = card.overhead or 0, _runs(card) or 4 * top
                (marks[card.row.label],) = axes.plot(*point, marker, color=colour, mfc=face, ms=9, mew=2)
            _set_axes(axes, [card.overhead or 0 for card in shown], top, self.is_narrow)
            axes.set_title(literal(target), loc="left", fontsize=10)
            if not shown:
                note = "No variant has both a cost and\nan attack that ran to its end."
                axes.text(0.5, 0.4, note, ha="center", color=GREY, transform=axes.transAxes)
        for axes in panels[len(self.cards) :]:
            axes.set_visible(False)
        if marks:
            handles, labels = list(marks.values()), [literal(label) for label in marks]
            if self.is_narrow:
                panels[-1].legend(handles, labels, loc="upper left", bbox_to_anchor=(0, -0.25), frameon=False)
            else:
                figure.legend(handles, labels, loc="outside right center", frameon=False, fontsize=9)
        return figure


def _runs(card: Scorecard) -> int | None:
    return min((runs_of(card.cells[each.name]) for each in card.having("key")), default=None)


def _set_axes(axes: Axes, overheads: Sequence[float], top: int, is_narrow: bool) -> None:
    """Above `top` runs lies a band for the rows whose key no attack took, which is no number of runs."""
    least, most = min([0, *overheads]), max([_LINEAR_UP_TO, *overheads])
    is_long = most > 2 * _LINEAR_UP_TO or least < -_LINEAR_UP_TO
    if is_long:
        axes.set_xscale("symlog", linthresh=_LINEAR_UP_TO)
        steps = (10, 100, 1000, 10000) if is_narrow else (5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)
        axes.set_xticks([-50, -10, 0, *steps])
    axes.set_xlim(1.3 * least - 1, (1.5 if is_long else 1.1) * most)
    axes.xaxis.set_major_formatter("{x:+,g}%")
    scale = f" (log scale past {_LINEAR_UP_TO}%)" if is_long else ""
    counts = [10**power for power in range(len(str(top)))]
    axes.set(yscale="log", ylim=(0.6, 8 * top), xlabel=f"cycles above base{scale}")
    axes.set_ylabel("runs of the victim that the\ncheapest attack used (log)")
    axes.set_yticks([*counts, 4 * top], [*map("{:,}".format, counts), "key not\ntaken"])
    axes.axhspan(2 * top, 8 * top, color=GREY, alpha=0.15, linewidth=0)
    axes.minorticks_off()
