"""`dfa` and `safe-error`: what falls to them, what does not, and why."""

import pytest

import ladderlab
from ladderlab.attacks.glitch import rehearsal
from ladderlab.campaign.plan import Plan
from ladderlab.firmware.catalog import VARIANTS
from ladderlab.operations.x25519 import swap_bits
from support.cli import cw
from support.planted import plant

SLOW = pytest.mark.slow
KEY = Plan("fixed", 1).key


def attack(name, **options):
    return ladderlab.attack(name, seed=1, jobs=1, **options)


def source_of(place):
    return (VARIANTS.parent / place.file).read_text(encoding="utf-8").splitlines()[place.line - 1]


def assert_reads_bits(result):
    true = swap_bits(KEY)[result.first_step :]
    read = [(bit, real) for bit, real in zip(result.swap_bits, true, strict=False) if bit != "?"]
    assert (result.outcome, result.key) == ("leaks", None)
    assert len(read) >= 36
    assert all(bit == real for bit, real in read)


def test_the_command(tmp_path):
    arguments = ("attack", "dfa", "--variant", "rand", "--quick", "--seed", 1, "--jobs", 1, "--fail-on-leak")
    done = cw(*arguments, "--json", "--plot", tmp_path / "dfa.png")
    found = done.json
    assert (done.status, found["outcome"], found["key"], found["bits_right"]) == (1, "leaks", None, 1)
    assert found["faults"] == found["wrong_outputs"] == 10
    assert found["refusals"] == found["harmless"] == found["silences"] == 0
    assert (found["covered"]["varied"], found["covered"]["models"]) == (["seed", "fault"], [])
    assert "too few for a key" in found["covered"]["extent"]
    assert found["evidence"] == [found["skipped"]]
    assert (tmp_path / "dfa.png").read_bytes().startswith(b"\x89PNG")


def test_a_check_lists_the_skipped_line_and_spares_a_key_that_is_used_once():
    result = ladderlab.check(
        variant="base", only="safe-error", traces=200, key_use="ephemeral", seed=1, jobs=1
    )
    (each,), (finding,) = result.results, result.findings
    assert (each.outcome, each.standing) == ("leaks", "listed")
    assert each.command.endswith("--quick")
    assert "ladder_swap(" in source_of(finding)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("dfa", "captures/any"), "reads no capture"),
        (("safe-error", "--traces", 5), "--traces does not go with safe-error"),
        (("dfa", "--noise", 0), "--noise does not go with dfa"),
        (("dfa", "--steps", "0:8"), "--steps does not go"),
        (("dfa", "--clone", "sim"), "--clone does not go"),
        (("dfa", "--engine", "scared"), "--engine does not go"),
        (("dfa", "--point", "09" + "00" * 31), "runs on the base point"),
        (("dfa", "--glitch", "clock"), "add --scope hardware"),
        (("Safe_Error", "--sweep"), "reads no traces"),
        (("horizontal", "--quick"), "--quick is for dfa, safe-error, profiled and zero-value"),
        (("dfb",), "dfa, safe-error"),
    ],
)
def test_bad_input(arguments, message):
    done = cw("attack", *arguments)
    assert done.status == 2
    assert message in " ".join(done.err.split())


def test_firmware_whose_time_varies_is_not_covered(tmp_path):
    variant = plant(tmp_path, "for (volatile uint8_t i = l->added.x.bytes[0] & 7; i; i--) {}")
    result = attack("safe-error", variant=variant)
    assert (result.outcome, result.faults) == ("inconclusive", 0)
    assert "time varies" in result.no_control
    assert result.figure().axes


@SLOW
@pytest.mark.parametrize("variant", ["base", "rand"])
def test_dfa_takes_the_key(variant):
    result = attack("dfa", variant=variant)
    assert (result.outcome, result.key, result.swap_bits) == ("key recovered", KEY, swap_bits(KEY))
    assert result.faults <= 64
    assert "fe_mul_a24_add(" in source_of(result.evidence[0])


@SLOW
def test_validation_refuses_every_skip_of_that_attack(monkeypatch):
    monkeypatch.setattr(rehearsal, "_CYCLES", 1)
    result = attack("dfa", variant="rand", validate=True)
    assert (result.outcome, result.leaks, result.evidence) == ("refused", False, ())
    assert result.refusals == result.faults == 59
    assert "fe_mul_a24_add(" in source_of(result.skipped)
    assert_reads_bits(result._control)


@SLOW
def test_dfa_finds_a_lost_swap_that_validation_lets_through(tmp_path):
    # Validation guards only the built-in swaps, and this one is the variant's own.
    assert_reads_bits(attack("dfa", variant=plant(tmp_path, ""), validate=True, quick=True))


@SLOW
def test_safe_error_takes_the_key_from_refusals_alone():
    result = attack("safe-error", variant="rand", validate=True)
    assert (result.outcome, result.key, result.wrong_outputs) == ("key recovered", KEY, 0)
    assert result.refusals + result.harmless == result.faults == 252


@SLOW
def test_safe_error_keeps_its_aim_where_a_swap_takes_time():
    assert_reads_bits(attack("safe-error", variant="naive", quick=True))


@SLOW
def test_hardened_gives_dfa_only_bits_of_a_scalar_that_it_never_uses_again():
    result = attack("dfa", variant="hardened")
    assert (result.outcome, result.key, result.bits_right) == ("leaks", None, 1)
    assert "a scalar of its own" in result.reason


@SLOW
def test_hardened_withstands_safe_error_and_its_twin_with_the_plain_swap_does_not():
    result = attack("safe-error", variant="hardened", validate=True, quick=True)
    assert (result.outcome, result.evidence) == ("nothing found", ())
    assert (result._control.outcome, result._control.bits_right) == ("leaks", 1)


@SLOW
def test_a_skip_that_works_only_at_the_end_of_a_word_is_found():
    result = attack("safe-error", variant="lean", quick=True)
    assert (result.outcome, result.bits_right) == ("leaks", 1)
    assert "one step of every 32" in result.reason


@SLOW
@pytest.mark.parametrize(
    ("name", "target"),
    [("safe-error", "stm32f0"), ("dfa", "msp430"), ("dfa", "xmega"), ("safe-error", "xmega")],
)
def test_other_cores(name, target):
    assert_reads_bits(attack(name, target=target, variant="rand", quick=True))


@SLOW
def test_a_step_that_is_one_routine_is_dropped_whole_and_validation_refuses_that():
    firmware = ladderlab.build(variant="rand", validate=True, field="fused")
    result = attack("dfa", firmware=firmware, quick=True)
    assert (result.outcome, result.refusals) == ("refused", result.faults)
    assert "field_step(" in source_of(result.skipped)
    assert_reads_bits(result._control)
