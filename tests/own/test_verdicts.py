"""Each assessment on outside code, and the ways in which it could wrongly find nothing."""

import pytest

import ladderlab
from ladderlab.core.errors import InputError, LadderlabWarning, RigError
from ladderlab.operations.x25519 import clamp
from support.cli import cw
from support.own import KEY, LADDER, from_source, gcc_image, line_of, randomized, written

LADDER_CYCLES = "100000:130000"


def shipped(**options):
    return ladderlab.build(elf=gcc_image("m4"), **options)


def timing(firmware):
    return ladderlab.timing(firmware=firmware, runs=16, seed=1)


def tvla(firmware, cycles=LADDER_CYCLES, **options):
    return ladderlab.tvla(firmware=firmware, cycles=cycles, traces=300, seed=1, **options)


def test_constant_time_code_passes_and_the_verdict_says_what_was_traced():
    plain, fed = timing(from_source()), timing(shipped(rng_function="random_bytes"))
    assert (plain.constant_time, plain.secrets, plain.caveats) == (True, ("key",), ())
    assert "seed" not in plain.verdict
    assert (fed.constant_time, fed.secrets) == (True, ("key", "seed"))


@pytest.mark.parametrize("kind", ["source", "elf"])
@pytest.mark.parametrize(
    ("macro", "comment"), [("BRANCHES", "the branch"), ("BRANCHES_ON_RANDOM", "the branch on a random value")]
)
def test_a_branch_on_the_key_or_on_the_randomness_is_found_at_its_line(kind, macro, comment):
    firmware = from_source("RANDOMIZED", macro, rng_function="random_bytes")
    if kind == "elf":
        firmware = ladderlab.build(elf=from_source("RANDOMIZED", macro).elf, rng_function="random_bytes")
    result = timing(firmware)
    assert result.constant_time is False
    assert {finding.line for finding in result.findings} == {line_of(comment)}


def test_a_generator_that_was_not_named_is_pointed_out():
    with pytest.warns(LadderlabWarning, match="calls random_bytes, but only the key was traced"):
        assert timing(shipped()).caveats


def test_helpers_that_another_toolchain_would_replace_are_pointed_out(tmp_path):
    text = """#include "ladder.c"
    volatile long long product;
    void wide(uint8_t *out, uint8_t *key, uint8_t *point) { product *= *key; x25519(out, key, point); }"""
    options = {"include": LADDER.parent, "function": "wide", "target": "stm32f0"}
    with pytest.warns(LadderlabWarning) as caught:
        result = timing(ladderlab.build(source=written(tmp_path, text), **options))
    assert result.constant_time is True
    assert "run-time helpers __aeabi_lmul" in str(caught[-1].message)


@pytest.mark.slow
def test_a_wrong_result_stops_all_but_the_timing_check():
    firmware = from_source("WRONG", "BRANCHES")
    with pytest.warns(LadderlabWarning, match="wrong X25519 result"):
        assert timing(firmware).constant_time is False
    for job in (tvla, lambda firmware: ladderlab.fault(firmware=firmware, faults=3)):
        with pytest.raises(RigError, match="wrong X25519 result"):
            job(firmware)


@pytest.mark.parametrize("args", ["out,point,scalar", "scalar,point,out"])
def test_arguments_in_the_wrong_order_do_not_let_a_branch_pass(args):
    options = ["--source", LADDER, "-DBRANCHES", "--args", args, "--runs", 16, "--fail-on-leak"]
    done = cw("timing", *options)
    assert done.status in (1, 4)
    assert "--args" in done.err


@pytest.mark.parametrize("make", [randomized, lambda: shipped(rng_function="random_bytes")])
def test_randomized_code_is_quiet_beside_a_control_that_fires(make):
    result = tvla(make())
    assert (result.leaks, result.control.leaks) == (False, True)
    assert f"cycles {LADDER_CYCLES}" in result.verdict


def test_a_generator_that_is_not_fed_leaks():
    assert tvla(shipped()).leaks is True


def test_the_default_window_lies_in_the_ladder():
    result = ladderlab.tvla(firmware=randomized(), traces=200, seed=1)
    assert (result.leaks, result.control.leaks) == (False, True)


