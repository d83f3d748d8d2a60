"""Our generator in outside code: the bytes that it serves, what they cost, and that it is never a finding."""

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments.tvla import run as tvla_run
from ladderlab.core.errors import LadderlabWarning
from ladderlab.operations.generator import stream
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.generator import draws
from ladderlab.rigs.sim.rig import SimulatedRig
from support.generator import DRAWS, MASKED, built, line_of, t_test
from support.own import LADDER

CORES = ["stm32f4", *(pytest.param(name, marks=pytest.mark.slow) for name in ("stm32f0", "xmega", "msp430"))]
KINDS = ["source", pytest.param("elf", marks=pytest.mark.slow)]


def drawing(tmp_path, kind, target, count, data=1):
    """The cycles of each draw, once the last bytes are seen to be those of the seed's stream."""
    firmware = built(tmp_path, DRAWS, kind, target, "out:9,secret:4", DRAWS=count, DATA=data)
    rig, inputs = SimulatedRig(firmware, jobs=1), Inputs.extreme(firmware.operation)
    for seed, output in zip(inputs.seeds, rig.run(inputs).outputs, strict=True):
        assert output[:8].tobytes() == stream(seed.tobytes(), 7 * count + 8)[-8:]
    return np.diff(draws(rig.simulator, inputs)).ravel()[:-1]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("target", CORES)
def test_equal_draws_cost_the_same_and_give_the_stream(tmp_path, kind, target):
    cycles = drawing(tmp_path, kind, target, 40)
    assert len(cycles) == 40
    assert cycles.min() == cycles.max() < 300


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "target", "count", "data", "limit"),
    [
        ("source", "stm32f4", 5000, 1, "32,768 at most"),
        ("elf", "stm32f4", 5000, 1, "32,768 at most"),
        ("source", "msp430", 100, 1400, "64 in the RAM left on msp430"),
        ("source", "cwnano", 1000, 2000, "in the RAM left on cwnano"),
    ],
)
def test_the_stream_goes_on_past_the_pool(tmp_path, kind, target, count, data, limit):
    with pytest.warns(LadderlabWarning, match=f"draws {7 * count + 8:,} bytes.*{limit}"):
        cycles = drawing(tmp_path, kind, target, count, data)
    assert cycles.max() > 1000 > cycles[0]


@pytest.mark.slow
def test_its_cycles_are_shown_apart(tmp_path):
    few, many = (built(tmp_path, MASKED, AFTER=after) for after in ("", "rng((uint8_t *)&mask, 4)"))
    few, many = (ladderlab.run(firmware=each, key="01020304", scope="sim") for each in (few, many))
    assert 3 * few.to_json()["generator_cycles"] == 2 * many.generator_cycles
    assert 0 < (many.cycles - many.generator_cycles) - (few.cycles - few.generator_cycles) < 12


@pytest.mark.slow
@pytest.mark.parametrize("model", ["fitted", "classic"])
@pytest.mark.parametrize("kind", ["source", "elf"])
def test_a_leak_in_it_is_no_finding_and_one_beside_it_is(tmp_path, monkeypatch, kind, model):
    clean = built(tmp_path, MASKED, kind, AFTER="")
    result = t_test(clean, model=model)
    assert (result.outcome, result.generator_samples > 50) == ("nothing found", True)
    planted = built(tmp_path, MASKED, kind, AFTER='__asm__ volatile("movs r1, r5" ::: "r1", "cc")')
    peaks = t_test(planted, model=model).peaks
    assert line_of(MASKED, "planted") in {peak.line for peak in peaks}
    assert {peak.function for peak in peaks} == {"refresh"}

    monkeypatch.setattr(tvla_run, "our_samples", lambda *_: None)
    assert t_test(clean, model=model).peaks[0].file.startswith("targets/common/own/")


@pytest.mark.slow
def test_samples_that_cannot_be_placed_exactly_clear_nothing(tmp_path):
    result = t_test(built(tmp_path, MASKED, AFTER=""), keep_ram=True, jobs=1)
    assert result.outcome == "inconclusive"
    assert "where the simulator has our generator" in result.verdict


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["source", "elf"])
def test_named_values_and_faults_pass_it_over(tmp_path, kind):
    firmware = built(tmp_path, MASKED, kind, AFTER="")
    options = {"firmware": firmware, "partition": "key-byte:0", "cycles": "all", "seed": 1, "scope": "sim"}
    for result in (ladderlab.snr(traces=8000, **options), ladderlab.tvla(**options)):
        assert result.peaks
        assert not [peak for peak in result.peaks if "own/hook" in peak.file or "own/gen" in peak.file]
    faults = ladderlab.fault(firmware=firmware, faults=600, seed=1)
    struck = {firmware.program.locate(trial.address).function for trial in faults.trials}
    assert {"f", "refresh"} <= struck
    assert not struck & {"rng", "serve", "ladderlab_hook", "ladderlab_generator"}
    assert faults.generator_cycles > faults.cycles / 3


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["source", "elf"])
@pytest.mark.parametrize(
    ("line", "secret"),
    [("rng(b, 1 + (*key & 3));", "key"), ("rng(b, 1); for (*b &= 7; *b; --*b) sink++;", "seed")],
)
def test_timing_names_the_callers_line_and_the_secret(tmp_path, kind, line, secret):
    code = "volatile int sink;\nvoid f(uint8_t *out, const uint8_t *key) { uint8_t b[4];\n"
    code += f"{line}\n*out = *key; }}"
    findings = ladderlab.timing(firmware=built(tmp_path, code, kind), runs=16, seed=1, scope="sim").findings
    assert {(it.function, it.line, it.secrets) for it in findings} == {("f", line_of(code, line), (secret,))}


@pytest.mark.slow
def test_drawing_in_each_step_hides_no_key(tmp_path):
    text = LADDER.read_text()
    head = next(line for line in text.splitlines() if "254" in line and "for" in line and line.endswith("{"))
    (source := tmp_path / "step.c").write_text(
        text.replace(head, f"{head} uint8_t m[8]; random_bytes(m, 8);")
    )
    firmware = ladderlab.build(source=source, define="RANDOMIZED", rng_function="random_bytes")
    assert ladderlab.attack("horizontal", firmware=firmware, seed=1, scope="sim").outcome == "key recovered"
