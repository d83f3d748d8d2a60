"""The profiled attack on firmware with known leaks, and on traces that have none."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments.key_recovery.further import Allowance
from ladderlab.assessments.key_recovery.ranking.judge import RankingJudge
from ladderlab.assessments.key_recovery.run import assess
from ladderlab.attacks import load_attack
from ladderlab.attacks.common.view import Lessons
from ladderlab.attacks.profiling.grid import Grid, Survey
from ladderlab.attacks.profiling.shares import share_by_covariance
from ladderlab.core.errors import InputError
from support.cli import cw
from support.ladders import random_key
from support.zoo import ZOO, flawed, variant_with

KEY = random_key(5)
ONE = {"model": "classic", "seed": 1, "key": KEY, "jobs": 1}

# The masks are no run of the stream's bits, so only their effect on the samples can show them.
SCRAMBLED = """
static uint8_t masks[SCALAR_BYTES];
void ladder_swap_prepare(ladder *l)
{
    uint8_t other[SCALAR_BYTES];
    random_bytes(masks, sizeof masks);
    random_bytes(other, sizeof other);
    for (unsigned i = 0; i < SCALAR_BYTES; i++)
        l->swaps[i] ^= masks[i] ^= other[i];
}
void ladder_swap(ladder *l, uint8_t bits)
{
    uint8_t *mask = &masks[l->step / 8];
    point_cswap(&l->doubled, &l->added, bits);
    *mask = rotate_left(*mask);
    point_cswap(&l->doubled, &l->added, *mask);
}
"""


def judge(effort=0.02):
    return RankingJudge(load_attack("profiled"), allowance=Allowance(effort=effort), lessons=Lessons())


def captured(folder, **options):
    return ladderlab.capture(out=folder, **{"inputs": "random-point", "traces": 1, **ONE, **options})


def test_a_part_of_the_ladder_lowers_the_rank_by_its_bits_and_without_the_secret_there_is_none(tmp_path):
    capture, attacker = captured(tmp_path / "part", variant="rand", steps="0:40"), judge(0.002)
    result = attacker.run(capture)
    assert (result.outcome, result.key, result.bits_right, result.bits_scored) == ("leaks", None, 1, 39)
    assert result.log2_rank == pytest.approx(250 - 39, abs=1)
    shutil.rmtree(capture.path / "secret")
    blind = attacker.run(ladderlab.open_capture(capture.path))
    assert (blind.outcome, blind.log2_rank, blind.swap_bits) == ("leaks", None, result.swap_bits)


@pytest.mark.slow
def test_the_command_takes_rand_from_one_trace_and_names_the_swap(tmp_path):
    options = ("--variant", "rand", "--model", "classic", "--key", KEY.hex(), "--plot", tmp_path / "p.png")
    found = cw("attack", "profiled", *options, "--quick", "--seed", 1, "--json").json
    assert (found["outcome"], found["key"], found["log2_rank"]) == ("key recovered", KEY.hex(), 0)
    assert found["perceived_information"] > 0.98
    assert found["evidence"][0]["function"] == "point_cswap"


@pytest.mark.slow
def test_the_shares_of_the_masked_swap_are_found_and_the_probabilities_are_true(tmp_path):
    result = judge(0.15).run(captured(tmp_path / "c", variant=flawed("bytewise"), steps="140:204", traces=64))
    assert (result.outcome, result.shares) == ("leaks", "in the generator's stream")
    assert result.bits_right > 0.56
    # Probabilities that are too sure, or not sure enough, would bring these down to zero or below.
    assert 0.015 < result.capture_information < 0.08
    assert 0.015 < result.perceived_information < 0.08
    assert result.log2_rank > 240


@pytest.mark.slow
def test_shares_are_found_whose_masks_the_stream_does_not_show(tmp_path):
    variant = variant_with(tmp_path, "swap", SCRAMBLED)
    result = judge(0.002).run(captured(tmp_path / "c", variant=variant, steps="8:48"))
    assert (result.outcome, result.shares, result.bits_right) == ("leaks", "among runs with one seed", 1)


def test_the_covariances_of_the_two_classes_give_a_share():
    random = np.random.default_rng(0)
    first, second = random.random((2, 40, 100)) < 0.5
    steps = random.normal(0, 20, (40, 100, 200))
    steps[:, :, 10:16] += 60 * first[:, :, None]
    steps[:, :, 90:96] -= 60 * second[:, :, None]
    survey = Survey(Grid(np.arange(100), 200 * np.arange(100), 200), steps.reshape(40, -1).astype(np.int16))
    scores = steps @ (share_by_covariance(survey, first ^ second) / survey.spread)
    fits = sorted(abs(np.corrcoef(scores.ravel(), each.ravel())[0, 1]) for each in (first, second))
    assert fits[0] < 0.2 < 0.9 < fits[1]


@pytest.mark.slow
def test_the_set_up_alone_gives_key_bytes_whose_evidence_adds_over_traces(tmp_path):
    capture, attacker = captured(tmp_path / "c", variant="rand", cycles="0:1500", traces=300), judge()
    one, many = attacker.run(capture, 1), attacker.run(capture)
    assert one.key_information > 50
    assert many.log2_rank < one.log2_rank - 40 < 160


@pytest.mark.slow
def test_a_low_rank_without_a_key_is_called_a_loss(tmp_path):
    result = judge().run(captured(tmp_path / "c", variant="rand", steps="0:196"))
    assert (result.key, round(result.log2_rank)) == (None, 55)
    assert "treat the key as lost" in result.reason


@pytest.mark.slow
def test_outside_code_gives_its_swap_bits_and_its_key_bytes(tmp_path):
    firmware = ladderlab.build(source=[ZOO / "own" / "x.c", ZOO / "own" / "compare.c"])
    result = judge().run(captured(tmp_path / "c", firmware=firmware, cycles="0:300000"))
    assert result.outcome == "leaks"
    assert result.bits_right > 0.9
    assert result.log2_rank < result.log2_rank_by_bytes - 10 < 235


@pytest.mark.slow
def test_noise_that_hides_the_shares_finds_nothing_beside_the_plain_swap():
    recording = {"steps": "8:48", "noise": 6, **ONE}
    result = assess(judge(0.002), None, None, {"variant": "lean", "traces": 1}, recording)
    assert (result.outcome, result.log2_rank, result.perceived_information) == ("nothing found", 250, 0)
    assert "With the plain swap" in result.reason


def test_an_import_that_is_no_whole_run_is_refused(tmp_path):
    np.save(tmp_path / "t.npy", np.random.default_rng(0).integers(-99, 99, (1, 5000), np.int16))
    capture = ladderlab.import_traces(tmp_path / "t.npy", out=tmp_path / "c")
    with pytest.raises(InputError, match="import whole runs"):
        ladderlab.attack("profiled", capture, variant="rand")


@pytest.mark.slow
def test_an_inverted_and_late_import_gives_its_key_and_a_dead_probe_is_refused(tmp_path):
    capture = captured(tmp_path / "c", variant="rand", cycles="all")
    trace = capture.traces[0]
    attacker = replace(judge(0.002), firmware=capture.firmware, model="classic")

    def attacked(name, samples):
        np.save(tmp_path / f"{name}.npy", samples[None].astype(np.int16))
        options = {"out": tmp_path / name, "public_key": capture.public_key}
        return attacker.run(ladderlab.import_traces(tmp_path / f"{name}.npy", **options))

    late = attacked("late", 900 - np.roll(trace, 30) // 2)
    assert late.key == KEY
    assert late.log2_rank_by_bytes == pytest.approx(attacker.run(capture).log2_rank_by_bytes, abs=2)
    assert late.log2_rank_by_bytes < 245
    with pytest.raises(InputError, match="do not look like the clone's"):
        attacked("dead", np.random.default_rng(0).permutation(trace))
