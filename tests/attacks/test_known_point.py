"""CPA, online templates and horizontal correlation, on the simulator."""

import shutil

import numpy as np
import pytest

import ladderlab
from ladderlab.attacks import load_attack
from ladderlab.campaign.plan import plan_of
from ladderlab.core.errors import InputError
from ladderlab.core.window import Window
from ladderlab.operations import x25519 as curve
from ladderlab.rigs.base import Inputs
from support.cli import cw
from support.guesses import attack_with_guess
from support.known_point import NAMES, as_import, key_of, record
from support.runs import built, rig

each_attack = pytest.mark.parametrize("name", NAMES)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@each_attack
def test_the_whole_key_comes_out_of_a_capture_without_secrets(name, tmp_path):
    capture = record(name, tmp_path / "c")
    key = key_of(capture)
    shutil.rmtree(capture.path / "secret")
    found = cw("attack", name, capture.path, "--json").json
    assert found["key"] == key.hex()
    assert found["swap_bits"] == curve.swap_bits(key)
    assert found["wrong_steps"] == []
    assert min(found["confidence"]) > 0.999


@pytest.mark.slow
@each_attack
@pytest.mark.parametrize("target", ["stm32f0", "msp430", "xmega"])
def test_the_slower_cores(name, target, tmp_path):
    capture = record(name, tmp_path / "c", target, steps="0:24")
    result = ladderlab.attack(name, capture)
    assert (result.verdict, result.swap_bits) == ("leaks", curve.swap_bits(key_of(capture))[:24])


@pytest.mark.slow
@each_attack
@pytest.mark.parametrize("byte", ["00", "55"])
def test_keys_whose_swap_bits_hardly_change(name, byte, tmp_path):
    result = ladderlab.attack(name, record(name, tmp_path / "c", key=byte * 32, steps="0:12"))
    assert result.swap_bits == curve.swap_bits(bytes.fromhex(byte * 32))[:12]


@each_attack
@pytest.mark.parametrize("variant", ["rand", slow("rand-lite"), slow("hardened")])
def test_randomization_stops_the_attack_unless_it_is_frozen(name, variant, tmp_path):
    capture = record(name, tmp_path / "c", variant=variant, steps="0:40")
    result = ladderlab.attack(name, capture)
    assert (result.verdict, result.key) == ("inconclusive", None)
    if (name, variant) == ("template", "hardened"):  # A choice of seeds steers the clone through 14 steps.
        assert (len(result.swap_bits), result.bits_scored) == (14, 12)
    else:
        assert result.gave_up
        assert "Gave up after 32 steps at chance" in result.reason
    assert len(result.swap_bits) < 40
    assert result.covered.window == f"steps 0:{len(result.swap_bits)}"
    assert max(result.confidence) < 0.55

    control = record(name, tmp_path / "frozen", variant=variant, steps="0:40", frozen_rng=True)
    assert ladderlab.attack(name, control).bits_right == 1
    assert ladderlab.attack(name, capture, control=control).verdict == "nothing found"


@pytest.mark.slow
@each_attack
def test_the_frozen_control_gives_the_whole_key(name, tmp_path):
    control = record(name, tmp_path / "c", variant="rand", frozen_rng=True)
    assert ladderlab.attack(name, control).key == key_of(control)


@pytest.mark.slow
@each_attack
def test_ten_seeds_of_rand_are_at_chance(name, tmp_path):
    options = {"variant": "rand", "steps": "0:40", "traces": load_attack(name).traces}
    captures = (record(name, tmp_path / str(seed), seed=seed, **options) for seed in range(10))
    results = [ladderlab.attack(name, capture) for capture in captures]
    assert not any(result.leaks for result in results)
    assert 0.45 <= np.mean([result.bits_right for result in results]) <= 0.55


def swap_columns(capture, steps):
    """From the simulator's program counters, which no attack sees: up to the end of the swap's tail."""
    inputs, _ = plan_of(capture).inputs(0, 1)
    counters = rig("stm32f4", "base").program_counters(inputs, Window(0, steps)).reshape(steps, -1)[1]
    program = built("stm32f4", "base").program
    start = program.symbol("point_cswap")
    inside = np.flatnonzero((counters >= start) & (counters < start + program.size("point_cswap")))
    assert len(inside) > 100
    return np.arange(len(counters)) <= inside[-1] + 2


@each_attack
def test_the_swap_is_left_out_and_another_keys_swaps_change_nothing(name, tmp_path):
    steps, capture = 48, record(name, tmp_path / "c", steps="0:48")
    swap = swap_columns(capture, steps)
    own, _ = plan_of(capture).inputs(0, len(capture))
    other_key = bytes(range(7, 39))
    keys = np.tile(np.frombuffer(other_key, np.uint8), (len(capture), 1))
    others, _ = rig("stm32f4", "base").record(Inputs(keys, own.points, own.seeds, keys), Window(0, steps))
    grafted = np.where(np.tile(swap, steps), others, capture.traces[:])
    forged = as_import(capture, grafted, tmp_path / "forged", window=capture.window)

    result, guess = attack_with_guess(name, forged, variant="base")
    assert result.swap_bits == curve.swap_bits(key_of(capture))[:steps]
    assert guess.left_out[swap].all()
    assert guess.left_out.mean() < 0.15
    # The graft took: the attack on the swap now reads the other key.
    read = ladderlab.attack("horizontal", forged, variant="base").swap_bits
    assert read[2:] == curve.swap_bits(other_key)[2:steps]


@pytest.mark.slow
@each_attack
def test_a_wrong_point_gives_nothing_though_the_swaps_are_there(name, tmp_path):
    capture = record(name, tmp_path / "c", steps="0:36")
    other = record(name, tmp_path / "other", steps="0:36", point="11" * 31 + "12") if name != "cpa" else None
    traces = np.roll(capture.traces[:], 1, axis=0) if other is None else other.traces[:]
    result = ladderlab.attack(name, as_import(capture, traces, tmp_path / "mixed"), variant="base")
    assert result.gave_up
    assert not result.leaks


@pytest.mark.parametrize("name", ["template", "correlation"])
def test_repeats_of_one_point_are_averaged(name, tmp_path):
    capture = record(name, tmp_path / "c", steps="0:16", traces=64, noise=30)
    result = ladderlab.attack(name, capture)
    assert (result.traces, result.bits_right) == (64, 1)


@pytest.mark.slow
def test_cpa_takes_more_traces_when_the_first_leave_doubt(tmp_path):
    result = ladderlab.attack("cpa", record("cpa", tmp_path / "c", steps="0:12", traces=2000, noise=25))
    assert 50 < result.traces <= 2000
    assert result.bits_right == 1


def test_cpa_refuses_one_point_however_often_it_comes(tmp_path):
    capture = record("cpa", tmp_path / "c", steps="0:8", inputs="fixed")
    with pytest.raises(InputError, match=r"(?s)8 different points.*has 1\..*cw capture .*random-point"):
        ladderlab.attack("cpa", capture)


@each_attack
def test_a_capture_that_lacks_the_first_steps_is_refused(name, tmp_path):
    with pytest.raises(InputError, match=r"(?s)starts at step 8.*cw capture .*--steps all"):
        ladderlab.attack(name, record(name, tmp_path / "c", steps="8:16"))
