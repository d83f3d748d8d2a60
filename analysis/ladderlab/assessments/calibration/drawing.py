"""The plot of a calibration."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from ladderlab.core.arrays import Doubles, Indices
from ladderlab.core.plotting import BLUE, GREY, ORANGE, RED, literal, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CLOSE_CYCLES = 300


class Curves(NamedTuple):
    predicted: Indices
    """The simulated cycles in which the data shows."""
    lags: Indices
    """How much later each of them is measured."""
    rule: Doubles
    """The same by the delay and the waits."""
    scored: range
    """The measured cycles that were scored."""
    spread: Doubles
    """The standard deviation of the held-out runs in each of those."""
    left: Doubles
    """The same once the model's prediction is taken away."""


def draw(
    title: str, origin: str, shares: Mapping[str, float], cycles: str, noise: float, curves: Curves
) -> Figure:
    figure, (bars, lags, spread) = new_figure(title, origin, rows=3, heights=(0.17 * len(shares), 1, 1))
    colours = [BLUE, *[GREY] * (len(shares) - 1)]
    drawn = bars.barh([literal(name) for name in shares], [100 * it for it in shares.values()], color=colours)
    bars.bar_label(drawn, fmt="%.0f%%", padding=3, fontsize=9)
    bars.set(xlim=(0, 108), xlabel="share of the held-out variance above the noise that is explained, in %")
    bars.invert_yaxis()

    lags.plot(curves.predicted, curves.lags, ".", color=BLUE, markersize=4, label="aligned")
    lags.plot(curves.predicted, curves.rule, color=ORANGE, linewidth=1, label="by the delay and the waits")
    low, high = lags.get_ylim()
    lags.set(xlabel="predicted cycle", ylabel="measured - predicted", ylim=(low - 2, high + 2))
    lags.set_title(cycles, loc="left", fontsize=10)

    close = slice(_CLOSE_CYCLES)
    spread.plot(curves.scored[close], curves.spread[close], color=GREY, linewidth=1, label="the traces")
    spread.plot(curves.scored[close], curves.left[close], color=BLUE, linewidth=1, label="left by the model")
    spread.axhline(noise, color=RED, linewidth=1, linestyle="--", label=f"noise, {noise:.3g}")
    spread.set(xlabel="measured cycle", ylabel="standard deviation", ylim=(0, None))
    spread.set_title("How the runs differ, in the first cycles", loc="left", fontsize=10)
    for axes in (lags, spread):
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, fontsize=9, borderpad=0)
    return figure
