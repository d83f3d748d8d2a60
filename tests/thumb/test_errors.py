"""What would fail on silicon fails here, by name."""

import random

import pytest

from ladderlab import _engine
from ladderlab.core.errors import InputError
from ladderlab.rigs.sim.engine import load_image
from support.thumb import CHIPS, FLASH, RAM, RAM_BYTES, SP, assemble, assemble_each, powered


def failure(machine, start, steps=200):
    machine.pc = start
    with pytest.raises(_engine.Failure) as caught:  # noqa: PT012
        for _ in range(steps):
            machine.step()
    kind, _, message = caught.value.args
    return f"{kind}: {message}"


@pytest.mark.parametrize(
    ("core", "line", "expected"),
    [
        ("m4", "udf #1", "opcode: the opcode de01 is undefined"),
        ("m4", ".short 0xFBA1, 0x0002", "opcode: the opcode fba1 0002 is undefined or unpredictable"),
        ("m4", "bkpt #0", "is a breakpoint"),
        ("m4", "svc #0", "supervisor call"),
        ("m4", "wfi", "waits for an interrupt"),
        ("m4", "vadd.f32 s0, s1, s2", "floating-point arithmetic"),
        ("m4", "movs r0, #2; msr control, r0", "not modelled"),
        ("m4", "bx r5", "leaves Thumb state"),
        ("m4", "ldr r0, [r0]", "unmapped: a read of the unmapped address 0x0"),
        ("m4", "adds r5, #2; ldm r5, {r0, r1}", "misaligned: a misaligned 4-byte access at 0x20000002"),
        ("m4", "adds r5, #1; strd r0, r1, [r5]", "misaligned"),
        ("m4", "adds r5, #2; vldr s0, [r5]", "misaligned"),
        ("m0", "adds r5, #2; ldr r0, [r5]", "misaligned"),
        ("m0", "adds r5, #1; strh r0, [r5]", "misaligned: a misaligned 2-byte access"),
    ],
)
def test_instruction(core, line, expected):
    machine = powered(core, assemble(line))
    machine.registers = [0, 0, 0, 0, 0, RAM]
    assert expected in failure(machine, FLASH)


def test_the_m0_refuses_thumb2():
    lines = [
        "it eq; moveq r0, r1",
        "cbz r0, 1f; nop; 1:",
        "movw r0, #1",
        "umull r0, r1, r2, r3",
        "b.w 1f; 1:",
    ]
    lines += ["udiv r0, r1, r2", "ldr.w r0, [r1]", "vmov s0, r0", "mrs r0, basepri", "nop.w", "cpsid f"]
    code, spans = assemble_each(lines)
    for line, (start, _) in zip(lines, spans, strict=True):
        assert "Thumb-2" in failure(powered("m0", code), start, steps=1), line


@pytest.mark.parametrize(
    "line", ["sub sp, #68", "sub sp, #60; push {r0, r1}", "mov sp, r0", "str r0, [sp, #-68]!"]
)
def test_a_stack_that_reaches_the_data(line):
    machine = load_image(CHIPS["m4"], [(FLASH, assemble(line))], stack_limit=RAM + 64).live()
    machine.registers = [RAM] * SP + [RAM + 128]
    assert failure(machine, FLASH).startswith("stack")


def test_the_fpu_is_off_after_reset():
    machine = load_image(CHIPS["m4"], [(FLASH, assemble("vmov s0, r0"))]).live()
    assert "CPACR" in failure(machine, FLASH)


