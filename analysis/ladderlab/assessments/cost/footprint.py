"""The size of the function under test alone: what the linker keeps when that is all that it must keep."""

import io
from collections.abc import Iterable
from dataclasses import dataclass

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from ladderlab.firmware import cache, toolchain
from ladderlab.firmware.image import Firmware


@dataclass(frozen=True)
class Footprint:
    flash: int
    """Bytes of code, constants and initial data."""
    size: int
    """The same and the zeroed data: text + data + bss."""
    ram: int
    """Bytes of variables, and of constants where the core must copy them there."""
    symbols: frozenset[str]


def footprint(firmware: Firmware, function: str, *others: str, without: Iterable[str] = ()) -> Footprint:
    """All that `function` and the `others` reach, other than through the functions `without`."""
    with cache.workspace() as folder:
        output = folder / "reached.o"
        options = [
            "--relocatable",
            "--gc-sections",
            *(f"--undefined={name}" for name in (function, *others)),
            *(f"--wrap={name}" for name in without),
        ]
        files = [*map(str, firmware.objects), "-o", str(output)]
        toolchain.run_tool("ld.lld", [*options, *files], f"cannot find the size of {function}")
        elf = ELFFile(io.BytesIO(output.read_bytes()))

    loaded = {
        index: section
        for index, section in enumerate(elf.iter_sections())
        if section["sh_flags"] & SH_FLAGS.SHF_ALLOC
    }
    flash, zeroed = (
        sum(section["sh_size"] for section in loaded.values() if section["sh_type"] == kind)
        for kind in ("SHT_PROGBITS", "SHT_NOBITS")
    )
    # A core with separate addresses for data cannot load a constant from flash.
    copied = ".rodata" if firmware.target.core.data_offset else ()
    ram = sum(
        section["sh_size"]
        for section in loaded.values()
        if section["sh_flags"] & SH_FLAGS.SHF_WRITE or section.name.startswith(copied)
    )
    symbols = frozenset(
        symbol.name
        for table in elf.iter_sections("SHT_SYMTAB")
        for symbol in table.iter_symbols()  # type: ignore[attr-defined]
        if symbol["st_shndx"] in loaded
    )
    return Footprint(flash, flash + zeroed, ram, symbols)
