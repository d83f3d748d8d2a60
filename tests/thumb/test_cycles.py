"""Cycle counts against the tables of Arm's technical reference manuals."""

import pytest

from support.thumb import RAM, SP, assemble_each, powered

SKIP = "1f; nop; 1:"
# r0 is 0, r1 is 1, r5 and r6 point into RAM, r7 points to the end of the snippet, and Z is clear.

# The snippet, and its cycles on the M0 and on the M0+.
SMALL_CORES = [
    *((line, 1, 1) for line in ("adds r0, r1, r2", "lsls r0, r1", "mov r8, r1", "cmp r0, #1", "uxtb r0, r1")),
    *((line, 1, 1) for line in ("rev r0, r1", "nop", "cpsid i", "muls r0, r1, r0", "add sp, #8")),
    *((line, 2, 2) for line in ("ldr r0, [r5]", "ldrsb r0, [r5, r1]", "str r0, [sp]", "strh r0, [r5, #2]")),
    ("ldr r0, [r5]; ldr r1, [r5, #4]", 4, 4),
    ("adds r5, #4; ldr r0, [r5]", 3, 3),
    ("ldm r5!, {r0-r3}", 5, 5),
    ("stm r5!, {r0}", 2, 2),
    ("push {r4, lr}", 3, 3),
    ("pop {r4-r6}", 4, 4),
    ("push {r4, r7}; pop {r4, pc}", 3 + 5, 3 + 4),
    ("beq 1f; 1:", 1, 1),
    (f"bne {SKIP}", 3, 2),
    (f"b {SKIP}", 3, 2),
    ("bx r7", 3, 2),
    ("blx r7", 3, 2),
    ("mov pc, r7", 3, 2),
    ("add pc, r0; nop", 3, 2),
    (f"bl {SKIP}", 4, 3),
    *((line, 4, 3) for line in ("mrs r0, apsr", "msr primask, r1", "dmb", "dsb", "isb")),
]

M4 = [
    *((line, 1) for line in ("adcs r0, r1, r2, ror #3", "movt r0, #1", "ubfx r0, r1, #1, #2", "clz r0, r1")),
    *((line, 1) for line in ("sel r0, r1, r2", "uadd8 r0, r1, r2", "mul r0, r1, r2", "mls r0, r1, r2, r3")),
    *((f"{name} r0, r1, r2, r3", 1) for name in ("umull", "smull", "umlal", "smlal", "umaal")),
    ("ldr r0, [r5]", 2),
    ("str r0, [r5]", 1),
    ("str r0, [r5, r0]", 2),
    ("ldrd r0, r1, [r5]", 3),
    ("strd r0, r1, [r5]", 3),
    ("ldm r5, {r0-r2}", 4),
    ("push {r4-r11, lr}", 10),
    ("push {r4, r7}; pop {r4, pc}", 3 + 6),
    ("str r7, [r5]; ldr pc, [r5]", 1 + 5),
    ("tbb [pc, r0]; .byte 1, 0", 6),
    ("beq 1f; 1:", 1),
    ("cbz r1, 1f; nop; 1:", 1 + 1),
    *((f"{jump} {SKIP}", 3) for jump in ("bne", "b", "bl", "cbz r0,")),
    ("bx r7", 4),
    # Pipelining.
    ("ldr r0, [r5]; ldr r1, [r5, #4]; ldr r2, [r5, #8]", 4),
    ("ldr r0, [r5]; str r0, [r6]", 3),
    ("ldr r0, [r5]; str r0, [r6]; ldr r1, [r5]", 2 + 1 + 2),
    ("ldr r2, [r5]; str r2, [r6, r0]", 3),
    ("str r6, [r5]; ldr r0, [r5]; ldr r1, [r0]", 1 + 2 + 2),
    ("str r0, [r5]; ldr r1, [r6]", 3),
    ("ldr r0, [r5]; ldrd r1, r2, [r6]; ldr r3, [r5]", 2 + 3 + 2),
    ("adds r5, #4; ldr r0, [r5]", 1 + 3),
    ("adds r5, #4; nop; ldr r0, [r5]", 1 + 1 + 2),
    ("adds r0, #4; str r0, [r5]", 1 + 1),
    ("ldr.w r0, [r5]; ldr.w r1, [r6]", 3),
    ("ldr.n r0, [r5]; ldr.w r1, [r6]", 4),
    ("b.n 1f; nop; 1: adds.w r0, r0, #1", 3 + 1),
    ("b.n 1f; nop; nop; 1: adds.w r0, r0, #1", 3 + 2),
    # Misaligned accesses.
    ("ldr r0, [r5, #2]", 3),
    ("ldr r0, [r5, #1]", 4),
    ("str r0, [r5, #3]", 3),
    ("ldrh r0, [r5, #1]", 3),
    ("ldrh r0, [r5, #2]", 2),
    # IT takes one cycle, and so does an instruction whose condition fails.
    ("ite eq; moveq r0, r1; movne r0, r2", 3),
    ("it eq; ldmeq r5, {r0-r3}", 2),
    ("it ne; ldmne r5, {r0-r3}", 6),
    # The FPU.
    *((line, 1) for line in ("vmov s0, r0", "vmov r0, s0", "vmov s1, s0", "vmrs r0, fpscr")),
    ("vmov r0, r1, d0", 2),
    ("vldr s0, [r5]", 2),
    ("vstr d0, [r5]", 3),
    ("vpush {d8-d15}", 17),
]