# Address and value, by family.
START_UP = {
    "oscillator": {"m0": (0x4002_1000, 0x5_0001), "m4": (0x4002_3800, 0x5_0001)},
    "clock source": {"m0": (0x4002_1004, 1), "m4": (0x4002_3808, 1)},
    "port clock": {"m0": (0x4002_1014, 1 << 17), "m4": (0x4002_3830, 1)},
    "uart clock": {"m0": (0x4002_1018, 1 << 14), "m4": (0x4002_3844, 1 << 4)},
    "modes": {"m0": (0x4800_0000, 0x0128_0000), "m4": (0x4002_0000, 0x0128_0000)},
    "functions": {"m0": (0x4800_0024, 0x110), "m4": (0x4002_0024, 0x770)},
    "baud": {"m0": (0x4001_380C, 32), "m4": (0x4001_1008, 32)},
    "enable": {"m0": (0x4001_3800, 0xD), "m4": (0x4001_100C, 0x200C)},
    "trigger up": {"m0": (0x4800_0018, 1 << 12), "m4": (0x4002_0018, 1 << 12)},
    "send": {"m0": (0x4001_3828, 0x5A), "m4": (0x4001_1004, 0x5A)},
    "trigger down": {"m0": (0x4800_0018, 1 << 28), "m4": (0x4002_0018, 1 << 28)},
}


def storing(core, stores):
    """A machine that makes these stores and then meets a breakpoint."""
    table = b"".join(word.to_bytes(4, "little") for store in stores for word in store)
    code = assemble("1: ldm r5!, {r0, r1}; str r1, [r0]; subs r2, #1; bne 1b; bkpt #0")
    machine = load_image(CHIPS[core], [(FLASH, code)], ram=[(RAM, table)]).live()
    machine.pc, machine.registers = FLASH, [0, 0, len(stores), 0, 0, RAM]
    return machine


@pytest.mark.parametrize(("core", "loop_cycles"), [("m0", 3 + 2 + 1 + 3), ("m4", 3 + 1 + 1 + 3)])
def test_a_whole_start_up_reaches_the_pins(core, loop_cycles):
    machine = storing(core, [step[core] for step in START_UP.values()])
    sent, lengths, _, trigger_cycles, *_ = machine.exchange(b"", 1000)
    assert (bytes(sent[0, : lengths[0]]), trigger_cycles[0]) == (b"\x5a", 2 * loop_cycles)


@pytest.mark.parametrize("core", ["m0", "m4"])
@pytest.mark.parametrize(
    ("left_out", "expected"),
    [
        ("oscillator", "the external clock is selected before it is on"),
        ("clock source", "its own oscillator"),
        ("port clock", "GPIOA is used before its clock is on"),
        ("uart clock", "USART1 is used before its clock is on"),
        ("modes", "PA9 is not set to alternate function"),
        ("functions", "PA9 is not set to alternate function"),
        ("baud", "baud rate"),
        ("enable", "its transmitter is off"),
    ],
)
def test_a_missing_step_of_the_start_up_is_named(core, left_out, expected):
    machine = storing(core, [step[core] for name, step in START_UP.items() if name != left_out])
    assert expected in failure(machine, FLASH)


@pytest.mark.parametrize(
    ("store", "expected"),
    [((0x4002_3C00, 5), "wait states"), ((0x4002_3800, 1 << 24), "PLL"), ((0x4800_0000, 0), "unmapped")],
)
def test_what_is_not_modelled_is_refused(store, expected):
    assert expected in failure(storing("m4", [store]), FLASH)


@pytest.mark.parametrize("change", [{"timings": ["m0"]}, {"peripherals": "xmega"}, {"trigger_pin": 16}])
def test_an_impossible_chip_is_refused(change):
    with pytest.raises(InputError, match="cannot simulate"):
        load_image({**CHIPS["m4"], **change}, [(FLASH, bytes(8))])


@pytest.mark.parametrize("core", ["m0", "m4"])
def test_random_bytes_never_panic(core):
    """A panic is a BaseException, and so fails the test."""
    rng, kinds = random.Random(1), set()
    origin = powered(core, rng.randbytes(1 << 19))
    places = [RAM + 256, RAM + RAM_BYTES, FLASH + 65, 0xFFFF_FFFF, 0xFFFF_FFFC, 0, 1, 0x8000_0000]
    places += [step[core][0] for step in START_UP.values()]
    for _ in range(40_000):
        machine = origin.snapshot()
        machine.pc, machine.registers = FLASH + 2 * rng.randrange(1 << 18), rng.choices(places, k=21)
        kinds |= {kind for kind, _, _ in machine.exchange(b"\1", 300)[-1].values()}
    assert kinds == {"opcode", "unmapped", "misaligned", "peripheral", "cycle-limit"}
