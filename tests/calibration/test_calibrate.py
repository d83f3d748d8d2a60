"""`cw calibrate` on the simulator and on captures. tests/hardware/ has the boards."""

import shutil

import numpy as np
import pytest

import ladderlab
from ladderlab import InputError, LadderlabError
from ladderlab.assessments.calibration.runs import WHOLE_RUN, stored_runs
from ladderlab.assessments.calibration.waits import fit_rule
from ladderlab.firmware.calibration import build_calibration
from ladderlab.firmware.leakage import CLASSES, TERMS
from ladderlab.rigs.chipwhisperer.models import MODELS
from ladderlab.rigs.sim.buses import Buses
from ladderlab.rigs.sim.simulator import Simulator
from support.cli import cw
from support.hidden import random_model
from support.runs import BOARDS, random_inputs


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("target", [*BOARDS, "cwlitearm", "cwnano"])
def test_the_firmware_varies_every_bus_in_constant_time(target):
    simulator, inputs = Simulator(build_calibration(target), jobs=1), random_inputs(32)
    replies = simulator.replies(simulator.run(simulator.job(inputs)))
    assert np.array_equal(replies.outputs, inputs.keys)
    (length,) = set(replies.cycles)
    assert 4 * length < MODELS["Lite"].buffer / 2, "a Lite holds it at four samples a cycle, with waits"
    buses, cycles = Buses(simulator, inputs, WHOLE_RUN), range(length)
    classes = buses.classes(cycles)
    assert (classes == classes[0]).all()
    assert set(classes[0]) == set(range(len(CLASSES)))
    still = {term for term in TERMS if not np.ptp(buses.counts(term, cycles), axis=0).any()}
    # Not every core has a bus for the top of a product.
    assert still <= {"result_high_flips", "result_high_ones"}


def test_the_firmware_is_no_variant():
    with pytest.raises(InputError, match="calibration"):
        ladderlab.build(variant="calibration")


@pytest.mark.slow
def test_the_command_fits_the_simulated_model_and_writes_one_that_loads(tmp_path):
    hidden = random_model(tmp_path / "hidden.toml", 3)
    options = ("--target", "stm32f0", "--timing", "m0+", "--model", hidden, "--traces", 120, "--seed", 1)
    done = cw("calibrate", *options, "--out", "new/my board.toml", "--plot", "fit.png", "--json")
    facts = done.json
    assert (done.status, facts["origin"], facts["timing"], facts["delay"]) == (0, "simulated", "m0+", 0)
    assert facts["cycles_measured"] == facts["cycles_predicted"] > 1000
    default, own = facts["explained_by"].values()
    assert facts["explained_by_default"] == default < 0.7 < 0.9 < min(own, facts["explained"])
    assert facts["noise"] == pytest.approx(20, rel=0.1)
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    assert cw("capture", "--model", "new/my board.toml", "--traces", 2, "--steps", "0:1").status == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "recording",
    [
        {"steps": "0:8"},
        {"steps": "100:102", "inputs": "fixed-vs-random-key", "samples_per_cycle": 4},
        {"cycles": "20000:22000", "inputs": "random-point"},
        {"variant": "hardened", "inputs": "fixed", "steps": "2:3"},
        {"variant": "naive", "steps": "4:6"},
        {"target": "xmega", "steps": "0:1"},
        {"target": "msp430", "variant": "rand", "frozen_rng": True, "steps": "1:2"},
    ],
    ids=str,
)
def test_any_capture_with_its_secret_can_be_fitted(recording):
    made = ladderlab.capture(**recording, traces=300, seed=1, out="made")
    result = ladderlab.calibrate(made, out="model.toml")
    assert result.explained > 0.85
    assert abs(result.cycles_measured - result.cycles_predicted) <= 2
    assert result.delay == (0 if result.stretch[0] == 0 else None)
    assert result.alignment is None


def test_a_long_capture_is_fitted_on_a_stretch_and_says_so():
    ladderlab.capture(steps="4:12", inputs="random-point", traces=60, seed=1, out="long")
    said = cw("calibrate", "long").out
    assert "only cycles 0:3000 were fitted" in said
    assert "add --out FILE.toml" in said


