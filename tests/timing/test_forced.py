"""Flaws on paths that no input takes are found, and forcing invents none."""

from pathlib import Path

import pytest

import ladderlab
from ladderlab.assessments.timing import forcing
from support.cli import cw
from support.own import gcc_image, written
from support.planted import PLANTED_LINE, plant

ZOO = Path(__file__).parents[1] / "zoo"
OTHER_TARGETS = ["stm32f0", "xmega", "msp430"]
TARGETS = ["stm32f4", *(pytest.param(target, marks=pytest.mark.slow) for target in OTHER_TARGETS)]

RARE = "l->u.words[3] == 0x12345678"
LEAK = "for (uint8_t n = bits & 1; n; n = (uint8_t)opaque(n - 1u)) sink = 1;"
TABLE = "static volatile uint8_t table[2];"
CASES = " ".join(f"case {n}: sink = {n}; sink = l->u.bytes[{n}]; break;" for n in (0, 1, 2, 4, 5))

HIDDEN = {
    "a store in an IT block": f"{TABLE} if ({RARE}) table[bits & 1] = 0;",
    "nested conditions": "if ("
    + " && ".join(f"opaque(l->u.bytes[{n}]) == {n + 40}" for n in range(12))
    + f") {LEAK}",
    "a secret that is live in one step": f"{TABLE} uint8_t b = bits & opaque(-(l->step == 200)); "
    f"if ({RARE}) sink = table[b & 1];",
    "an index for code that always runs": f"{TABLE} uint8_t i = 0; if ({RARE} && "
    "opaque(l->u.bytes[1]) == 7) i = bits & 1; sink = table[opaque(i)];",
    "a mask that is set long before": f"{TABLE} static volatile uint8_t mask; "
    f"if (l->step == 2 && {RARE}) mask = 1; if (l->step == 250) sink = table[bits & mask];",
    "a mode that no input sets": f"{TABLE} uint8_t i = 0; static volatile uint8_t mode; "
    "if (mode) i = bits & 1; sink = table[opaque(i)];",
    "a count of the point's bytes": "uint8_t odd = 0; for (uint8_t i = 0; i < 32; i++) "
    f"if (l->u.bytes[i] & 1) odd++, sink = 0; if (odd == 3) {LEAK}",
    "a table that no input reaches": f"switch (opaque(l->u.halves[3])) {{ {CASES} case 3: {LEAK} }}",
    "a case that no input picks": f"switch (opaque({RARE} ) * 3 & 7) {{ {CASES} case 3: {LEAK} }}",
    "a peripheral on the way": f"if ({RARE}) {{ sink = *(volatile uint8_t *)opaque(0x0F00); {LEAK} }}",
    "a crash after it": f"if ({RARE}) {{ {LEAK} for (;;) sink = 0; }}",
}
HARMLESS = {
    "an endless loop": f"if ({RARE}) for (;;) sink = 0;",
    "a wild jump": f"if ({RARE}) ((void (*)(void))opaque(l->u.halves[0]))();",
    "a loop that runs once": f"{TABLE} static volatile struct {{ uint8_t copy[1], index; }} s; "
    "for (uint8_t i = 0; i < opaque(1); i++) s.copy[i] = bits; sink = table[s.index & 1];",
    "a copy as long as the point says": "uint8_t copy[17]; for (uint8_t i = 0; "
    "i != (l->u.bytes[0] & 15) + 1; i++) ((volatile uint8_t *)copy)[opaque(i)] = bits;",
    "a scan of the point": "uint8_t i = 0; while (l->u.bytes[opaque(i)] & 3) i++; sink = i;",
    "a table of public cases": f"switch (opaque(l->u.halves[3])) {{ {CASES} }}",
}


def on_the_m4(names, quick):
    return [pytest.param("stm32f4", name, marks=[] if name in quick else pytest.mark.slow) for name in names]


def check(folder, line, target="stm32f4"):
    return ladderlab.timing(target=target, variant=plant(folder, line), runs=16, seed=1)


