"""Slices in a Husky's segments, through the package's own classes."""

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments.cause import Listing
from ladderlab.assessments.key_recovery.run import setup_for
from ladderlab.attacks import load_attack
from ladderlab.campaign.setup import Setup
from ladderlab.core.errors import InputError, RigError
from ladderlab.firmware.leakage import Cycles
from ladderlab.labs import Lab, split_steps
from ladderlab.rigs.chipwhisperer.layout import FEWEST_SAMPLES
from ladderlab.rigs.sim.rig import SimulatedRig
from ladderlab.store.alignment import Alignment
from support.boards import POINT_HEADER, agreement
from support.labs import run_here

STEP = 2496
"""The cycles in a step of `rand` on the stm32f4."""
RAND = {"variant": "rand", "target": "stm32f4", "seed": 3, "scope": "hardware"}


def acquisitions(scope):
    """A list that gets what the scope was set to, at each trigger from now on."""
    seen, keep = [], scope.device.keep
    scope.device.keep = lambda run: (seen.append(scope.device.acquisition()), keep(run))
    return seen


@pytest.mark.parametrize(
    ("model", "per_cycle", "steps", "cycles"),
    [
        ("Husky", 1, range(4, 9), range(20, 121)),
        pytest.param("HuskyPlus", 4, range(4, 9), range(7, 10), marks=pytest.mark.slow),
        pytest.param("Husky", 2, range(4, 5), range(STEP), marks=pytest.mark.slow),
    ],
)
def test_segments_hold_the_slice_of_each_step(attach, model, per_cycle, steps, cycles):
    scope = attach(model, variant="rand", noise=0)
    setup = Setup.choose(
        {**RAND, "steps": steps, "slice": cycles, "samples_per_cycle": per_cycle, "gain": 25}
    )
    inputs, _ = setup.plan.inputs(0, 2)
    twin = SimulatedRig(setup.image, noise=0, samples_per_cycle=per_cycle)
    with setup.open_rig() as rig:
        assert rig.settings_for(setup.window)["step_cycles"] == STEP
        seen = acquisitions(scope)
        assert agreement(rig.record(inputs, setup.window)[0], twin.record(inputs, setup.window)[0]) > 0.99
        assert [each.segments for each in seen] == [len(steps)] * 2
        registers = scope.device.registers
        assert (registers["NUM_SEGMENTS"], registers["SEGMENT_CYCLES"]) == (1, 0)
        whole = setup.window.whole
        assert agreement(rig.record(inputs, whole)[0], twin.record(inputs, whole)[0]) > 0.99


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "options", "why"),
    [
        *((model, {}, f"the {model} has none") for model in ("Nano", "Lite", "Pro")),
        ("Husky", {"steps": "all", "slice": "100:700"}, "513 cycles of each .*100:613"),
        ("Husky", {"slice": f"0:{STEP - 5}"}, "pause of 10 samples .* at most 2,484"),
    ],
)
def test_slices_that_a_scope_cannot_take_are_refused(attach, tmp_path, model, options, why):
    target = "cwnano" if model == "Nano" else "stm32f4"
    attach(model, target, "rand")
    with pytest.raises(InputError, match=why):
        ladderlab.capture(**RAND | {"target": target, "slice": "swap"} | options, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_the_scope_says_how_much_its_segments_hold(attach):
    attach("Husky", variant="rand").device.registers.on_read("MAX_SEGMENT_SAMPLES", lambda: 1000)
    with pytest.raises(InputError, match="holds 1,000 samples in segments"):
        ladderlab.capture(**RAND, slice="swap")


@pytest.mark.slow
def test_flagged_segments_are_never_kept(attach):
    scope = attach("Husky", variant="rand")
    setup = Setup.choose({**RAND, "steps": "4:8", "slice": "swap", "gain": 25})
    inputs, _ = setup.plan.inputs(0, 1)
    keep, flags = scope.device.keep, []

    def flagging(run):
        keep(run)
        scope.device.has_segmenting_error |= bool(flags and flags.pop())

    scope.device.keep = flagging
    with pytest.warns(UserWarning, match="thrown away"), setup.open_rig() as rig:  # noqa: PT031
        rig.samples(setup.window)
        flags += [True]
        rig.record(inputs, setup.window)
        assert sum(rig.retries.values()) == 1
        flags += [True] * 6
        with pytest.raises(RigError, match="could not take its segments: segmenting error"):
            rig.record(inputs, setup.window)
        scope.faults.append("long trigger")
        rig.record(inputs, setup.window)
        scope.faults.extend(["long trigger"] * 6)
        with pytest.raises(RigError, match="equally long"):
            rig.record(inputs, setup.window)
    assert scope.device.registers["NUM_SEGMENTS"] == 1


@pytest.mark.slow
def test_the_spacing_is_that_of_the_board(attach, tmp_path):
    attach("Husky", variant="rand", noise=0, waits={"load": 1})
    options = {**RAND, "steps": "4:8", "traces": 1, "inputs": "fixed", "gain": 25}
    uncut = ladderlab.capture(**options, out=tmp_path / "whole")
    whole = uncut.traces[0].reshape(4, -1)
    sliced = ladderlab.capture(**options, slice="30:330", out=tmp_path / "sliced")
    assert sliced.settings["step_cycles"] == whole.shape[1] > STEP
    assert np.array_equal(sliced.traces[0], whole[:, 30:330].ravel())
    columns = np.arange(whole.size).reshape(4, -1)[:, 30:330].ravel()
    rule = Cycles.model_validate(
        {"core": "m4", "timing": uncut.firmware.timing_name(None), "waits": {"load": 1}}
    )
    run = Setup.of(uncut).plan.inputs(0, 1)[0]
    for alignment in (None, Alignment(cycles=rule)):
        ours, theirs = (Listing.of(Setup.of(each), run, alignment) for each in (sliced, uncut))
        assert np.array_equal(ours.cycles(np.arange(1200), 1200), theirs.cycles(columns, whole.size))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "variant", "options", "cycles"),
    [
        ("Husky", "rand", {}, range(214)),
        ("Husky", "rand", {"samples_per_cycle": 4}, range(128)),
        ("Husky", "rand", {"steps": "all"}, None),
        ("Husky", "naive", {}, None),
        ("Husky", "hardened", {}, None),
        ("Pro", "rand", {}, None),
    ],
)
def test_the_default_window_of_horizontal(attach, model, variant, options, cycles):
    attach(model, variant=variant)
    window = setup_for(load_attack("horizontal"), RAND | options | {"variant": variant}).window
    assert (window.start, window.slice) == (0, cycles)


