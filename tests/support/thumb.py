"""Bare Cortex-M chips that run a few lines of assembly, and Unicorn to hold them against."""

import functools
import tempfile
from pathlib import Path

from elftools.elf.elffile import ELFFile

from ladderlab.firmware import toolchain
from ladderlab.rigs.sim.engine import load_image

FLASH, RAM, RAM_BYTES = 0x0800_0000, 0x2000_0000, 0x1000
SP, FLAGS, FPU = 13, 15, 21
"""Indices into the simulator's list of registers."""

_CHIP = {"flash": [FLASH, 0x10_0000], "ram": [RAM, RAM_BYTES], "trigger_pin": 12}
CHIPS = {
    "m0": {**_CHIP, "core": "armv6m", "timings": ["m0"], "peripherals": "stm32f0"},
    "m0+": {**_CHIP, "core": "armv6m", "timings": ["m0+"], "peripherals": "stm32f0"},
    "m0+mac": {**_CHIP, "core": "armv6m", "timings": ["m0+mac"], "peripherals": "stm32f0"},
    "m4": {**_CHIP, "core": "armv7em", "timings": ["m4"], "peripherals": "stm32f4"},
    "m4-prefetch": {**_CHIP, "core": "armv7em", "timings": ["m4-prefetch"], "peripherals": "stm32f4"},
    "m3": {**_CHIP, "core": "armv7m", "timings": ["m3"], "peripherals": "stm32f0"},
    "m23": {**_CHIP, "core": "armv8m-base", "timings": ["m0+"], "peripherals": "stm32f0"},
    "m33": {**_CHIP, "core": "armv8m-main-dsp", "timings": ["m4"], "peripherals": "stm32f4"},
    "m33-nodsp": {**_CHIP, "core": "armv8m-main", "timings": ["m4"], "peripherals": "stm32f0"},
}
_M4 = ("--target=thumbv7em-none-eabi", "-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=softfp")
M33 = ("--target=thumbv8m.main-none-eabi", "-mcpu=cortex-m33", "-mfpu=fpv5-sp-d16", "-mfloat-abi=softfp")
_TURN_FPU_ON = bytes.fromhex("0160")  # str r1, [r0]


@functools.cache
def assemble(text, flags=_M4):
    """Machine code from clang. Conditional instructions get their IT by themselves."""
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "lines.s"), Path(folder, "lines.o")
        source.write_text(f".syntax unified\n.thumb\n{text.replace(';', chr(10))}\n", encoding="utf-8")
        arguments = [*flags, "-Wa,-mimplicit-it=always", "-c", str(source), "-o", str(output)]
        toolchain.run_tool("clang", arguments, "the test's lines did not assemble")
        with output.open("rb") as stream:
            return ELFFile(stream).get_section_by_name(".text").data()


def assemble_each(snippets, room=64, flags=_M4):
    """One image with a snippet every `room` bytes, and the addresses at which each starts and ends."""
    lines = [f".org {room * i}; start{i}: {snippet}; end{i}:" for i, snippet in enumerate(snippets)]
    lengths = [f".byte end{i} - start{i}" for i in range(len(snippets))]
    code = assemble(";".join([*lines, f".org {room * len(snippets)}", *lengths]), flags)
    size = room * len(snippets)
    return code[:size], [(FLASH + room * i, FLASH + room * i + n) for i, n in enumerate(code[size:])]


def powered(core, code, ram=b""):
    """A machine with `code` at the start of flash, and its FPU on if it has one."""
    code += bytes(len(code) % 2)
    machine = load_image(CHIPS[core], [(FLASH, code + _TURN_FPU_ON)], ram=[(RAM, ram)]).live()
    if core.startswith(("m4", "m33")):
        machine.pc, machine.registers = FLASH + len(code), [0xE000_ED88, 0xF << 20]
        machine.step()
    return machine


def random_word(rng):
    """Often a value at which carries, saturation or shifts change their behaviour."""
    edges = (0, 1, 2, 31, 32, 33, 0x7F, 0x80, 0xFF, 0x7FFF, 0x8000, 0xFFFF)
    match rng.randrange(6):
        case 0:
            return rng.choice(edges)
        case 1:
            return rng.choice((0x7FFF_FFFF, 0x8000_0000, 0xFFFF_FFFF))
        case 2:
            return rng.choice(edges) << 16 | rng.choice(edges)
        case _:
            return rng.getrandbits(32)


