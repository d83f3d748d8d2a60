"""The plot of a TVLA result."""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderlab._engine import CERTAIN_T
from ladderlab.assessments.tvla.evidence import Evidence
from ladderlab.assessments.tvla.peaks import Peak
from ladderlab.assessments.tvla.sums import TTest
from ladderlab.core.plotting import BLUE, GREY, RED, literal, new_figure, plot_trace
from ladderlab.core.window import Window

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LABELS = 3
_TITLE_LETTERS = 125
"""So many letters fit above a panel."""
THRESHOLD_STYLE: dict[str, Any] = {"color": RED, "linewidth": 0.9, "linestyle": "--"}


class Wording(NamedTuple):
    """What a plot, and the command, call the parts of a test."""

    title: str
    control: str = "with frozen randomness"
    control_title: str = "randomness frozen"
    rows: str = "traces"
    """What the groups are made of."""
    samples: str = "sample"
    t: str = "t"
    marks_steps: bool = True
    """Whether the steps of the window share its samples evenly."""


def _draw_t(axes: Axes, t: NDArray[np.float64], threshold: float, colour: str, wording: Wording) -> float:
    """Draw t between its thresholds, and give the height at which an infinite t was cut."""
    sizes = np.abs(t)
    finite = float(sizes.max(where=sizes < CERTAIN_T, initial=0))
    # With a handful of traces the threshold is in the thousands, and would flatten the curve.
    top = max(finite, min(threshold, max(4 * finite, 10))) * (1.1 if sizes.max() >= CERTAIN_T else 1)
    plot_trace(axes, t.clip(-top, top), color=colour)
    axes.axhline(threshold, **THRESHOLD_STYLE)
    axes.axhline(-threshold, **THRESHOLD_STYLE)
    axes.set(
        ylim=(-1.3 * top if t.min() < 0 or not t.any() else 0, 1.3 * top),
        ylabel=wording.t,
        xlabel=wording.samples,
    )
    axes.xaxis.set_major_formatter("{x:,.0f}")
    return top


def label_peaks(axes: Axes, peaks: tuple[Peak, ...], samples: int, top: float) -> None:
    """Label the strongest peaks, as far as their labels keep clear of each other."""
    labelled: list[Peak] = []
    for peak in peaks:
        near = any(
            abs(peak.sample - other.sample) < 0.5 * samples and peak.t * other.t > 0 for other in labelled
        )
        if peak.function is None or near or len(labelled) == _LABELS:
            continue
        labelled.append(peak)
        where = f" {peak.file.replace(chr(92), '/').rpartition('/')[2]}:{peak.line}" if peak.file else ""
        height, left = float(np.clip(peak.t, -top, top)), peak.sample < 0.78 * samples
        axes.annotate(
            literal(peak.function + where),
            (peak.sample, height),
            (peak.sample + (0.01 if left else -0.01) * samples, np.copysign(1.17 * top, height)),
            ha="left" if left else "right",
            va="center",
            fontsize=8,
            arrowprops={"arrowstyle": "-", "color": "black", "linewidth": 0.5, "relpos": (1 - left, 0.5)},
        )


def _draw_growth(axes: Axes, test: TTest, control: TTest | None, rows: str) -> None:
    from matplotlib.ticker import LogLocator

    traces, sizes, thresholds = np.transpose(test.growth)
    axes.plot(traces, sizes, "o-", color=BLUE, markersize=4, label=f"test, order {test.order}")
    if control is not None:
        axes.plot(*np.transpose(control.growth)[:2], "s-", color=GREY, markersize=4, label="control")
    axes.plot(traces, thresholds, marker="_", label="threshold", **THRESHOLD_STYLE)
    axes.set(xscale="log", yscale="log", xlabel=rows, ylabel="largest |t|")
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 3, 5) if high < 100 * low else (1,)))
        axis.set_major_formatter(lambda value, _: f"{value:,.0f}" if 1 <= value < 1e10 else f"{value:g}")
        axis.set_minor_formatter("")
    axes.legend(frameon=False, fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))


