"""What the simulator and the reports need from an ELF file: its bytes, symbols and source lines."""

import io
import os
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from elftools.elf.elffile import ELFFile
from multi_demangle import DemangleOptions, demangle_symbol

from ladderlab.core.errors import InputError
from ladderlab.firmware.code import Code
from ladderlab.firmware.cores import Core, all_cores, cores_of
from ladderlab.firmware.inlined import SECTIONS, Inlined, read_inlined
from ladderlab.firmware.lines import Span, read_spans
from ladderlab.firmware.result_type import ResultType, read_result_types
from ladderlab.firmware.spans import Spans

_T = TypeVar("_T")

MAX_FILE_BYTES = 64 << 20
MAX_LOADED_BYTES = 16 << 20
_MAX_ENTRY_BYTES = 16 << 20
"""Larger debug information would take many seconds to read, so its inlined calls are left out."""
_MAX_HEADERS = 4096
_EXECUTABLE = 0x4
_LINE_SECTIONS = (".debug_line", ".debug_line_str", ".debug_str")


@lru_cache(maxsize=4096)
def demangled(symbol: str) -> str:
    """A Rust or C++ symbol as its source names it. Any other stays as it is.

    >>> demangled("_ZN5field3mulEPhi"), demangled("_ZN5field3mul17h0123456789abcdefE"), demangled("fe_mul")
    ('field::mul(unsigned char*, int)', 'field::mul', 'fe_mul')
    """
    return str(demangle_symbol(symbol, options=DemangleOptions(return_type=False, parameters=True)))


class Location(NamedTuple):
    """Where an instruction came from. What the image does not say is "?" or 0."""

    function: str
    """The function's name, demangled."""
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.function} ({self.file}:{self.line})" if self.line else self.function


class Symbol(NamedTuple):
    name: str
    address: int
    size: int
    is_code: bool


