"""What simavr cannot check: XMEGA cycles, the peripherals, and errors."""

import random
import struct

import pytest

from ladderlab import _engine
from ladderlab.core.errors import InputError
from ladderlab.rigs.sim.engine import load_image
from support.avr import RAM, SP, assemble, power_on, run_through, xmega

# ATmega2560 and XMEGA, from the AVR instruction set manual. Registers are zero, and X, Y, Z point into RAM.
CYCLES = {
    **dict.fromkeys(["add r1, r2", "movw r2, r4", "ldi r16, 1", "in r0, 0x3f", "out 1, r0", "nop"], (1, 1)),
    **dict.fromkeys(["mul r1, r2", "fmuls r16, r17", "adiw r24, 1", "pop r0", "ijmp", "eijmp"], (2, 2)),
    **dict.fromkeys(["lpm", "elpm r0, Z+", "jmp 0"], (3, 3)),
    **dict.fromkeys(["icall", "eicall", ".short 0xd000"], (4, 3)),  # the last is RCALL
    "call 0": (5, 4),
    **dict.fromkeys(["ret", "reti"], (5, 5)),
    **dict.fromkeys(["ld r0, X", "ld r0, Y", "ld r0, Z", "ld r0, X+", "ld r0, Z+"], (2, 2)),
    **dict.fromkeys(["ld r0, -X", "ld r0, -Y", "ldd r0, Y+1", "ldd r0, Z+32", "lds r0, 0x2000"], (2, 3)),
    **dict.fromkeys(["st X, r0", "st Y, r0", "st Z+, r0", "push r0", "sbi 1, 0", "cbi 1, 0"], (2, 1)),
    **dict.fromkeys(["st -X, r0", "std Y+1, r0", "sts 0x2000, r0", "lds r0, 0x600"], (2, 2)),
    "clr r26; ldi r27, 6; ld r0, X": (4, 3),
    "clr r28; ldi r29, 6; ldd r0, Y+4": (4, 4),
    ".short 0xc000": (2, 2),  # RJMP
    ".short 0xf000": (1, 1),  # BRCS
    ".short 0xf400": (2, 2),  # BRCC
    "sbrs r0, 0": (1, 1),
    "sbrc r0, 0; nop": (2, 2),
    "cpse r0, r1; lds r0, 0": (3, 3),
    "sbrc r0, 0; adiw r24, 12": (2, 2),
    "sbis 1, 0": (1, 2),
    "sbic 1, 0; nop": (2, 3),
    "sbic 1, 0; jmp 0": (3, 4),
}


def test_cycles_follow_the_manual():
    counted = {}
    for text, code in zip(CYCLES, assemble(*CYCLES), strict=True):
        counted[text] = ()
        for timing in ("atmega", "xmega"):
            live = power_on(code, timing).live()
            live.registers = [*bytes(26), *struct.pack("<3H", *[RAM + 8] * 3), 0, RAM + 99]
            live.step()
            if ";" in text:
                run_through(live, code)
            counted[text] += (live.cycles,)
    assert counted == CYCLES


def store(address, value):
    return f"ldi r16, {value}; sts {address}, r16;"


SETUP = {
    "oscillator": store(0x50, 9),
    "unlock": store(0x34, 0xD8),
    "clock": store(0x40, 3),
    "pins": store(0x641, 8),
    "baud": store(0x8A6, 1),
    "enable": store(0x8A4, 0x18),
}
ECHO = "lds r17, 0x8a1; lds r17, 0x8a0; sts 0x8a0, r17; lds r17, 0x8a1; .short 0xcffd"


