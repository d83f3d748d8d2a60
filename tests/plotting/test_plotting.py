import numpy as np
import pytest

from ladderlab.core.errors import InputError
from ladderlab.core.plotting import Drawable, envelope, new_figure, plot_trace


class Line(Drawable):
    def figure(self):
        figure, (axes,) = new_figure(r"cost $\nonsense{$ of it", "imported")
        plot_trace(axes, np.arange(10_000))
        return figure


@pytest.mark.parametrize("count", [1, 20, 21, 99, 100, 101, 100_003])
def test_a_peak_one_sample_wide_survives_wherever_it_is(count):
    random = np.random.default_rng(count)
    for place in {0, count - 1, max(count - 2, 0), *random.integers(0, count, 20)}:
        for height in (-50, 50):
            values = random.normal(size=count)
            values[place] = height
            positions, kept = envelope(values, stretches=10)
            assert place in positions
            assert len(positions) <= 24
            assert (np.diff(positions) > 0).all()
            assert (kept == values[positions]).all()


def test_the_axis_does_not_hide_the_first_sample():
    (axes,) = Line().figure().axes
    assert axes.get_xlim()[0] < 0
    assert axes.transData.transform((0, 0))[0] > axes.bbox.x0 + 3


def test_a_plot_names_its_origin_and_keeps_dollars_as_text(tmp_path):
    svg = Line().save_plot(tmp_path / "new" / "line.svg").read_text(encoding="utf-8")
    assert "imported" in svg
    assert Line()._repr_png_().startswith(b"\x89PNG")


def test_a_path_that_cannot_take_a_plot_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.png"):
        Line().save_plot(tmp_path / "line.txt")
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"cannot save a plot as .*: end the name|cannot write .*a folder"):
        Line().save_plot(tmp_path / "file" / "line.png")
