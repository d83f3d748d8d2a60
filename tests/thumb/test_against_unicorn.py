"""Registers, flags, memory and the PC, against another emulator."""

import random
from collections import Counter

import pytest

from ladderlab import _engine
from support.thumb import (
    ARMV8,
    COMPUTATIONS,
    CONDITIONS,
    FLAGS,
    FLASH,
    FPU,
    M33,
    RAM,
    RAM_BYTES,
    SP,
    TRANSFERS,
    assemble_each,
    powered,
    random_word,
)

MEMORY = random.Random(0).randbytes(RAM_BYTES)
FLAG_FIELDS = ((31, 1), (30, 1), (29, 1), (28, 1), (27, 1), (16, 15))

WITH_DSP = ("m4", "m33")
# Unicorn has no Cortex-M23. All its instructions are the M33's too.
MODELS = {"m23": "m33"}

# Bit patterns that reach each table of the decoder. "x" is random.
NARROW = ["xxxxxxxxxxxxxxxx", "01000xxxxxxxxxxx", "1011xxxxxxxxxxxx"]
WIDE = [
    "1110100xx0xxxxxx xx0xxxxxxxxxxxxx",
    "1110100xx1xxxxxx xxxxxxxx000xxxxx",
    "111010001101xxxx 11110000000xxxxx",
    "1110101xxxxxxxxx 0xxxxxxxxxxxxxxx",
    "1110110xxxxxxxxx xxxx101x000xxxxx",
    "11101100010xxxxx xxxx101x00x1xxxx",
    "1110111000xxxxxx xxxx101xx0010000",
    "111011101x11xxxx xxxx10100xx0xxxx",
    "11110x0xxxxxxxxx 0xxxxxxxxxxxxxxx",
    "11110x1xxxx0xxxx 0xxxxxxxxxxxxxxx",
    "11110xxxxxxxxxxx 1xxxxxxxxxxxxxxx",
    "1111100x0xxxxxxx xxxxxxxxxxxxxxxx",
    "1111100x0xxxxxxx xxxx000000xxxxxx",
    "1111100x1xxxxxxx xxxx000xxxxxxxxx",
    "111110100xxxxxxx 1111xxxxx0xxxxxx",
    "111110101xxxxxxx 1111xxxxxxxxxxxx",
    "111110110xxxxxxx xxxxxxxx00xxxxxx",
    "111110111xxxxxxx xxxxxxxxxxxxxxxx",
    "111110111xx0xxxx xxxxxxxx0xx0xxxx",
    "111xxxxxxxxxxxxx xxxxxxxxxxxxxxxx",
]
ORDERED = ["11101000110xxxxx xxxx11111xxx1111"]
WITHOUT_FPU_OR_DSP = [*WIDE[:4], *WIDE[8:14], "111110111xx0xxxx xxxxxxxx0000xxxx"]
BASELINE = [
    "11110x10x100xxxx 0xxxxxxxxxxxxxxx",
    "11110xxxxxxxxxxx 1xx1xxxxxxxxxxxx",
    "1111101110x1xxxx 1111xxxx1111xxxx",
    "111010000101xxxx xxxx11110000xxxx",
]