MASKS_THE_POINT_FIRST = """
#include "ladder.c"
void late(uint8_t *out, const uint8_t *scalar, const uint8_t *point)
{
    element masked;
    random_bytes((uint8_t *)masked, 32);
    add(masked, masked, (const uint16_t *)point);
    for (int i = 0; i < 50; i++)
        multiply(masked, masked, masked);
    memcpy(window, masked, 32);
    x25519(out, scalar, point);
}
"""


def test_a_window_without_the_key_is_inconclusive_although_its_control_would_fire(tmp_path):
    options = {"include": LADDER.parent, "define": "RANDOMIZED", "rng_function": "random_bytes"}
    firmware = ladderlab.build(source=written(tmp_path, MASKS_THE_POINT_FIRST), function="late", **options)
    with pytest.warns(LadderlabWarning, match="not of the key"):
        assert tvla(firmware, "20000:30000", frozen_rng=True).leaks is True
    result = tvla(firmware, "20000:30000")
    assert result.leaks is None
    assert "depends on the key" in result.verdict


@pytest.mark.slow
def test_runs_that_fall_out_of_step_are_aligned():
    result = tvla(randomized("BRANCHES_ON_RANDOM"))
    assert (result.leaks, result.aligned) == (False, "program counter")
    assert "out of step" in result.verdict


def test_without_a_generator_there_is_no_control():
    result = tvla(from_source(), noise=1000)
    assert result.leaks is None
    assert "--rng-function" in result.verdict


@pytest.mark.slow
def test_a_stored_capture_is_tested_against_a_control_of_the_same_window(tmp_path):
    def recorded(name, **options):
        return ladderlab.capture(firmware=randomized(), out=tmp_path / name, traces=200, seed=1, **options)

    capture = recorded("capture", cycles=LADDER_CYCLES)
    assert ladderlab.tvla(capture).leaks is False
    with pytest.raises(InputError, match="--cycles"):
        ladderlab.tvla(capture, control=recorded("control", cycles="200000:230000", frozen_rng=True))


@pytest.mark.parametrize(
    ("window", "message"),
    [
        ({"steps": "0:8"}, "give `cycles="),
        ({"steps": "all", "cycles": "0:9"}, "not both"),
        ({"cycles": "0:900000000"}, "past the end"),
        ({"cycles": "9:9"}, "empty"),
    ],
)
def test_bad_windows(window, message):
    with pytest.raises(InputError, match=message):
        ladderlab.tvla(firmware=from_source(), **window)


def test_cycles_are_a_window_for_our_variants_too():
    result = ladderlab.tvla(variant="rand", cycles=(50_000, 55_000), traces=300, seed=1)
    assert (result.samples, result.leaks) == (5000, False)


@pytest.mark.slow
def test_the_horizontal_attack_takes_the_key_from_one_trace():
    result = ladderlab.attack("horizontal", firmware=shipped(rng_function="random_bytes"), key=KEY, seed=1)
    assert result.key == clamp(bytes.fromhex(KEY))
    assert "Cortex-M4, GCC 12.2.1" in result.subject


@pytest.mark.slow
def test_faults_strike_the_function():
    result = ladderlab.fault(firmware=shipped(), faults=12, seed=1)
    assert result.cycles == ladderlab.run(firmware=shipped(), key=KEY).cycles
    assert result.wrong_output > 0
    assert result.detected == 0


def test_bench_counts_the_function_and_its_generator():
    (linked,), (called,) = (
        ladderlab.bench(firmware=firmware).rows
        for firmware in (randomized(), shipped(rng_function="random_bytes"))
    )
    for row in (linked, called):
        assert 100 < row.generator_cycles < 1000
        assert 300 < row.stack < 1000
        assert (row.core, row.published) == ("Cortex-M4", None)
    assert linked.flash > linked.generator_size > 0
    assert called.flash is None


@pytest.mark.parametrize(
    "command",
    [
        ["run", "--key", KEY],
        ["bench"],
        ["timing", "--runs", 1],
        ["fault", "--faults", 1],
        ["tvla", "--traces", 20, "--cycles", LADDER_CYCLES],
    ],
    ids=lambda command: command[0],
)
@pytest.mark.slow
def test_each_verdict_names_compiler_and_core(command):
    done = cw(*command, "--elf", gcc_image("m4"), "--rng-function", "random_bytes")
    assert "Cortex-M4, GCC 12.2.1 -O2" in done.out, done.err
