"""`zero-value` and `twist`, on firmware."""

from pathlib import Path

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments.chosen_point import devices, twist
from ladderlab.operations.catalog import load_operation
from support.cli import cw

slow = pytest.mark.slow
N = load_operation("p256").curve.order
KEY = 0x5EED_1234_ABCD << 100 | 0xC0FFEE

BLINDED = """
#include "ladder.h"
#include "random.h"
#define FACTOR_BYTES (FIELD_BYTES / 2 + 1)
void ladder_scalar(ladder *l, const uint8_t key[KEY_BYTES])
{
    uint8_t factor[FACTOR_BYTES] = {0}, scalar[SCALAR_BYTES + 2] = {0};
    random_bytes(RANDOM_PART);
    factor[0] |= 1;
    factor[FACTOR_BYTES - 1] = (factor[FACTOR_BYTES - 1] & 0x1f) | 0xc0;
    ladder_fold_key(scalar, key);
    for (unsigned i = 0; i < FACTOR_BYTES; i++) {
        uint32_t sum = 0;
        for (unsigned j = 0; i + j < SCALAR_BYTES; j++) {
            sum = (sum >> 8) + scalar[i + j] + (j < KEY_BYTES ? 4u * factor[i] * curve_order[j] : 0);
            scalar[i + j] = (uint8_t)sum;
        }
    }
    scalar[SCALAR_BYTES - 1] &= (1 << LADDER_SWAPS % 8) - 1;
    ladder_set_scalar(l, scalar);
}
"""


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def attack(name, variant="rand", curve="p160", key=KEY, **options):
    key = f"{key:064x}"
    return ladderlab.attack(name, curve=curve, variant=variant, key=key, **{"seed": 1, "jobs": 1} | options)


def blinded(random_part="factor, FACTOR_BYTES"):
    """`rand` with a blinded scalar. `random_part` gives the start and size of the random bytes."""
    Path("scalar.c").write_text(BLINDED.replace("RANDOM_PART", random_part))
    Path("mine.toml").write_text('extends = "rand"\nscalar = "blinded"\n[parts]\nscalar = "scalar.c"\n')
    return "mine.toml"


def assert_reads_bits(result, curve="p160", steps=40):
    n = load_operation(curve).curve.order
    rest = int(f"{3 * n + min(KEY, n - KEY):b}"[1:], 2)
    true = f"{rest ^ rest >> 1:0{load_operation(curve).ladder.steps}b}"
    assert (result.outcome, result.key, result.swap_bits) == ("leaks", None, true[:steps])


def test_the_zero_value_command():
    firmware = ("--curve", "p160", "--variant", "rand", "--validate", "--seed", 1, "--jobs", 1)
    done = cw("attack", "zero-value", *firmware, "--quick", "--fail-on-leak", "--json", "--plot", "z.png")
    found = done.json
    assert (done.status, found["outcome"], found["key"], found["bits_right"]) == (1, "leaks", None, 1)
    assert (found["queries"], found["traces"], found["bits_scored"]) == (80, 80, 40)
    assert (found["covered"]["window"], found["covered"]["varied"]) == ("steps 0:40", ["point", "seed"])
    assert found["evidence"][0]["function"] in ("fe_sqr", "fe_mul")
    assert Path("z.png").read_bytes().startswith(b"\x89PNG")


def test_the_twist_command():
    arguments = ("attack", "twist", "--curve", "p256", "--variant", "rand", "--jobs", 1, "--fail-on-leak")
    done = cw(*arguments, "--key", f"{N - KEY:x}", "--json", "--plot", "t.png")
    found = done.json
    assert (done.status, found["outcome"], found["key"], found["queries"]) == (1, "leaks", None, 1)
    assert (found["modulus"], found["residue"]) == ("34905", str((N - KEY) % 34905))
    assert found["residues"][1] == found["residue"]
    assert Path("t.png").read_bytes().startswith(b"\x89PNG")


