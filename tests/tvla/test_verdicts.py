"""Verdicts, thresholds and controls, on traces made from arrays."""

import json

import numpy as np
import pytest
from scipy import stats

import ladderlab
from ladderlab import InputError
from ladderlab.assessments.tvla.threshold import can_decide, threshold
from ladderlab.core.errors import LadderlabWarning
from support.captures import write_capture
from support.cli import cw


@pytest.fixture
def made(tmp_path):
    """Noise about a pattern, with the fixed group raised by `leak` at samples 40 and 41."""

    def make(name, count=400, leak=0, samples=100, groups=None, pattern=200, **manifest):
        rng = np.random.default_rng(list(name.encode()))
        groups = rng.integers(0, 2, count) if groups is None else np.asarray(groups)
        traces = rng.normal(pattern * np.sin(np.arange(samples)), 20, (len(groups), samples))
        traces[groups == 0, 40:42] += leak
        return write_capture(tmp_path / name, traces.round().astype(np.int16), groups=groups, **manifest)

    return make


def test_the_threshold_is_the_corrected_one():
    many = (10**7, 10**7)
    assert threshold(10**4, many) == pytest.approx(6.11, abs=0.005)
    assert threshold(10**6, many) == pytest.approx(6.81, abs=0.005)
    assert 2 * stats.t.sf(threshold(10**4, (20, 500)), 19) == pytest.approx(1e-9, rel=1e-3)


def test_too_few_traces_decide_nothing():
    assert not can_decide(10**4, (15, 15), 1)
    assert not can_decide(1, (1, 10**9), 1)
    assert can_decide(10**4, (20, 20), 1)
    assert not can_decide(10**4, (99, 500), 2)


@pytest.mark.parametrize("count", [44, 100, 250, 1000])
@pytest.mark.parametrize("sigma", [0.2, 0.5, 30])
def test_one_distribution_raises_no_alarm(count, sigma):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        traces = (
            (rng.standard_normal((count, 1000), np.float32) * sigma + rng.random(1000))
            .round()
            .astype(np.int16)
        )
        groups = rng.integers(0, 2, count)
        sizes = tuple(np.bincount(groups))
        for order in (1, 2) if count >= 250 else (1,):
            assert can_decide(1000, sizes, order)
            assert abs(ladderlab.ttest(traces, groups, order)).max() < threshold(1000, sizes)


def test_a_leak_is_found_placed_and_confirmed(made):
    capture = made("leaky", leak=30)
    result = ladderlab.tvla(capture.path)
    sides = [capture.traces[capture.groups == group].astype(float) for group in (0, 1)]
    assert result.t == pytest.approx(stats.ttest_ind(*sides, equal_var=False).statistic, abs=1e-9)
    assert (result.leaks, result.confirmed, result.origin, result.control) == (True, True, "imported", None)
    [peak] = result.peaks
    assert (peak.sample in (40, 41), peak.samples, peak.t, peak.function) == (True, 2, result.max_t, None)
    assert [look.traces for look in result.growth] == [128, 256, 400]
    assert result.growth[1].max_t == abs(ladderlab.ttest(capture.traces[:256], capture.groups[:256])).max()


def test_a_faint_leak_counts_though_the_halves_do_not_confirm_it(made):
    result = ladderlab.tvla(made("faint", leak=11))
    assert (result.leaks, result.confirmed) == (True, False)


def test_groups_that_alternate_still_have_halves(made):
    assert ladderlab.tvla(made("alternating", leak=30, groups=[0, 1] * 200)).confirmed


def test_no_leak_needs_a_control_that_fires(made):
    quiet = made("quiet")
    alone = ladderlab.tvla(quiet)
    assert alone.leaks is None
    assert "Inconclusive" in alone.verdict
    assert "--control" in alone.verdict
    assert ladderlab.tvla(quiet, control=made("dead")).leaks is None
    vouched = ladderlab.tvla(quiet, control=made("live", leak=30))
    assert (vouched.leaks, vouched.control.leaks) == (False, True)
    assert vouched.verdict.startswith(
        "No leak found in 400 imported traces (the imported samples; group varied; "
    )


def test_a_control_gets_no_more_traces_of_either_group_than_the_test(made):
    control = made("control", count=6000, leak=6)
    assert ladderlab.tvla(control).leaks
    for name, groups in {"few": [0, 1] * 40, "lopsided": ([0] + [1] * 199) * 30}.items():
        result = ladderlab.tvla(made(name, groups=groups), control=control)
        assert result.leaks is None
        assert 0 < result.control.traces <= len(groups)


def test_a_control_must_fire_at_the_order_that_it_vouches_for(made):
    result = ladderlab.tvla(made("quiet"), control=made("shifted", leak=30), order=2)
    assert (result.leaks, result.at_order(1).leaks, result.unwaived_leaks) == (None, False, None)


def test_a_first_order_leak_fails_a_second_order_check(made):
    finished = cw("tvla", made("leaky", leak=30).path, "--order", 2, "--fail-on-leak")
    assert finished.status == 1
    assert "At order 1: A leak found" in finished.out


