"""`cw snr` and `ladderlab.snr`."""

import numpy as np
import pytest

import ladderlab
from ladderlab import InputError, LadderlabWarning
from ladderlab.assessments.named.snr import _chance
from ladderlab.campaign.plan import plan_of
from support.cli import cw
from support.named import steps_and_swaps


def by_definition(rows, labels):
    classes = [rows[labels == each].astype(float) for each in np.unique(labels)]
    return np.var([it.mean(axis=0) for it in classes], axis=0) / np.mean(
        [it.var(axis=0) for it in classes], axis=0
    )


def test_the_command_saves_plots_and_places_the_ratio_of_the_swap(random_keys, tmp_path):
    saved, plot = tmp_path / "snr.npy", tmp_path / "snr.png"
    found = cw("snr", random_keys.path, "--partition=swap", "--json", "--save", saved, "--plot", plot).json
    expected = by_definition(*steps_and_swaps(random_keys))
    np.testing.assert_allclose(np.load(saved), expected, rtol=1e-9)
    peak = found["peaks"][0]
    assert (peak["sample"], peak["function"], peak["snr"]) == (
        expected.argmax(),
        "point_cswap",
        found["max_snr"],
    )
    assert plot.stat().st_size > 10_000
    assert "swap.S:" in cw("snr", random_keys.path).out


def test_a_key_byte_has_a_class_for_each_value(random_keys):
    inputs, groups = plan_of(random_keys).inputs(0, len(random_keys))
    expected = by_definition(random_keys.traces[groups == 1], inputs.keys[groups == 1, 31])
    np.testing.assert_allclose(ladderlab.snr(random_keys, partition="key-byte:31").snr, expected, rtol=1e-9)


def test_a_rig_shows_a_byte_where_it_is_handled_and_nowhere_else():
    options = {"variant": "rand", "steps": "8:9", "traces": 2000, "seed": 1, "jobs": 1}
    assert ladderlab.snr(partition="key-byte:30", **options).peaks[0].snr > 1
    quiet = ladderlab.snr(partition="key-byte:3", **options)
    assert (quiet.classes, quiet.peaks, "chance can give" in quiet.summary) == (256, (), True)


@pytest.mark.parametrize("sizes", [[500, 500], [20, 900], [2, 3, 5, 8] * 16])
def test_noise_stays_under_the_level_of_chance_but_not_far(sizes):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(0).normal(0, 300, (len(labels), 2000)).astype(np.int16)
    assert 1 < _chance(np.array(sizes), 2000) / ladderlab.signal.snr(noise, labels).max() < 4


def test_one_key_draws_a_warning_and_no_noise_gives_a_number():
    with pytest.warns(LadderlabWarning, match="every run has the same swaps"):
        result = ladderlab.snr(inputs="random-point", traces=8, noise=0, model="classic", seed=1)
    assert result.to_json()["max_snr"] > 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"partition": "key-byte:1", "cycles": "0:200000"}, "at most 131,072 samples"),
        ({"steps": "0:1", "traces": 32}, "only one value"),
        ({"partition": "bit"}, "must be swap"),
    ],
)
def test_what_has_no_ratio_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        ladderlab.snr(**options)
