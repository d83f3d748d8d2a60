"""Draws millions of samples as a few thousand points without losing a peak.

Taking every n-th sample would drop a leak that is one sample wide. Here each stretch of samples is
stood for by its lowest and its highest, at their true positions and in their true order.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STRETCHES = 2000
"""More than a plot has pixels from left to right."""
_MARGIN = 0.005
"""This share of the length stays free at each end, so that the axis hides none of the first samples."""


def envelope(values: ArrayLike, stretches: int = STRETCHES) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """The rising positions and the values of both ends and of each stretch's extremes."""
    samples = np.asarray(values)
    count = len(samples)
    if count <= 2 * stretches:
        return np.arange(count), samples
    width = -(-count // stretches)
    whole = count - count % width
    table, rest = samples[:whole].reshape(-1, width), samples[whole - 1 :]
    starts = np.arange(0, whole, width)
    ends = [0, whole - 1 + rest.argmin(), whole - 1 + rest.argmax(), count - 1]
    positions = np.unique(
        np.concatenate([starts + table.argmin(axis=1), starts + table.argmax(axis=1), ends])
    )
    return positions, samples[positions]


def plot_trace(axes: Axes, values: ArrayLike, *, start: float = 0, step: float = 1, **style: Any) -> None:
    """Draw `values[i]` at `start + i * step`. `style` goes to matplotlib's `plot`."""
    positions, kept = envelope(values)
    axes.plot(start + positions * step, kept, **{"linewidth": 0.6, **style})
    axes.margins(x=_MARGIN)
