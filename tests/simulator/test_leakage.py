"""The leakage model against a short version of it, and the noise against SciPy."""

import struct

import numpy as np
import pytest
from scipy import stats

from ladderlab.campaign.plan import Plan
from ladderlab.core.window import Window
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.catalog import load_target
from ladderlab.firmware.leakage import Term
from ladderlab.rigs.sim.engine import Call, Job, Recording, load_image
from ladderlab.rigs.sim.probe import probe_for
from ladderlab.rigs.sim.rig import SimulatedRig
from support.probes import TARGETS, probed


def ones(words):
    return np.array([int(word).bit_count() for word in words])


def test_a_sample_is_the_weighted_sum_that_the_model_describes():
    target, rng = load_target("stm32f0"), np.random.default_rng(1)
    flash, ram = target.chip["flash"][0], target.chip["ram"][0]
    # ldr r1, [r0]; ldr r2, [r0, #4]; eors r1, r2; ands r1, r2; bx lr
    code = struct.pack("<5H", 0x6801, 0x6842, 0x4051, 0x4011, 0x4770)
    words = rng.integers(0, 2**32, (40, 2), np.uint32)
    weights = {"operand_a_flips": 3, "operand_a_ones": 1, "operand_b_flips": 3, "operand_b_ones": 1}
    weights |= {
        "result_low_flips": 2,
        "result_low_ones": 4,
        "memory_flips": 5,
        "memory_ones": 1,
        "register_flips": 1,
    }
    terms = [Term(name, 0, weight) for name, weight in weights.items()]
    probe = probe_for(target.leakage, noise=0)._replace(terms=terms, taps=[1])
    traces, seeds = np.empty((40, 6), np.int16), np.zeros((40, 32), np.uint8)
    job = Job(Call(flash, [ram], ram + 256, [(ram, words.view(np.uint8))], (0, 0)), 40, 100, 1)
    engine = load_image(target.chip, [(flash, code)])
    engine.run(job, Recording(probe, 0, 6, seeds, True, traces))

    a, b = words.T
    xor, both = a ^ b, (a ^ b) & b
    operands = 3 * ones(a ^ xor) + ones(xor) + ones(b)
    result = 2 * ones(xor ^ both) + 4 * ones(both)
    assert np.array_equal(traces[:, 5], probe.levels[0] + operands + result + ones(xor ^ both))
    second_load = traces[:, 2:4].sum(axis=1) - (5 * ones(a ^ b) + ones(b) + ones(b))
    assert len(set(second_load)) == 1

    with_tail = np.empty_like(traces)
    engine.run(job, Recording(probe._replace(taps=[8, 2, 1]), 0, 6, seeds, True, with_tail))
    assert np.array_equal(with_tail[:, 2:], 8 * traces[:, 2:] + 2 * traces[:, 1:-1] + traces[:, :-2])


@pytest.mark.parametrize("target", TARGETS)
def test_one_loaded_byte_has_the_signal_to_noise_ratio_of_real_traces(target):
    simulator, rng = probed(target), np.random.default_rng(2)
    values, seeds = (
        np.arange(256 * 80).astype(np.uint8)[:, None],
        rng.integers(0, 256, (256 * 80, 32), np.uint8),
    )
    function, place = simulator.firmware.program.symbol("load_byte"), simulator.scratch
    call = Call(function, [place], simulator.stack_top, [(place, values)], (0, 0))
    traces = np.empty((len(values), 8), np.int16)
    probe = probe_for(simulator.firmware.target.leakage)
    simulator.run(Job(call, len(values), 100, 1), Recording(probe, 0, 8, seeds, True, traces))
    by_value = traces.reshape(80, 256, 8)
    ratio = by_value.mean(axis=0).var(axis=0) / by_value.var(axis=0, ddof=1).mean(axis=0)
    assert 2 <= ratio.max() <= 4


@pytest.fixture(scope="module")
def noise():
    """400 traces of noise at 20 times the default, in its standard deviations."""
    firmware, (inputs, _) = build_firmware("stm32f4", "base"), Plan("fixed", seed=4).inputs(0, 400)
    noisy, clean = (
        SimulatedRig(firmware, noise=x, model="classic").record(inputs, Window(0, 2))[0] for x in (20.0, 0.0)
    )
    return (noisy - clean) / probe_for(firmware.target.leakage, noise=20).sigma


def test_noise_is_gaussian_and_as_strong_as_asked(noise):
    assert noise.std() == pytest.approx(1, abs=0.003)
    assert stats.kstest(noise.ravel(), "norm").statistic < 0.002
    assert abs(stats.kurtosis(noise.ravel())) < 0.02
    assert noise.max() > 4


def test_noise_is_independent_between_samples_and_between_traces(noise):
    spectrum = np.abs(np.fft.rfft2(noise)) ** 2
    correlations = np.fft.irfft2(spectrum, noise.shape).ravel()[1:] / noise.size
    assert np.abs(correlations).max() * np.sqrt(noise.size) < 6.5


def test_overwhelming_noise_clips_and_does_not_wrap():
    rig = SimulatedRig(build_firmware("stm32f4", "base"), noise=1000.0, model="classic")
    traces, _ = rig.record(Plan("fixed", seed=4).inputs(0, 8)[0], Window(0, 1))
    assert 0.1 < np.mean(traces == 32767) < 0.25
