"""Gives static variables and functions of outside code a global alias, by which our harness reaches them.

An alias also keeps the compiler from treating a key that the code never writes as a constant.
"""

import io
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from ladderlab.core.errors import BuildError
from ladderlab.firmware import cache, toolchain
from ladderlab.firmware.calling import ALIAS
from ladderlab.firmware.elf import Symbol

_DECLARATIONS = ("extern char {}", "void {}(void)")


class Defined(NamedTuple):
    """A symbol of an object file. Its address is only an offset into its section."""

    symbol: Symbol
    is_global: bool


def defined_in(path: Path) -> list[Defined]:
    elf = ELFFile(io.BytesIO(path.read_bytes()))
    code = {index for index, it in enumerate(elf.iter_sections()) if it["sh_flags"] & SH_FLAGS.SHF_EXECINSTR}
    return [
        Defined(
            Symbol(it.name, it["st_value"], it["st_size"], it["st_shndx"] in code and kind != "STT_OBJECT"),
            it["st_info"]["bind"] != "STB_LOCAL",
        )
        for table in elf.iter_sections("SHT_SYMTAB")
        for it in table.iter_symbols()  # type: ignore[attr-defined]
        if it["st_shndx"] != "SHN_UNDEF"
        and (kind := it["st_info"]["type"]) not in ("STT_FILE", "STT_SECTION")
    ]


def with_aliases(
    files: Sequence[Path], compiled: Callable[[Path, Sequence[str]], Path], names: Iterable[str]
) -> list[Path]:
    """The object of each file. `compiled` makes one, with further options."""
    objects = {source: compiled(source, ()) for source in files}
    options: dict[Path, list[str]] = {source: [] for source in files}
    for name in filter(str.isidentifier, names):
        defined = {
            source: [it for it in defined_in(path) if it.symbol.name == name]
            for source, path in objects.items()
        }
        if any(it.is_global for found in defined.values() for it in found):
            continue
        # What the compiler has folded away has no symbol, but the file still names it.
        word = re.compile(rb"\b%s\b" % name.encode())
        for source in files:
            if source.suffix.lower() != ".c" or not (
                defined[source] or word.search(cache.read(source) or b"")
            ):
                continue
            # An alias that is not weak would take the place of the name.
            for declaration in _DECLARATIONS:
                text = f'{declaration.format(ALIAS + name)} __attribute__((weak, alias("{name}")));\n'
                tried = [*options[source], "-include", str(toolchain.write_source("alias.h", text.encode()))]
                with suppress(BuildError):  # the file defines no such thing
                    objects[source], options[source] = compiled(source, tried), tried
                    break
    return list(objects.values())
