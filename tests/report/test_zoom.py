"""The t-trace that can be zoomed, as data and in Jupyter. test_browser.py draws it."""

import io
import json
import pickle
from dataclasses import replace

import numpy as np
import plotly.graph_objects
import pytest
from PIL import Image

import ladderlab
from ladderlab.assessments.tvla.zoom import FULL_SAMPLES
from support.captures import write_capture

PLOTLY = "application/vnd.plotly.v1+json"


@pytest.fixture(scope="module")
def long():
    return ladderlab.tvla(variant="base", traces=200, steps="0:12", model="classic", seed=1)


def place_at(zoom, sample):
    return zoom.places[zoom.place_numbers[zoom.samples.index(sample)]]


def test_a_long_trace_keeps_each_sample_around_its_peaks_with_its_line(long):
    zoom = long._zoom()
    assert len(zoom.samples) < FULL_SAMPLES < long.samples
    np.testing.assert_allclose(zoom.t, long.t[list(zoom.samples)], atol=0.006)
    for peak in long.peaks[:24]:
        assert set(range(max(peak.sample - 100, 0), min(peak.sample + 100, long.samples))) <= set(
            zoom.samples
        )
        assert f"in {peak.function}, {peak.file}:{peak.line}" in place_at(zoom, peak.sample)


def test_a_short_trace_without_a_leak_is_whole_and_has_its_lines_too():
    result = ladderlab.tvla(variant="rand", traces=200, steps="4:5", model="classic", seed=1)
    zoom = pickle.loads(pickle.dumps(result))._zoom()
    assert (result.leaks, zoom.samples) == (False, tuple(range(result.samples)))
    assert any("umaal" in place and "in fe_mul" in place for place in zoom.places)


def test_an_import_with_an_infinite_t_is_drawn_without_lines(tmp_path):
    groups = np.arange(80, dtype=np.uint8) % 2
    traces = np.random.default_rng(0).integers(-9, 9, (80, 50)).astype(np.int16)
    traces[:, 7] = groups
    write_capture(tmp_path / "in", traces, groups=groups, origin="imported")
    result = ladderlab.tvla(tmp_path / "in")
    assert "cannot be placed" in result._zoom().note
    assert max(map(abs, result._zoom().t)) < 100
    json.dumps(result._repr_mimebundle_()[PLOTLY], allow_nan=False)


@pytest.mark.slow
def test_jupyter_gets_a_plotly_figure_beside_the_picture(long):
    from IPython.core.formatters import DisplayFormatter

    shown, _ = DisplayFormatter().format(long)
    assert {PLOTLY, "image/png"} <= set(shown)
    assert Image.open(io.BytesIO(shown["image/png"])).width <= 800
    (trace,) = plotly.graph_objects.Figure(shown[PLOTLY]["data"], shown[PLOTLY]["layout"]).data
    peak = long.peaks[0]
    assert f"{peak.file}:{peak.line}" in trace.text[trace.x.index(peak.sample)]


def test_a_tooltip_keeps_markup_as_text(long):
    zoom = long._zoom()
    figure = replace(zoom, places=("f<b>&",) * len(zoom.places), peaks=((9, "<i>"),)).for_notebook("<a>")
    assert set(figure["data"][0]["text"]) == {"f&lt;b&gt;&amp;"}
    assert not any(tag in json.dumps(figure) for tag in ("<b>", "<i>", "<a>"))
