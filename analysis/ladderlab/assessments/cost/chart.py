"""Draws the overhead table: a panel of bars for each target."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ladderlab.assessments.cost.rows import BenchRow, CostTable
from ladderlab.assessments.cost.tables import options
from ladderlab.core.plotting import BLUE, ORANGE, literal, new_figure

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def draw(result: CostTable) -> Figure:
    targets: dict[str, list[BenchRow]] = {}
    for row in result.rows:
        targets.setdefault(row.target, []).append(row)
    columns = min(len(targets), 2)
    rows = -(-len(targets) // columns)
    height = 1.0 + rows * (0.9 + 0.26 * max(map(len, targets.values())))
    borrowed = "".join(f" ({row.borrowed})" for row in result.rows if row.borrowed)
    figure, panels = new_figure(
        f"What one {result.subject} costs{borrowed}",
        result.origin,
        rows=rows,
        columns=columns,
        size=(4 + 4 * columns, height),
    )
    for axes, (target, its_rows) in zip(panels, targets.items(), strict=False):
        _draw_target(axes, target, its_rows)
    for axes in panels[len(targets) :]:
        axes.remove()
    entries: dict[str, Artist] = {}
    for axes in panels[: len(targets)]:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    figure.legend(
        handles=list(entries.values()), loc="outside lower center", ncols=3, frameon=False, fontsize=9
    )
    return figure


def _draw_target(axes: Axes, target: str, rows: list[BenchRow]) -> None:
    places = range(len(rows))
    arithmetic = [(row.cycles - row.generator_cycles) / 1e6 for row in rows]
    axes.barh(places, arithmetic, 0.7, color=BLUE, label="ladder and checks")
    if any(row.generator_cycles for row in rows):
        drawing = [row.generator_cycles / 1e6 for row in rows]
        axes.barh(places, drawing, 0.7, left=arithmetic, color=ORANGE, label="random generator")
    for place, row in enumerate(rows):
        if row.published:
            axes.plot(row.published.cycles / 1e6, place, "kD", markersize=4, label="published")
        if row.record:
            axes.plot(row.record.cycles / 1e6, place, "kx", markersize=5, label="published record")
        text = (
            f"{row.cycles:,}"
            if row.is_base or row.overhead_percent is None
            else f"{row.overhead_percent:+.1f}%"
        )
        axes.text(1, place, text, transform=axes.get_yaxis_transform(), ha="right", va="center", fontsize=8)
    axes.set_yticks(places, [literal(", ".join([row.label, *options(row)])) for row in rows])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.set_xlim(0, axes.get_xlim()[1] * 1.18)
    axes.grid(False)
    axes.set_xlabel("million cycles; on the right, ours exactly or as overhead", fontsize=9)
    axes.set_title(literal(target), loc="left", fontsize=10)
