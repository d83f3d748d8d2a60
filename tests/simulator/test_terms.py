"""What each term of a power model counts, and how counts become samples, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import signal, stats

from ladderlab.campaign.plan import Plan
from ladderlab.core.window import Window
from ladderlab.firmware.leakage import MAX_OFFSET, TERMS, Term
from ladderlab.rigs.sim.engine import Call, Job, Recording, load_image
from ladderlab.rigs.sim.probe import Probe, probe_for
from ladderlab.rigs.sim.simulator import Simulator
from support.probes import TARGETS, probed
from support.runs import built
from support.thumb import CHIPS, FLASH, RAM, assemble

RAM_WORD = {"stm32f4": 4, "stm32f0": 4, "xmega": 1, "msp430": 2}
each_target = pytest.mark.parametrize("target", TARGETS)


def ones(words):
    return np.array([int(word).bit_count() for word in words])


def only(name):
    return Probe([Term(name, 0, 1.0)])


def record(engine, job, probe, cycles, skip=0):
    traces = np.empty((job.runs, cycles * max(1, len(probe.pulse))), np.int16)
    seeds = np.random.default_rng(7).integers(0, 256, (job.runs, 32), np.uint8)
    engine.run(job, Recording(probe, skip, cycles, seeds, False, traces))
    return traces


def ladder(target, runs=5, variant="base"):
    simulator = Simulator(built(target, variant))
    return simulator, simulator.job(Plan("random-point", seed=3).inputs(0, runs)[0], Window(0, 3))


def random_probe(rng, **more):
    terms = [Term(name, int(rng.integers(-MAX_OFFSET, MAX_OFFSET + 1)), rng.normal()) for name in TERMS]
    taps = rng.normal(size=int(rng.integers(24, 40)))
    return Probe(terms, rng.uniform(-100, 100, 6).tolist(), taps.tolist(), **more)


def test_each_term_counts_what_its_name_says():
    code = "ldr r1, [r0]; ldr r2, [r0, #4]; umull r3, r4, r1, r2; eors r2, r1; strb r2, [r0, #9]; nop; "
    code += "ldrb r1, [r0, #2]; mul r3, r1, r3; bx lr"
    words = np.random.default_rng(1).integers(0, 2**32, (40, 3), np.uint32)
    engine = load_image(CHIPS["m4"], [(FLASH, assemble(code))])
    job = Job(Call(FLASH, [RAM], RAM + 256, [(RAM, words.view(np.uint8))], (0, 0)), 40, 100, 1)
    a, b, c = words.T.astype(np.uint64)
    low, high, byte, third = a * b & 0xFFFF_FFFF, a * b >> 32, (a ^ b) & 0xFF, a >> 16 & 0xFF
    stored, product, base = c & 0xFFFF_00FF | byte << 8, third * low & 0xFFFF_FFFF, np.full_like(a, RAM)
    driven = {
        "operand_a": {3: a, 4: b, 9: third},
        "operand_b": {3: b, 4: a, 9: low},
        "port_a": {1: base, 2: base, 3: a, 4: b, 5: base, 8: base, 9: third},
        "port_b": {1: 0 * a, 2: 0 * a + 4, 3: b, 4: a, 5: 0 * a + 9, 8: 0 * a + 2, 9: low},
        "multiplier_a": {3: a, 9: third},
        "multiplier_b": {3: b, 9: low},
        "result_low": {3: low, 4: a ^ b, 9: product},
        "result_high": {3: high},
        "address": {1: base, 2: base + 4, 5: base + 9, 8: base + 2},
        "memory": {1: a, 2: b, 5: byte, 8: third},
        "load": {1: a, 2: b, 8: third},
        "store": {5: byte},
        "ram_word": {1: a, 2: b, 5: stored, 8: a},
    }
    expected = {name: np.zeros((40, 10), int) for name in TERMS}
    for bus, values in driven.items():
        last = 0 * a
        for cycle, value in values.items():
            expected[f"{bus}_ones"][:, cycle] = ones(value)
            expected[f"{bus}_flips"][:, cycle], last = ones(value ^ last), value
    changed = [ones(a), ones(b), ones(low) + ones(high), ones(a), ones(a ^ third), ones(low ^ product)]
    expected["register_flips"][:, [1, 2, 3, 4, 8, 9]] = np.transpose(changed)
    expected["cell_flips"][:, 5] = ones(c ^ stored)
    for name in TERMS:
        assert np.array_equal(record(engine, job, only(name), 10), expected[name]), name


@each_target
def test_every_core_drives_every_term_with_data(target):
    simulator, job = ladder(target)
    # The Cortex-M0 has no long product, and constant-time code has no data in its addresses.
    absent = {"stm32f0": "result_high"}.get(target, "no term")
    for name in TERMS:
        counts = record(simulator, job, only(name), 6000)
        assert counts.any() != name.startswith(absent), name
        assert counts.std(axis=0).any() != name.startswith((absent, "address")), name


@pytest.mark.parametrize("same_place", [True, False])
@each_target
def test_a_byte_access_shows_its_whole_word_of_ram(target, same_place):
    simulator, rng, width = probed(target), np.random.default_rng(2), RAM_WORD[target]
    tables = rng.integers(0, 256, (40, 64), np.uint8)
    indices = rng.integers(0, 64, (1 if same_place else 40, 2), np.uint8) * np.ones((40, 1), np.uint8)
    table, index = simulator.scratch, simulator.scratch + 64
    function, memory = simulator.firmware.program.symbol("copy_entry"), [(table, tables), (index, indices)]
    job = Job(Call(function, [table, index], simulator.stack_top, memory, (0, 0)), 40, 1000, 1)
    seen, cells = (record(simulator, job, only(name), 60).T for name in ("ram_word_ones", "cell_flips"))

    runs, (source, goal), after = np.arange(40), indices.T, tables.copy()
    after[runs, goal] = tables[runs, source]
    for memory, place in ((tables, source), (after, goal)):
        assert (seen == ones(memory.view(f"<u{width}")[runs, place // width])).all(axis=1).any()
    assert (cells == ones(after[runs, goal] ^ tables[runs, goal])).all(axis=1).any()


@pytest.mark.parametrize("variant", ["rand", "naive"])
@each_target
def test_both_observers_give_the_same_samples(target, variant):
    simulator, job = ladder(target, 9, variant)
    quick = probe_for(simulator.firmware.target.leakage, samples_per_cycle=2)
    # A fourth tap is more than the quick observer has.
    general = quick._replace(taps=[*quick.taps, 0.0])
    for skip, cycles in ((0, 200_000), (1000, 3000)):
        assert np.array_equal(*(record(simulator, job, probe, cycles, skip) for probe in (quick, general)))


@each_target
def test_samples_are_the_weighted_counts_at_their_offsets_through_the_response(target):
    (simulator, job), probe = ladder(target), random_probe(np.random.default_rng(TARGETS.index(target)))
    levels = np.take(probe.levels, record(simulator, job, Probe([], range(6)), 3000))
    for name, offset, weight in probe.terms:
        levels += weight * np.roll(record(simulator, job, only(name), 3000), offset, axis=1)
    expected = signal.lfilter(probe.taps, 1, levels)[:, 50:-MAX_OFFSET]
    samples = record(simulator, job, probe, 3000)
    assert expected.std() > 50
    assert np.abs(samples[:, 50:-MAX_OFFSET] - expected).max() < 1


def test_a_window_is_a_part_of_a_longer_one():
    (simulator, job), probe = ladder("stm32f4"), random_probe(np.random.default_rng(5))
    whole = record(simulator, job, probe, 4000)
    for skip, cycles in ((0, 1), (3, 30), (200, 1024), (1023, 1025), (2500, 7)):
        assert np.array_equal(record(simulator, job, probe, cycles, skip), whole[:, skip : skip + cycles])


@pytest.mark.parametrize("variant", ["rand", "naive"])
@each_target
def test_every_vector_width_gives_the_samples_of_runs_alone(target, variant, monkeypatch):
    simulator, job = ladder(target, 37, variant)
    probe = random_probe(np.random.default_rng(6), sigma=40.0, correlation=0.7, pulse=[256, 100])
    seeds = np.random.default_rng(7).integers(0, 256, (37, 32), np.uint8)
    alone = np.empty((37, 2 * 9000), np.int16)
    for run in range(37):
        one = job._replace(start=job.start[run : run + 1], runs=1)
        simulator.run(one, Recording(probe, 100, 9000, seeds[run : run + 1], False, alone[run : run + 1]))
    for level in ("baseline", "avx2", "avx512", "avx512-vnni"):
        monkeypatch.setenv("LADDERLAB_SIMD", level)
        assert np.array_equal(record(simulator, job, probe, 9000, 100), alone), level


@pytest.mark.parametrize("gain", [80, -80, 500])
def test_samples_that_overflow_clip(gain):
    simulator, job = ladder("stm32f4")
    probe = probe_for(simulator.firmware.target.leakage, noise=0)
    levels = record(simulator, job, probe._replace(taps=[1]), 3000).astype(int)
    samples = record(simulator, job, probe._replace(taps=[gain]), 3000)
    assert np.abs(gain * levels).max() > 32768
    assert np.array_equal(samples, np.clip(gain * levels, -32768, 32767))


@pytest.mark.parametrize(
    "probe",
    [
        Probe([Term("load_ones", MAX_OFFSET + 1, 1.0)]),
        Probe([Term("cell_ones", 0, 1.0)]),
        Probe([Term("load_ones", 0, float("nan"))]),
        Probe([], levels=[float("nan")] * 6),
        Probe([Term("load_ones", 0, 1e9)]),
        Probe([], taps=[]),
        Probe([], taps=[float("inf")]),
        Probe([], correlation=1.0),
    ],
)
def test_the_engine_refuses_a_model_that_it_cannot_compute(probe):
    with pytest.raises(ValueError, match=r"offset|no term|out of range|taps"):
        record(*ladder("stm32f4"), probe, 10)


@pytest.mark.parametrize("correlation", [0.01, 0.6, 0.95])
def test_correlated_noise_is_autoregressive_from_its_first_sample(correlation):
    probe = Probe([], sigma=300.0, correlation=correlation)
    noise = record(*ladder("stm32f4", 2000), probe, 600) / 300
    assert noise.std() == pytest.approx(1, abs=0.01)
    assert np.allclose(noise[:, :40].std(axis=0), 1, atol=0.06)
    fresh = signal.lfilter([1, -correlation], np.sqrt(1 - correlation**2), noise)[:, 1:]
    assert stats.kstest(fresh.ravel(), "norm").statistic < 0.003
    for lag in range(1, 40):
        assert abs(np.mean(fresh[:, lag:] * fresh[:, :-lag])) < 0.005
