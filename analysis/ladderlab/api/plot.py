"""`cw plot`."""

from __future__ import annotations

from dataclasses import replace

from ladderlab.assessments.call_samples import samples_during
from ladderlab.campaign.setup import Setup
from ladderlab.core.arguments import PathLike, refuse
from ladderlab.core.window import During, Span
from ladderlab.core.wording import option
from ladderlab.store import Capture, open_capture
from ladderlab.store.drawing import TracePlot


def plot(
    capture: Capture | PathLike,
    *,
    traces: int | Span | None = None,
    samples: Span | None = None,
    during: str | None = None,
) -> TracePlot:
    """Some traces of a capture, which Jupyter shows and `.save_plot(path)` saves.

    `traces` is how many (3 by default) or a span such as `"10:14"`. `samples` is a span. In its place,
    `during="NAME:N"` is the Nth call of a function.
    """
    opened = open_capture(capture)
    if during is None:
        return TracePlot.of(opened, traces, samples)
    refuse({"samples": samples}, f"and {option('during')} each choose what is drawn: give one of them")
    call = During.parse(during)
    return replace(TracePlot.of(opened, traces, samples_during(Setup.of(opened), call)), during=call)
