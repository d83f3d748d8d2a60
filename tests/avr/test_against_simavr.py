"""State and ATmega2560 cycles agree with simavr, for single opcodes and for random programs."""

import random
import struct

import pytest

from ladderlab import _engine
from ladderlab.firmware.catalog import built_in_target
from ladderlab.rigs.sim.engine import load_image
from support.avr import RAM, power_on
from support.simavr import RAM_SIZE, State, build_simavr

RETI = 0x9518
# What an ATxmega128D4 must refuse, from the opcode map of the instruction set manual.
REFUSED = [
    "0000 0000 .... ....",  # apart from NOP
    "1001 00.. .... 0011",
    "1001 00.. .... 1000",
    "1001 00.. .... 1011",
    "1001 001. .... 01..",  # XCH, LAS, LAC, LAT
    "1001 010. .... 0100",
    "1001 010. .... 1011",  # DES
    "1001 0101 001. 1000",
    "1001 0101 01.. 1000",
    "1001 0101 1011 1000",
    "1001 0101 111. 1000",  # SPM
    "1001 010. 1... 1001",
    "1001 010. .1.. 1001",
    "1001 010. ..1. 1001",
    "1111 1... .... 1...",
    # The data register is half of the pointer that moves.
    "1001 00.1 101. 1101",
    "1001 00.1 101. 1110",
    "1001 00.1 110. 1001",
    "1001 00.1 110. 1010",
    "1001 00.1 111. 0001",
    "1001 00.1 111. 0010",
    "1001 0001 111. 01.1",
]


def opcodes(*patterns):
    found = set()
    for pattern in patterns:
        values = [0]
        for bit in pattern.replace(" ", ""):
            values = [2 * value + b for value in values for b in ((0, 1) if bit == "." else (int(bit),))]
        found.update(values)
    return found


def refused():
    return opcodes(*REFUSED) - {0}


def comparable():
    """All but the opcodes that mean something else on an ATmega2560: most I/O, RETI, SLEEP, BREAK, WDR."""
    any_io = opcodes("1011 .... .... ....", "1001 10.. .... ....")
    # 0x01 is plain storage on both chips. The others are RAMPZ, SPL, SPH and SREG.
    shared_io = opcodes("1011 .00. .... 0001", "1001 10.. 0000 1...", "1011 .11. .... 1011")
    shared_io |= opcodes("1011 .11. .... 1101", "1011 .11. .... 111.")
    return sorted(set(range(1 << 16)) - refused() - (any_io - shared_io) - {RETI, 0x9588, 0x9598, 0x95A8})


@pytest.fixture(scope="module")
def simavr(tmp_path_factory, missing):
    return build_simavr(tmp_path_factory.mktemp("simavr"), missing)


def random_state(rng, pc, ram=RAM):
    edges = [0, 0, 1, 0x0F, 0x10, 0x7F, 0x80, 0x81, 0xFE, 0xFF, 0xFF]
    data = bytes(rng.choice(edges) if rng.random() < 0.4 else rng.getrandbits(8) for _ in range(26))
    x, y, z, sp = (rng.randrange(ram + 0x80, ram + RAM_SIZE - 0x80) for _ in range(4))
    return State(
        pc, 0, rng.getrandbits(8), sp, 0, data + struct.pack("<3H", x, y, z), rng.randbytes(RAM_SIZE)
    )


def run_ours(live, steps, state, ram=RAM):
    live.pc, start = state.pc, live.cycles
    live.registers = [*state.registers, state.sreg, state.sp, state.rampz]
    live.write(ram, state.ram)
    for _ in range(steps):
        live.step()
    *registers, sreg, sp, rampz = live.registers
    return State(live.pc, live.cycles - start, sreg, sp, rampz, bytes(registers), live.read(ram, RAM_SIZE))