@pytest.mark.slow
def test_horizontal_takes_a_whole_key_from_one_execution(attach):
    scope, key = attach("Husky", variant="rand"), bytes(range(8, 39)) + b"\x55"
    deliver, seen, of_victim, is_victim = scope.device.deliver, acquisitions(scope), [], False

    def watching(data):
        nonlocal is_victim
        before, reply = len(seen), deliver(data)
        of_victim.extend(seen[before:] if is_victim else ())
        # The key is sent before the point, which starts the run.
        is_victim = data[1:4] != POINT_HEADER and (is_victim or key[4:] in data)
        return reply

    scope.device.deliver = watching
    found = ladderlab.attack("horizontal", **RAND, key=key)
    assert found.key == key
    assert not found.stitched
    assert found.evidence[0].function == "point_cswap"
    # Another run of the victim checks its output, and is armed only to count its cycles.
    recorded = [
        (each.segments, each.spacing, each.bits) for each in of_victim if each.samples > FEWEST_SAMPLES
    ]
    assert recorded == [(255, STEP, 12)]


@pytest.mark.slow
def test_lab_6_takes_the_whole_key_from_a_husky_and_again_from_its_captures(attach, capsys):
    scope = attach("Husky", variant="rand")
    measured = run_here(6, "board")
    assert measured["steps"].shape == (255, 214)
    assert "It gives the public key: True" in capsys.readouterr().out
    scope.device.unplug()
    stored = Lab(6, "captures/board-stm32f4").swaps("rand", 48)
    assert np.array_equal(split_steps(stored)[0], measured["steps"])
