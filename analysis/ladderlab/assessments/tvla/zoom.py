"""A t-trace that a reader can zoom down to the instruction, as data and as a Plotly figure.

A whole run has up to millions of samples, which no page should hold. So a long trace keeps every sample
around its strongest peaks, and elsewhere the extremes of each stretch. Every point is a real sample.
"""

from __future__ import annotations

import html
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ladderlab._engine import CERTAIN_T
from ladderlab.assessments.cause.frames import own_place, place_of
from ladderlab.assessments.place import Cause
from ladderlab.assessments.tvla.drawing import Wording, size_text
from ladderlab.assessments.tvla.evidence import Evidence
from ladderlab.core.arrays import Indices
from ladderlab.core.errors import LadderlabError
from ladderlab.core.plotting import BLUE, GREEN, RED, envelope

FULL_SAMPLES = 12_000
"""A trace of at most so many samples is kept whole."""
_PEAKS, _AROUND = 24, 160
"""A longer one keeps so many samples on each side of so many peaks."""
_STRETCHES = 1000
_CLOSE = 20
"""Going to a peak shows so many samples on each side of it."""


@dataclass(frozen=True)
class Zoom:
    samples: tuple[int, ...]
    t: tuple[float, ...]
    threshold: float
    places: tuple[str, ...]
    """What ran at the samples: an instruction, and its source lines below it. Each text stands once."""
    place_numbers: tuple[int, ...]
    """For each sample, its index into `places`."""
    peaks: tuple[tuple[int, str], ...]
    """The samples worth going to, strongest first, each with a few words."""
    complete: tuple[tuple[int, int], ...]
    """The ranges in which no sample is left out."""
    axes: tuple[str, str]
    note: str = ""
    """What the reader must know before trusting `places`."""

    @property
    def is_complete(self) -> bool:
        return len(self.samples) == self.samples[-1] + 1

    def plot(self) -> dict[str, Any]:
        """The Plotly figure. It holds none of the firmware's text, which Plotly would read as markup."""
        across = {"type": "line", "xref": "paper", "x0": 0, "x1": 1}
        thresholds = [
            across | {"y0": y, "y1": y, "line": {"color": RED, "width": 1, "dash": "dash"}}
            for y in (self.threshold, -self.threshold)
        ]
        band = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below", "line": {"color": GREEN}}
        bands = [
            band | {"x0": start, "x1": stop - 1, "fillcolor": GREEN, "opacity": 0.2}
            for start, stop in (() if self.is_complete else self.complete)
        ]
        size = max(map(abs, self.t))
        # With a handful of traces the threshold is in the thousands, and would flatten the curve.
        top = 1.1 * max(size, min(self.threshold, max(4 * size, 10)))
        line = {"type": "scatter", "mode": "lines", "line": {"color": BLUE, "width": 1}}
        tip = "sample %{x:,}: t = %{y}<extra></extra>"
        x_title, y_title = ({"text": each} for each in self.axes)
        return {
            "data": [line | {"x": list(self.samples), "y": list(self.t), "hovertemplate": tip}],
            "layout": {
                "xaxis": {"title": x_title, "tickformat": ",", "showspikes": True, "spikethickness": 1},
                "yaxis": {"title": y_title, "fixedrange": True, "range": [-top * (min(self.t) < 0), top]},
                "shapes": thresholds + bands,
                "hovermode": "closest",
                "hoverdistance": -1,
            },
        }

    def for_notebook(self, title: str) -> dict[str, Any]:
        """The figure with each sample's place in its tooltip, and a menu of the peaks."""
        figure, places = self.plot(), [_as_text(each) for each in self.places]
        figure["data"][0] |= {
            "text": [places[number] for number in self.place_numbers],
            "hovertemplate": "sample %{x:,}: t = %{y}<br>%{text}<extra></extra>",
        }
        views = [("The whole trace", [0, self.samples[-1]])]
        views += [(_as_text(words), [at - _CLOSE, at + _CLOSE]) for at, words in self.peaks]
        buttons = [{"label": words, "method": "relayout", "args": [{"xaxis.range": x}]} for words, x in views]
        figure["layout"] |= {
            "title": {"text": _as_text(f"{title}\n{self.note}"), "font": {"size": 13}, "x": 0, "y": 0.95},
            "updatemenus": [{"buttons": buttons, "x": 0, "xanchor": "left", "y": 1, "yanchor": "bottom"}],
            "margin": {"t": 120},
            "height": 450,
        }
        return figure


