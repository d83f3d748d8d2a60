"""`ladderlab.ttest` against SciPy."""

import numpy as np
import pytest
from scipy.stats import ttest_ind

import ladderlab
from ladderlab import InputError


def scipy_t(traces, groups, order=1):
    sides = [traces[groups == group].astype(np.float64) for group in (0, 1)]
    if order == 2:
        sides = [(side - side.mean(axis=0)) ** 2 for side in sides]
    return ttest_ind(*sides, equal_var=False).statistic


def noisy(rows, columns, offset=0, sigma=30, seed=0):
    rng = np.random.default_rng(seed)
    traces = rng.normal(offset, sigma, (rows, columns)).round().clip(-32768, 32767).astype(np.int16)
    return traces, rng.permutation(np.arange(rows) % 3 == 0).astype(np.uint8)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(("offset", "sigma"), [(0, 30), (2048, 3), (32700, 1), (-32700, 2), (0, 30000)])
@pytest.mark.parametrize("rows", [30, 20_000])
def test_it_equals_scipy(order, offset, sigma, rows):
    traces, groups = noisy(rows, 70, offset, sigma)
    assert ladderlab.ttest(traces, groups, order) == pytest.approx(scipy_t(traces, groups, order), abs=1e-8)


def test_order_2_sees_a_variance_that_order_1_misses():
    traces, groups = noisy(5000, 20)
    traces[groups == 1, 7] *= 2
    assert abs(ladderlab.ttest(traces, groups)).max() < 4.5
    assert list(np.flatnonzero(abs(ladderlab.ttest(traces, groups, order=2)) > 4.5)) == [7]


@pytest.mark.parametrize("value", [0, 7, -32768, 32760])
def test_constant_samples_give_zero_or_certainty_and_never_nan(value):
    groups = np.arange(120) % 3 == 0
    traces = np.full((120, 4), value, np.int16)
    traces[groups, 1] += 1
    traces[::2, 2] += 2
    traces[::6, 3] += 2
    first, second = ladderlab.ttest(traces, groups), ladderlab.ttest(traces, groups, order=2)
    assert list(first[:3]) == [0, -1e15, 0]
    assert list(second) == [0, 0, 0, -1e15]


def test_any_layout_and_integer_type_gives_the_same_t(tmp_path):
    traces, groups = noisy(200, 50, sigma=20)
    expected = ladderlab.ttest(traces, groups)
    np.save(tmp_path / "traces.npy", traces)
    unaligned = np.frombuffer(b"\0" + traces.tobytes(), np.int16, offset=1).reshape(traces.shape)
    for table in (
        np.load(tmp_path / "traces.npy", mmap_mode="r"),
        np.asfortranarray(traces),
        np.repeat(traces, 2, axis=1)[:, ::2],
        np.repeat(traces, 2, axis=0)[::2],
        np.pad(traces, 3)[3:-3, 3:-3],
        unaligned,
        traces.astype(">i2"),
        traces.astype(np.int8),
        (traces + 128).astype(np.uint8),
        (traces + 2048).astype(np.uint16),
        traces.tolist(),
    ):
        assert np.array_equal(ladderlab.ttest(table, groups), expected)
    assert np.array_equal(ladderlab.ttest(traces[::-1], groups[::-1].tolist()), expected)
    assert np.array_equal(ladderlab.ttest(traces, groups[:, None].astype(float)), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"traces": np.zeros(10, np.int16)}, "one trace a row"),
        ({"traces": [[1, 2], [3]]}, "one trace a row"),
        ({"traces": np.zeros((10, 3))}, "float64"),
        ({"traces": np.full((10, 3), 40000)}, "do not fit int16"),
        ({"groups": [0, 1] * 4}, "10 traces"),
        ({"groups": [0, 2] * 5}, "0 or 1"),
        ({"groups": [0, 256] * 5}, "0 or 1"),
        ({"groups": [0] * 9 + [1]}, "at least 2"),
        ({"order": 3}, "1 or 2"),
        ({"jobs": 0}, "jobs"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        ladderlab.ttest(**{"traces": np.zeros((10, 3), np.int16), "groups": [0, 1] * 5, **change})