class Oracle:
    def __init__(self, unicorn, core, code):
        self.unicorn, arm = unicorn, unicorn.arm_const
        self.uc = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        self.uc.ctl_set_cpu_model(getattr(arm, f"UC_CPU_ARM_CORTEX_{MODELS.get(core, core).upper()}"))
        self.uc.mem_map(FLASH, 0x10_0000)
        self.uc.mem_write(FLASH, code.ljust(0x10_0000, b"\xff"))
        self.uc.mem_map(RAM, RAM_BYTES)
        self.core = [*(arm.UC_ARM_REG_R0 + i for i in range(13)), arm.UC_ARM_REG_SP, arm.UC_ARM_REG_LR]
        self.fpu = [arm.UC_ARM_REG_S0 + i for i in range(32)] if core in WITH_DSP else []
        self.status, self.pc = arm.UC_ARM_REG_XPSR_NZCVQG, arm.UC_ARM_REG_PC
        self.whole_status = arm.UC_ARM_REG_XPSR
        self.clean = self.uc.context_save()

    def run(self, registers, start, end=None):
        """One instruction, or all up to `end`. Gives the registers, the PC and RAM."""
        uc = self.uc
        uc.context_restore(self.clean)
        uc.mem_write(RAM, MEMORY)
        for name, value in zip([*self.core, *self.fpu], registers[:FLAGS] + registers[FPU:], strict=False):
            uc.reg_write(name, value)
        uc.reg_write(
            self.status, sum(v << at for v, (at, _) in zip(registers[FLAGS:FPU], FLAG_FIELDS, strict=True))
        )
        try:
            uc.emu_start(start | 1, end or 0, count=0 if end else 1)
        except self.unicorn.UcError as error:
            # Unicorn looks at the target of a jump before it stops.
            if uc.reg_read(self.pc) == start:
                return str(error)
        status = uc.reg_read(self.whole_status)
        values = [*map(uc.reg_read, self.core), *(status >> at & mask for at, mask in FLAG_FIELDS)]
        # Unicorn lets some instructions set the two bits that the stack pointer does not have.
        values[SP] &= ~3
        values += map(uc.reg_read, self.fpu) if self.fpu else registers[FPU:]
        return values, uc.reg_read(self.pc), bytes(uc.mem_read(RAM, RAM_BYTES))


@pytest.fixture
def unicorn(missing):
    try:
        import unicorn
    except ImportError:
        missing("unicorn")
    return unicorn


def random_registers(rng, core, pointers):
    def pointer():
        return RAM + RAM_BYTES // 2 + rng.randrange(-64, 64) * rng.choice((1, 4, 4, 4))

    def value():
        return (
            rng.choice((pointer(), pointer(), pointer(), rng.randrange(64))) if pointers else random_word(rng)
        )

    registers = [value() for _ in range(FLAGS)]
    registers[SP] = pointer() & ~3
    flags = [rng.getrandbits(1) for _ in range(4)]
    flags += [rng.getrandbits(1), rng.getrandbits(4)] if core in WITH_DSP else [0, 0]
    return registers + flags + [rng.getrandbits(32) for _ in range(32)]


def state(machine):
    return machine.registers, machine.pc, machine.read(RAM, RAM_BYTES)


def random_encoding(rng, pattern):
    halves = ("".join(rng.choice("01") if bit == "x" else bit for bit in half) for half in pattern.split())
    return b"".join(int(half, 2).to_bytes(2, "little") for half in halves)


def unicorn_can_judge(encoding):
    first, second = int.from_bytes(encoding[:2], "little"), int.from_bytes(encoding[2:], "little")
    # It cannot step an IT alone, and stops at hints.
    if_then_or_hint = first >> 8 == 0xBF
    # It checks the address of a STREX that is bound to fail, which the manual leaves open.
    store_exclusive = first & 0xFF70 == 0xE840
    # It refuses a list of one register, which clang assembles.
    short_list = first & 0xFE40 == 0xE800 and second.bit_count() == 1
    return not (if_then_or_hint or store_exclusive or short_list)


