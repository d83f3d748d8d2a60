"""The one look of all plots. It is set on each figure, so a user's matplotlib settings stay as they are."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#8A8A8A"
COLOURS = (BLUE, ORANGE, GREEN, RED, "#CC79A7", "#56B4E9", "#000000")

_ORIGIN_COLOURS = {"simulated": "#FCEBC4", "measured": "#CDEEE2"}


def literal(text: str) -> str:
    """`text` as matplotlib must be given it to print it unchanged: a pair of $ would start a formula."""
    return text.replace("$", r"\$")


def new_figure(
    title: str,
    origin: str,
    *,
    models: Sequence[str] = (),
    rows: int = 1,
    columns: int = 1,
    size: tuple[float, float] | None = None,
    share_x: bool = False,
    heights: Sequence[float] | None = None,
) -> tuple[Figure, list[Axes]]:
    """A figure and its axes, row by row, marked with `origin`: simulated, measured or imported.

    `models` are the labels of the power models behind simulated traces.
    """
    from matplotlib.figure import Figure

    width, height = size or (10.0, 1.4 + 2.4 * rows)
    figure = Figure(figsize=(width, height), dpi=120, layout="constrained", facecolor="white")
    top = 1 - 0.08 / height
    # Nine letters to the inch, in the width that the badge leaves.
    lines = (
        textwrap.fill(line, max(20, int(9 * (width - 1))), break_on_hyphens=False)
        for line in title.splitlines()
    )
    figure.suptitle(literal("\n".join(lines)), x=0.01, ha="left", fontsize=12, fontweight="bold")
    badge = {"boxstyle": "round,pad=0.3", "facecolor": _ORIGIN_COLOURS.get(origin, "#E4E4E4"), "linewidth": 0}
    figure.text(0.99, top, literal(origin), ha="right", va="top", fontsize=9, bbox=badge)
    if models:
        note = literal(f"Power model: {', '.join(models)}")
        figure.supxlabel(note, x=0.99, ha="right", fontsize=8, color=GREY)
    grid = figure.subplots(rows, columns, squeeze=False, sharex=share_x, height_ratios=heights)
    for axes in grid.flat:
        axes.set_prop_cycle(color=COLOURS)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#E8E8E8", linewidth=0.6)
        axes.set_axisbelow(True)
        axes.tick_params(labelsize=9)
    return figure, list(grid.flat)
