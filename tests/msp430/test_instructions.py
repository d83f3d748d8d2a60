"""What the other emulators get wrong, worked out from TI's manual; and code that is no code."""

import itertools
import random

import pytest

from ladderlab import _engine
from ladderlab.core.errors import InputError
from ladderlab.rigs.sim.engine import load_image
from support.msp430 import (
    ADD,
    ADDC,
    CHIP,
    CMP,
    CODE,
    RAM,
    SP,
    SR,
    SUB,
    SUBC,
    C,
    N,
    V,
    Z,
    pack,
    registers,
    run,
    set_registers,
    start,
)

SIZES = {8: ([], 0x40), 16: ([], 0), 20: ([0x1800], 0x40)}


def expected_flags(kind, bits, source, destination, carry):
    def signed(value):
        return value - (value >> (bits - 1) << bits)

    sign = 1 if kind in (ADD, ADDC) else -1
    extra = {ADDC: carry, SUBC: carry - 1}.get(kind, 0)
    exact = destination + sign * source + extra
    result = exact % 2**bits
    overflows = signed(destination) + sign * signed(source) + extra != signed(result)
    carries = exact >= 2**bits if sign > 0 else exact >= 0
    return result, C * carries | Z * (result == 0) | N * (signed(result) < 0) | V * overflows


def check_flags(words, kind, bits):
    top = 2 ** (bits - 1)
    edges = (0, 1, top - 1, top, top + 1, 2 * top - 1)
    live = start(words)
    for source, destination, carry in itertools.product(edges, edges, (0, 1)):
        live.pc = CODE
        set_registers(live, {4: source, 5: destination, SR: carry})
        live.step()
        result, flags = expected_flags(kind, bits, source, destination, carry)
        assert (registers(live)[5], registers(live)[SR]) == (destination if kind == CMP else result, flags)


@pytest.mark.parametrize("bits", SIZES)
@pytest.mark.parametrize("kind", [ADD, ADDC, SUB, SUBC, CMP])
def test_arithmetic_flags(kind, bits):
    extension, size = SIZES[bits]
    check_flags([*extension, kind << 12 | 0x0405 | size], kind, bits)


@pytest.mark.parametrize(("word", "kind"), [(0x04D5, CMP), (0x04E5, ADD), (0x04F5, SUB)])
def test_flags_of_address_arithmetic(word, kind):
    check_flags([word], kind, 20)


# Words, then r5 and the flags before and after.
REGISTER_EXAMPLES = {
    "rram.a #2": ([0x0545], 0x8DA8E, 0, 0xE36A3, N | C),
    "rram.w #1": ([0x0155], 0x18001, V, 0x0C000, N | C),
    "rrcm.a #2": ([0x0445], 0x00001, C, 0xC0000, N),
    "rlam.w #3": ([0x0A55], 0x13000, 0, 0x08000, N | C),
    "rlam.a #4": ([0x0E45], 0x10000, 0, 0, Z | C),
    "rpt #8 rrax.a": ([0x1807, 0x1145], 0xB3899, 0, 0xFFB38, N | C),
    "rrcx.a": ([0x1800, 0x1045], 0x7FFFE, C | V, 0xBFFFF, N),
    "rpt #3 rrux.a": ([0x1902, 0x1045], 0x84D64, C, 0x109AC, C),
    "rpt #4 rlax.a": ([0x1803, 0x5545], 0x08001, 0, 0x80010, N | V),
    "addcx with ZC": ([0x1940, 0x6305], 0x00005, C, 0x00005, 0),
    "sxt": ([0x1185], 0x593F3, 0, 0xFFFF3, N | C),
    "sxtx.a": ([0x1800, 0x1185], 0xFFF7F, 0, 0x0007F, C),
    "swpb": ([0x1085], 0xA1234, C, 0x03412, C),
    "swpbx.w": ([0x1840, 0x1085], 0xA1234, 0, 0x03412, 0),
    "swpbx.a": ([0x1800, 0x1085], 0xA1234, 0, 0xA3412, 0),
    "daddx.a #1": ([0x1800, 0xA355], 0x99998, C, 0, Z | C),
    "movx.a #0xBCDEF": ([0x1D80, 0x4075, 0xCDEF], 0, C, 0xBCDEF, C),
    "movx.a #-1": ([0x1800, 0x4375], 0, 0, 0xFFFFF, 0),
    "xorx.a #0x80001": ([0x1C00, 0xE075, 0x0001], 0x80000, 0, 0x00001, C | V),
    "mov @pc": ([0x4025, 0x4303], 0, 0, 0x04303, 0),
}


@pytest.mark.parametrize("name", REGISTER_EXAMPLES)
def test_register_examples(name):
    words, value, flags, *after = REGISTER_EXAMPLES[name]
    values = registers(run(words, {5: value, SR: flags}))
    assert [values[5], values[SR]] == after


