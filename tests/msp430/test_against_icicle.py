"""Random instructions, MSP430X included, beside icicle-emu. It knows no cycles and no multiplier."""

from functools import partial

import pytest

from support import msp430_random as makers
from support.msp430 import PC, SLOT, SP, SR, WINDOW, C, N, V

NAMES = {SP: "SP", SR: "SR"} | {number: f"R{number}" for number in range(4, 16)}

# Where icicle 0.0.11 contradicts TI's manual. mspdebug checks the classic instructions among these, and
# test_instructions.py has worked examples of the others.
CLASSIC = [
    ("status", None),  # It changes flags before it reads SR.
    ("increment, reused", None),  # It increments too late.
    ("addc", C | V),
    ("subc", C | V),
    ("rrc", V),
]
# With one operand it forgets to increment, or does so twice, and it pushes before it reads the stack.
SINGLE = [*CLASSIC, ("increment", None), ("push, sp", None), ("call, sp", None), ("call, symbolic", None)]
WIDE = [("a", N | V), ("rrc, a", None), ("rra, a", None)]  # It looks for the sign at bit 31.
SXT = [("sxt, register", None)]  # It stops at bit 15.

FORMS = {
    "two operands": (makers.two_operands, CLASSIC),
    "one operand": (makers.one_operand, SINGLE + SXT),
    "jump": (makers.jump, []),
    "branch": (makers.branch, [("increment", None)]),
    "reti": (makers.reti, []),
    "reta": (makers.reta, []),
    "calla": (makers.calla, [(tag, None) for tag in ("sp", "increment", "symbolic", "absolute")]),
    "pushm and popm": (makers.push_or_pop_many, []),
    "address": (makers.address_instruction, [("arithmetic", N | V | C), ("reused", None)]),
    "shift": (makers.short_shift, [("rra, a", None), ("rra", N), ("rla", N | V)]),
    "repeated": (makers.repeated, CLASSIC + WIDE),
    # Bit 8 of the extension word is an address bit here, but it takes it for ZC.
    "extended": (
        partial(makers.two_operands, extended=True),
        [*CLASSIC, *WIDE, ("bit 8", None), ("mov, a", None), ("indirect, reused", None)],
    ),
    "extended, one operand": (
        partial(makers.one_operand, extended=True),
        [*SINGLE, *SXT, ("a", None), ("swpb, register", None), ("push", None)],
    ),
}


def on_icicle(icicle, cases):
    vm = icicle.Icicle("msp430", jit=False)
    code, ram = cases[0].pc, cases[0].ram
    vm.mem_map(code, 0x7000, icicle.MemoryProtection.ExecuteReadWrite)
    vm.mem_map(ram, 0x1000, icicle.MemoryProtection.ReadWrite)
    vm.mem_write(code, makers.image(cases))
    # It decodes its very first instruction as if in the low 64 KB, so let that be a filler.
    vm.pc = code + SLOT - 2
    vm.step(1)
    for case in cases:
        for number, value in case.values.items():
            vm.reg_write(NAMES[number], value)
        vm.mem_write(ram, case.memory)
        vm.pc = case.pc
        vm.step(1)
        values = {number: vm.reg_read(name) & 0xFFFFF for number, name in NAMES.items()}
        yield values | {PC: vm.pc & 0xFFFFF}, vm.mem_read(ram, WINDOW)


@pytest.mark.parametrize("page", [0, 5])
@pytest.mark.parametrize("form", FORMS)
def test_random_instructions(form, page, missing):
    try:
        import icicle
    except ImportError:
        missing("icicle-emu")
    maker, blind_spots = FORMS[form]
    cases = makers.draw(maker, 500, page=page, bits=20)
    assert makers.compare(cases, on_icicle(icicle, cases), blind_spots) > 120
