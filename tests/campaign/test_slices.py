"""The same slice of every step, on the simulator."""

import json
import pickle
import shutil

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments.cause import Listing
from ladderlab.campaign.setup import Setup
from ladderlab.core.errors import InputError
from ladderlab.core.slices import SliceWindow
from ladderlab.core.window import Window
from ladderlab.rigs.sim import slices
from ladderlab.rigs.sim.rig import SimulatedRig
from support.runs import built

STEP = 2496
"""The cycles in a step of `rand` on the stm32f4."""
RAND = {"variant": "rand", "seed": 3}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    out = tmp_path_factory.mktemp("slices") / "capture"
    return ladderlab.capture(**RAND, out=out, traces=6, steps="4:7", slice="20:120", model="classic")


def test_a_window_of_slices_is_not_its_steps():
    window = SliceWindow.of(range(4, 7), range(20, 120))
    others = [Window(4, 7), SliceWindow.of(range(4, 7), range(20, 121))]
    assert all(window != other and other != window and window not in {other} for other in others)
    assert pickle.loads(pickle.dumps(window)) == window


@pytest.mark.parametrize("per_cycle", [1, 3])
def test_slices_are_columns_of_the_whole_trace(per_cycle, monkeypatch):
    monkeypatch.setattr(slices, "_MOST_SAMPLES", 2 * 3 * STEP * per_cycle)
    setup, random = Setup.choose({**RAND, "steps": "5:8"}), np.random.default_rng(per_cycle)
    rig, (inputs, _) = SimulatedRig(setup.image, samples_per_cycle=per_cycle), setup.plan.inputs(0, 5)
    whole = rig.record(inputs, setup.window)[0].reshape(5, 3, STEP, per_cycle).copy()
    counters = rig.program_counters(inputs, setup.window).reshape(3, STEP, per_cycle)
    for start, stop in [(0, STEP), (STEP - 1, STEP), *np.sort(random.choice(STEP, (3, 2), False)).tolist()]:
        window = setup.changed(slice=(start, stop)).window
        traces, replies = rig.record(inputs, window)
        assert np.array_equal(traces, whole[:, :, start:stop].reshape(5, -1))
        assert replies.cycles.tolist() == [3 * STEP] * 5
        assert np.array_equal(rig.program_counters(inputs, window), counters[:, start:stop].ravel())


def test_a_capture_keeps_its_slice_in_format_2(stored):
    facts = json.loads((stored.path / "capture.json").read_text())
    assert (facts["format"], facts["samples"], facts["settings"]["step_cycles"]) == (2, 300, STEP)
    assert facts["window"]["slice"] == {"start": 20, "stop": 120, "swap": False}
    assert str(stored.window) == "cycles 20:120 of each of steps 4:7"
    assert stored.model.name == "classic"
    assert "--steps 4:7 --slice 20:120" in Setup.of(stored).command("capture")


def test_samples_are_placed_as_in_the_whole_trace(stored):
    setup = Setup.of(stored)
    run = setup.plan.inputs(0, 1)[0]
    whole = Listing.of(setup.changed(slice=None), run).causes([20, 119, STEP + 20, 2 * STEP + 70])
    assert Listing.of(setup, run).causes([0, 99, 100, 250]) == whole


def test_a_resumed_capture_keeps_its_slice(stored):
    assert ladderlab.capture(out=stored.path, resume=True, steps="4:7").window == stored.window
    with pytest.raises(InputError, match=r"slice.* differs"):
        ladderlab.capture(out=stored.path, resume=True, slice="21:121")


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda facts: facts["window"]["slice"].update(stop=121), "cannot be cycles 20:121"),
        (lambda facts: facts["window"]["slice"].update(stop=20), "stops after it starts"),
        (lambda facts: facts["settings"].pop("step_cycles"), "step_cycles"),
    ],
)
def test_a_damaged_slice_is_refused(stored, tmp_path, change, why):
    manifest = shutil.copytree(stored.path, tmp_path / "copy") / "capture.json"
    change(facts := json.loads(manifest.read_text()))
    manifest.write_text(json.dumps(facts))
    with pytest.raises(InputError, match=why):
        ladderlab.open_capture(manifest.parent)