# Words; the four words at r5 = SP - 4 afterwards, which were 1 2 0x8083 0xFFF9; and how r5 and SP moved.
MEMORY_EXAMPLES = {
    "movx.a @sp, 0(r5)": ([0x1800, 0x41E5, 0], [0x8083, 9, 0x8083, 0xFFF9], 0, 0),
    "popx.a 0(r5)": ([0x1800, 0x41F5, 0], [0x8083, 9, 0x8083, 0xFFF9], 0, 4),
    "rrax.a 4(r5)": ([0x1800, 0x1155, 4], [1, 2, 0xC041, 0xC], 0, 0),
    "rrcx.a @r5+": ([0x1800, 0x1075], [0, 1, 0x8083, 0xFFF9], 4, 0),
    "sxtx.a @sp": ([0x1800, 0x11A1], [1, 2, 0xFF83, 0xF], 0, 0),
    "swpbx.a @sp": ([0x1800, 0x10A1], [1, 2, 0x8380, 9], 0, 0),
    "pushx.a @sp": ([0x1800, 0x1261], [0x8083, 9, 0x8083, 0xFFF9], 0, -4),
    "pushx.a #0x7FFFF": ([0x1807, 0x1270, 0xFFFF], [0xFFFF, 7, 0x8083, 0xFFF9], 0, -4),
    "pushx.w -4(sp)": ([0x184F, 0x1211, -4], [1, 1, 0x8083, 0xFFF9], 0, -2),
    "push.b #-1": ([0x1273], [1, 0x00FF, 0x8083, 0xFFF9], 0, -2),
    "pop.b 0(r5)": ([0x41F5, 0], [0x83, 2, 0x8083, 0xFFF9], 0, 2),
    "mov 5(r5), 1(r5), at odd addresses": ([0x4595, 5, 1], [0x8083, 2, 0x8083, 0xFFF9], 0, 0),
}


def before_memory_example(words):
    live = start(words, {5: RAM + 0x100, SP: RAM + 0x104})
    live.write(RAM + 0x100, pack([1, 2, 0x8083, 0xFFF9]))
    return live


@pytest.mark.parametrize("name", MEMORY_EXAMPLES)
def test_memory_examples(name):
    words, memory, pointer, stack = MEMORY_EXAMPLES[name]
    live = before_memory_example(words)
    live.step()
    assert live.read(RAM + 0x100, 8) == pack(memory)
    assert (registers(live)[5], registers(live)[SP]) == (RAM + 0x100 + pointer, RAM + 0x104 + stack)


@pytest.mark.parametrize(
    ("words", "target"),
    [
        ([0x1361], 0x98082),
        ([0x1351, 0], 0x98082),
        ([0x1380, RAM + 0x104], 0x98082),
        ([0x139F, RAM + 0x104 - (CODE + 2)], 0x98082),
        ([0x1375], 0x20000),
    ],
)
def test_calla_reads_its_target_before_it_pushes(words, target):
    live = before_memory_example(words)
    live.step()
    assert live.pc == target
    assert live.read(RAM + 0x100, 4) == pack([CODE + 2 * len(words), 0])


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        ([0x0000], "opcode"),  # blank RAM
        ([0x1301], "opcode"),
        ([0x13A0, 0], "opcode"),
        ([0x1030, 5], "opcode"),  # rrc #5
        ([0x1800, 0x4405], "opcode"),  # the reserved size
        ([0x1840, 0x3C00], "opcode"),  # an extended jump
        ([0x15F5], "opcode"),  # pushm #16, r5
        ([0x4215, 0x2400], "unmapped"),
        ([0x4582, CODE], "unmapped"),
        ([0xD032, 0x0010], "peripheral"),  # CPUOFF
        ([0x8031, 0x0302], "stack"),
    ],
)
def test_errors(words, kind):
    with pytest.raises(_engine.Failure) as failure:
        start(words, stack_limit=RAM + 0x100).step()
    assert failure.value.args[:2] == (kind, CODE)


@pytest.mark.parametrize("change", [{"peripherals": "g2553"}, {"timings": ["classic"]}, {"trigger_pin": 8}])
def test_other_chips_are_refused(change):
    with pytest.raises(InputError, match=r"g2553|classic|no pin 8"):
        load_image(CHIP | change, [])


def test_every_first_word_runs_or_fails_cleanly():
    rng = random.Random(1)
    places = [0x4C0 + 2 * rng.randrange(24) for _ in range(9)] + [RAM + 1, RAM + 0x7FF, 0xFFFF, 0x160, 0x5CC]
    for first in range(0, 0x10000, 0x1000):
        slots = [
            [word, rng.choice((rng.getrandbits(16), *places)), *rng.sample(places, 2)]
            for word in range(first, first + 0x1000)
        ]
        live = start([word for slot in slots for word in slot])
        for index in range(len(slots)):
            if index % 8 == 0:
                live.registers = [rng.choice((*places, RAM + 0x400, 0xFFFFF)) for _ in live.registers]
            live.pc, before = CODE + 8 * index, live.cycles
            try:
                live.step()
            except _engine.Failure:
                continue
            assert 1 <= live.cycles - before <= 64