@pytest.mark.parametrize("groups", [[0], [0, 1, 1], [0, 1] * 5, [1] * 200])
def test_a_handful_of_traces_is_inconclusive_whatever_they_show(made, groups):
    result = ladderlab.tvla(made("few", leak=9000, groups=groups), control=made("live", leak=30))
    assert result.leaks is None
    assert "too few" in result.verdict
    json.dumps(result.to_json(), allow_nan=False)
    result.figure()


def test_flat_traces_are_inconclusive_and_flat_groups_that_differ_leak(made, tmp_path):
    groups = np.arange(200) % 2
    traces = np.full((200, 100), 2048, np.int16)
    flat = ladderlab.tvla(
        write_capture(tmp_path / "flat", traces, groups=groups), control=made("live", leak=30)
    )
    assert (flat.leaks, flat.max_t) == (None, 0)
    traces[:, 5] += groups.astype(np.int16)
    write_capture(tmp_path / "apart", traces, groups=groups)
    printed = cw("tvla", tmp_path / "apart", "--json", "--plot", tmp_path / "t.png").json
    assert (printed["leaks"], printed["max_t"], printed["peaks"][0]["sample"]) == (True, 1e15, 5)


def test_a_probe_that_died_after_the_control_is_noticed(made):
    control = made("control", leak=30, origin="measured", frozen_rng=True)
    assert ladderlab.tvla(made("live", origin="measured"), control=control).leaks is False
    dead = ladderlab.tvla(made("dead", origin="measured", pattern=0), control=control)
    assert dead.leaks is None
    assert "probe" in dead.verdict


def test_an_unfit_control_is_refused(made):
    measured = made("measured", origin="measured", settings={"gain": 25})
    for control, message in [
        (measured, "its own control"),
        (made("imported", leak=30), "its origin is imported"),
        (made("short", samples=99, origin="measured", settings={"gain": 25}), "trace length"),
        (made("louder", origin="measured", settings={"gain": 40}, frozen_rng=True), "rig settings"),
        (made("thawed", origin="measured", settings={"gain": 25}), "frozen_rng=True"),
    ]:
        with pytest.raises(InputError, match=message):
            ladderlab.tvla(measured, control=control)


def test_groups_in_blocks_or_of_unlike_sizes_get_a_warning(made):
    with pytest.warns(LadderlabWarning, match="interleaved"):
        ladderlab.tvla(made("blocks", groups=[0] * 100 + [1] * 100))
    with pytest.warns(LadderlabWarning, match="different sizes"):
        ladderlab.tvla(made("unlike", groups=([0] + [1] * 9) * 40), order=2)


def test_the_command_saves_t_and_exits_by_the_verdict(made, tmp_path):
    quiet, leaky = made("quiet"), made("leaky", leak=30)
    assert cw("tvla", leaky.path).status == 0
    assert cw("tvla", leaky.path, "--fail-on-leak").status == 1
    assert cw("tvla", quiet.path, "--fail-on-leak").status == 4
    files = ("--save", tmp_path / "new" / "T.NPY", "--plot", tmp_path / "t.svg")
    finished = cw("tvla", quiet.path, "--control", leaky.path, "--fail-on-leak", "--json", *files)
    assert finished.status == 0
    assert {name: finished.json[name] for name in ("leaks", "traces", "samples")} == {
        "leaks": False,
        "traces": 400,
        "samples": 100,
    }
    saved = np.load(tmp_path / "new" / "T.NPY")
    assert np.array_equal(saved, ladderlab.ttest(quiet.traces, quiet.groups))
    assert finished.json["max_t"] == abs(saved).max() < finished.json["threshold"]
    assert "Control, randomness frozen: a leak" in (tmp_path / "t.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["DIR", "--order", "3"], "1 or 2"),
        (["DIR", "--traces", "10"], "either a capture, or --traces"),
        (["DIR", "--variant", "rand"], "either a capture, or --variant"),
        (["DIR", "--save", "t.txt"], ".npy"),
        (["DIR", "--save", "DIR/capture.json/t.npy"], "cannot write"),
        (["DIR", "--engine", "scalib"], "native, scared, lascar"),
        (["DIR", "--waivers", "absent.toml"], "does not exist"),
        (["DIR", "--control", "absent"], "no capture at"),
        (["DIR/../bare"], "--groups"),
        (["--engine", "scared"], "cw capture"),
        (["--traces", "0"], "--traces"),
        (["--inputs", "random-point"], "one group"),
        (["--cluster", "local", "--scope", "hardware"], "not a board"),
    ],
)
def test_bad_input_is_named(made, tmp_path, arguments, message):
    write_capture(tmp_path / "bare", np.zeros((5, 5), np.int16))
    folder = str(made("quiet").path)
    finished = cw("tvla", *(argument.replace("DIR", folder) for argument in arguments))
    assert finished.status == 2
    assert message in finished.err


def test_the_plot_of_one_step_names_it_once():
    figure = ladderlab.tvla(variant="base", traces=50, steps="4:5", seed=1).figure()
    figure.draw_without_rendering()
    (steps,) = figure.axes[0].child_axes
    assert [tick for tick in steps.get_xticks() if 4 <= tick < 5] == [4]