def test_an_export_keeps_the_slice(stored, tmp_path):
    ladderlab.export_traces(stored, out=tmp_path / "a.npz")
    back = ladderlab.import_traces(tmp_path / "a.npz", out=tmp_path / "back", steps="4:7")
    assert back.window == stored.window
    assert json.loads((back.path / "capture.json").read_text())["format"] == 2
    with pytest.raises(InputError, match="holds cycles 20:120"):
        ladderlab.import_traces(tmp_path / "a.npz", out=tmp_path / "other", steps="0:3")


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"variant": "naive"}, "differ in length"),
        ({"variant": "naive", "steps": "9:10"}, "differ in length"),
        ({"slice": f"0:{STEP + 1}"}, f"the most is 0:{STEP}"),
        ({"slice": "swop"}, "A:B .* or swap"),
        ({"slice": "200"}, "could mean two things"),
        ({"cycles": "0:900"}, "cuts steps"),
        ({"jitter": 2}, "moves the steps"),
    ],
)
def test_what_cannot_be_sliced_is_refused(options, why, tmp_path):
    with pytest.raises(InputError, match=why):
        ladderlab.capture(**RAND | {"slice": "swap"} | options, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_run_of_another_length_is_refused_as_it_is_recorded():
    rig = SimulatedRig(built("stm32f4", "naive"))
    inputs, _ = Setup.choose({"inputs": "fixed-vs-random-key", "seed": 1}).plan.inputs(0, 16)
    with pytest.raises(InputError, match="differ in length"):
        rig.record(inputs, SliceWindow.of(range(9, 10), range(100)))


@pytest.mark.parametrize(
    "job",
    [
        lambda capture: ladderlab.attack("cpa", capture),
        lambda capture: ladderlab.attack("collision", capture),
        lambda capture: ladderlab.attack("profiled", **RAND, slice="swap"),
        lambda capture: ladderlab.tvla(capture, partition="swap"),
        lambda capture: ladderlab.snr(**RAND, slice="swap"),
        lambda capture: ladderlab.calibrate(capture),
        lambda capture: ladderlab.plot(capture, during="fe_mul"),
    ],
)
def test_jobs_that_need_whole_steps_say_so(stored, job):
    with pytest.raises(InputError, match="needs whole steps"):
        job(stored)


@pytest.mark.slow
def test_a_control_must_have_the_same_slice(stored, tmp_path):
    options = {"traces": 6, "steps": "4:7", "model": "classic", "frozen_rng": True}
    control = ladderlab.capture(**RAND, **options, slice="21:121", out=tmp_path / "control")
    with pytest.raises(InputError, match="only cycles 21:121"):
        ladderlab.tvla(stored, control=control)


@pytest.mark.slow
def test_a_t_test_finds_the_swap_and_says_what_it_covered():
    options = {**RAND, "steps": "4:7", "slice": "swap", "traces": 600}
    found = ladderlab.tvla(**options, inputs="fixed-vs-random-key")
    assert "point_cswap" in {peak.function for peak in found.peaks}
    assert all(peak.step == 4 + peak.sample // 214 for peak in found.peaks)
    quiet = ladderlab.tvla(**options).to_json()
    assert quiet["outcome"] == "nothing found"
    assert quiet["covered"]["window"] == "only cycles 0:214 (the swap) of each of steps 4:7"


@pytest.mark.slow
def test_horizontal_takes_the_key_from_slices_and_places_its_evidence():
    found = ladderlab.attack("horizontal", **RAND, slice="swap")
    assert found.key is not None
    assert found.evidence[0].function == "point_cswap"


@pytest.mark.slow
def test_a_failed_attack_has_the_swap_of_its_own_control():
    found = ladderlab.attack(
        "horizontal", variant="hardened", seed=3, steps="100:228", slice="swap", traces=1
    )
    facts = found.to_json()
    assert facts["outcome"] == "nothing found"
    assert facts["covered"]["window"].startswith("only cycles 0:")
    assert 200 < len(found._control._setup.window.slice) < len(found._setup.window.slice) // 2
