"""Bare AVR programs on the engine, with no harness."""

from functools import cache

from elftools.elf.elffile import ELFFile

from ladderlab.firmware import toolchain
from ladderlab.firmware.catalog import load_target
from ladderlab.rigs.sim.engine import load_image

RAM = 0x2000
SREG, SP, RAMPZ = 32, 33, 34


@cache
def xmega():
    return load_target("xmega")


def power_on(image, timing=None, **settings):
    return load_image(xmega().chip, [(0, image)], timing, **settings)


def assemble(*programs):
    """The code of each program, whose lines are parted by semicolons. The assembler resolves no labels."""
    sections = [f'.section .p{i},"ax"\n' + text.replace(";", "\n") for i, text in enumerate(programs)]
    source = toolchain.write_source("programs.S", "\n".join([*sections, ""]).encode())
    with toolchain.compile_source(source, ["--target=avr", "-mmcu=atxmega128d4"], []).open("rb") as file:
        elf = ELFFile(file)
        assert not any(section.name.startswith(".rela.p") for section in elf.iter_sections())
        return [elf.get_section_by_name(f".p{i}").data() for i in range(len(programs))]


def run_through(live, code):
    """Steps until the program counter leaves the code."""
    while live.pc < len(code):
        live.step()
    return live
