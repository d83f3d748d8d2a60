"""The plots of the attacks on chosen points."""

from __future__ import annotations

from collections.abc import Sequence
from math import log2, prod
from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage

from ladderlab.attacks.chosen.zero_template import Template, doubled_multiple
from ladderlab.attacks.chosen.zero_value import Haul
from ladderlab.core.plotting import BLUE, GREEN, GREY, ORANGE, RED, new_figure, plot_trace

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SMOOTHING = 100
"""The average steps are smoothed over a hundredth of their length, which leaves their multiplications."""


def draw_zero_value(
    template: Template, haul: Haul, title: str, origin: str, models: tuple[str, ...]
) -> Figure:
    from matplotlib.ticker import MaxNLocator

    figure, (steps, evidence, queries) = new_figure(
        title, origin, models=models, rows=3, heights=(3, 3, 4), size=(10, 7)
    )
    width = max(template.ordinary.length // _SMOOTHING, 1)
    for mean, colour, label in (
        (template.ordinary.mean, GREY, "ordinary"),
        (template.zero, ORANGE, "with a zero"),
    ):
        steps.plot(ndimage.uniform_filter1d(mean, width), color=colour, linewidth=1, label=label)
    steps.set_ylabel("average step,\nsmoothed")
    plot_trace(evidence, template.evidence, color=GREEN)
    evidence.set(xlabel="sample in the step", ylabel="difference, in\nstandard deviations")

    settled = len(haul.guess.log_odds)
    on_path = {(step, doubled_multiple(haul.start >> settled - 1 - step)) for step in range(settled)}
    for is_chosen, colour, label in ((False, BLUE, "another guess"), (True, ORANGE, "the final guess")):
        shown = [each for each in haul.queries if ((each.step, each.multiple) in on_path) == is_chosen]
        queries.scatter(
            [each.step for each in shown], [each.score for each in shown], 10, colour, label=label
        )
    for level in (0, 1):
        queries.axhline(level, color=GREY, linewidth=0.8)
    queries.xaxis.set_major_locator(MaxNLocator(integer=True))
    queries.set(xlabel="ladder step", ylabel="score of each query:\n1 is a zero")
    for axes in (steps, queries):
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, fontsize=8, frameon=False)
    for axes in (steps, evidence, queries):
        axes.margins(x=0.01)
    return figure


def draw_twist(
    primes: Sequence[int],
    key_bits: int,
    truth: int,
    answers: Sequence[tuple[int, int]],
    title: str,
    origin: str,
    models: tuple[str, ...],
) -> Figure:
    """`truth` is the key's residue, and `answers` has the two residues of each query."""
    figure, (share, residues) = new_figure(title, origin, models=models, rows=2, heights=(1, 3), size=(10, 4))
    modulus, fits = prod(primes), all(truth in pair for pair in answers)
    sizes = [log2(prime) for prime in primes]
    share.barh(0, key_bits, color="#E4E4E4")
    share.barh(0, sizes, left=np.cumsum([0, *sizes[:-1]]), color=RED if fits else GREY, edgecolor="white")
    verb = "gives" if fits else "would give"
    factors = " x ".join(f"{prime:,}" for prime in primes)
    share.set_title(f"The modulus {factors} {verb} {log2(modulus):.1f} bits", loc="left", fontsize=10)
    share.set(xlim=(0, key_bits), yticks=[], xlabel="bits of the key")

    queries = np.arange(len(answers)) + 1
    residues.axvline(truth / modulus, color="black", linewidth=1, label="the key's")
    for half, colour, label in ((0, BLUE, "if the key is below n / 2"), (1, ORANGE, "if it is above")):
        residues.scatter([pair[half] / modulus for pair in answers], queries, 40, colour, label=label)
    residues.set(xlim=(-0.01, 1.01), ylim=(len(answers) + 0.6, 0.4), yticks=queries, ylabel="query")
    residues.set_xlabel("residue, as a share of the modulus")
    residues.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, fontsize=8, frameon=False)
    return figure
