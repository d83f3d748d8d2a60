"""What another toolchain's image records of how it was compiled."""

import re
from contextlib import suppress

from ladderlab.firmware.cores import Image
from ladderlab.firmware.elf import MAX_FILE_BYTES, Program
from ladderlab.firmware.target import Target


def section_bytes(program: Program, name: str) -> bytes:
    section = program.open().get_section_by_name(name)
    return b"" if section is None or section.data_size > MAX_FILE_BYTES else bytes(section.data())


def producer_of(program: Program, function: str) -> str:
    """The compiler and options of the function's own source file, if the debug information has them."""
    with suppress(Exception):
        elf = program.open()
        if sum(section.data_size for section in elf.iter_sections()) <= 4 * MAX_FILE_BYTES:
            dwarf = elf.get_dwarf_info(follow_links=False)
            ranges = dwarf.get_aranges()
            if ranges and (offset := ranges.cu_offset_at_addr(program.symbol(function))) is not None:
                unit = dwarf.get_CU_at(offset).get_top_DIE()
                return str(unit.attributes["DW_AT_producer"].value.decode("utf-8", "replace"))
    return ""


def timing_of(program: Program, function: str, target: Target) -> tuple[str | None, str | None]:
    """The target's timing that suits the image if the default does not, and what to tell the user."""
    options: list[bytes] = []
    with suppress(Exception):
        for name in (".debug_str", ".GCC.command.line"):
            options += re.findall(rb"-mcpu=[\w.+-]+", section_bytes(program, name))
    image = Image(program.path, program.open(), producer_of(program, function), b" ".join(options).decode())
    timing, note = target.core.timing_of(image)
    return (timing, note) if timing in (None, *target.chip["timings"]) else (None, None)
