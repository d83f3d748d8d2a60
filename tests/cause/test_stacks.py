"""Call stacks, instructions and names."""

import json
import shutil
import subprocess

import pytest

import ladderlab
from ladderlab.assessments.cause import cause_of, causes_at, own_place, place_of
from ladderlab.assessments.place import Place
from ladderlab.assessments.waivers import Waiver
from ladderlab.campaign.setup import Setup
from support.own import gcc_image
from support.planted import plant

SLOW = pytest.mark.slow
TARGETS = ["stm32f4", *(pytest.param(name, marks=SLOW) for name in ("stm32f0", "xmega", "msp430"))]
RUST = "_ZN5curve7descend17h0123456789abcdefE"
# The assembly jumps into the middle of another routine, and that one jumps back.
SOURCE = r"""#include "ladder.h"
#define NOINLINE __attribute__((noinline))
#if defined __arm__
#define JUMP "b "
#define RETURN "bx lr"
#elif defined __AVR__
#define JUMP "rjmp "
#define RETURN "ret"
#else
#define JUMP "jmp "
#define RETURN "ret"
#endif
#define ROUTINE(name, body) \
    ".type " #name ", %function\n" #name ":\n" body "\n.size " #name ", . - " #name "\n"
__asm__(".text\n.globl out\n" ROUTINE(out, JUMP "2f\n1: nop\n" RETURN)
        ROUTINE(over, "nop\n2: nop\n" JUMP "1b"));
void out(void);
static volatile uint8_t sink;
static void descend(uint8_t depth) __asm__("RUST");
static NOINLINE void descend(uint8_t depth)
{
    if (depth)
        descend(depth - 1);
    else
        out();
    sink = depth;
}
void ladder_swap(ladder *l, uint8_t bits)
{
    descend(sink + 2 - sink);
    sink = rotate_left(sink); /* inlined */
    point_cswap(&l->doubled, &l->added, bits);
}
""".replace("RUST", RUST)


def causes_of(firmware, samples, **window):
    setup = Setup.choose({"firmware": firmware, "seed": 1, **window})
    return causes_at(setup, setup.plan.inputs(0, 1)[0], samples)


def calls_of(cause):
    return tuple(frame.function for frame in cause.stack[::-1] if not frame.inlined)


@pytest.mark.parametrize("target", TARGETS)
def test_recursion_and_jumps_between_routines_keep_the_stack(tmp_path, target):
    variant = plant(tmp_path, "")
    (tmp_path / "planted.c").write_text(SOURCE)
    causes = causes_of(ladderlab.build(target=target, variant=variant), range(420), steps="200:201")
    stacks = list(map(calls_of, causes))
    visited = [stack for stack, last in zip(stacks, [None, *stacks], strict=False) if stack != last]
    swap, down = ("x25519", "next_step", "ladder_swap"), ("curve::descend",)
    there = [swap, swap + down, swap + 2 * down, swap + 3 * down, (*swap, *3 * down, "out")]
    start = visited.index(swap)
    assert visited[start : start + 12] == [*there, (*there[-1], "over"), *there[::-1], (*swap, "point_cswap")]

    line = SOURCE.splitlines().index("    sink = rotate_left(sink); /* inlined */") + 1
    inlined = next(
        cause for cause in causes[stacks.index(swap) :] if cause.stack[0].function == "rotate_left"
    )
    assert place_of(inlined)[:2] == ("ladder_swap", "variants/ladder.h")
    assert (own_place(inlined).file.endswith("planted.c"), own_place(inlined).line) == (True, line)


@pytest.mark.parametrize("target", TARGETS)
def test_a_tail_call_is_a_call_and_a_leak_in_the_library_is_listed_at_its_call(target):
    causes = causes_of(ladderlab.build(target=target), range(200), steps="9:10")
    cause = next(cause for cause in causes if cause.stack[0].function == "point_cswap")
    assert calls_of(cause) == ("x25519", "next_step", "ladder_swap", "point_cswap")
    assert (place_of(cause).function, place_of(cause).caller) == ("point_cswap", "variants/swap_mask.c:6")
    assert own_place(cause, "order-1")[:4] == ("ladder_swap", "variants/swap_mask.c", 6, "order-1")


