"""The plot of a capture's traces."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from ladderlab.core.arrays import Rows
from ladderlab.core.errors import InputError
from ladderlab.core.plotting import GREY, Drawable, new_figure, plot_trace
from ladderlab.core.window import During, Span, Window, parse_span
from ladderlab.core.wording import option
from ladderlab.store.traces import Traces

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ladderlab.firmware.image import Firmware
    from ladderlab.firmware.power_model import PowerModel

MAX_TRACES = 64
_DEFAULT_TRACES = 3
_CLOSE_SAMPLES = 250
_MEANS = 500
_LEGEND_ENTRIES = 7


class Plotted(Protocol):
    """What the plot needs of a `Capture`."""

    path: Path
    origin: str
    traces: Traces
    window: Window | None

    @property
    def groups(self) -> Rows | None: ...
    @property
    def firmware(self) -> Firmware | None: ...
    @property
    def model(self) -> PowerModel | None: ...


@dataclass(frozen=True)
class TracePlot(Drawable):
    """Some traces of a capture over a span of samples and, where that is long, a close view of its start."""

    capture: Plotted
    traces: Sequence[int]
    samples: range
    during: During | None = None
    """The call that `samples` were chosen by, if they were."""

    @classmethod
    def of(cls, capture: Plotted, traces: int | Span | None = None, samples: Span | None = None) -> TracePlot:
        """`traces` is a count or a span, and `samples` is a span."""
        count, length = capture.traces.shape
        if not count:
            raise InputError(f"{capture.path} has no traces yet")
        traces = _DEFAULT_TRACES if traces is None else traces
        if isinstance(traces, Integral | int) or (
            isinstance(traces, str) and traces.strip().isdecimal() and len(traces) < 16
        ):
            if int(traces) < 1:
                raise InputError(f"{option('traces')} must be at least 1")
            traces = range(min(int(traces), count))
        rows = parse_span(traces, count, "traces")
        if len(rows) > MAX_TRACES:
            raise InputError(f"one plot takes at most {MAX_TRACES} traces, not {len(rows):,}")
        return cls(capture, rows, parse_span("all" if samples is None else samples, length, "samples"))

    @property
    def origin(self) -> str:
        return self.capture.origin

    def to_json(self) -> dict[str, Any]:
        call = {"during": str(self.during)} if self.during else {}
        return {"origin": self.origin, "traces": len(self.traces), "samples": len(self.samples), **call}

    def figure(self) -> Figure:
        start, stop = self.samples.start, self.samples.stop
        close = len(self.samples) > 4 * _CLOSE_SAMPLES
        figure, panels = new_figure(self._title(), self.origin, models=self._models(), rows=2 if close else 1)
        for number in self.traces:
            trace = self.capture.traces[number, start:stop]
            plot_trace(panels[0], trace, start=start, label=self._label(number), alpha=0.35 if close else 0.9)
            if close:
                plot_trace(panels[1], trace[:_CLOSE_SAMPLES], start=start, linewidth=0.8)
            if close and number == self.traces[-1]:
                # Thousands of samples fill a band. Their mean shows the structure inside it.
                width = len(trace) // _MEANS
                means = trace[: len(trace) // width * width].reshape(-1, width).mean(axis=1)
                label = f"trace {number}, means of {width:,} samples"
                plot_trace(
                    panels[0], means, start=start + (width - 1) / 2, step=width, color="black", label=label
                )
        if close:
            panels[0].axvspan(start, start + _CLOSE_SAMPLES, color=GREY, alpha=0.3, linewidth=0, zorder=0)
            panels[1].set_title(f"The first {_CLOSE_SAMPLES} samples", loc="left", fontsize=10)
        shown = panels[0].get_lines()[0 if len(self.traces) <= _LEGEND_ENTRIES else len(self.traces) :]
        if shown:
            legend = figure.legend(
                handles=shown, loc="outside lower center", ncols=4, frameon=False, fontsize=9
            )
            for line in legend.get_lines():
                line.set(linewidth=2, alpha=1)
        for axes in panels:
            axes.set_ylabel("power (ADC units)")
            axes.ticklabel_format(axis="x", style="plain", useOffset=False)
        panels[-1].set_xlabel("sample")
        return figure

    def _title(self) -> str:
        name = self.capture.path.absolute().name
        # The traces can be looked at even where the capture's copy of its firmware is damaged.
        with suppress(InputError):
            name = self.capture.firmware.subject if self.capture.firmware else name
        name = "".join(letter if letter.isprintable() else "?" for letter in name[:70])
        shown = self.during.words if self.during else self.capture.window
        return f"{name}, {shown}" if shown else name

    def _models(self) -> list[str]:
        # The traces can be looked at even where the capture's copy of its power model is damaged.
        with suppress(InputError):
            return [self.capture.model.label] if self.capture.model else []
        return []

    def _label(self, number: int) -> str:
        groups = self.capture.groups
        return f"trace {number}" + ("" if groups is None else " (random)" if groups[number] else " (fixed)")