def test_repeated_runs_are_fitted_once():
    made = ladderlab.capture(steps="4:5", traces=200, seed=1, out="made")
    runs = stored_runs(made, 1000)
    assert sorted(made.groups[runs.rows]) == [0] + [1] * int(made.groups.sum())


@pytest.mark.parametrize(
    ("recording", "cause"),
    [
        ({"inputs": "fixed"}, "do not vary"),
        ({"inputs": "fixed", "variant": "rand", "frozen_rng": True}, "do not vary"),
        ({"traces": 30}, "at least 40 different runs"),
        ({"jitter": 3}, "jitter moves each run"),
        ({"variant": "naive", "inputs": "fixed-vs-random-key"}, "time depends on its inputs"),
        ({"steps": None, "cycles": "5000:5050"}, "record a longer window"),
    ],
    ids=str,
)
def test_a_capture_that_cannot_be_fitted_is_told_why(recording, cause):
    made = ladderlab.capture(**{"steps": "4:6", "traces": 120} | recording, seed=1, out="made")
    with pytest.raises(InputError, match=cause):
        ladderlab.calibrate(made)


def test_a_capture_needs_its_firmware_and_its_own_secret(tmp_path):
    for name, seed in (("made", 1), ("other", 2)):
        ladderlab.capture(steps="4:5", traces=4, seed=seed, key="11" * 32, out=name)
    ladderlab.export_traces("made", out="made.npz")
    with pytest.raises(InputError, match="was imported"):
        ladderlab.calibrate(ladderlab.import_traces("made.npz", out="imported"))
    with pytest.raises(InputError, match="`target` is for recording"):
        ladderlab.calibrate("made", target="xmega")
    shutil.rmtree(tmp_path / "made" / "secret")
    with pytest.raises(InputError, match="no secret/"):
        ladderlab.calibrate("made")
    shutil.copytree(tmp_path / "other" / "secret", tmp_path / "made" / "secret")
    with pytest.raises(InputError, match="belongs to another capture"):
        ladderlab.calibrate("made")


def test_mere_noise_is_an_error_and_writes_nothing(tmp_path):
    with pytest.raises(LadderlabError, match=r"next to nothing.*Lower `noise`"):
        ladderlab.calibrate(out="model.toml", model="classic", noise=200, traces=60, seed=1)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--out", "model.json"), "end the name in .toml"),
        (("--out", "."), "it is a folder"),
        (("--plot", "fit.gif"), "cannot save a plot"),
        (("--traces", 10), "--traces must be"),
        (("--jitter", 2), "Leave out --jitter"),
        (("--timing", "m0"), "no --timing"),
        (("--model", "absent.toml"), "absent.toml"),
    ],
)
def test_bad_options_are_refused(arguments, cause):
    done = cw("calibrate", *arguments)
    assert (done.status, cause in done.err) == (2, True), done.err


def test_a_calibration_is_for_measured_traces_and_needs_its_table(tmp_path):
    file = random_model(tmp_path / "model.toml", 1)
    with pytest.raises(InputError, match=r"no table \[cycles\]"):
        ladderlab.tvla(calibration=file)
    file.write_text(file.read_text() + '[cycles]\ncore = "armv7em"\ntiming = "m4"\n')
    with pytest.raises(InputError, match="these traces are simulated"):
        ladderlab.tvla(calibration=file)


def test_stray_cycles_do_not_bend_the_rule():
    random = np.random.default_rng(1)
    classes = random.integers(0, 5, 2000).astype(np.int16)
    lags = 12 + np.cumsum(np.array([0, 0, 1, 0, 2])[classes])
    lags[random.choice(2000, 200)] += 3
    rule = fit_rule(classes, np.arange(2000), lags)
    assert rule.start == pytest.approx(12, abs=0.1)
    assert dict(rule.waits) == pytest.approx(dict.fromkeys(CLASSES, 0) | {"load": 1, "branch": 2}, abs=0.01)