# Every ARMv7E-M instruction that changes only registers and flags. "?" marks the place of a condition.
# Each reads r1 to r4 at most, and writes r0, r3 or s0.
COMPUTATIONS = [
    *(
        f"{name}{s}? r0, r1, {operand}"
        for name in ("and", "bic", "orr", "orn", "eor", "add", "adc", "sub", "sbc", "rsb")
        for s in ("", "s")
        for operand in ("r2", "r1", "#0xF0000000", "r2, lsr #32", "r2, asr #5", "r2, rrx")
    ),
    *(f"{name}? r1, {operand}" for name in ("cmp", "cmn", "tst", "teq") for operand in ("r2", "#0x00FF00FF")),
    *(
        f"{name}{s}? r0, r1, {amount}"
        for name in ("lsl", "lsr", "asr", "ror")
        for s in ("", "s")
        for amount in ("r2", "#1", "#31")
    ),
    *(
        f"{name}? r0, r1"
        for name in "mov movs mvn mvns clz rbit rev rev16 revsh sxtb sxth uxtb uxth sxtb16 uxtb16".split()  # noqa: SIM905
    ),
    *(f"{sign}xta{part}? r0, r1, r2, ror #8" for sign in "su" for part in ("b", "h", "b16")),
    *(
        f"{kind}{packing}? r0, r1, r2"
        for kind in ("s", "q", "sh", "u", "uq", "uh")
        for packing in ("add8", "sub8", "add16", "sub16", "asx", "sax")
    ),
    *(
        f"{name}? r0, r1, r2"
        for name in """mul sdiv udiv sel qadd qsub qdadd qdsub usad8 smulbb smulbt smultb smultt smulwb smulwt
        smuad smuadx smusd smusdx smmul smmulr""".split()  # noqa: SIM905
    ),
    *(
        f"{name}? r0, r1, r2, r4"
        for name in """mla mls usada8 smlabb smlatb smlawb smlawt smlad smladx smlsd smlsdx smmla smmlar smmls
        smmlsr""".split()  # noqa: SIM905
    ),
    *(
        f"{name}? r0, r3, r1, r2"
        for name in "umull smull umlal smlal umaal smlalbb smlaltb smlald smlaldx smlsld smlsldx".split()  # noqa: SIM905
    ),
    *(f"{name}? r0, r1, {field}" for name in ("bfi", "ubfx", "sbfx") for field in ("#0, #32", "#7, #9")),
    *(f"{name}? r0, #{bits}, r1" for name in ("ssat", "usat", "ssat16", "usat16") for bits in (1, 15)),
    "ssat? r0, #32, r1, lsl #3",
    "usat? r0, #0, r1, asr #31",
    "pkhbt? r0, r1, r2, lsl #9",
    "pkhtb? r0, r1, r2, asr #32",
    "bfc? r0, #3, #20",
    "movw? r0, #0xBEEF",
    "movt? r0, #0xDEAD",
    "addw? r0, r1, #4095",
    "subw? r0, r1, #4095",
    "mrs? r0, apsr",
    "msr? apsr_nzcvqg, r1",
    "vmov? s0, r1; vmov? s1, s0; vmov? r0, s1",
    "vmov? d0, r1, r2; vmov? r0, r3, s0, s1",
    "vmov?.32 d0[1], r1; vmov?.32 r0, d0[1]",
    "vmov?.f32 s0, #-1.25; vmov? r0, s0",
]

# The same for memory. Each uses r5 as its base and r6 as its index.
TRANSFERS = [
    *(
        f"{name}? r0, {address}"
        for name in ("ldr", "ldrb", "ldrh", "ldrsb", "ldrsh", "str", "strb", "strh")
        for address in ("[r5, #4]", "[r5, #-3]", "[r5, #8]!", "[r5], #-4", "[r5, r6]", "[r5, r6, lsl #2]")
    ),
    *(f"{name}? r3, r0, {address}" for name in ("ldrd", "strd") for address in ("[r5, #-8]!", "[r5], #8")),
    *(
        f"{name}? {base}, {{r0, r2, r3}}"
        for name in ("ldm", "ldmdb", "stm", "stmdb")
        for base in ("r5", "r5!")
    ),
    *(f"{name}? {register}, [r5, #-8]" for name in ("vldr", "vstr") for register in ("s1", "d0")),
    *(f"{name}? r5!, {{s0-s4}}" for name in ("vldmia", "vldmdb", "vstmia", "vstmdb")),
    "push? {r0, r1, r8}; pop? {r0, r3, r4}",
    "vpush? {d0-d1}; vpop? {s1-s4}",
    *(f"ldrex{size}? r0, [r5]; strex{size}? r3, r1, [r5]" for size in ("", "b", "h")),
    "ldrex? r0, [r5]; clrex?; strex? r3, r1, [r5]",
    "pld? [r5, #64]",
]

# What ARMv8-M adds, but for TrustZone.
ARMV8 = [
    *(f"{name}{size}? r0, [r5]" for name in ("lda", "stl") for size in ("", "b", "h")),
    *(f"ldaex{size}? r0, [r5]; stlex{size}? r3, r1, [r5]" for size in ("", "b", "h")),
    "lda? r0, [r5]; stlex? r3, r1, [r5]",
    "msr? psplim, r1; mrs? r0, psplim",
    "msr? msplim, r5; mrs? r0, msplim",
]

CONDITIONS = ("eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le")
