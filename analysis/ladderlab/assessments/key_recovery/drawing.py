"""The plot of an attack."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ladderlab.assessments.key_recovery.attempt import Attempt
from ladderlab.core.plotting import BLUE, GREEN, GREY, ORANGE, RED, literal, new_figure, plot_trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def draw(
    title: str, origin: str, models: tuple[str, ...], picture: Attempt | str, cycles: range | None = None
) -> Figure:
    """An attack that never ran has only a sentence to show. `cycles` are those of a slice."""
    if isinstance(picture, str):
        figure, (axes,) = new_figure(title, origin, size=(10, 1.5))
        axes.axis("off")
        axes.text(0, 0.5, literal(picture), wrap=True)
        return figure
    guess, mean_step = picture.guess, picture.steps.mean
    heights = (1, 2) if guess.evidence is None else (1, 1, 2)
    figure, (*steps, bits) = new_figure(
        title, origin, models=models, rows=len(heights), heights=heights, size=(10, 7)
    )
    plot_trace(steps[0], mean_step, color=GREY)
    steps[0].set_ylabel("average step")
    if guess.evidence is not None:
        if (known := ~np.isnan(guess.evidence)).all():
            plot_trace(steps[1], guess.evidence, color=GREEN)
        else:
            steps[1].plot(np.flatnonzero(known), guess.evidence[known], ".", markersize=2, color=GREEN)
            steps[1].set_xlim(-0.01 * len(known), 1.01 * len(known))
        steps[1].set_ylabel(literal(guess.evidence_label))
    steps[-1].set_xlabel(
        f"sample in the slice, which is cycles {cycles.start}:{cycles.stop} of a step"
        if cycles
        else "sample in the step"
    )
    for axes in steps:
        axes.margins(x=0.01)
        if guess.left_out is not None:
            edges = np.flatnonzero(np.diff(guess.left_out, prepend=False, append=False)).reshape(-1, 2)
            spans = [axes.axvspan(start, stop, color=RED, alpha=0.15, linewidth=0) for start, stop in edges]
            if spans and axes is steps[-1]:
                axes.legend(spans[:1], ["left out: the swap"], loc="upper center", fontsize=8)
    draw_bits(bits, picture)
    return figure


def draw_bits(axes: Axes, picture: Attempt) -> None:
    from matplotlib.ticker import MaxNLocator

    log_odds, score = picture.guess.log_odds, picture.score
    steps = np.arange(len(log_odds)) + (picture.first_step or 0)
    axes.axhline(0, color=GREY, linewidth=0.8)
    for chosen, colour, label in ((log_odds > 0, ORANGE, "guessed 1"), (log_odds < 0, BLUE, "guessed 0")):
        axes.scatter(steps[chosen], log_odds[chosen], s=12, color=colour, label=label)
    if score is not None:
        wrong = list(score.wrong)
        label = f"wrong: {len(wrong)} of {score.scored}"
        axes.scatter(
            steps[wrong], log_odds[wrong], s=45, marker="x", linewidths=1, color="black", label=label
        )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.margins(x=0.01)
    axes.set_xlabel("ladder step" if picture.first_step is not None else "step in the trace")
    axes.set_ylabel(f"log odds that the {picture.bit} is 1")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, fontsize=8, frameon=False)