def _as_text(text: str) -> str:
    return html.escape(text.strip(), quote=False).replace("\n", "<br>")


def zoom_of(evidence: Evidence, wording: Wording, *, exact_lines: bool) -> Zoom:
    t, peaks = evidence.test.t, evidence.peaks[:_PEAKS]
    marks = [(peak.sample, f"|t| = {size_text(abs(peak.t))}", peak) for peak in peaks]
    goals = [
        (at, f"{size}: {peak.place(1)}" if peak.function else f"{size} at sample {at:,}")
        for at, size, peak in marks
    ]
    if not goals:
        largest = int(max(t.argmax(), t.argmin(), key=lambda at: abs(t[at])))
        goals = [(largest, f"the largest |t|, {size_text(abs(t[largest]))}")]
    complete = _ranges([at for at, _ in goals], len(t))
    samples = np.unique(np.concatenate([envelope(t, _STRETCHES)[0], *(np.arange(*it) for it in complete)]))
    texts, is_exact = _places(evidence, samples)
    for peak in peaks:
        if peak.explanation and texts:
            row = int(np.searchsorted(samples, peak.sample))
            texts[row] += f"\nthe leak comes from {peak.instruction}: {peak.explanation}"
    numbers: dict[str, int] = {}
    place_numbers = tuple(numbers.setdefault(text, len(numbers)) for text in texts or [""] * len(samples))
    kept = t[samples]
    is_certain = np.abs(kept) >= CERTAIN_T
    top = 1.1 * max(float(np.abs(kept).max(where=~is_certain, initial=0)), 2 * evidence.test.threshold)
    notes = {
        "These traces cannot be placed in any source.": not texts,
        "The source lines may be some samples off.": texts and not (exact_lines and is_exact),
        "An infinite t is cut at the top.": is_certain.any(),
        "Samples that show only public data are set to 0.": evidence.test.public_t is not None,
    }
    return Zoom(
        tuple(samples.tolist()),
        tuple(kept.astype(np.float64).clip(-min(top, CERTAIN_T), min(top, CERTAIN_T)).round(2).tolist()),
        min(float(evidence.test.threshold), CERTAIN_T),
        tuple(numbers),
        place_numbers,
        tuple(goals),
        tuple(complete),
        (wording.samples, wording.t),
        " ".join(note for note, applies in notes.items() if applies),
    )


def _ranges(centres: Sequence[int], length: int) -> list[tuple[int, int]]:
    if length <= FULL_SAMPLES:
        return [(0, length)]
    ranges: list[tuple[int, int]] = []
    for centre in sorted(centres):
        start, stop = max(centre - _AROUND, 0), min(centre + _AROUND + 1, length)
        ranges.append((ranges.pop()[0] if ranges and start <= ranges[-1][1] else start, stop))
    return ranges


def _places(evidence: Evidence, samples: Indices) -> tuple[list[str], bool]:
    """What ran at each sample, and whether that holds under every key. A plot is of use without it too."""
    with suppress(LadderlabError):
        if evidence.listing and (listing := evidence.listing()):
            causes = listing.causes(samples, len(evidence.test.t))
            texts = {key: _words(cause) for key, cause in {id(each): each for each in causes}.items()}
            return [texts[id(cause)] for cause in causes], listing.same_for_all_keys
    return [], False


def _words(cause: Cause) -> str:
    line, own = (place._replace(caller=None) for place in (place_of(cause), own_place(cause)))
    called = "" if own == line else f"\ncalled from {own}"
    return f"{cause.address:#x}  {cause.instruction or '?'}\nin {line}{called}"
