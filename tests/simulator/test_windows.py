import numpy as np
import pytest

from ladderlab.campaign.plan import Plan
from ladderlab.core.errors import InputError
from ladderlab.core.window import Window
from ladderlab.firmware.build import build_firmware
from ladderlab.rigs.sim.rig import SimulatedRig

INPUTS, _ = Plan("random-point", seed=3).inputs(0, 5)


def quiet_rig(variant="base", **settings):
    return SimulatedRig(build_firmware("stm32f4", variant), noise=0.0, **settings)


def test_a_window_has_a_sample_for_each_cycle_of_its_steps():
    rig = quiet_rig()
    step = rig.samples(Window(0, 1))
    traces, replies = rig.record(INPUTS, Window(7, 10))
    assert traces.shape == (5, 3 * step)
    assert replies.cycles.tolist() == [3 * step] * 5
    assert not replies.has_output.any()


def test_finishing_a_run_gives_its_output_and_the_same_cycles():
    rig, window = quiet_rig(), Window(2, 4)
    whole, replies = rig.record(INPUTS, window, finish=True)
    assert np.array_equal(replies.outputs, rig.run(INPUTS).outputs)
    # Only the few cycles that look at the window's own settings may differ.
    assert np.mean(whole != rig.record(INPUTS, window)[0]) < 0.02


@pytest.mark.parametrize(("start", "stop"), [(1, 2), (100, 356), (255, 1000), (3000, 3513)])
def test_a_window_of_cycles_is_a_slice_of_a_longer_one(start, stop):
    rig = quiet_rig()
    longer, _ = rig.record(INPUTS, Window(0, 4000, "cycles"))
    part, _ = rig.record(INPUTS, Window(start, stop, "cycles"))
    assert np.array_equal(part, longer[:, start:stop])


def test_a_window_of_cycles_ends_with_the_function():
    rig = quiet_rig()
    cycles = int(rig.run(INPUTS[:1]).cycles[0])
    assert rig.samples(Window(cycles - 10, 10**12, "cycles")) == 10
    with pytest.raises(InputError, match=f"takes only {cycles:,} cycles"):
        rig.samples(Window(cycles, cycles + 1, "cycles"))


def test_the_longest_naive_run_fits_its_window():
    rig, window = quiet_rig("naive"), Window(0, 12)
    inputs, _ = Plan("fixed-vs-random-key", seed=1).inputs(0, 40)
    cycles = rig.record(inputs, window)[1].cycles
    assert cycles.min() < cycles.max() <= rig.samples(window)


def test_jitter_delays_each_step_and_loses_none_of_it():
    window = Window(0, 20)
    steps = quiet_rig().record(INPUTS[:1], window)[0].reshape(20, -1)
    trace = quiet_rig(jitter=4.0).record(INPUTS[:1], window)[0][0]
    at, pauses = 0, []
    for step in steps:
        pauses += [pause for pause in range(5) if np.array_equal(trace[at + pause :][: len(step)], step)]
        at += pauses[-1] + len(step)
    assert len(pauses) == 20
    assert len(set(pauses)) >= 4


def test_each_cycle_becomes_a_falling_pulse():
    window = Window(0, 1)
    pulses = quiet_rig(samples_per_cycle=4, model="classic").record(INPUTS, window)[0].reshape(5, -1, 4)
    assert np.array_equal(pulses[..., 0], quiet_rig(model="classic").record(INPUTS, window)[0])
    assert (np.diff(pulses) < 0).all()


def test_program_counters_name_the_code_of_a_step():
    rig, window = quiet_rig(), Window(0, 2)
    counters = rig.program_counters(INPUTS, window)
    functions = {rig.firmware.program.locate(int(pc)).function for pc in np.unique(counters)}
    assert {"point_cswap", "fe_mul", "fe_sqr"} <= functions
    assert "fe_invert" not in functions
    assert np.array_equal(*counters.reshape(2, -1))