def draw(evidence: Evidence, wording: Wording) -> Figure:
    test, setup, control = evidence.test, evidence.setup, evidence.control.test if evidence.control else None
    window, grows = setup.window, len(test.growth) > 1 and test.max_t > 0
    heights = [height for height, shown in ((3, True), (1.6, control), (1.8, grows)) if shown]
    figure, panels = new_figure(
        wording.title,
        setup.origin,
        models=setup.models,
        rows=len(heights),
        heights=heights,
        size=(10, 1.2 + sum(heights)),
    )
    top = _draw_t(panels[0], test.t, test.threshold, BLUE, wording)
    if evidence.public and test.public_t is not None:
        plot_trace(panels[0], test.public_t.clip(-top, top), color=GREY, zorder=1, label="public: no leak")
        panels[0].legend(frameon=False, fontsize=8, loc="lower center")
    label_peaks(panels[0], evidence.peaks, len(test.t), top)
    covered = f" {evidence.result.covered.phrase}"
    verdict = "Inconclusive." if evidence.result.leaks is None else evidence.finding.replace(covered, "")
    steps = window if window is not None and window.unit == "steps" and wording.marks_steps else None
    title = f"{verdict} {_figures(test.max_t, test.threshold)}"
    panels[0].set_title(
        textwrap.fill(title, _TITLE_LETTERS), loc="left", fontsize=10, y=1, pad=22 if steps else 6
    )
    if steps:
        _mark_steps(panels[0], steps, len(test.t))
    if control is not None:
        _draw_t(panels[1], control.t, control.threshold, GREY, wording)
        found = f"{'a' if control.fires else 'no'} leak in {control.traces:,} {wording.rows}"
        title = f"Control, {wording.control_title}: {found}. {_figures(control.max_t, control.threshold)}"
        panels[1].set_title(title, loc="left", fontsize=10)
    if grows:
        _draw_growth(panels[-1], test, control, wording.rows)
    return figure


def _mark_steps(axes: Axes, window: Window, samples: int) -> None:
    from matplotlib.ticker import MaxNLocator

    each = samples / (window.stop - window.start)
    steps = axes.secondary_xaxis(
        "top",
        (lambda x: window.start + np.asarray(x) / each, lambda s: (np.asarray(s) - window.start) * each),
    )
    steps.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    steps.xaxis.set_major_formatter("step {x:.0f}")
    steps.tick_params(labelsize=8, colors=GREY)
    steps.spines["top"].set_visible(False)


def size_text(t: float) -> str:
    """A t-value for people."""
    if abs(t) >= CERTAIN_T:
        return "inf" if t > 0 else "-inf"
    return f"{t:,.2f}" if abs(t) < 10 else f"{t:,.1f}"


def cell_text(test: TTest, usual_order: int = 1) -> str:
    """A test's largest |t| for a cell of the matrix, with its order unless that is the usual one."""
    return f"|t| = {size_text(test.max_t)}" + ("" if test.order == usual_order else f", order {test.order}")


def _figures(max_t: float, threshold: float) -> str:
    return f"Largest |t| {size_text(max_t)}, threshold {size_text(threshold)}."


def text_chart(
    t: NDArray[np.float64], threshold: float, width: int = 70, text: Callable[[float], str] = size_text
) -> list[str]:
    """|t| over time, in ASCII for any terminal. The dashes are the threshold, and `#` is over it."""
    starts = np.linspace(0, len(t), width, endpoint=False).astype(np.intp)
    sizes = np.maximum(np.maximum.reduceat(t, starts), -np.minimum.reduceat(t, starts))
    below = [threshold * part / 3 for part in (2, 1, 0)]
    top = float(sizes.max())
    above = [threshold * (top / threshold) ** (part / 4) for part in (3, 2, 1) if top > 1.5 * threshold]
    lines = []
    for level in (*above, threshold, *below):
        mark, blank = "#" if level >= threshold else "|", "-" if level == threshold else " "
        lines.append(
            f"{text(level):>9} " + "".join(mark if size > level else blank for size in sizes).rstrip()
        )
    return lines
