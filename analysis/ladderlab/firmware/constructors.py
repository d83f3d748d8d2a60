"""The functions that an image's start-up code calls before `main`."""

from contextlib import suppress
from typing import Any

from ladderlab.firmware.cores import Core
from ladderlab.firmware.elf import Program

_TABLES = (
    (".preinit_array", "__preinit_array_start", "__preinit_array_end"),
    (".init_array", "__init_array_start", "__init_array_end"),
    (".ctors", "__ctors_start", "__ctors_end"),
    (".init_array", "__constructors_start", "__constructors_end"),
    (".ctors", "__constructors_end", "__ctors_stop"),
)
"""A linker script gives each table a section of its own, or puts it between two symbols in another."""
_OF_THE_COMPILER = ("frame_dummy", "register_fini")
"""These prepare for exceptions and for `exit`, which a call here never meets."""


def constructors(program: Program, core: Core) -> list[int]:
    """Their addresses, in the order of the calls. The older table, .ctors, is called from its end."""
    size = core.convention.pointer_bytes
    functions = {core.code_pointer(it.address): it for it in program.symbols if it.is_code}
    found = []
    for name, *bounds in _TABLES:
        table = _table(program, name, bounds)
        pointers = [table[at : at + size] for at in range(0, len(table), size)]
        # A table may begin with -1 and end with 0, which are no functions.
        found += [
            functions[it] for it in pointers[:: -1 if name == ".ctors" else 1] if it in functions and any(it)
        ]
    return [it.address for it in dict.fromkeys(found) if it.name not in _OF_THE_COMPILER]


def _table(program: Program, name: str, bounds: list[str]) -> bytes:
    with suppress(Exception):  # pyelftools fails in many ways on a damaged file
        elf = program.open()
        if not all(map(program.has, bounds)):
            return b"".join(section.data() for section in elf.iter_sections() if section.name == name)
        symbols: Any = elf.get_section_by_name(".symtab")
        start, stop = (symbols.get_symbol_by_name(bound)[-1] for bound in bounds)
        section = elf.get_section(start["st_shndx"])
        return bytes(
            section.data()[start["st_value"] - section["sh_addr"] : stop["st_value"] - section["sh_addr"]]
        )
    return b""
