"""The plot of a fault attack."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ladderlab.attacks.glitch.bench import Bit
from ladderlab.attacks.glitch.rehearsal import Effect
from ladderlab.core.plotting import BLUE, GREEN, GREY, ORANGE, RED, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLOURS: dict[Effect, str] = {"silent": GREY, "refused": GREEN, "wrong output": RED, "harmless": BLUE}


class Picture(NamedTuple):
    steps: int
    struck: Sequence[tuple[int, Effect]]
    """The step of each skip, and what came of it."""
    bits: Sequence[Bit]
    """The bits that were scored."""
    wrong: Sequence[int]
    """The places in `bits` of those that are wrong."""


def draw(title: str, origin: str, picture: Picture) -> Figure:
    from matplotlib.ticker import MaxNLocator

    figure, (skips, bits) = new_figure(title, origin, rows=2, heights=(3, 2), size=(10, 4.5), share_x=True)
    labels = []
    for row, (effect, colour) in enumerate(_COLOURS.items()):
        steps = [step for step, came in picture.struck if came == effect]
        skips.scatter(steps, [row] * len(steps), s=90, marker="|", color=colour)
        labels.append(f"{effect}: {len(steps)}")
    skips.set_yticks(range(len(labels)), labels)
    skips.set_ylim(-0.6, len(labels) - 0.4)
    skips.set_title("What came of each skip", loc="left", fontsize=10)

    at = np.array([bit.step for bit in picture.bits], np.intp)
    values, wrong = np.array([bit.log_odds > 0 for bit in picture.bits], np.intp), list(picture.wrong)
    bits.scatter(at, values, s=90, marker="|", color=[ORANGE if value else BLUE for value in values])
    bits.scatter(at[wrong], values[wrong], s=45, marker="x", linewidths=1, color="black")
    bits.set_yticks((0, 1), ("guessed 0", "guessed 1"))
    bits.set_ylim(-0.6, 1.6)
    read = (
        f"The swap bits: {len(wrong)} of {len(at)} are wrong (crossed)" if len(at) else "No swap bit was read"
    )
    bits.set_title(read, loc="left", fontsize=10)
    bits.xaxis.set_major_locator(MaxNLocator(integer=True))
    bits.set_xlim(-0.01 * picture.steps, 1.01 * picture.steps)
    bits.set_xlabel("ladder step")
    return figure
