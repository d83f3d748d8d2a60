"""`template` and `correlation` on code that marks no steps."""

import shutil
from functools import cache

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments.key_recovery import judge
from ladderlab.attacks.known_point import words
from ladderlab.core.errors import InputError
from ladderlab.operations import x25519 as curve
from ladderlab.operations.x25519.ladder import ladder_step
from ladderlab.operations.x25519.points import P
from ladderlab.operations.x25519.scaled_start import run_among
from support.cli import cw
from support.known_point import key_of
from support.own import FOLDER, KEY, POINT, from_source, gcc_image, written

X = FOLDER.parent / "zoo" / "own" / "x.c"
RANDOMIZED = {"define": "RNG", "rng_function": "rng"}
FEW_STEPS, PAST_PATIENCE = "0:170000", "0:500000"
"""The cycles of about 14 and 41 steps of x.c on the M4."""
SWAPS = curve.swap_bits(bytes.fromhex(KEY))
each_attack = pytest.mark.parametrize("name", ["template", "correlation"])


@cache
def x(**options):
    return ladderlab.build(source=X, function="ladder", **options)


def changed_x(folder, changes, **options):
    text = X.read_text(encoding="utf-8")
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    return ladderlab.build(source=written(folder, text), function="ladder", **options)


def attack(name, firmware, cycles=FEW_STEPS, **options):
    return ladderlab.attack(name, firmware=firmware, cycles=cycles, traces=1, seed=1, jobs=1, **options)


def assert_reads_the_key(result):
    assert result.verdict == "leaks"
    assert len(result.swap_bits) >= 10
    assert SWAPS.startswith(result.swap_bits)


def test_the_first_bits_come_with_their_source_lines():
    result = attack("template", x(), key=KEY)
    assert_reads_the_key(result)
    assert result.covered.extent == f"steps 0:{len(result.swap_bits)}"
    assert all(each.file.endswith("x.c") and each.line for each in result.evidence)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "model"), [("template", "fitted"), ("correlation", "classic")])
def test_the_whole_key_comes_out_of_a_capture_without_secrets(name, model, tmp_path):
    options = {"inputs": "fixed", "traces": 1, "cycles": "all", "seed": 1, "model": model}
    capture = ladderlab.capture(firmware=x(), out=tmp_path / "c", **options)
    key = key_of(capture)
    shutil.rmtree(capture.path / "secret")
    found = cw("attack", name, capture.path, "--json").json
    assert (found["key"], found["wrong_steps"]) == (key.hex(), [])


@pytest.mark.slow
def test_an_image_that_scales_its_start_by_a_constant_is_predicted():
    assert_reads_the_key(attack("correlation", ladderlab.build(elf=gcc_image("m0")), "0:700000", key=KEY))


@pytest.mark.slow
@each_attack
def test_256_rounds_that_swap_before_and_after_each_step(name, tmp_path, monkeypatch):
    # Code that holds its numbers in limbs gives no predictor.
    monkeypatch.setattr(judge, "image_predictor", lambda firmware: None)
    back = "mul(&z2, &c, &d); cswap(&x2, &x3, bit); cswap(&z2, &z3, bit);"
    firmware = changed_x(tmp_path, {"i = 254": "i = 255", " prev = bit;": "", "mul(&z2, &c, &d);": back})
    assert_reads_the_key(attack(name, firmware, key=KEY))


@pytest.mark.slow
@each_attack
def test_random_coordinates_stop_the_attack_although_key_bits_and_counter_leak_all_over(name, tmp_path):
    shows = "for (int n = 0; n < 40; n++) shown = -bit, shown = 0, shown = i * 0x01010101, shown = 0;"
    changes = {
        "#define NI": "volatile u32 shown;\n#define NI",
        "mul(&c, &c, &b);": f"mul(&c, &c, &b); {shows}",
    }
    result = attack(name, changed_x(tmp_path, changes, **RANDOMIZED), PAST_PATIENCE)
    assert (result.verdict, result.gave_up) == ("nothing found", True)
    tried = len(result.swap_bits)
    assert result.covered.extent == f"steps 0:{tried}"
    assert int(result.covered.window.removeprefix("cycles 0:")) == pytest.approx(
        (tried + 0.5) * result.step_samples, abs=result.step_samples / 2
    )


@pytest.mark.slow
def test_a_check_runs_both_and_says_why_correlation_can_have_no_control():
    again = "mul(&x2, &x2, &z3); mul(&z2, &z2, &z3)"
    options = ["--source", X, "--function", "ladder", "-DRNG", f"-DSTEP={again}", "--rng-function", "rng"]
    only = ["--only", "template", "--only", "correlation", "--model", "classic"]
    found = cw("check", *options, *only, "--quick", "--seed", 1, "--json").json
    results = {each["check"]: each for each in found["results"]}
    assert results["template"]["outcome"] == "nothing found"
    assert results["correlation"]["standing"] == "not covered"
    assert "how the code uses its random bytes" in results["correlation"]["reason"]


def test_code_that_is_too_slow_for_a_key_is_refused_with_a_window_that_serves():
    with pytest.raises(InputError, match=r"too slow for a whole key.*cycles=.0:\d+.*first 40 bits"):
        ladderlab.attack("template", firmware=from_source(), samples_per_cycle=16)


@pytest.mark.parametrize(
    ("cycles", "message"), [("9:500000", "starts at cycle 9, not 0"), ("0:50000", "shows no 8 ladder steps")]
)
def test_a_window_without_the_first_steps_is_refused(cycles, message):
    with pytest.raises(InputError, match=message):
        attack("template", x(), cycles)


@pytest.mark.parametrize("limbs", words.LIMBS)
def test_limbs_add_up_to_their_value_and_lie_in_their_range(limbs):
    packed = np.random.default_rng(1).integers(0, 256, (50, 32), np.uint8)
    packed[:, 31] &= 127
    places = [0, 26, 51, 77, 102, 128, 153, 179, 204, 230, 255]
    for value, row in zip(packed, limbs.of(packed).view(np.int32).tolist(), strict=True):
        total = sum(limb << place for limb, place in zip(row, places, strict=False))
        assert total % 2**255 == int.from_bytes(value.tobytes(), "little")
        for limb, size in zip(row, (1 << np.diff(places)).tolist(), strict=True):
            assert 0 <= limb + limbs.is_signed * size // 2 < size


@pytest.mark.parametrize("scales_difference", [False, True])
def test_a_scaled_start_is_recognized_among_other_numbers(scales_difference):
    point, scale = bytes.fromhex(POINT), 3**150
    u = curve.decode_point(point)
    x1, z1 = (u * scale % P, scale) if scales_difference else (u, 1)
    steps = [ladder_step((5**100, 0, u * scale % P, scale), x1, 1, z1)]
    for swap in (1, 0):
        steps.append(ladder_step(steps[-1].state, x1, swap, z1))
    before = {x1, z1, *steps[0]}
    assert run_among(before, point, "1") is None
    run = run_among(before | {value + P for value in steps[1]}, point, "1")
    assert run.advance(1)[1].advance(1)[1].advance(0)[0] == steps[2]
