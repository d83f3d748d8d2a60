"""scared and lascar must give our t, also where their own t-tests go wrong."""

from importlib.util import find_spec

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments.tvla import libraries
from support.captures import write_capture
from support.cli import cw

# Each library takes seconds to import and to compile its loops.
pytestmark = pytest.mark.slow


@pytest.fixture(params=["scared", "lascar"])
def engine(request, missing):
    if find_spec(request.param) is None:
        missing(request.param)
    return request.param


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.filterwarnings("ignore:the groups were recorded in blocks")
@pytest.mark.parametrize("count", [40, 6000])
def test_the_engines_agree(engine, count, tmp_path, monkeypatch):
    # Small batches of one group each, several blocks of columns, a large offset and constant samples.
    monkeypatch.setattr(libraries, "_BATCH_VALUES", 5000)
    monkeypatch.setattr(libraries, "_COLUMNS", 16)
    groups = (np.arange(count) >= 0.45 * count).astype(np.uint8)
    traces = np.random.default_rng(0).normal(30000, 3, (count, 40)).round().astype(np.int16)
    traces[:, 0] = 30001
    traces[:, 1] = 30000 + groups.astype(np.int16)
    traces[groups == 1, 2] += 2
    traces[groups == 1, 3] = 2 * (traces[groups == 1, 3] - 30000) + 30000
    capture = write_capture(tmp_path / "capture", traces, groups=groups)
    handling = np.geterr()
    ours, theirs = (ladderlab.tvla(capture, order=2, engine=name) for name in ("native", engine))
    for order in (1, 2):
        assert theirs.at_order(order).t == pytest.approx(ours.at_order(order).t, abs=1e-6)
        assert theirs.at_order(order).leaks == ours.at_order(order).leaks
    assert not np.array_equal(theirs.t, ours.t), "the library was not used"
    assert np.geterr() == handling


def test_the_library_keeps_quiet(engine, tmp_path, capfd):
    traces = np.random.default_rng(0).integers(0, 100, (100, 20), np.int16)
    write_capture(tmp_path / "capture", traces, groups=np.arange(100) % 2)
    finished = cw("tvla", tmp_path / "capture", "--engine", engine, "--json")
    assert (finished.json["engine"], finished.err) == (engine, "")
    assert capfd.readouterr() == ("", "")
