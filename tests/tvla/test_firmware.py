"""What the countermeasures do, on the simulator."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import ladderlab
from ladderlab import RigError
from ladderlab.assessments.tvla import sums as tally
from ladderlab.assessments.tvla.run import Tvla
from ladderlab.campaign.plan import Plan
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.window import Window
from ladderlab.rigs.base import BOARD, Rig
from ladderlab.rigs.settings import RigSettings
from ladderlab.rigs.sim.rig import SimulatedRig
from support.cli import cw

ROOT = Path(__file__).resolve().parents[2]
TARGETS = ["stm32f4", "stm32f0", "xmega", "msp430"]
BY_KEY = "fixed-vs-random-key"


def source_line(place):
    file, line = place.rsplit(":", 1)
    return (ROOT / file).read_text(encoding="utf-8").splitlines()[int(line) - 1]


def point_of_parity(parity):
    return next(point for seed in range(99) if (point := Plan(seed=seed).point)[0] % 2 == parity)


def assert_quiet(result):
    for each in (result.at_order(1), result):
        assert each.leaks is False, (each, each.peaks[:5])
        assert each.control.leaks
        assert each.max_t < each.threshold


@pytest.mark.parametrize(
    "target", ["stm32f4", *(pytest.param(t, marks=pytest.mark.slow) for t in TARGETS[1:])]
)
def test_base_leaks_and_rand_only_when_frozen(target):
    options = {"target": target, "steps": "0:2", "seed": 1}
    assert ladderlab.tvla(variant="base", traces=300, **options).confirmed
    assert ladderlab.tvla(variant="rand", frozen_rng=True, traces=300, **options).confirmed
    assert_quiet(ladderlab.tvla(variant="rand", traces=2000, order=2, **options))


@pytest.mark.parametrize("parity", [0, 1])
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.slow
def test_rand_is_quiet_in_many_traces_with_odd_and_even_points(target, parity):
    traces = 200_000 if target == "stm32f4" else 50_000
    point = point_of_parity(parity)
    result = ladderlab.tvla(
        target=target, variant="rand", traces=traces, steps="0:3", point=point, seed=2, order=2
    )
    assert result.traces == traces
    assert_quiet(result)


@pytest.mark.parametrize("target", TARGETS)
def test_rand_leaks_its_key_most_at_the_swap(target):
    result = ladderlab.tvla(target=target, variant="rand", inputs=BY_KEY, traces=600, steps="1:3", seed=3)
    assert result.leaks
    # From the fetch of the swap bit, which opens a step, to the end of the swap.
    step = result.samples // 2
    swap_ends = max(peak.sample % step for peak in result.peaks if "swap" in peak.function)
    assert result.peaks[0].sample % step <= swap_ends < step / 8
    assert not [peak for peak in result.peaks if "mul" in peak.function or "sqr" in peak.function]
    assert result.exact_lines


@pytest.mark.parametrize("target", TARGETS)
def test_rand_lite_fires_at_its_multiplication_by_x(target):
    result = ladderlab.tvla(target=target, variant="rand-lite", traces=1000, steps="2:4", seed=4)
    assert result.leaks
    assert "mul" in result.peaks[0].function
    assert "difference" in result.peaks[0].caller or "difference" in source_line(result.peaks[0].caller)
    assert {peak.step for peak in result.peaks} == {2, 3}


@pytest.mark.parametrize("inputs", [BY_KEY, "fixed-vs-random-point"])
@pytest.mark.parametrize(
    "target", ["stm32f4", *(pytest.param(t, marks=pytest.mark.slow) for t in TARGETS[1:])]
)
def test_hardened_is_quiet(target, inputs):
    traces, steps = 10_000 if target == "stm32f4" else 2000, "0:3"
    if inputs == BY_KEY:  # The key shows from step 136 on, and each run has to get there.
        traces, steps = 1000, "140:142"
    assert_quiet(
        ladderlab.tvla(
            target=target, variant="hardened", inputs=inputs, traces=traces, steps=steps, seed=5, order=2
        )
    )


def test_the_key_has_no_effect_on_the_first_steps_of_hardened():
    result = ladderlab.tvla(variant="hardened", inputs=BY_KEY, traces=400, steps="0:8", seed=5)
    assert (result.outcome, "only the blinding" in result.verdict) == ("inconclusive", True)


def test_the_lines_of_a_ladder_that_branches_are_exact_once_its_runs_are_aligned():
    result = ladderlab.tvla(variant="naive", inputs=BY_KEY, traces=200, steps="0:3", seed=1)
    assert (result.leaks, result.exact_lines, result.aligned) == (True, True, "program counter")
    assert "point_cswap" in {peak.function for peak in result.peaks}


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"variant": "rand", "traces": 10}, "too few"),
        ({"variant": "rand", "noise": 1000}, "the control found none"),
        ({"variant": "rand", "noise": 1000, "frozen_rng": True}, "frozen"),
        ({"variant": "base", "noise": 1000}, "no randomness"),
    ],
)
def test_finding_nothing_without_a_control_that_fires_is_inconclusive(options, why):
    result = ladderlab.tvla(**{"traces": 100, "steps": "0:1", "seed": 1, **options})
    assert result.leaks is None
    assert why in result.verdict


def test_a_stored_capture_gives_the_same_t_and_needs_no_secret(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"variant": "rand", "traces": 600, "steps": "0:2", "seed": 6, "noise": 1.5}
    streamed = ladderlab.tvla(order=2, **options)
    assert not list(tmp_path.iterdir())
    ladderlab.capture(out="capture", **options)
    shutil.rmtree("capture/secret")
    stored = ladderlab.tvla("capture", order=2)
    assert np.array_equal(stored.t, streamed.t)
    assert stored.growth == streamed.growth
    assert_quiet(stored)

    ladderlab.capture(out="frozen", frozen_rng=True, **options)
    assert ladderlab.tvla("capture", control="frozen").leaks is False
    assert ladderlab.tvla("frozen").peaks == ladderlab.tvla(frozen_rng=True, **options).peaks
    other = cw("tvla", "--variant", "rand-lite", "--steps", "0:2", "--control", "frozen")
    assert (other.status, "its firmware is" in other.err) == (2, True)


def test_threads_and_the_memory_saving_mode_change_no_t(monkeypatch):
    options = {"variant": "base", "traces": 333, "steps": "0:1", "seed": 7, "order": 2}
    alone = ladderlab.tvla(jobs=1, **options)
    assert ladderlab.tvla(jobs=3, **options).to_json() == alone.to_json()
    monkeypatch.setattr(tally, "_HALVES_BYTES", 0)
    lean = ladderlab.tvla(**options)
    assert np.array_equal(lean.t, alone.t)
    assert (lean.leaks, lean.confirmed) == (True, None)


class DriftingBoard(SimulatedRig):
    """Its level steps up and down with time, as a warming probe's would."""

    abilities = BOARD
    accumulate = Rig.accumulate

    def record(self, inputs, window, *, finish=False):
        traces, replies = super().record(inputs, window, finish=finish)
        return traces + (300 * (np.arange(len(traces)) % 16 // 4) + 300 * (np.arange(len(traces)) // 16))[
            :, None
        ].astype(np.int16), replies


def test_a_board_gets_its_inputs_in_random_order_so_drift_is_no_leak(monkeypatch):
    rig = DriftingBoard(ladderlab.build(variant="rand"))
    monkeypatch.setattr(RigSettings, "open", lambda *_: rig)
    setup = Setup(rig.firmware, RigSettings("hardware"), Plan(seed=1), Window(0, 1), 2000)
    result = Tvla().on_rig(setup, Workers(1))
    assert result.origin == "measured"
    assert result.max_t < result.threshold


def test_a_refused_point_is_no_verdict():
    with pytest.raises(ladderlab.LadderlabError, match=r"refus"):
        ladderlab.tvla(variant="rand", validate=True, point="01" + "00" * 31, traces=100)


def test_wrong_answers_are_no_verdict(monkeypatch):
    run = SimulatedRig.run

    def faulty(self, inputs):
        replies = run(self, inputs)
        replies.outputs[:, 3] ^= 1
        return replies

    monkeypatch.setattr(SimulatedRig, "run", faulty)
    with pytest.raises(RigError):
        ladderlab.tvla(variant="rand", traces=100)


def test_waivers_pass_what_was_reviewed_and_nothing_else(tmp_path):
    run = ["tvla", "--variant", "rand", "--inputs", BY_KEY, "--steps", "1:3", "--traces", 500, "--seed", 1]
    found = cw(*run, "--json").json
    functions = sorted({peak["function"] for peak in found["peaks"]})
    assert len(functions) > 1
    entries = [
        f'[[waiver]]\ncheck = "tvla"\nfunction = "{name}"\nreason = "[red]known"\n' for name in functions
    ]
    (tmp_path / "all.toml").write_text("".join(entries), encoding="utf-8")
    (tmp_path / "some.toml").write_text("".join(entries[1:]), encoding="utf-8")

    some = cw(*run, "--fail-on-leak", "--waivers", tmp_path / "some.toml", "--json")
    assert some.status == 1
    assert {peak["function"] for peak in some.json["peaks"] if not peak["waived"]} == {functions[0]}
    every = cw(*run, "--fail-on-leak", "--waivers", tmp_path / "all.toml")
    assert every.status == 0
    assert "A leak found" in every.out
    assert "[red]known" in every.out
