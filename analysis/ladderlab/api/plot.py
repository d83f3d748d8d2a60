"""`cw plot`."""

from __future__ import annotations

from numbers import Integral

from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import InputError
from ladderlab.core.window import Span, parse_span
from ladderlab.store import Capture, open_capture
from ladderlab.store.drawing import TracePlot


def plot(
    capture: Capture | PathLike, *, traces: int | Span | None = None, samples: Span | None = None
) -> TracePlot:
    """Some traces of a capture, which Jupyter shows and `.save_plot(path)` saves.

    `traces` is how many (3 by default) or a span such as `"10:14"`. `samples` is a span.
    """
    opened = open_capture(capture)
    count, length = opened.traces.shape
    if not count:
        return TracePlot.of(opened)
    if isinstance(traces, Integral | int) or (
        isinstance(traces, str) and traces.strip().isdecimal() and len(traces) < 16
    ):
        if int(traces) < 1:
            raise InputError("--traces must be at least 1")
        traces = range(min(int(traces), count))
    return TracePlot.of(
        opened,
        None if traces is None else parse_span(traces, count, "traces"),
        None if samples is None else parse_span(samples, length, "samples"),
    )
