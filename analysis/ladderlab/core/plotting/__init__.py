"""What every plot shares: one style, a label that says where the data came from, and decimation.

Importing this package does not import matplotlib, so results that are never drawn cost nothing.
"""

from ladderlab.core.plotting.decimate import envelope, plot_trace
from ladderlab.core.plotting.drawable import Drawable, check_plot_path
from ladderlab.core.plotting.style import BLUE, COLOURS, GREEN, GREY, ORANGE, RED, literal, new_figure

__all__ = [
    "BLUE",
    "COLOURS",
    "GREEN",
    "GREY",
    "ORANGE",
    "RED",
    "Drawable",
    "check_plot_path",
    "envelope",
    "literal",
    "new_figure",
    "plot_trace",
]
