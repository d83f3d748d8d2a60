"""Swap clustering on measured traces, and on made-up ones of other devices."""

import numpy as np
import pytest

import ladderlab
from ladderlab.operations import x25519 as curve
from support.captures import write_capture
from support.ladders import agreement, as_bits, made_up_steps, random_key, through_a_probe
from support.zoo import flawed

KEY = random_key(1)
SWAPS = as_bits(curve.swap_bits(KEY))


def attacked(folder, rows, key=None, **options):
    capture = write_capture(folder / "capture", through_a_probe(rows.ravel())[None], key=key)
    return ladderlab.attack("horizontal", capture, **options)


def measured(folder, path):
    with np.load(path) as data:
        capture = write_capture(folder / "capture", data["traces"].astype(np.int16))
        return capture, np.unpackbits(data["k_regularized"][0])[:255].astype(bool)


@pytest.mark.parametrize("hint", [{}, {"step_samples": 13}])
def test_a_measured_ladder(tmp_path, outside_data, hint):
    capture, bits = measured(tmp_path, outside_data("measured/ladder_random_key.npz"))
    result = ladderlab.attack("horizontal", capture, **hint)
    assert agreement(result.swap_bits[1:], bits[1:]) >= 250
    assert (result.traces, result.step_samples, result.warnings) == (60, 13, ())


@pytest.mark.parametrize("traces", [1, 30])
@pytest.mark.slow
def test_measured_drift_gets_a_warning(tmp_path, outside_data, traces):
    capture, _ = measured(tmp_path, outside_data("measured/ladder_drift.npz"))
    result = ladderlab.attack("horizontal", capture, traces=traces)
    assert "drift" in result.warnings[0]
    assert result.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("length", "shape"),
    [
        (1500, {"nuisance": 1}),
        pytest.param(30_000, {"nuisance": 1, "leak": 3}, marks=pytest.mark.slow),
        pytest.param(20_000, {"nuisance": 0.5, "leak": 1, "points": 50}, marks=pytest.mark.slow),
        pytest.param(20_000, {"nuisance": 0.5, "leak": 6, "points": 2}, marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_the_swap_need_not_be_the_strongest_component(tmp_path, length, shape):
    result = attacked(tmp_path, made_up_steps(SWAPS, length, at=0.6, **shape))
    assert agreement(result.swap_bits, SWAPS) >= 252


@pytest.mark.slow
def test_a_counter_and_a_carry_do_not_pass_for_the_swap(tmp_path):
    rows = made_up_steps(SWAPS, 1000, leak=3, points=30)
    rows[:, 500:540] += 9 * (np.arange(255)[:, None] % 2)
    rows[:, 700:703] += 9 * np.random.default_rng(5).integers(0, 2, (255, 1))
    assert agreement(attacked(tmp_path, rows).swap_bits, SWAPS) == 255


def test_the_public_key_picks_among_signals(tmp_path):
    rows = made_up_steps(SWAPS, 1000)
    rows[:, 500:600] += 9 * np.random.default_rng(5).integers(0, 2, (255, 1))
    assert attacked(tmp_path, rows, KEY).key == KEY


@pytest.mark.slow
def test_code_that_leaks_key_bits(tmp_path):
    result = attacked(tmp_path, made_up_steps(np.logical_xor.accumulate(SWAPS), 500), KEY)
    assert (result.key, result.swap_bits) == (KEY, curve.swap_bits(KEY))


def test_a_trace_for_each_step(tmp_path):
    capture = write_capture(tmp_path / "capture", through_a_probe(made_up_steps(SWAPS, 500)), key=KEY)
    assert ladderlab.attack("horizontal", capture, step_samples=500).key == KEY


@pytest.mark.slow
def test_bits_better_than_chance_are_a_leak_without_a_key(tmp_path):
    noisy = SWAPS ^ (np.random.default_rng(0).random(255) < 0.25)
    result = attacked(tmp_path, made_up_steps(noisy, 500), KEY)
    assert (result.key, result.verdict) == (None, "leaks")
    assert result.bits_right == pytest.approx(np.mean(noisy == SWAPS))


def test_no_leak_is_inconclusive_and_claims_no_confidence(tmp_path):
    result = attacked(tmp_path, made_up_steps(SWAPS[:100], 500, leak=0), KEY)
    assert (result.verdict, result.leaks) == ("inconclusive", None)
    assert "chance" in result.reason
    assert max(result.confidence) < 0.6


@pytest.mark.slow
def test_a_swap_is_found_behind_dozens_of_clearer_carries(tmp_path):
    rows, random = made_up_steps(SWAPS, 1400, leak=5, points=3), np.random.default_rng(5)
    for at in range(100, 1400, 26):
        rows[:, at : at + 24] += 12 * random.integers(0, 2, (255, 1))
    assert attacked(tmp_path, rows, KEY).key == KEY


def test_two_shares_of_key_bits_give_the_key_beside_a_carry(tmp_path):
    mask, carry = np.random.default_rng(5).random((2, 255)) < 0.5
    rows = made_up_steps(np.logical_xor.accumulate(SWAPS) ^ mask, 60, leak=6, points=4)
    rows[:, 20:23] -= 7 * mask[:, None]
    rows[:, 35:55] += 9 * carry[:, None]
    assert attacked(tmp_path, rows, KEY, step_samples=60).key == KEY


@pytest.mark.slow
def test_the_split_swap_gives_its_key():
    assert ladderlab.attack("horizontal", variant=flawed("split"), key=KEY, seed=1).key == KEY


@pytest.mark.slow
@pytest.mark.parametrize(("first", "count"), [(0, 5), (10, 10), (30, 10), (0, 20)])
def test_it_does_as_well_as_the_first_principal_component(tmp_path, outside_data, first, count):
    with np.load(outside_data("measured/ladder_random_key.npz")) as data:
        traces, bits = (
            data["traces"][first : first + count],
            np.unpackbits(data["k_regularized"][0])[:255] > 0,
        )
    rows = traces.mean(axis=0).reshape(255, 13)
    component = np.linalg.svd(rows - rows.mean(axis=0))[0][:, 0] > 0
    result = ladderlab.attack("horizontal", write_capture(tmp_path / "capture", traces.astype(np.int16)))
    assert agreement(result.swap_bits, bits) >= max(np.sum(component == bits), np.sum(component != bits)) - 1


@pytest.mark.slow
def test_a_measured_ladder_whose_steps_differ_in_length(tmp_path, outside_data):
    with np.load(outside_data("measured/f3_p256_ladder_7.npz")) as data:
        capture, bits = (
            write_capture(tmp_path / "c", data["traces"].astype(np.int16)),
            data["ladder_bits"] > 0,
        )
    result = ladderlab.attack("horizontal", capture)
    assert (len(result.swap_bits), result.warnings) == (255, ())
    assert agreement(result.swap_bits[1:], bits[1:]) >= 250
