"""horizontal, collision and low-order on the simulator."""

import shutil

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments.key_recovery.make_view import wanted_options
from ladderlab.attacks import load_attack
from ladderlab.campaign.plan import Plan
from ladderlab.core.window import Window
from ladderlab.operations import x25519 as curve
from ladderlab.operations.x25519 import X25519
from support.captures import write_capture
from support.guesses import attack_with_guess
from support.ladders import agreement, as_bits, random_key, through_a_probe
from support.runs import open_rig

NAMES = ["horizontal", "collision", "low-order"]
SLOWER = ["stm32f0", "msp430", "xmega"]
KEY = random_key(11)
SWAPS = curve.swap_bits(KEY)


def blind_capture(folder, name, **options):
    """What the attack asks for, without secret/."""
    options = wanted_options(load_attack(name), X25519.ladder) | {"key": KEY, "seed": 1} | options
    ladderlab.capture(out=folder / "capture", **options)
    shutil.rmtree(folder / "capture" / "secret")
    return ladderlab.open_capture(folder / "capture")


def imported(folder, trace, **known):
    """With the public key, and neither firmware nor secrets."""
    public_key = curve.x25519(KEY, curve.BASE_POINT)
    return write_capture(folder / "imported", trace[None], public_key=public_key, **known)


def swap_cycles(firmware):
    """Which cycles of a step run the swap's routine. The attacks never learn this."""
    with open_rig(firmware, "sim") as rig:
        counters = rig.program_counters(Plan("fixed", 0).inputs(0, 1)[0], Window(0, 1))
    start = firmware.program.symbol("point_cswap")
    return np.flatnonzero((counters >= start) & (counters < start + firmware.program.size("point_cswap")))


@pytest.mark.parametrize("variant", [pytest.param("base", marks=pytest.mark.slow), "rand"])
@pytest.mark.parametrize("name", NAMES)
def test_one_trace_gives_the_key(tmp_path, name, variant):
    result = ladderlab.attack(name, blind_capture(tmp_path, name, variant=variant))
    assert (result.key, result.swap_bits, result.traces) == (KEY, SWAPS, 1)
    assert result.bits_right >= 0.95


@pytest.mark.slow
@pytest.mark.parametrize(
    "key", [bytes(32), b"\xff" * 32, b"\x55" * 32, b"\xff" * 16 + bytes(16)], ids=bytes.hex
)
@pytest.mark.parametrize("variant", ["base", "rand"])
@pytest.mark.parametrize("name", ["horizontal", "low-order"])
def test_keys_of_no_randomness(name, variant, key):
    assert ladderlab.attack(name, variant=variant, key=key, seed=1).key == curve.clamp(key)


@pytest.mark.parametrize("target", SLOWER)
@pytest.mark.parametrize(("name", "variant"), [("horizontal", "base"), ("low-order", "rand")])
@pytest.mark.slow
def test_some_steps_give_their_bits_on_the_slower_cores(tmp_path, name, variant, target):
    result = ladderlab.attack(
        name, blind_capture(tmp_path, name, target=target, variant=variant, steps="60:92")
    )
    assert (result.key, result.first_step, result.bits_right) == (None, 60, None)
    assert agreement(result.swap_bits, as_bits(SWAPS[60:92])) == 32


@pytest.mark.slow
@pytest.mark.parametrize("target", SLOWER)
@pytest.mark.parametrize("name", ["collision", "low-order"])
def test_the_swap_is_left_out_on_the_slower_cores(tmp_path, name, target):
    capture = blind_capture(tmp_path, name, target=target, variant="rand")
    _, guess = attack_with_guess(name, capture)
    assert agreement("".join("01"[int(bit)] for bit in guess.log_odds > 0), as_bits(SWAPS)) >= 0.95 * 255
    assert guess.left_out[: swap_cycles(capture.firmware)[-1] + 4].all()