# With the prefetch buffer on, these differ and all else stays.
PREFETCH_CHANGES = {
    f"b {SKIP}": 2,
    f"bl {SKIP}": 2,
    "bx r7": 3,
    "blx r7": 3,
    "b.n 1f; nop; 1: adds.w r0, r0, #1": 2 + 1,
    "b.n 1f; nop; nop; 1: adds.w r0, r0, #1": 2 + 1,
    "bne.n 1f; nop; nop; 1: adds.w r0, r0, #1": 3 + 1,
    "ldr r0, [r5]; str r0, [r6]; ldr r1, [r5]": 2 + 1 + 1,
    "ldr r0, [r5]; str r0, [r6]; ldr r1, [r5]; str r1, [r6]; ldr r2, [r5]": 2 + 1 + 1 + 1 + 1,
    "ldr r0, [r5]; str r0, [r6]; str r0, [r6]; ldr r1, [r5]": 2 + 1 + 1 + 2,
    "ldr r2, [r5]; str r2, [r6]; str r2, [r6, r0]": 2 + 1 + 2,
}
M4_PREFETCH = list((dict(M4) | PREFETCH_CHANGES).items())


def cycles(core, snippets, settings=None):
    """What each snippet takes, from a word boundary."""
    code, spans = assemble_each(snippets)
    origin, counts = powered(core, code), []
    for start, end in spans:
        machine = origin.snapshot()
        registers = dict.fromkeys(range(SP + 4), 0) | {1: 1, 5: RAM, 6: RAM + 64, 7: end | 1, SP: RAM + 512}
        machine.pc, machine.registers = start, list((registers | (settings or {})).values())
        while machine.pc != end:
            machine.step()
        counts.append(machine.cycles - origin.cycles)
    return dict(zip(snippets, counts, strict=True))


@pytest.mark.parametrize(
    ("core", "table", "column"),
    [("m0", SMALL_CORES, 1), ("m0+", SMALL_CORES, 2), ("m4", M4, 1), ("m4-prefetch", M4_PREFETCH, 1)],
)
def test_tables(core, table, column):
    assert cycles(core, [row[0] for row in table]) == {row[0]: row[column] for row in table}


@pytest.mark.parametrize(
    ("name", "dividend", "divisor", "expected"),
    [
        ("udiv", 0, 7, 2),
        ("udiv", 7, 0, 2),
        ("udiv", 3, 4, 3),
        ("udiv", 4, 7, 5),
        ("udiv", 15, 1, 5),
        ("udiv", 16, 1, 6),
        ("udiv", 0xFFFF_FFFF, 1, 12),
        ("sdiv", -1, 1, 5),
        ("sdiv", 8, -1, 6),
        ("sdiv", 16, -3, 5),
        ("sdiv", -(2**31), -9, 11),
        ("sdiv", -(2**31), -8, 12),
    ],
)
def test_division_takes_2_to_12_cycles(name, dividend, divisor, expected):
    line = f"{name} r0, r1, r2"
    assert cycles("m4", [line], {1: dividend % 2**32, 2: divisor % 2**32}) == {line: expected}