@pytest.mark.parametrize("target", TARGETS)
def test_a_branch_that_only_a_chosen_point_reaches(target):
    options = ("--target", target, "--variant", ZOO / "variants/rare.toml", "--runs", 16, "--seed", 1)
    done = cw("timing", *options, "--fail-on-leak", "--json")
    (finding,) = done.json["findings"]
    assert (done.status, finding["forced"], finding["secrets"], finding["line"]) == (1, True, ["key"], 5)
    assert finding["file"].endswith("swap_rare.c")
    assert finding["forced_at"]["line"] == 4
    assert "1 on a path that no input took (whole run;" in done.json["verdict"]
    code = done.json["code"]
    assert code["reachable"] == code["run"] + code["forced"] + code["left"]
    assert code["run"] > 50 * code["left"]
    assert code["forced"] > 0


@pytest.mark.parametrize(
    ("target", "name"),
    [
        *on_the_m4(HIDDEN, quick=["a secret that is live in one step", "an index for code that always runs"]),
        *(pytest.param(it, "a table that no input reaches", marks=pytest.mark.slow) for it in OTHER_TARGETS),
    ],
)
def test_a_hidden_flaw_is_found(tmp_path, target, name):
    result = check(tmp_path, HIDDEN[name], target)
    assert (result.constant_time, result.problem) == (False, None)
    assert {(it.function, it.forced, it.secrets) for it in result.findings} == {
        ("ladder_swap", True, ("key",))
    }
    assert PLANTED_LINE in {it.line for it in result.findings}


@pytest.mark.parametrize(("target", "name"), on_the_m4(HARMLESS, quick=["a loop that runs once"]))
def test_forcing_invents_nothing(tmp_path, target, name):
    result = check(tmp_path, HARMLESS[name], target)
    assert (result.constant_time, result.findings) == (True, ())
    assert result.code.paths