@pytest.mark.parametrize("name", ["collision", "low-order"])
@pytest.mark.slow
def test_the_result_is_not_owed_to_the_swap(tmp_path, name):
    capture = blind_capture(tmp_path, name, variant="rand")
    end = swap_cycles(capture.firmware)[-1] + 4
    assert attack_with_guess(name, capture)[1].left_out[:end].all()
    rows = capture.traces[0].reshape(255, -1)
    rows[:, :end] = rows[:, :end].mean(axis=0) + np.random.default_rng(0).normal(0, 30, (255, end))
    assert ladderlab.attack(name, imported(tmp_path, rows.ravel())).key == KEY


@pytest.mark.parametrize(
    "name", ["horizontal", *(pytest.param(n, marks=pytest.mark.slow) for n in NAMES[1:])]
)
@pytest.mark.slow
def test_an_import_with_jitter_drift_and_four_samples_a_cycle(tmp_path, name):
    trace = blind_capture(tmp_path, name, variant="rand", jitter=5, samples_per_cycle=4).traces[0]
    result = ladderlab.attack(name, imported(tmp_path, through_a_probe(trace, -0.4, 7000, drift=1)))
    assert (result.key, result.origin) == (KEY, "imported")


@pytest.mark.slow
def test_the_ladder_is_found_in_a_whole_run(tmp_path):
    inputs, _ = Plan("fixed", 1, KEY).inputs(0, 1)
    with open_rig(ladderlab.build(variant="rand"), "sim") as rig:
        traces, _ = rig.record(inputs, Window(0, int(rig.run(inputs).cycles[0]), "cycles"))
    assert ladderlab.attack("horizontal", imported(tmp_path, traces[0])).key == KEY


@pytest.mark.slow
def test_steps_that_branch_give_the_key():
    assert ladderlab.attack("horizontal", variant="naive", key=KEY, seed=1).key == KEY


def test_averaging_reads_the_eight_steps_of_a_default_capture():
    options = {"inputs": "fixed-vs-random-point", "steps": "0:8", "traces": 60}
    assert ladderlab.attack("horizontal", key=KEY, seed=1, **options).swap_bits == SWAPS[:8]


def test_only_the_fixed_key_is_averaged():
    options = {"inputs": "fixed-vs-random-key", "steps": "0:32", "traces": 20}
    result = ladderlab.attack("horizontal", variant="rand", key=KEY, seed=1, **options)
    assert (result.swap_bits, result.verdict) == (SWAPS[:32], "leaks")
    assert 1 < result.traces < 20


@pytest.mark.slow
def test_collisions_in_few_steps_of_several_traces():
    result = ladderlab.attack("collision", variant="rand", steps="0:32", traces=16, seed=1)
    assert (result.verdict, result.bits_right, result.bits_scored) == ("leaks", 1, 31)


@pytest.mark.parametrize("u", [1, pytest.param(curve.P - 1, marks=pytest.mark.slow)], ids=["curve", "twist"])
def test_a_low_order_point_breaks_hardened(u):
    assert (
        ladderlab.attack("low-order", variant="hardened", key=KEY, point=curve.encode(u), seed=1).key == KEY
    )


def test_validation_refuses_the_low_order_point():
    result = ladderlab.attack("low-order", variant="rand", validate=True)
    assert (result.verdict, result.key, result.leaks) == ("refused", None, False)
    assert result.reason == "The firmware refuses the point before it uses the key: the point has low order."
    assert result.figure().axes


@pytest.mark.slow
def test_hardened_is_scored_by_the_swaps_that_ran(tmp_path):
    options = wanted_options(load_attack("low-order"), X25519.ladder) | {"steps": "20:60"}
    capture = ladderlab.capture(out=tmp_path / "capture", variant="hardened", seed=1, **options)
    result = ladderlab.attack("low-order", capture)
    assert (result.verdict, result.bits_right, result.key) == ("leaks", 1, None)