def compare(simavr, words, jobs):
    image = struct.pack(f"<{len(words)}H", *words).ljust(0x2400, b"\0")
    live = power_on(image, "atmega").live()
    for (steps, state), expected in zip(jobs, simavr(image, jobs), strict=True):
        ours = run_ours(live, steps, state)
        assert ours == expected, " ".join(f"{word:04x}" for word in words[state.pc // 2 :][: steps + 1])


def compare_singly(simavr, chosen, rng):
    """Each opcode is followed by an address, or by a long instruction if it skips."""
    skips = opcodes("0001 00.. .... ....", "1001 10.1 .... ....", "1111 11.. .... ....")
    for start in range(0, len(chosen), 16384):
        # The padding keeps every relative jump within the flash.
        words, jobs = [0] * 2048, []
        for opcode in chosen[start : start + 16384]:
            long = opcode in skips and rng.random() < 0.5
            jobs.append((1, random_state(rng, 2 * len(words))))
            words += [
                opcode,
                rng.choice([0x9100, 0x9300, 0x940C, 0x940E]) if long else RAM + rng.getrandbits(9),
            ]
        compare(simavr, words, jobs)


def test_opcodes_with_few_forms_and_a_sample_of_the_rest(simavr):
    rng, all_opcodes = random.Random(1), comparable()
    rare = opcodes("1001 0... .... ....", "1001 10.. .... ....", "0000 00.. .... ....")
    compare_singly(simavr, [op for op in all_opcodes if op in rare or rng.random() < 0.2], rng)


@pytest.mark.slow
def test_every_opcode_four_times(simavr):
    compare_singly(simavr, comparable() * 4, random.Random(2))


def test_random_programs(simavr):
    """Flags pass from one instruction to the next in forms that a single step never reads back."""
    rng = random.Random(3)
    families = [
        *(f"{high:04b} {low:02b}.. .... ...." for high in range(3) for low in range(4)),
        *(f"{high:04b} .... .... ...." for high in (3, 4, 5, 6, 7, 14)),
        "1001 010. .... 0...",
        "1001 010. .... 1010",
        "1001 0100 .... 1000",
        "1001 011. ..00 ....",
        "1001 11.. .... ....",
        "1001 00.. .... 1...",
        "10.0 .... .... ....",
        "1011 .11. .... 1111",
        "1111 1... .... 0...",
        *["1111 0.00 0000 ...."] * 6,
    ]
    # Pointers must stay in RAM, so nothing names r26 to r31 as its destination.
    groups = ["000. ...1", "0010 ...1", "1... ...1", "0011 ....", "01.. ....", "1110 ...."]
    pointers = opcodes(*(f"{group} {register} ...." for group in groups for register in ("101.", "11..")))
    # simavr 1.6 takes these forms of ADIW and SBIW for two words long when it skips them.
    allowed = set(comparable()) - pointers - opcodes("1001 011. .... 11..")
    pools = [sorted(opcodes(family) & allowed) for family in families]
    words = [rng.choice(rng.choice(pools)) for _ in range(60_000)]
    compare(simavr, words, [(rng.randrange(2, 30), random_state(rng, 20 * i)) for i in range(5900)])


# Each chip's target, flash and start of RAM, and the opcodes that only a larger chip has.
FAR = ["1001 010. .... 11.."]
ELPM, EIJMP = ["1001 000. .... 011.", "1001 0101 1101 1000"], ["1001 010. 0001 1001"]
ATMEGAS = {
    "atmega8": ("atmega-avr4", 8 << 10, 0x60, FAR + ELPM + EIJMP),
    "atmega328p": ("atmega-avr5", 32 << 10, 0x100, ELPM + EIJMP),
    "atmega128": ("atmega-avr51", 128 << 10, 0x100, EIJMP),
    "atmega2560": ("atmega-avr6", 256 << 10, 0x200, []),
}


def atmega(chip, words):
    """The image, and a machine that has it."""
    target, flash, ram, _ = ATMEGAS[chip]
    image = struct.pack(f"<{len(words)}H", *words).ljust(0x2000, b"\0")
    table = {**built_in_target(target).chip, "flash": [0, flash], "ram": [ram, RAM_SIZE]}
    return image, load_image(table, [(0, image)]).live()


@pytest.mark.parametrize("rounds", [1, pytest.param(10, marks=pytest.mark.slow)])
@pytest.mark.parametrize("chip", ATMEGAS)
def test_the_atmegas(simavr, chip, rounds):
    """Half of the opcodes are those in which the families differ. Half of the addresses are of registers."""
    rng, (_, flash, ram, lacking) = random.Random(4), ATMEGAS[chip]
    unmodelled = opcodes("1011 .00. .... 0001", "1001 10.. .... ....")
    if flash <= 64 << 10:
        unmodelled |= opcodes("1011 .11. .... 1011")
    allowed = {*comparable(), RETI} - opcodes(*lacking) - unmodelled
    families = ["1001 010. 000. 100.", "1001 0101 110. 1000", "110. .... .... ....", "1011 .... .... ...."]
    families += [*FAR, "1001 00.. .... 0000", "1001 00.. .... ....", "10.0 .... .... ...."]
    pools = [pool for family in families if (pool := sorted(opcodes(family) & allowed))]
    pools += [sorted(allowed)] * len(pools)
    for _ in range(rounds):
        words, jobs = [], []
        while len(words) < 4000:
            jobs.append((1, random_state(rng, 2 * len(words), ram)))
            mapped = rng.choice([rng.randrange(32), 0x5D, 0x5E, 0x5F])
            words += [rng.choice(rng.choice(pools)), rng.choice([ram + rng.getrandbits(9), mapped])]
        image, live = atmega(chip, words)
        for (steps, state), expected in zip(jobs, simavr(image, jobs, chip, ram), strict=True):
            opcode = words[state.pc // 2]
            try:
                ours = run_ours(live, steps, state, ram)
            except _engine.Failure as failure:
                # A write to half of SP can complete one to the other half, which is then checked.
                assert failure.args[0] == "stack"  # noqa: PT017
                continue
            if (
                opcode >> 13 == 0b110
            ):  # Every chip wraps a relative jump round its flash, but ours only the smallest.
                ours = ours if chip == "atmega8" else ours._replace(pc=ours.pc % flash)
                expected = expected._replace(pc=expected.pc % flash)
            assert ours == expected, f"{opcode:04x} {words[state.pc // 2 + 1]:04x}"


@pytest.mark.parametrize("chip", list(ATMEGAS)[:3])
def test_a_small_atmega_refuses_what_only_larger_ones_have(chip):
    lacking = sorted(opcodes(*ATMEGAS[chip][3]) - refused())
    _, live = atmega(chip, lacking)
    for index in range(len(lacking)):
        live.pc = 2 * index
        with pytest.raises(_engine.Failure, match="only an AVR with more flash"):
            live.step()


def test_exactly_the_undefined_opcodes_are_refused():
    found = set()
    for start in (0, 1 << 15):
        live = power_on(struct.pack("<32768H", *range(start, start + (1 << 15)))).live()
        for i in range(1 << 15):
            live.pc = 2 * i
            try:
                live.step()
            except _engine.Failure as failure:
                if failure.args[0] == "opcode":
                    found.add(start + i)
    assert found == refused()