@pytest.mark.parametrize("limit", ["MOST_DEPTH", "MOST_PATHS"])
def test_a_limit_that_leaves_a_branch_unforced_is_inconclusive(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(forcing, limit, 5)
    result = check(tmp_path, HIDDEN["nested conditions"])
    assert (result.constant_time, result.unwaived_leaks) == (None, None)
    assert "reached its limit" in result.verdict
    assert "ladder_swap" in result.code.left_in


SWAP = """#include <string.h>
#include "ladder.h"
static volatile uint8_t sink;
{above}
void ladder_swap(ladder *l, uint8_t bits)
{{
{body}
    (void)sink;
    point_cswap(&l->doubled, &l->added, bits);
}}
"""
BODY_LINE = 7


def check_swap(folder, body, above="", target="stm32f4", **options):
    variant = plant(folder, "")
    (folder / "planted.c").write_text(SWAP.format(above=above, body=body), encoding="utf-8")
    return ladderlab.timing(target=target, variant=variant, runs=16, seed=1, **options)


COMPARE = (
    "__attribute__((noinline)) static uint8_t differs(const volatile uint8_t *a) "
    "{ for (uint8_t i = 0; i < opaque(4); i++) if (a[i] != 77) return 1; return 0; }"
)


def test_a_shared_routine_is_named_with_its_caller(tmp_path):
    body = f"sink = differs(l->u.bytes);\nif ({RARE})\nsink = differs(l->swaps + 9);"
    (finding,) = check_swap(tmp_path, body, COMPARE).findings
    assert (finding.function, finding.forced) == ("differs", True)
    assert [frame.function for frame in finding.cause.stack[:3]] == ["differs", "ladder_swap", "swap_points"]
    assert finding.cause.stack[1].line == BODY_LINE + 2


@pytest.mark.slow
@pytest.mark.parametrize(("flag", "leaks"), [(RARE, True), ("0", False)])
def test_a_shared_branch_is_forced_for_a_caller_unless_its_flag_is_constant(tmp_path, flag, leaks):
    above = f"__attribute__((noinline)) static void work(uint8_t quick, uint8_t bits) {{ if (quick) {LEAK} }}"
    body = f"work(1, l->u.bytes[0] | 1); work((uint8_t)opaque({flag}), bits);"
    assert check_swap(tmp_path, body, above).constant_time is not leaks


@pytest.mark.parametrize("target", TARGETS)
def test_a_handler_that_no_input_picks(tmp_path, target):
    above = (
        f"static void usual(uint8_t bits) {{ sink = bits; }} static void unusual(uint8_t bits) {{ {LEAK} }} "
        "static void (*const handlers[2])(uint8_t) = {usual, unusual};"
    )
    body = "handlers[zero_mask((l->u.bytes[3] ^ 7) | (l->u.bytes[4] ^ 9)) & 1](bits);"
    result = check_swap(tmp_path, body, above, target)
    assert {(it.function, it.forced) for it in result.findings} == {("unusual", True)}


@pytest.mark.parametrize("target", TARGETS)
def test_an_address_is_traced_to_the_line_that_made_it(tmp_path, target):
    body = "const fe *picked = &l->scratch[bits & 1];\nstatic fe square;\nfe_sqr(&square, picked);"
    result = check_swap(tmp_path, body, target=target)
    assert {it.kind for it in result.findings} == {"address"}
    assert {(it.made_at.function, it.made_at.line) for it in result.findings} == {("ladder_swap", BODY_LINE)}
    assert "ladder_swap" not in {it.function for it in result.findings}
    assert [sighting.place.line for sighting in result._result.places] == [BODY_LINE]


# A switch as GCC makes it for the Cortex-M0: a helper reads the table that follows the call to it.
GCC_SWITCH = r"""
.syntax unified; .thumb; .text
.type case_helper, %function
case_helper: push {r2}; mov r2, lr; subs r2, 1; ldrb r2, [r2, r0]; lsls r2, 1; add lr, r2; pop {r2}; bx lr
.size case_helper, . - case_helper
.type pick, %function; .globl pick
pick: push {lr}; cmp r0, 1; bhi 3f; bl case_helper
0: .byte (1f - 0b) / 2, (2f - 0b) / 2
1: movs r0, 1; b 3f
2: lsls r1, 31; beq 3f; nop
3: pop {pc}
.size pick, . - pick
"""


@pytest.mark.slow
def test_a_case_behind_a_helper_of_gcc(tmp_path):
    above = '__asm__("' + GCC_SWITCH.replace("\n", r"\n") + '"); void pick(uint32_t, uint32_t);'
    result = check_swap(tmp_path, "pick(l->u.words[3], bits);", above, "stm32f0")
    assert [(it.function, it.forced) for it in result.findings] == [("pick", True)]
    assert result.code.left == 0


def test_a_waiver_for_one_caller_leaves_the_other(tmp_path):
    waivers = tmp_path / "waivers.toml"
    entry = '[[waiver]]\ncheck = "timing"\ncaller = "planted.c:{}"\nreason = "Seen."\n'
    body = "sink = differs(l->swaps + 3);\nsink = differs(l->swaps + 9);"
    for lines, fails in [([BODY_LINE], True), ([BODY_LINE, BODY_LINE + 1], False)]:
        waivers.write_text("".join(map(entry.format, lines)), encoding="utf-8")
        assert check_swap(tmp_path, body, COMPARE, waivers=waivers).unwaived_leaks is fails


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["source", "elf"])
def test_outside_code_with_a_hidden_flaw(tmp_path, kind):
    text = """void ladder(unsigned char *, const unsigned char *, const unsigned char *);
    int memcmp(const void *, const void *, unsigned);
    int x25519(unsigned char *o, const unsigned char *k, const unsigned char *p) {
        ladder(o, k, p);
        if (!memcmp(p, "a point that a peer could choose", 32))
            return memcmp(k, p, 32);
        return 0;
    }"""
    firmware = ladderlab.build(source=[ZOO / "own/x.c", written(tmp_path, text)])
    if kind == "elf":
        firmware = ladderlab.build(elf=firmware.elf)
    result = ladderlab.timing(firmware=firmware, runs=16, seed=1)
    assert {(it.function, it.forced) for it in result.findings} == {("memcmp", True)}
    assert [sighting.place.line for sighting in result._result.places] == [6]


@pytest.mark.slow
def test_an_image_from_gcc_stays_clean():
    firmware = ladderlab.build(elf=gcc_image("m0"), rng_function="random_bytes")
    assert ladderlab.timing(firmware=firmware, runs=16, seed=1).findings == ()
