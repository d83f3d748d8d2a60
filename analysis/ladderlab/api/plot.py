"""`cw plot`."""

from __future__ import annotations

from ladderlab.core.arguments import PathLike
from ladderlab.core.window import Span
from ladderlab.store import Capture, open_capture
from ladderlab.store.drawing import TracePlot


def plot(
    capture: Capture | PathLike, *, traces: int | Span | None = None, samples: Span | None = None
) -> TracePlot:
    """Some traces of a capture, which Jupyter shows and `.save_plot(path)` saves.

    `traces` is how many (3 by default) or a span such as `"10:14"`. `samples` is a span.
    """
    return TracePlot.of(open_capture(capture), traces, samples)