def test_a_window_of_cycles_knows_the_calls_from_before_it():
    firmware = ladderlab.build()
    late = causes_of(firmware, range(0, 4000, 40), cycles="600000:604000")
    assert late == causes_of(firmware, range(600000, 604000, 40), cycles="all")
    assert {calls_of(cause)[:2] for cause in late} == {("x25519", "fe_invert")}


def test_a_waiver_may_name_the_symbol_or_the_demangled_name():
    place = Place("curve::descend", "curve.rs", 3)
    for name, covers in ((RUST, True), ("curve::descend", True), (RUST.replace("descend", "descent"), False)):
        assert Waiver(check="tvla", reason="Public.", function=name).covers(place) == covers


LISTINGS = {
    "stm32f4": "cmp r0, r1; ite eq; addeq r0, r0, #1; movne r1, r2; umaal r0, r1, r2, r3; ldr r4, [sp, #8]",
    "xmega": "movw r4, r30; muls r17, r20; fmulsu r17, r22; adc r3, r29; sbci r19, 0xa5; ldi r31, 0x7; "
    "ldd r7, Y+43; std Z+17, r20; lds r9, 0x2345; sts 0x2001, r30; ld r5, X+; st -Y, r6; lpm r2, Z+; "
    "push r28; dec r11; ror r12; sec; cli; eicall; call 0x1234; sbiw r28, 0x2b; sbis 0x13, 6; mul r21, r8; "
    "in r24, 0x3f; out 0x3d, r28; bst r18, 3; sbrs r1, 7; ret",
    "msp430": "mov.b @r12+, r13; addc -6(r4), 8(sp); xor #0x1234, &0x1c00; bic #8, r5; and #-1, r6; "
    "rrc.b r7; swpb @r8; push r9; call #0x4400; ret",
}


@pytest.mark.parametrize("target", LISTINGS)
def test_instructions_read_as_the_assembler_was_given_them(tmp_path, target):
    lines = LISTINGS[target].split("; ")
    text = "\\n".join([".globl listed", "listed:", *lines])
    variant = plant(tmp_path, f'if (sink) __asm__ volatile("{text}");')
    firmware = ladderlab.build(target=target, variant=variant)
    address, found = firmware.program.symbol("listed"), []
    for _ in lines:
        found.append(cause_of(firmware, address).instruction)
        address += firmware.target.core.flow(firmware.program.code_around(address).words(address))[1]
    assert found == lines


@pytest.mark.parametrize("image", ["m4", "xmega"])
def test_inlined_calls_equal_llvms(missing, image):
    if not shutil.which("llvm-symbolizer"):
        missing("llvm-symbolizer")
    firmware = (
        ladderlab.build(elf=gcc_image(image))
        if image == "m4"
        else ladderlab.build(target=image, variant="hardened", validate=True)
    )
    functions = [symbol for symbol in firmware.program.symbols if symbol.is_code and symbol.size]
    addresses = [at for each in functions for at in range(each.address, each.address + each.size, 14)]
    command = ["llvm-symbolizer", "--output-style=JSON", "--obj", firmware.elf]
    answer = subprocess.run(
        command, input="\n".join(map(hex, addresses)), text=True, capture_output=True, check=True
    )
    theirs = [json.loads(line)["Symbol"] for line in answer.stdout.splitlines()]
    ours = [cause_of(firmware, address).stack for address in addresses]
    assert max(map(len, ours)) > 1
    assert [[it.line or 0 for it in stack[1:]] for stack in ours] == [
        [it["Line"] for it in each[1:]] for each in theirs
    ]
    assert [[it.function for it in stack[:-1]] for stack in ours] == [
        [it["FunctionName"] for it in each[:-1]] for each in theirs
    ]