def compare_random_encodings(unicorn, core, patterns, count, seed):
    rng = random.Random(seed)
    cases = [(pattern, random_encoding(rng, pattern)) for pattern in patterns for _ in range(count)]
    # Ten bytes each, so that every other one starts in the middle of a word.
    code = b"".join(encoding.ljust(10, b"\0") for _, encoding in cases)
    origin, oracle, compared = powered(core, code, MEMORY), Oracle(unicorn, core, code), Counter()
    oracle.uc.mem_write(FLASH + len(code), origin.read(FLASH + len(code), 2))
    for i, (pattern, encoding) in enumerate(cases):
        if not unicorn_can_judge(encoding):
            continue
        for pointers in (False, True):
            machine, start = origin.snapshot(), FLASH + 10 * i
            machine.pc, machine.registers = start, (registers := random_registers(rng, core, pointers))
            try:
                machine.step()
            except _engine.Failure:
                continue
            assert state(machine) == oracle.run(registers, start), f"{encoding.hex()} at {start:#x}"
            compared[pattern] += 1
    assert all(compared[pattern] > count // 20 for pattern in patterns), compared


@pytest.mark.parametrize(("core", "patterns", "count"), [("m0", NARROW, 1500), ("m4", NARROW + WIDE, 600)])
def test_random_encodings(unicorn, core, patterns, count):
    compare_random_encodings(unicorn, core, patterns, count, seed=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("core", "patterns"),
    [("m3", WITHOUT_FPU_OR_DSP), ("m23", BASELINE + ORDERED), ("m33", WIDE + ORDERED)],
)
def test_random_encodings_on_the_cores_without_a_board(unicorn, core, patterns):
    compare_random_encodings(unicorn, core, NARROW + patterns, 500, seed=8)


@pytest.mark.parametrize("condition", ["", "cs"])
def test_what_armv8_adds(unicorn, condition):
    lines = [line.replace("?", condition) for line in ARMV8]
    compare_snippets(unicorn, random.Random(9), lines, 10, "m33", flags=M33)


def test_the_m3s_multiplications(unicorn):
    lines = [
        line for line in COMPUTATIONS if line.startswith(("mla?", "mls?")) or line[1:5] in ("mull", "mlal")
    ]
    lines = [line.replace("?", it) for line in lines if line.index("?") <= 5 for it in ("", "cs")]
    assert len(lines) == 12
    compare_snippets(unicorn, random.Random(10), lines, 40, "m3")


@pytest.mark.slow
@pytest.mark.parametrize("seed", [2, 3, 4])
def test_many_random_encodings(unicorn, seed):
    compare_random_encodings(unicorn, "m4", NARROW + WIDE, 4000, seed)


@pytest.mark.parametrize("conditional", [False, True])
def test_every_instruction_that_the_assembler_knows(unicorn, conditional):
    rng = random.Random(5)
    lines = [line.replace("?", rng.choice(CONDITIONS) * conditional) for line in COMPUTATIONS + TRANSFERS]
    compare_snippets(unicorn, rng, lines, 6 if conditional else 25)


def test_blocks_of_up_to_four_conditional_instructions(unicorn):
    rng, lines = random.Random(6), []
    single = [line for line in COMPUTATIONS + TRANSFERS if ";" not in line]
    for _ in range(300):
        first = rng.randrange(len(CONDITIONS))
        sides = [0, *(rng.randrange(2) for _ in range(rng.randrange(4)))]
        block = [rng.choice(single).replace("?", CONDITIONS[first ^ side]) for side in sides]
        lines.append(";".join([f"i{''.join('te'[side] for side in sides)} {CONDITIONS[first]}", *block]))
    compare_snippets(unicorn, rng, lines, 6)


def test_jumps(unicorn):
    jumps = [
        "adr.w r0, 1f; adds r0, #1; bx r0",
        "adr.w r0, 1f; adds r0, #1; blx r0",
        "adr.w r0, 1f; mov pc, r0",
        "movs r0, #2; add pc, r0; nop",
        "adr.w r0, 1f; adds r0, #1; str r0, [r5]; ldr pc, [r5], #4",
        "adr.w r0, 1f; adds r0, #1; push {r0}; push {r1}; pop {r2, pc}",
        "movs r0, #1; tbb [pc, r0]; .byte 0, 2",
        "movs r0, #1; tbh [pc, r0, lsl #1]; .short 0, 3",
        "bl 1f",
        "cbz r6, 1f",
        "cbnz r6, 1f",
        *(f"b{condition}{width} 1f" for condition in CONDITIONS for width in ("", ".w")),
    ]
    compare_snippets(unicorn, random.Random(7), [f"{jump}; movs r7, #9; 1: nop" for jump in jumps], 12)


def compare_snippets(unicorn, rng, lines, repeats, core="m4", **assembling):
    code, spans = assemble_each(lines, **assembling)
    origin, oracle = powered(core, code, MEMORY), Oracle(unicorn, core, code)
    for line, (start, end) in zip(lines, spans, strict=True):
        for _ in range(repeats):
            registers = random_registers(rng, core, pointers=False)
            registers[5:7] = RAM + 1024 + 4 * rng.randrange(64), rng.randrange(4)
            machine = origin.snapshot()
            machine.pc, machine.registers = start, registers
            while machine.pc != end:
                machine.step()
            assert state(machine) == oracle.run(registers, start, end), line