def test_secp224r1_has_no_such_point():
    done = cw("attack", "zero-value", "--curve", "p224", "--fail-on-leak")
    assert done.status == 4
    assert "secp224r1 has no such point" in " ".join(done.out.split())
    checked = ladderlab.check(curve="p224", only="zero-value", jobs=1)
    assert (checked.not_covered, checked.passed) == (["zero-value"], False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("zero-value",), "low-order is its attack on zeros"),
        (("twist",), "as strong as its curve"),
        (("twist", "captures/any"), "reads no capture"),
        (("twist", "--noise", 2), "--noise does not go with twist, which reads one output and no traces"),
        (("twist", "--quick"), "--quick does not go"),
        (("zero-value", "--point", "04"), "chooses its own points"),
        (("zero-value", "--cycles", "0:9"), "records one step of each run"),
        (("zero-value", "--control", "c"), "records its own control"),
        (("Zero_Value", "--sweep"), "runs its victim itself"),
        (("zero-value", "--curve", "p160", "--steps", "4:9"), "must start at 0"),
        (("zero-value", "--curve", "p160", "--steps", "0:9", "--quick"), "does not go with --quick"),
        (("zero-value", "--curve", "p160", "--traces", 10**6), "from 1 to 1,000"),
    ],
)
def test_bad_input(arguments, message):
    done = cw("attack", *arguments)
    assert done.status == 2
    assert message in " ".join(done.err.split())


def test_a_check_of_x25519_does_not_mention_them():
    result = ladderlab.check(only="twist", jobs=1)
    assert (result.not_covered, result.passed) == (["twist"], False)
    assert "zero-value" not in result.left_out


