"""The usual commands, on a board."""

from pathlib import Path

import pytest

import ladderlab
from support.cli import cw

STITCHING = "Each trace is stitched from 2 runs with a replayed seed"


def test_capture_sets_up_flashes_and_says_what_it_will_do(attach):
    attach(target="cwlitearm").blank()
    done = cw("capture", "--target", "cwlitearm", "--variant", "rand", "--traces", 8, "--json")
    starts = [
        "Using ChipWhisperer Lite",
        "Flashing cwlitearm rand",
        "The gain is",
        "8 traces will take about",
    ]
    lines = [line for line in done.err.splitlines() if not line.startswith("Capturing")]
    assert [line[: len(start)] for line, start in zip(lines, starts, strict=True)] == starts
    assert (done.json["origin"], done.json["traces"], done.json["retries"]) == ("measured", 8, {})
    assert "stitched" not in done.json["settings"]


@pytest.mark.slow
def test_stitching_is_said_by_the_capture_and_each_verdict(attach):
    attach()
    made = cw("capture", "--traces", 40, "--steps", "0:20", "--out", "long")
    assert "40 traces, each stitched from 2 runs, will take" in made.err
    for text in (made.out, cw("info", "long").out, cw("tvla", "long").out):
        assert STITCHING in text
    direct = ladderlab.tvla(traces=40, steps="0:20")
    attacked = ladderlab.attack("horizontal", "long")
    assert STITCHING in direct.verdict
    assert STITCHING in attacked.reason
    assert direct.to_json()["stitched"] == attacked.to_json()["stitched"] == 2


def test_tvla_finds_base_and_clears_rand_by_its_control(attach):
    attach("Husky")
    base, rand = (ladderlab.tvla(variant=name, traces=200, steps="1:2", seed=1) for name in ("base", "rand"))
    assert (base.origin, base.leaks, rand.leaks, rand.control.leaks) == ("measured", True, False, True)
    assert base.to_json()["settings"] == rand.to_json()["settings"]


def test_the_control_of_a_measured_capture(attach):
    scope = attach(variant="rand")
    ladderlab.capture(variant="rand", traces=200, steps="1:2", seed=1, gain=22, out="rand")
    scope.log.clear()
    alone = ladderlab.tvla("rand")
    assert (alone.leaks, scope.log) == (None, [])
    assert ladderlab.tvla("rand", scope="hardware").leaks is False
    advised = alone.verdict.split("`")[1].split()[1:]
    assert cw(*advised, "--traces", 200, "--out", "control").status == 0
    assert ladderlab.tvla("rand", control="control").leaks is False


def test_timing_counts_on_the_board(attach):
    attach()
    base, naive = (ladderlab.timing(variant=name, runs=16) for name in ("base", "naive"))
    assert (base.origin, base.constant_time, naive.constant_time) == ("measured", True, False)
    assert len(set(naive.measured.cycles)) > 1


def test_a_nano_counts_no_cycles(attach):
    attach("Nano", "cwnano")
    assert cw("timing", "--runs", 16, "--fail-on-leak").status == 4
    assert "Nano cannot count" in cw("bench", "--scope", "hardware", "--variant", "base").err


def test_bench_takes_its_cycles_from_the_trigger(attach):
    scope = attach(target="cwlitearm")
    flags = ("bench", "--variant", "rand", "--no-validate")
    (simulated,) = cw(*flags, "--target", "cwlitearm", "--json").json["rows"]
    assert not scope.log
    exchange = scope.board.exchange

    def slower(*arguments):
        reply, cycles = exchange(*arguments)
        return reply, cycles and cycles + 1000

    scope.board.exchange = slower
    measured = cw(*flags, "--scope", "hardware", "--json").json
    (row,) = measured["rows"]
    assert (measured["origin"], row["target"]) == ("measured", "cwlitearm")
    assert (row["cycles"], row["overhead_cycles"]) == (
        simulated["cycles"] + 1000,
        simulated["overhead_cycles"],
    )
    assert "One X25519 (measured)" in cw(*flags, "--scope", "hardware").out


@pytest.mark.slow
def test_a_clone_has_the_victim_s_gain(attach):
    attach("Husky", serial="1")
    ladderlab.capture(traces=1, inputs="random-point", steps="0:12", gain=20, seed=1, out="victim")
    clone = attach("Husky", serial="2")
    result = cw("attack", "template", "victim", "--serial", "2", "--json").json
    assert (result["origin"], result["bits_right"], round(clone.device.decibels())) == ("measured", 1, 20)


@pytest.mark.slow
def test_own_source_is_flashed_and_own_elf_is_simulated(attach):
    scope = attach(target="cwlitearm")
    source = ("--source", Path(__file__).parents[1] / "own" / "ladder.c", "--function", "x25519")
    made = cw("capture", *source, "--cycles", "5000:35000", "--traces", 2, "--json").json
    assert (made["origin"], made["target"], made["samples"]) == ("measured", "cwlitearm", 30_000)

    scope.log.clear()
    elf = ("--elf", cw("build", *source, "--json").json["elf"], "--function", "x25519")
    assert cw("run", "--key", "11" * 32, *elf, "--json").json["origin"] == "simulated"
    for command in (("flash",), ("capture", "--scope", "hardware"), ("bench", "--scope", "hardware")):
        assert "simulator only" in cw(*command, *elf).err
    assert not scope.log


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "attack", "variant"),
    [
        ("Husky", "horizontal", "rand"),
        ("Lite", "horizontal", "base"),
        ("Pro", "template", "base"),
        ("Pro", "correlation", "base"),
        ("Husky", "cpa", "base"),
        ("Pro", "collision", "base"),
        ("Pro", "low-order", "base"),
    ],
)
def test_attacks_recover_the_key_from_inverted_and_coarse_samples(attach, model, attack, variant):
    attach(model)
    result = ladderlab.attack(attack, variant=variant, seed=1)
    assert (result.origin, result.verdict) == ("measured", "key recovered")


@pytest.mark.slow
def test_a_board_is_given_the_plain_swap_as_the_control_of_an_attack(attach):
    attach("Husky")
    result = ladderlab.attack("horizontal", variant="hardened", steps="0:32", seed=1)
    assert (result.origin, result.outcome, result.attempts) == ("measured", "nothing found", 1)
    assert "With the plain swap" in result.reason


@pytest.mark.slow
def test_a_board_is_its_own_clone_for_a_profile(attach):
    attach("Husky")
    result = ladderlab.attack("profiled", variant="rand", steps="0:16", seed=1, quick=True)
    assert (result.origin, result.outcome, result.bits_right) == ("measured", "leaks", 1)
