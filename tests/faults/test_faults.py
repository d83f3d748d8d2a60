"""Fault campaigns: what validation buys, and that the counting is right."""

import numpy as np
import pytest
from scipy.stats import binomtest

import ladderlab
from ladderlab.assessments.faults import campaign
from ladderlab.assessments.faults.campaign import draw_faults
from ladderlab.assessments.faults.injecting import classify
from ladderlab.assessments.faults.result import KINDS, OUTCOMES, interval
from ladderlab.campaign.plan import Plan
from ladderlab.operations import x25519 as curve
from ladderlab.rigs.sim.records import Fault
from ladderlab.rigs.sim.simulator import Simulator
from support.cli import cw
from support.planted import plant

SLOW = pytest.mark.slow


@pytest.mark.parametrize(
    ("target", "variant", "faults", "fewest_wrong"),
    [
        ("stm32f4", "base", 450, 180),
        *(pytest.param(name, "base", 45, 10, marks=SLOW) for name in ("stm32f0", "xmega", "msp430")),
        *(
            pytest.param("stm32f4", name, 600, 200, marks=SLOW)
            for name in ("naive", "rand-lite", "rand", "hardened")
        ),
        *(pytest.param(name, "rand", 200, 50, marks=SLOW) for name in ("stm32f0", "xmega", "msp430")),
    ],
)
def test_validation_lets_a_tenth_through_at_most(target, variant, faults, fewest_wrong, monkeypatch):
    # Where no fault escapes, the aimed skips go on through two whole steps. test_aimed.py covers them.
    monkeypatch.setattr(campaign, "aim", lambda *_: None)
    bare, checked = (
        ladderlab.fault(target=target, variant=variant, validate=validate, faults=faults, seed=1)
        for validate in (False, True)
    )
    assert bare.wrong_output >= fewest_wrong
    assert 10 * checked.wrong_output <= bare.wrong_output
    assert checked.detected >= fewest_wrong > 10 * bare.detected
    assert sum(checked.counts().values()) == faults
    assert sum(escape.wrong_output for escape in bare.escapes) == bare.wrong_output


def test_the_seed_decides_the_result_and_the_threads_do_not():
    one, two, other = (
        ladderlab.fault(faults=30, seed=seed, jobs=jobs) for seed, jobs in ((5, 1), (5, 7), (6, 1))
    )
    assert one.trials == two.trials != other.trials


@SLOW
def test_a_cluster_gives_the_same(missing):
    try:
        import distributed  # noqa: F401
    except ImportError:
        missing("distributed")
    options = {"target": "stm32f0", "timing": "m0+", "faults": 150, "seed": 5}
    assert (
        ladderlab.fault(**options, cluster="local", jobs=2).to_json() == ladderlab.fault(**options).to_json()
    )


@pytest.fixture(scope="module")
def healthy():
    simulator = Simulator(ladderlab.build(validate=True))
    inputs, _ = Plan("fixed", 1).inputs(0, 1)
    return simulator, inputs, simulator.trace_secrets(inputs)[0]


def test_faults_fall_on_what_x25519_uses(healthy):
    simulator, _, audit = healthy
    names, widths = zip(*simulator.registers, strict=True)
    faults = draw_faults(audit, widths, KINDS, 30_000, seed=1)
    by_kind = {kind: [fault for fault in faults if fault.kind == kind] for kind in KINDS}
    assert [len(drawn) for drawn in by_kind.values()] == [10_000] * 3
    registers = {names[fault.place] for fault in by_kind["register"]}
    assert registers == {*(f"r{i}" for i in range(13)), "sp", "lr", "n", "z", "c", "v"}
    assert {fault.place for fault in by_kind["memory"]} == set(audit.ram)
    # The ladder's state is in, and the harness's copy of the key is out.
    assert 8 * 32 < len(audit.ram) < 1024
    assert simulator.firmware.program.symbol("harness_key") not in audit.ram
    tenths = np.histogram([fault.cycle for fault in faults], 10, audit.span)[0]
    assert tenths.sum() == len(faults)
    assert np.ptp(tenths) < 300
    assert 0.9 < (audit.span[1] - audit.span[0]) / audit.replies.cycles[0] < 1


def test_faults_whose_outcome_is_known(healthy):
    simulator, inputs, audit = healthy
    names, middle = [name for name, _ in simulator.registers], sum(audit.span) // 2
    key = simulator.firmware.program.symbol("harness_key")
    expected = {
        Fault(middle, "register", names.index("s7"), 3): ("harmless", None),
        Fault(middle, "memory", key + 9, 0): ("harmless", None),
        Fault(middle, "register", names.index("sp"), 30): ("crashed", "unmapped"),
        # While the point is checked, the key has not been copied yet.
        Fault(audit.span[0] - 1000, "memory", key + 9, 0): ("wrong_output", None),
    }
    faulted = simulator.inject(inputs, list(expected))
    right = curve.x25519(inputs.keys.tobytes(), inputs.points.tobytes())
    assert [classify(faulted, row, right) for row in range(4)] == list(expected.values())
    other_key = inputs.keys[0] ^ (np.arange(32) == 9).astype(np.uint8)
    assert faulted.replies.outputs[3].tobytes() == curve.x25519(other_key.tobytes(), inputs.points.tobytes())


def test_a_hang_ends_at_the_limit(tmp_path):
    variant = plant(
        tmp_path, "static volatile uint8_t flags[128]; for (int i = 0; i < 128; i++) while (flags[i]) {}"
    )
    result = ladderlab.fault(variant=variant, kind="memory", faults=40, seed=1)
    assert result.crashes["hang"] >= 3


@pytest.mark.parametrize(("count", "total"), [(0, 1), (0, 1000), (1, 1000), (540, 1000), (7, 7)])
def test_intervals_equal_scipys(count, total):
    assert interval(count, total) == pytest.approx(tuple(binomtest(count, total).proportion_ci()), abs=1e-9)


def test_the_command(tmp_path):
    arguments = ("fault", "--faults", 30, "--seed", 1)
    found = cw(*arguments, "--json", "--plot", tmp_path / "f.png").json
    assert sum(found[outcome] for outcome in OUTCOMES) == found["faults"] == 30
    assert all(low <= found[name] / 30 <= high for name, (low, high) in found["intervals"].items())
    assert len(found["wrong_outputs"]) == found["wrong_output"] > 0
    assert all(escape["line"] and escape["faults"] >= escape["wrong_output"] for escape in found["escapes"])
    assert (tmp_path / "f.png").read_bytes().startswith(b"\x89PNG")
    text = cw(*arguments).out
    assert all(part in text for part in ("simulated", "95%", found["escapes"][0]["file"], "Not tried"))
    assert cw(*arguments, "--kind", "skip", "--json").json["kinds"].keys() == {"skip"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--faults", 0), "--faults"),
        (("--faults", 10**7), "1,000,000"),
        (("--kind", "laser"), "skip, register, memory"),
        (("--key", "12"), "--key"),
        (("--validate", "--point", "00" * 32), "low order"),
    ],
)
def test_bad_input(arguments, message):
    done = cw("fault", *arguments)
    assert done.status == 2
    assert message in done.err


def test_firmware_that_is_wrong_without_a_fault_is_refused(tmp_path):
    with pytest.raises(ladderlab.RigError, match="wrong X25519 result"):
        ladderlab.fault(variant=plant(tmp_path, "bits ^= l->step == 5;"))