@slow
@pytest.mark.parametrize(
    ("variant", "model", "key"),
    [
        ("rand", "fitted", N - KEY),
        ("rand", "classic", N // 3),
        ("rand", "fitted", 1),
        ("rand", "fitted", N - 2),
    ],
    ids=["fitted", "classic", "one", "n - 2"],
)
def test_zero_value_takes_the_key_through_randomization_and_validation(variant, model, key):
    result = attack("zero-value", variant, "p256", key, validate=True, model=model)
    assert (result.outcome, result.key) == ("key recovered", key.to_bytes(32))


@slow
@pytest.mark.parametrize(
    "options",
    [
        *({"variant": name} for name in ("naive", "base", "indexed")),
        *({"target": name, "validate": True} for name in ("stm32f0", "xmega", "msp430")),
        {"curve": "p192"},
        {"noise": 0},
        {"jitter": 20, "samples_per_cycle": 2},
    ],
    ids=str,
)
def test_zero_value_reads_bits_everywhere(options):
    result = attack("zero-value", steps="0:26", **options)
    assert_reads_bits(result, options.get("curve", "p160"), 26)


@slow
def test_noise_costs_traces_and_too_much_of_it_proves_nothing():
    usual, single = (attack("zero-value", quick=True, noise=150, traces=traces) for traces in (None, 1))
    assert usual.traces > usual.queries
    assert single.traces == single.queries > usual.queries
    assert (usual.leaks, single.leaks) == (True, True)
    assert attack("zero-value", quick=True, noise=1000).outcome == "inconclusive"


@slow
@pytest.mark.parametrize("step", range(10, 16))
def test_zero_value_takes_a_wrong_bit_back(step, monkeypatch):
    record = devices.RigVictim.traces

    def exchanged(victim, points, at):
        return record(victim, points[::-1] if at == step else points, at)

    monkeypatch.setattr(devices.RigVictim, "traces", exchanged)
    result = attack("zero-value", key=N >> 98, steps="0:26")
    assert (result.taken_back, result.bits_right, result.bits_scored) == (1, 1, 26)


@slow
def test_a_victim_that_refuses_the_zero_point_itself_still_leaks(monkeypatch):
    record = devices.RigVictim.traces

    def refusing(victim, points, step):
        return record(victim, points, step)[0], points[:, 1:21].any(axis=1)

    monkeypatch.setattr(devices.RigVictim, "traces", refusing)
    assert_reads_bits(attack("zero-value", quick=True))


@slow
def test_blinding_stops_zero_value_and_a_frozen_generator_does_not():
    result = attack("zero-value", blinded(), validate=True)
    assert (result.outcome, result.gave_up) == ("nothing found", True)
    assert "With the randomness frozen the attack finds the leak" in result.reason
    assert attack("zero-value", blinded(), frozen_rng=True).key == KEY.to_bytes(21)
    assert attack("zero-value", blinded(), steps="0:3").outcome == "inconclusive"


@slow
def test_a_blinding_whose_factors_repeat_never_passes():
    assert attack("zero-value", blinded("factor, 0"), quick=True).outcome == "leaks"
    assert attack("twist", blinded("factor, 0"), "p256").outcome == "leaks"
    assert attack("zero-value", blinded("factor, 1"), quick=True).outcome == "leaks"
    few = attack("zero-value", blinded("factor + FACTOR_BYTES - 2, 2"))
    assert (few.outcome, "some of 256 runs share" in few.reason) == ("inconclusive", True)


@slow
def test_a_victim_that_shows_nothing_is_no_pass_without_blinding(monkeypatch):
    record = devices.RigVictim.traces

    def dead_unless_frozen(victim, points, step):
        traces, accepted = record(victim, points, step)
        return (traces if victim._plan.frozen_rng else np.zeros_like(traces)), accepted

    monkeypatch.setattr(devices.RigVictim, "traces", dead_unless_frozen)
    assert attack("zero-value", quick=True).outcome == "inconclusive"


@slow
@pytest.mark.parametrize(
    ("curve", "target", "bits"),
    [("p160", "xmega", 42.5), ("p192", "msp430", 4.5), ("p224", "stm32f0", 57.4), ("p256", "stm32f4", 15.1)],
)
def test_twist_gets_its_bits_from_one_query_and_validation_refuses_it(curve, target, bits):
    result = attack("twist", curve=curve, target=target)
    assert (result.outcome, result.queries, round(result.bits_learnt, 1)) == ("leaks", 1, bits)
    assert result.residues[0] == result.residue == KEY % result.modulus
    refused = attack("twist", curve=curve, target=target, validate=True)
    assert (refused.outcome, refused.leaks) == ("refused", False)
    assert f"Without validation the same point gives {bits} bits" in refused.reason


@slow
@pytest.mark.parametrize(("variant", "key"), [("base", 1), ("indexed", N - 2)], ids=["one", "n - 2"])
def test_twist_on_edge_keys(variant, key):
    assert attack("twist", variant, "p256", key).residue == key % 34905


@slow
def test_blinding_keeps_the_key_from_twist():
    result = attack("twist", blinded(), "p256")
    assert (result.outcome, result.residue, result.queries) == ("nothing found", None, 4)
    assert attack("twist", blinded(), "p256", frozen_rng=True).residue == KEY % 34905
    assert attack("twist", blinded(), "p256", validate=True).outcome == "refused"


@slow
def test_a_wrong_residue_is_neither_a_leak_nor_a_pass(monkeypatch):
    real = twist.twist_attack.attack

    def one_off(bench, victim):
        haul = real(bench, victim)
        return haul._replace(answers=[it._replace(residues=(it.residues[0] + 1, -1)) for it in haul.answers])

    monkeypatch.setattr(twist.twist_attack, "attack", one_off)
    assert attack("twist", curve="p256").outcome == "inconclusive"


@slow
def test_a_check_runs_both_under_each_model():
    result = ladderlab.check(
        curve="p256", variant="rand", validate=True, only="zero-value,twist", quick=True, seed=1, jobs=1
    )
    zero, refused = result.results
    assert (zero.outcome, zero.standing, refused.outcome) == ("leaks", "fails", "refused")
    assert zero.covered.models == ("fitted", "classic")
    assert result.findings[0].file == "variants/weierstrass/ladder.c"
    for each in result.results:
        assert cw(*each.command.split()[1:], "--jobs", 1, "--json").json["outcome"] == each.outcome
