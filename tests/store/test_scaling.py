import numpy as np
import pytest

from ladderlab import LadderlabWarning
from ladderlab.store.formats.scaling import find_scaling


def scaled(values):
    values = np.atleast_2d(values)
    scaling = find_scaling(np.array_split(values, len(values)), values.dtype, "test")
    return scaling, scaling.apply(values).astype(np.int64)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_an_adc_s_codes_come_back(dtype, bits):
    rng = np.random.default_rng(bits)
    for _ in range(10):
        codes = rng.normal(0, 2**bits / 10, (4, 2000)).round().clip(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
        step = rng.uniform(0.1, 10) / 2**bits
        scaling, samples = scaled((codes * step + rng.uniform(-1, 1) * step * 2**bits).astype(dtype))
        assert scaling.max_error == 0
        assert np.ptp(samples - codes) == 0


def test_a_sparse_grid_is_exact():
    scaling, samples = scaled(np.array([-500, -400, -199, 7]) / 1024)
    assert (scaling.scale, scaling.offset, samples.tolist()) == (1 / 1024, 0, [[-500, -400, -199, 7]])


def test_a_grid_printed_with_few_digits_gives_its_codes_and_admits_the_rounding():
    codes = np.arange(-128, 128)
    scaling, samples = scaled(np.array([float(f"{code / 317.3:.6g}") for code in codes]))
    assert np.ptp(samples - codes) == 0
    assert 0 < scaling.max_error < 1e-6


@pytest.mark.parametrize(
    "values",
    [
        np.array([0, 1, 65535], np.uint16),
        np.array([-(2**31), 2**31 - 65536, 0, 65536], np.int32),
        np.full(3, 0.25),
        np.array([2.0, -7.0]),
    ],
)
def test_integers_and_constants_are_exact(values):
    scaling, samples = scaled(values)
    assert scaling.max_error == 0
    assert np.array_equal(samples[0] * scaling.scale + scaling.offset, values)


@pytest.mark.parametrize(("count", "centre", "width"), [(5, 0, 1), (300, 1e6, 1), (200_000, 0, 1e-9)])
def test_other_values_are_rounded_within_the_stated_error(count, centre, width):
    values = np.random.default_rng(count).normal(centre, width, count)
    scaling, samples = scaled(values)
    error = np.abs(samples[0] * scaling.scale + scaling.offset - values).max()
    assert 0 < error <= scaling.max_error * 1.0001 < np.ptp(values) / 130_000


def test_an_outlier_that_costs_resolution_is_pointed_out():
    with pytest.warns(LadderlabWarning, match="steps of int16"):
        scaled(np.append(np.random.default_rng(0).normal(size=1000), 5000))
