"""The test of pairs of samples, on planted shares and on firmware."""

import numpy as np
import pytest
from scipy import stats

import ladderlab
from ladderlab.assessments.named import pairs
from ladderlab.assessments.named.pair_samples import Chosen
from ladderlab.assessments.named.values import Swap
from support.zoo import flawed

SAMPLES = 60


def shares(count, seed=0):
    """Skewed rows whose samples 7 and 50 each show one share of the label, and the labels."""
    random = np.random.default_rng(seed)
    first, second = random.integers(0, 2, (2, count), np.uint8)
    rows = 20_000 + random.exponential(30, (count, SAMPLES))
    rows[:, 7] += 50 * first
    rows[:, 50] += 50 * second
    return rows.astype(np.int16), first ^ second


def pair_test(rows, labels, filtered=SAMPLES):
    sums = pairs.PairSums(SAMPLES, Chosen(np.arange(SAMPLES), np.arange(filtered), None), 1)
    for start in range(0, len(rows), 500):
        sums.add(rows[start : start + 500], labels[start : start + 500])
    return sums.test()


def test_each_sample_has_scipys_t_of_its_strongest_pair(monkeypatch):
    monkeypatch.setattr(pairs, "_TILE", 16)
    rows, labels = shares(3000)
    centred = rows - rows[:2500].mean(axis=0)
    products = centred[:, :, np.newaxis] * centred[:, np.newaxis]
    expected = np.abs(
        stats.ttest_ind(products[labels == 0], products[labels == 1], equal_var=False).statistic
    )
    test = pair_test(rows, labels, filtered=0)
    np.testing.assert_allclose(test.t, expected.max(axis=1), rtol=1e-3)
    assert (test.leaking.tolist(), test.partners[[7, 50]].tolist()) == ([7, 50], [50, 7])
    level = 1 - (1 - 1e-5) ** (1 / (SAMPLES * (SAMPLES + 1) / 2))
    assert test.threshold == pytest.approx(stats.t.isf(level / 2, min(test.sizes) - 1), rel=1e-5)


def test_permuted_labels_find_nothing():
    rows, labels = shares(1000)
    assert pair_test(rows, labels).fires
    random = np.random.default_rng(1)
    assert not any(pair_test(rows, random.permutation(labels)).fires for _ in range(50))


def test_samples_without_noise_raise_no_alarm():
    random = np.random.default_rng(2)
    rows = (100 * random.integers(0, 2, (400, 3)).repeat(SAMPLES // 3, axis=1)).astype(np.int16)
    rows[:, ::7] = 5
    assert not any(pair_test(rows, random.integers(0, 2, 400, np.uint8)).fires for _ in range(50))


@pytest.mark.slow
def test_a_split_swap_leaks_in_a_pair_and_both_places_are_named():
    result = ladderlab.tvla(variant=flawed("split"), bivariate=True, steps="4:8", traces=64, seed=1, jobs=1)
    peak = result.to_json()["peaks"][0]
    assert (result.outcome, result.partition, result.at_order(1).leaks) == ("leaks", "swap", False)
    assert peak["caller"] != peak["partner"]["caller"]
    assert all("swap_split.c" in place["caller"] for place in (peak, peak["partner"]))


@pytest.mark.slow
def test_the_shares_of_swap_masked_show_in_8000_steps():
    options = {"variant": flawed("bytewise"), "model": "classic", "seed": 2, "jobs": 1}
    result = ladderlab.tvla(bivariate=True, steps="136:144", traces=1000, **options)
    peak = result.peaks[0]
    assert (result.leaks, result.steps, result.covered.window) == (True, 8000, "steps 136:144")
    assert all("swap_masked.c" in place.caller for place in (peak, peak.partner))
    assert abs(peak.sample - peak.partner.sample) > 300


@pytest.mark.slow
def test_the_swaps_of_other_runs_find_nothing(monkeypatch):
    true = Swap.of
    monkeypatch.setattr(Swap, "of", lambda *arguments: np.roll(true(*arguments), 1, axis=0))
    result = ladderlab.tvla(variant=flawed("split"), bivariate=True, steps="4:12", traces=200, seed=1, jobs=1)
    assert (result.outcome, result.control.leaks) == ("inconclusive", False)


@pytest.mark.slow
def test_a_long_step_says_which_samples_were_paired_and_has_a_control():
    options = {"target": "msp430", "variant": "hardened", "steps": "4:8", "traces": 128, "seed": 1, "jobs": 1}
    result = ladderlab.tvla(bivariate=True, **options)
    assert (result.outcome, result.control.leaks) == ("nothing found", True)
    assert "pairs among 5,632 of each step's" in result.covered.window
