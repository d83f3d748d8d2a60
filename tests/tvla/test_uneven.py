"""Chance raises no alarm in uneven groups, a leak in them is found, and an earlier alarm is not forgotten."""

import numpy as np
import pytest

import ladderlab
from ladderlab._engine import Moments
from ladderlab.assessments.tvla.sources import sets_of
from ladderlab.assessments.tvla.sums import RunningSums
from ladderlab.assessments.tvla.uneven import are_uneven, power_sums
from ladderlab.rigs.sim.rig import SimulatedRig
from support.dirty import LEAKS_AT, noisy, stored

NOISES = [
    lambda random, shape: random.normal(0, 3, shape) + 300 * (random.random(shape) < 0.02),
    lambda random, shape: random.normal(0, 3, shape) + 20 * (random.random(shape) < 0.05),
    lambda random, shape: random.exponential(20, shape),
    lambda random, shape: random.lognormal(2, 1.2, shape).clip(0, 30_000),
    lambda random, shape: random.poisson(0.05, shape),
    lambda random, shape: random.normal(random.random(shape[1]), 0.25, shape),
    lambda random, shape: random.random(shape) < random.random(shape[1]),
]


def null_tests(seed):
    """The tests at both orders of two groups from one distribution. A third of them are even."""
    random = np.random.default_rng(seed)
    count, fixed = [300, 1200, 2000, 1200, 600][seed % 5], [0.1, 0.9, 0.5][seed % 3]
    traces = np.rint(1.0 * NOISES[seed % len(NOISES)](random, (count, 300))).astype(np.int16)
    groups = (random.random(count) >= fixed).astype(np.uint8)
    sums = RunningSums(300, 2, 1)
    sums.moments.update(traces, sets_of(groups, 0, 4))
    return sums.test(1), sums.test(2)


@pytest.mark.parametrize("count", [42, pytest.param(1470, marks=pytest.mark.slow)])
def test_skewed_quantised_and_uneven_noise_raises_no_alarm(count):
    tests = [null_tests(seed) for seed in range(count)]
    for at_one_order in zip(*tests, strict=True):
        assert sum(test.fires for test in at_one_order) <= count // 1000
        # Welch's t alone would have raised many.
        assert sum(test.decidable and test.max_t > test.threshold for test in at_one_order) > count // 20


def test_a_peak_that_skew_explains_is_inconclusive(tmp_path):
    random = np.random.default_rng(0)
    groups = (random.random(2000) > 0.1).astype(np.uint8)
    traces = random.normal(0, 3, (2000, 50))
    # One value in thirty is high, and the small group has none of them, as happens once in 800 samples.
    traces[:, 6] = np.isin(np.arange(2000), np.flatnonzero(groups)[::30])
    control = stored(tmp_path / "control", *noisy(1, count=2000, leak=30, fixed=0.1))
    result = ladderlab.tvla(stored(tmp_path / "skewed", traces, groups), control=control)
    assert result.max_t > result.threshold
    assert (result.outcome, result.peaks) == ("inconclusive", ())
    assert "skewed noise" in result.verdict


@pytest.mark.parametrize("fixed", [0.1, 0.9])
@pytest.mark.parametrize(("fixed_sigma", "leak"), [(30, 25), (3, 7), (90, 70)])
def test_a_leak_in_uneven_groups_is_found_however_quiet_the_fixed_group_is(
    fixed, fixed_sigma, leak, tmp_path
):
    traces, groups = noisy(2, count=2000, level=0, sigma=30, fixed=fixed)
    traces[groups == 0] *= fixed_sigma / 30
    traces[groups == 0, LEAKS_AT] += leak * (3 if fixed > 0.5 else 1)
    result = ladderlab.tvla(stored(tmp_path / "leaky", traces, groups))
    assert [peak.sample for peak in result.peaks] == [LEAKS_AT]


@pytest.mark.filterwarnings("ignore:the groups are of very different sizes")
@pytest.mark.parametrize("ratio", [0.3, 3])
def test_a_second_order_leak_in_uneven_groups_is_found(ratio, tmp_path):
    traces, groups = noisy(3, count=3000, level=0, sigma=30, fixed=0.1)
    traces[groups == 0, LEAKS_AT] *= ratio
    result = ladderlab.tvla(stored(tmp_path / "leaky", traces, groups), order=2)
    assert [peak.sample for peak in result.peaks] == [LEAKS_AT]


def test_groups_that_a_coin_dealt_are_even():
    assert [are_uneven(sizes) for sizes in [(40, 60), (950, 1050), (10, 90), (1200, 800)]] == [0, 0, 1, 1]


def test_the_sums_that_are_read_from_the_engine_are_exact():
    random = np.random.default_rng(0)
    traces, sets = random.integers(-32768, 32768, (200, 2100), np.int16), random.integers(0, 3, 200, np.uint8)
    traces[:, :2048] //= 256
    moments, samples = Moments(2100, 4, 2), np.array([0, 2047, 2048, 2099])
    moments.update(traces, sets)
    exact = traces[:, samples].astype(object)
    wanted = [[(exact[sets % 2 == group] ** power).sum(axis=0) for power in range(1, 5)] for group in (0, 1)]
    assert (power_sums(moments, samples) == np.array(wanted)).all()


def test_a_leak_that_an_earlier_look_saw_is_never_nothing_found(tmp_path):
    traces, groups = noisy(4, count=4000)
    traces[np.flatnonzero(groups[:128] == 0), LEAKS_AT] += 5
    control = stored(tmp_path / "control", *noisy(1, leak=30))
    result = ladderlab.tvla(stored(tmp_path / "fading", traces, groups), control=control)
    assert result.max_t < result.threshold
    assert result.outcome == "inconclusive"
    assert "an earlier look, at 128 traces" in result.verdict


@pytest.mark.parametrize("first", [100, 128])
def test_nor_is_one_that_a_run_saw_before_it_was_extended(first, tmp_path, monkeypatch):
    options = {"variant": "rand", "steps": "0:1", "seed": 1, "checkpoint": tmp_path / "sums"}

    def leaking(sign):
        def accumulate(rig, inputs, window, sets, moments):
            traces, replies = rig.record(inputs, window)
            traces[sets % 2 == 0, 0] += sign * 300
            moments.update(traces, sets)
            return replies

        return accumulate

    with monkeypatch.context() as patched:
        patched.setattr(SimulatedRig, "accumulate", leaking(1))
        assert ladderlab.tvla(traces=first, **options).leaks
        patched.setattr(SimulatedRig, "accumulate", leaking(-1))
        ladderlab.tvla(traces=2 * first, **options)
    result = ladderlab.tvla(traces=600, **options)
    assert result.max_t < result.threshold
    assert result.outcome == "inconclusive"
    assert f"an earlier look, at {first} traces" in result.verdict