def echo(**changes):
    (code,) = assemble("".join({**SETUP, **changes}.values()) + ECHO)
    sent, *_, failures = power_on(code).live().exchange(b"A", 1000)
    return sent, failures


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"unlock": store(0x34, 0xD8) + "nop;"},
        {"baud": store(0x8A6, 3), "enable": store(0x8A4, 0x1C)},
        {"baud": store(0x8A6, 16) + store(0x8A7, 0xC0)},
    ],
)
def test_a_well_set_usart_echoes(changes):
    sent, failures = echo(**changes)
    assert (bytes(sent[0]), failures) == (b"A", {})


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"oscillator": ""}, "clock source is off"),
        ({"unlock": ""}, "CLK_CTRL is locked"),
        ({"unlock": store(0x34, 0xD8) + "nop; nop;"}, "CLK_CTRL is locked"),
        ({"oscillator": store(0x50, 8)}, "oscillator that is in use"),
        ({"clock": ""}, "scope's clock"),
        ({"pins": ""}, "TX pin"),
        ({"pins": store(0x641, 12)}, "RX pin"),
        ({"baud": store(0x8A6, 11)}, "not 230400"),
        ({"format": store(0x8A5, 0x23)}, "8N1"),
        ({"enable": ""}, "USART is off"),
        ({"enable": store(0x8A4, 0x08)}, "receiver is off"),
        ({"enable": store(0x8A4, 0x10)}, "transmitter is off"),
        ({"interrupts": store(0x8A3, 0x10)}, "interrupts"),
    ],
)
def test_a_setting_that_would_fail_on_the_board_is_an_error(changes, complaint):
    kind, _, message = echo(**changes)[1][0]
    assert kind == "peripheral"
    assert complaint in message


@pytest.mark.parametrize(("direction", "cycles"), [(1, 5), (2, 0)])
def test_the_trigger_needs_its_pin_to_be_an_output(direction, cycles):
    pulse = store(0x601, direction) + store(0x605, 1) + "nop; nop;" + store(0x606, 1)
    (code,) = assemble("".join(SETUP.values()) + pulse + ECHO)
    assert power_on(code).live().exchange(b"", 1000)[3][0] == cycles


def set_stack(first, second):
    return f"ldi r16, {first[1]}; out {first[0]}, r16; ldi r16, {second[1]}; out {second[0]}, r16;"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("lds r0, 0x4000", "unmapped"),
        ("sts 0x1fff, r0", "unmapped"),
        ("sts 0x800, r0", "unmapped"),
        ("pop r0", "unmapped"),
        ("ldi r16, 3; out 0x3b, r16; elpm", "unmapped"),
        (set_stack((0x3D, 0x7E), (0x3E, 0x30)), "stack"),
        (set_stack((0x3E, 0x30), (0x3D, 0x7E)), "stack"),
        (set_stack((0x3D, 0x80), (0x3E, 0x30)) + "push r0; push r0", "stack"),
        (set_stack((0x3D, 0x81), (0x3E, 0x30)) + "call 0", "stack"),
    ],
)
def test_bad_accesses_are_errors(text, kind):
    (code,) = assemble(text)
    with pytest.raises(_engine.Failure) as failure:
        run_through(power_on(code, stack_limit=0x3080).live(), code)
    assert failure.value.args[0] == kind


@pytest.mark.parametrize("order", [1, -1])
def test_a_half_written_stack_pointer_is_no_overflow(order):
    down, up = [(0x3D, 0x00), (0x3E, 0x31)][::order], [(0x3D, 0xF0), (0x3E, 0x30)][::order]
    (code,) = assemble(set_stack(*down) + set_stack(*up) + set_stack(*down))
    assert run_through(power_on(code, stack_limit=0x3080).live(), code).registers[SP] == 0x3100


@pytest.mark.parametrize("timing", ["xmega", "atmega"])
def test_random_bytes_run_or_fail_cleanly(timing):
    rng, kinds = random.Random(4), set()
    live = power_on(rng.randbytes(0x20000), timing).live()
    for _ in range(20_000):
        live.pc = 2 * rng.getrandbits(16)
        pointers = [rng.choice([rng.randrange(0x900), RAM + rng.getrandbits(13), 0xFFFF]) for _ in range(4)]
        live.registers = [*rng.randbytes(26), *struct.pack("<3H", *pointers[:3]), 0, pointers[3]]
        kinds.update(kind for kind, _, _ in live.exchange(b"", 200)[-1].values())
    assert kinds == {"opcode", "unmapped", "peripheral", "cycle-limit"}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"peripherals": "stm32f0"}, "peripherals"),
        ({"timings": ["m0"]}, "timing"),
        ({"ram": [0x200, 0x2000]}, "RAM"),
        ({"flash": [0, 0x1000000]}, "flash"),
        ({"trigger_pin": 12}, "no pin 12"),
    ],
)
def test_a_chip_that_is_not_modelled_is_refused(change, complaint):
    with pytest.raises(InputError, match=complaint):
        load_image({**xmega().chip, **change}, [(0, bytes(2))])