class Program:
    """A linked 32-bit image for one of the cores.

    Addresses are the CPU's own, as `Core.symbol_address` gives them, and count bytes.
    """

    machine: str
    """The ELF's machine, such as arm."""
    cores: list[Core]
    """The cores of that machine."""
    entry: int
    segments: list[tuple[int, bytes]]
    """What a programmer writes, by load address."""
    symbols: list[Symbol]
    data_marks: dict[int, bool]
    """Where data (True) or code (False) starts, by Arm's mapping symbols."""
    code_sections: set[int]
    """The numbers of the sections that hold instructions."""

    def __init__(self, path: str | os.PathLike[str], offset: int = 0) -> None:
        """`offset` is where the image starts in the file."""
        self.path = Path(path)
        self.content = _read(self.path)[offset:]
        try:
            self._load(self.open())
        except InputError:
            raise
        except Exception as error:  # pyelftools fails in many ways on a damaged file
            raise InputError(f"{self.path} is a truncated or damaged ELF file ({error})") from error
        self._by_name = {symbol.name: symbol for symbol in self.symbols}

    def open(self) -> ELFFile:
        """The file in pyelftools, for what this class does not read."""
        return ELFFile(io.BytesIO(self.content))

    def has(self, name: str) -> bool:
        return name in self._by_name

    def symbol(self, name: str) -> int:
        return self._find(name).address

    def size(self, name: str) -> int:
        return self._find(name).size

    def locate(self, address: int) -> Location:
        """The function and source line of the instruction at `address`."""
        index = bisect_right(self._spans, address, key=lambda span: span.start) - 1
        symbol = self._function_at(address)
        function = demangled(symbol.name) if symbol else "?"
        if index < 0 or address >= self._spans[index].stop:
            return Location(function, "?", 0)
        return Location(function, self._spans[index].file, self._spans[index].line)

    def inlined_at(self, address: int) -> list[Inlined]:
        """The inlined calls whose bodies hold the instruction at `address`, innermost first."""
        start = self.function_start(address) or 0
        first, stop = (
            bisect_right(self._inlined, at, key=lambda each: each.start) for at in (start - 1, address)
        )
        around = (each for each in self._inlined[first:stop] if address < each.stop)
        return sorted(around, key=lambda each: -each.depth)

    def result_type(self, function: str) -> ResultType | None:
        """What the function returns, if the debug information says so, and says it only one way."""
        kinds = {kind for name, kind in self._result_types if name == function}
        return kinds.pop() if len(kinds) == 1 else None

    def inlined_into(self, name: str) -> list[str]:
        """The functions that hold an inlined body of the function `name`, by the debug information."""
        bodies = (each for each in self._inlined if demangled(each.function).partition("(")[0] == name)
        hosts = filter(None, (self._function_at(each.start) for each in bodies))
        return sorted({host.name for host in hosts if host.name.partition(".")[0] != name})

    def function_start(self, address: int) -> int | None:
        """Where the function that holds `address` starts, if a symbol says so."""
        symbol = self._function_at(address)
        return symbol.address if symbol else None

    @property
    def code_space(self) -> Spans:
        """Where instructions can lie. Each span starts and stops at an even address."""
        stop = max(start + len(data) for start, data in self.segments)
        return Spans([range(self.segments[0][0] & ~1, stop + stop % 2)])

    def code_around(self, address: int) -> Code:
        """The segment that holds `address`. It is empty if none does."""
        segments = (Code(*segment) for segment in self.segments)
        return next((code for code in segments if code.holds(address)), Code(address, b""))

    def _find(self, name: str) -> Symbol:
        if name not in self._by_name:
            raise InputError(f"{self.path.name} has no symbol {name!r}")
        return self._by_name[name]

    def _load(self, elf: ELFFile) -> None:
        self.cores = cores_of(elf["e_machine"])
        if not self.cores or elf.elfclass != 32 or not elf.little_endian:
            *others, last = dict.fromkeys(core.family for core in all_cores().values())
            raise InputError(
                f"{self.path} is for {elf.get_machine_arch()} ({elf.elfclass}-bit, "
                f"{'little' if elf.little_endian else 'big'}-endian), not for a {', '.join(others)} or {last}"
            )
        if elf["e_type"] != "ET_EXEC":
            raise InputError(
                f"{self.path} is not a linked image, but an object file or a library: link it first"
            )
        if max(elf.num_segments(), elf.num_sections()) > _MAX_HEADERS:
            raise InputError(f"{self.path} has more than {_MAX_HEADERS} segments or sections")
        self.machine = elf["e_machine"].removeprefix("EM_").lower()
        self.entry = elf["e_entry"] & ~1

        loaded = [segment for segment in elf.iter_segments("PT_LOAD") if segment["p_filesz"]]
        if sum(segment["p_filesz"] for segment in loaded) > MAX_LOADED_BYTES:
            raise InputError(f"{self.path} loads more than the limit of {MAX_LOADED_BYTES >> 20} MB")
        self.segments = sorted((s["p_paddr"], self.file_bytes(s["p_offset"], s["p_filesz"])) for s in loaded)
        if not self.segments:
            raise InputError(f"{self.path} holds nothing to load")
        self.data_marks = {}
        self.symbols = list(self._read_symbols(elf))

    def file_bytes(self, offset: int, size: int) -> bytes:
        if offset + size > len(self.content):
            raise ValueError(f"it ends at byte {len(self.content):,}, before byte {offset + size:,}")
        return self.content[offset : offset + size]

    def _read_symbols(self, elf: ELFFile) -> Iterator[Symbol]:
        """Local symbols come first, as in the file, so a global one wins its name."""
        sections = list(elf.iter_sections())
        code = {index for index, section in enumerate(sections) if section["sh_flags"] & _EXECUTABLE}
        self.code_sections = code
        for table in elf.iter_sections("SHT_SYMTAB"):
            self.file_bytes(table["sh_offset"], table["sh_size"])
            if table["sh_entsize"] != 16:
                raise ValueError("its symbol table has entries of the wrong size")
            entries = list(table.iter_symbols())  # type: ignore[attr-defined]
            # A section of variables that holds a function is not always marked as executable.
            homes = {entry["st_shndx"] for entry in entries if entry["st_info"]["type"] == "STT_FUNC"}
            code |= {index for index in homes if isinstance(index, int)}
            for entry in entries:
                kind = entry["st_info"]["type"]
                if entry.name.startswith(("$d", "$t")) and entry["st_shndx"] in code:
                    self.data_marks[entry["st_value"]] = entry.name.startswith("$d")
                unnamed = not entry.name or entry.name.startswith(("$", ".L"))
                if unnamed or kind in ("STT_FILE", "STT_SECTION") or entry["st_shndx"] == "SHN_UNDEF":
                    continue
                address = self.cores[0].symbol_address(entry["st_value"], kind == "STT_FUNC")
                yield Symbol(
                    entry.name, address, entry["st_size"], entry["st_shndx"] in code and kind != "STT_OBJECT"
                )

    @cached_property
    def _functions(self) -> tuple[list[int], list[Symbol]]:
        """Code symbols in order, without the labels that lie inside a function of known size."""
        found: list[Symbol] = []
        for symbol in sorted(self.symbols, key=lambda symbol: (symbol.address, -symbol.size)):
            inside = found and symbol.address < found[-1].address + max(found[-1].size, 1)
            if symbol.is_code and not inside:
                found.append(symbol)
        return [symbol.address for symbol in found], found

    def _function_at(self, address: int) -> Symbol | None:
        starts, functions = self._functions
        index = bisect_right(starts, address) - 1
        if index < 0 or not (
            address < starts[index] + functions[index].size or self.code_around(address).data
        ):
            return None
        return functions[index]

    @cached_property
    def _spans(self) -> list[Span]:
        return self._debug(read_spans, _LINE_SECTIONS, MAX_FILE_BYTES)

    @cached_property
    def _inlined(self) -> list[Inlined]:
        first = self._function_at(0)
        return self._debug(
            partial(read_inlined, first_size=first.size if first else 0), SECTIONS, _MAX_ENTRY_BYTES
        )

    @cached_property
    def _result_types(self) -> list[tuple[str, ResultType]]:
        return self._debug(read_result_types, SECTIONS, _MAX_ENTRY_BYTES)

    def _debug(
        self, read: Callable[[dict[str, bytes]], list[_T]], names: Sequence[str], most: int
    ) -> list[_T]:
        try:
            sections = [section for section in self.open().iter_sections() if section.name in names]
            # The size is that after decompression.
            if sum(section.data_size for section in sections) > most:
                return []
            return read({section.name: section.data() for section in sections})
        except Exception:  # without usable debug information, only the functions are known
            return []


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MB for an ELF file")
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if not raw.startswith(b"\x7fELF"):
        raise InputError(f"{path} is not an ELF file")
    return raw
