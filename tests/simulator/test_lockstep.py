"""A trace depends on its own inputs alone: not on its neighbours, the threads or the processor."""

import numpy as np
import pytest

from ladderlab import _engine
from ladderlab.campaign.plan import Plan
from ladderlab.core.window import Window
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.protocol import Status
from ladderlab.operations import x25519 as curve
from ladderlab.rigs.sim.rig import SimulatedRig

TARGETS = ["stm32f4", "stm32f0", "xmega", "msp430"]
SHAPES = [{}, {"jitter": 3.0, "samples_per_cycle": 4}]


def inputs_of(count, kind="fixed-vs-random-key"):
    return Plan(kind, seed=5).inputs(0, count)


def alone(rig, inputs, window):
    return np.vstack([rig.record(inputs[i : i + 1], window)[0] for i in range(len(inputs))])


@pytest.mark.parametrize("variant", ["rand", "naive"])
@pytest.mark.parametrize("target", TARGETS)
def test_every_vector_width_gives_the_traces_of_runs_alone(target, variant, monkeypatch):
    inputs, _ = inputs_of(37)
    rig, window = SimulatedRig(build_firmware(target, variant), jobs=2), Window(1, 3)
    expected = alone(rig, inputs, window)
    assert len(np.unique(expected, axis=0)) == 37
    for level in ("baseline", "avx2", "avx512", "avx512-vnni"):
        monkeypatch.setenv("LADDERLAB_SIMD", level)
        assert np.array_equal(rig.record(inputs, window)[0], expected), level


def test_the_environment_holds_the_engine_to_the_baseline(monkeypatch):
    monkeypatch.setenv("LADDERLAB_SIMD", "baseline")
    assert _engine.simd() == "baseline"


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("variant", ["base", "naive"])
def test_sums_made_on_the_way_equal_those_of_the_stored_traces(variant, shape):
    inputs, groups = inputs_of(70)
    rig, window = SimulatedRig(build_firmware("stm32f4", variant), **shape), Window(0, 6)
    stored, direct = (_engine.Moments(rig.samples(window), 2, 2) for _ in range(2))
    stored.update(alone(rig, inputs, window), groups)
    rig.accumulate(inputs, window, groups, direct)
    assert direct.counts == stored.counts
    assert np.array_equal(direct.t(1), stored.t(1))
    assert np.array_equal(direct.t(2), stored.t(2))


def test_a_refused_run_does_not_disturb_its_neighbours():
    inputs, _ = inputs_of(20, "random-point")
    inputs.points[[3, 11]] = 0
    replies = SimulatedRig(build_firmware("stm32f4", "rand", validate=True)).run(inputs)
    assert np.flatnonzero(replies.status == Status.LOW_ORDER).tolist() == [3, 11]
    assert np.array_equal(replies.outputs, curve.x25519_many(inputs.keys, inputs.points))
