"""The plot of a profiled attack."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ladderlab.assessments.key_recovery.attempt import Attempt
from ladderlab.assessments.key_recovery.drawing import draw_bits
from ladderlab.assessments.key_recovery.ranking.places import byte_sources, step_sources
from ladderlab.attacks.profiling.profile import Profile
from ladderlab.core.plotting import COLOURS, GREY, new_figure, plot_trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MARGIN = 0.05
"""The plot of the bytes reaches this share of its width beyond the first and the last of their samples."""


def draw(title: str, origin: str, models: tuple[str, ...], profile: Profile, attempt: Attempt) -> Figure:
    figure, (run, step, bits) = new_figure(title, origin, models=models, rows=3, size=(10, 8.5))
    sources = byte_sources(profile)
    for source, colour in zip(sources, COLOURS * 2, strict=False):
        run.plot(source.samples, source.sigmas, ".", markersize=3, color=colour, label=source.value)
    run.margins(x=_MARGIN)
    if not sources:
        run.set_xlim(0, profile.layout.samples)
    _label(run, f"sample in the trace, of {profile.layout.samples:,}", "no byte shows")
    for source, colour in zip(step_sources(profile), COLOURS * 2, strict=False):
        plot_trace(step, source.sigmas, color=colour, label=source.value)
    step.set_xlim(0, profile.steps.grid.width if profile.steps else 1)
    is_wide = profile.steps and profile.layout.first_step is None
    _label(step, "sample in three steps" if is_wide else "sample in the step", "no bit of the steps shows")
    draw_bits(bits, attempt)
    # The bits that every key has would set the scale.
    odds = np.abs(attempt.guess.log_odds)
    reach = 1.15 * max(odds[odds < odds.max()].max(initial=0), 0.1)
    bits.set_ylim(-reach, reach)
    return figure


def _label(axes: Axes, across: str, if_empty: str) -> None:
    axes.set(xlabel=across, ylabel="leak on the clone (σ)")
    axes.set_ylim(bottom=0)
    if axes.lines:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, fontsize=8, frameon=False)
    else:
        axes.text(0.5, 0.5, if_empty, color=GREY, ha="center", transform=axes.transAxes)
