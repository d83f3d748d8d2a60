"""Each kind of flaw is found at its line, and a check that cannot see is inconclusive."""

import pytest

import ladderlab
from ladderlab.firmware.cores import armv7em
from support.planted import PLANTED_LINE, plant

TARGETS = ["stm32f4", "stm32f0", "xmega", "msp430"]

# Both sides take the same cycles.
BALANCED = {
    "stm32f4": r"lsls %0, %0, #31\n beq 1f\n nop\n nop\n b 2f\n 1: b 2f\n 2: nop",
    "stm32f0": r"lsls %0, %0, #31\n beq 1f\n nop\n nop\n 1:",
    "xmega": r"lsr %0\n brcc 1f\n nop\n 1:",
    "msp430": r"bit #1, %0\n jz 1f\n jmp 2f\n 1: jmp 2f\n 2:",
}


def check(folder, line, target="stm32f4", runs=16, **planting):
    return ladderlab.timing(target=target, variant=plant(folder, line, **planting), runs=runs, seed=1)


def planted_kinds(result):
    assert (result.constant_time, result.problem) == (False, None)
    for finding in result.findings:
        assert (finding.function, finding.line) == ("ladder_swap", PLANTED_LINE)
        assert finding.file.endswith("planted.c")
    return {finding.kind for finding in result.findings}


@pytest.mark.parametrize("target", TARGETS)
def test_a_table_indexed_by_a_secret(tmp_path, target):
    result = check(tmp_path, "static volatile uint8_t table[2]; sink = table[bits & 1];", target)
    assert planted_kinds(result) == {"address"}
    assert result.measured.spread == 0


@pytest.mark.parametrize("target", TARGETS)
def test_a_branch_whose_sides_take_equal_time(tmp_path, target):
    syntax = r".syntax unified\n" * target.startswith("stm32")
    kind, register = ("uint8_t", "r") if target == "xmega" else ("unsigned", "l" if syntax else "r")
    line = f'{kind} b = bits; __asm__ volatile("{syntax}{BALANCED[target]}" : "+{register}"(b) :: "cc");'
    result = check(tmp_path, line, target)
    assert planted_kinds(result) == {"branch"}
    assert result.measured.spread == 0


def test_a_division_on_the_m4(tmp_path):
    result = check(tmp_path, "sink = (uint8_t)(opaque(100000) / (bits + 1u));")
    assert planted_kinds(result) == {"variable-time"}
    assert result.measured.spread > 0


@pytest.mark.parametrize(
    "line", ["sink = (uint8_t)(1u << (bits & 7));", "sink = (uint8_t)(-(bits > 77) & 45) + 3;"]
)
@pytest.mark.parametrize("target", ["xmega", "msp430"])
def test_c_without_a_branch_that_clang_turns_into_one(tmp_path, target, line):
    assert planted_kinds(check(tmp_path, line, target)) <= {"branch", "skip"}
    assert check(tmp_path, line, "stm32f4").constant_time is True


def test_the_seed_is_a_secret_too(tmp_path):
    line = "uint8_t r; random_bytes(&r, 1); if (r & 1) sink = 0;"
    assert planted_kinds(check(tmp_path, line, extends="rand")) <= {"branch", "skip"}


def test_a_branch_that_no_run_takes(tmp_path):
    result = check(tmp_path, "if (l->step > 9 && *(uint32_t *)(void *)&l->added.x == 0x12345678) sink = 0;")
    assert planted_kinds(result) <= {"branch", "skip"}
    assert result.measured.spread == 0


def test_a_flaw_that_only_an_edge_case_point_reaches(tmp_path):
    line = (
        "if (!(opaque(l->u.bytes[0]) | l->u.bytes[1] | l->u.bytes[2])) sink = (uint8_t)(opaque(9999) / bits);"
    )
    for runs, forced in [(32, True), (48, False)]:
        result = check(tmp_path, line, runs=runs)
        assert planted_kinds(result) == {"variable-time"}
        assert result.findings[0].forced is forced


def test_time_that_depends_on_the_point_alone_is_no_leak(tmp_path):
    result = check(tmp_path, "for (uint8_t i = l->u.bytes[0] & 15; i; i--) sink = 0;", runs=64)
    assert result.constant_time is True
    assert "only the public point changes it" in result.measured.summary


def test_declassifying_a_secret_hides_it_from_tracing_but_not_from_counting(tmp_path):
    result = check(tmp_path, "for (uint8_t i = declassify(bits) & 3; i; i--) sink = 0;")
    assert result.constant_time is False
    assert [(finding.kind, finding.function) for finding in result.findings] == [("cycles", "x25519")]
    assert [mark.line for mark in result.declassified] == [PLANTED_LINE]


def test_marks_that_never_reach_the_output_prove_nothing(tmp_path):
    result = check(tmp_path, "bits = declassify(bits);")
    assert result.constant_time is None
    assert "reached no output" in result.verdict


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("while (l->step == 7) sink = 0;", "endless loop"),
        ("if (l->step == 254) *(volatile uint32_t *)opaque(0x60000000) = 0;", "unmapped"),
        # Only for the key of all zeros, which is counted and not traced.
        ("if (l->step == 99 && !declassify(l->swaps[20] | l->swaps[21])) __builtin_trap();", "opcode"),
    ],
)
def test_a_run_that_does_not_finish_is_inconclusive(tmp_path, monkeypatch, line, why):
    monkeypatch.setattr(armv7em.CORE, "cycle_limit", 3_000_000)
    result = check(tmp_path, line)
    assert (result.constant_time, result.unwaived_leaks) == (None, None)
    assert why in result.verdict
    assert result.figure().axes


def test_a_finding_stands_when_the_run_then_crashes(tmp_path):
    result = check(tmp_path, "sink = (uint8_t)(opaque(9999) / bits); if (l->step == 9) __builtin_trap();")
    assert result.constant_time is False
    assert "also incomplete" in result.verdict


@pytest.mark.parametrize(("when", "verdict"), [("l->u.bytes[0] == 9", True), ("1", None)])
def test_a_wrong_result_is_a_warning_unless_none_is_right(tmp_path, when, verdict):
    with pytest.warns(ladderlab.LadderlabWarning, match="wrong X25519 result"):
        result = check(tmp_path, f"bits ^= l->step == 5 && {when};", runs=32)
    assert result.constant_time is verdict
    assert result.to_json()["wrong_result"]
