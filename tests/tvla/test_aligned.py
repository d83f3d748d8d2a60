"""Runs that are out of step are lined up by program counter, or the test is inconclusive."""

import numpy as np
import pytest

import ladderlab
from ladderlab.firmware.spans import Spans
from ladderlab.rigs.sim.columns import Astray, fit
from support.zoo import flawed, variant_with

RUN = {"steps": "4:6", "seed": 1, "model": "classic", "jobs": 1}
DRAWN = """
static uint8_t drawn[LADDER_STEPS];
void ladder_swap_prepare(ladder *l) { (void)l; random_bytes(drawn, sizeof drawn); }
"""
SWAP = (
    DRAWN + "%s\nvoid ladder_swap(ladder *l, uint8_t bits) { %s point_cswap(&l->doubled, &l->added, bits); }"
)
PAUSE = "for (volatile uint8_t n = drawn[l->step] & 15; n; n--) {}"


def test_a_pause_hides_no_leak_and_the_lines_are_those_of_the_ladder_without_it():
    paused = ladderlab.tvla(variant=flawed("delay"), traces=200, **RUN)
    steady = ladderlab.tvla(variant="base", traces=200, **RUN)
    assert (paused.leaks, paused.aligned, steady.aligned) == (True, "program counter", None)
    assert paused.max_t == pytest.approx(steady.max_t, rel=0.3)
    lines = [
        {(it.file, it.line) for it in each.peaks if it.function == "fe_mul"} for each in (paused, steady)
    ]
    assert len(lines[0] & lines[1]) > 0.9 * len(lines[1])


@pytest.mark.parametrize("target", ["stm32f4", pytest.param("xmega", marks=pytest.mark.slow)])
def test_masked_code_with_pauses_is_quiet_until_a_leak_is_planted_among_them(target, tmp_path):
    options = {"target": target, "traces": 300, **RUN}
    quiet = ladderlab.tvla(variant=variant_with(tmp_path, "swap", SWAP % ("", PAUSE)), **options)
    assert (quiet.outcome, quiet.aligned) == ("nothing found", "program counter")
    # Only half of the runs execute the line that leaks.
    planted = SWAP % (
        "volatile uint32_t sink;",
        PAUSE + "\nif (drawn[l->step] & 64)\nfor (int i = 0; i < 8; i++) sink = l->u.words[i];\n",
    )
    found = ladderlab.tvla(variant=variant_with(tmp_path, "swap", planted, name="planted"), **options)
    assert found.leaks
    assert found.peaks[0].file.endswith("planted.c")


def test_lining_up_does_not_hide_a_path_that_the_input_decides(tmp_path):
    waits = "for (volatile uint8_t n = l->u.bytes[3] >> 7; n; n--) {}"
    variant = variant_with(tmp_path, "swap", SWAP % ("", waits))
    result = ladderlab.tvla(variant=variant, traces=300, **RUN | {"noise": 20})
    assert (result.leaks, result.aligned) == (True, "program counter")


def test_work_in_a_random_order_is_inconclusive(tmp_path):
    twice = "static fe a, b;\n__attribute__((noinline)) static void %s(void) { %s(&a, &a, &b); }\n"
    both = twice % ("one", "fe_add") + twice.replace("static fe a, b;", "") % ("other", "fe_sub")
    shuffled = "if (drawn[l->step] & 1) { one(); other(); } else { other(); one(); }"
    result = ladderlab.tvla(
        variant=variant_with(tmp_path, "swap", SWAP % (both, shuffled)), traces=100, **RUN
    )
    assert result.outcome == "inconclusive"
    assert "different orders" in result.verdict


def test_a_varying_number_of_multiplications_is_inconclusive(tmp_path):
    dummies = "for (volatile uint8_t n = 1 + (drawn[l->step] & 3); n; n--) fe_sqr(l->scratch, &l->added.z);"
    result = ladderlab.tvla(variant=variant_with(tmp_path, "swap", SWAP % ("", dummies)), traces=100, **RUN)
    assert result.outcome == "inconclusive"
    assert "a varying number of times" in result.verdict


@pytest.mark.slow
def test_a_stored_capture_is_lined_up_as_a_stream_is(tmp_path):
    options = {"variant": flawed("delay"), "traces": 130, **RUN}
    stored = ladderlab.tvla(ladderlab.capture(out=tmp_path / "capture", **options))
    streamed = ladderlab.tvla(**options)
    assert (stored.leaks, stored.aligned) == (True, "program counter")
    assert np.array_equal(stored.t[:2000], streamed.t[:2000])


@pytest.mark.slow
def test_a_checkpoint_and_a_cluster_give_the_same_aligned_t(tmp_path):
    options = {"variant": flawed("delay"), **RUN}
    whole = ladderlab.tvla(traces=256, **options)
    ladderlab.tvla(traces=128, checkpoint=tmp_path / "sums", **options)
    assert np.array_equal(ladderlab.tvla(traces=256, checkpoint=tmp_path / "sums", **options).t, whole.t)
    assert np.array_equal(ladderlab.tvla(traces=256, cluster="local", **options).t, whole.t)


@pytest.mark.parametrize("seed", range(20))
def test_each_column_holds_one_instruction_whatever_loops_and_branches_a_run_takes(seed):
    random = np.random.default_rng(seed)

    def run():
        """Anchors at 0 to 6, a loop at 10 and 12, and a branch to 20 or to 22."""
        rounds = [[0, 2, 2, *[10, 12] * random.integers(4), 4, random.choice([20, 22]), 6] for _ in range(5)]
        return np.concatenate(rounds).astype(np.uint32)

    probes = [run() for _ in range(32)]
    columns = fit(probes.__getitem__, len(probes), Spans([range(32)]), None)
    assert not isinstance(columns, Astray)
    assert columns.astray is None
    wanted = np.array(
        [probes[probe][cycle] for probe, cycle in zip(columns.probes, columns.cycles, strict=True)]
    )
    fresh = run()
    # Each sample is its own instruction, and a column that the run lacks reads -1.
    row = columns.cut(fresh, fresh.astype(np.int16)[:, None], np.full((len(columns), 1), -1, np.int16))[:, 0]
    held = np.delete(np.arange(len(row)), [*columns.path_columns, *np.flatnonzero(row < 0)])
    assert np.array_equal(row[held], wanted[held])
    assert len(held) == len(fresh)
