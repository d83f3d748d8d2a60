"""What the sections and the linker script's symbols of another toolchain's image say about its memories."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any, NamedTuple

from elftools.elf.constants import SH_FLAGS

from ladderlab.core.errors import InputError
from ladderlab.firmware.cores import Core, Section
from ladderlab.firmware.elf import MAX_LOADED_BYTES, Program
from ladderlab.firmware.spans import merged, without

_MEMORY = re.compile(r"heap|stack|(?<!pa)(?<!prog)(?<!f)ram|tcm|ccm")
_NO_BOUND = re.compile(r"size|len|load|^_stack$")
"""The last is a mere placeholder in the default script of the GNU linker."""
_WHICH_END = re.compile(r"_|start|begin|base|bottom|origin|end|stop|limit|top")
_WHICH_END_FIRST = re.compile(r"^_*[se](?=heap|stack|ccm|s?ram)")


class Loaded(NamedTuple):
    """A section. Its `is_data` says that it needs RAM, as one does that start-up code copies."""

    section: Section
    is_code: bool
    """Whether it holds any instructions."""
    copied_from: int | None

    @property
    def span(self) -> range:
        return range(self.section.start, self.section.stop)


def read_sections(program: Program, core: Core) -> list[Loaded]:
    """The sections that take up memory on the chip."""
    try:
        elf = program.open()
        segments = [it for it in elf.iter_segments("PT_LOAD") if it["p_filesz"]]
        text = elf.get_section_by_name(".text")
        # A whole program that is stored at another address than it runs at sees one flash through an alias.
        alias = _shift(text, segments) if text else 0
        found: list[Loaded] = []
        for index, header in enumerate(elf.iter_sections()):
            start, size, flags = header["sh_addr"], header["sh_size"], header["sh_flags"]
            if not (size and flags & SH_FLAGS.SHF_ALLOC) or flags & SH_FLAGS.SHF_TLS:
                continue
            empty = header["sh_type"] == "SHT_NOBITS"
            shift = 0 if empty else _shift(header, segments)
            # Tables of constructors are marked writable, but lie in flash.
            is_writable = bool(flags & SH_FLAGS.SHF_WRITE) and (empty or header["sh_type"] == "SHT_PROGBITS")
            is_data = is_writable or shift not in (0, alias)
            content = b"" if empty else program.file_bytes(header["sh_offset"], size)
            if start + size >= 1 << 32:
                raise ValueError(f"its section {header.name} ends past the last address")
            if located := core.locate(Section(header.name, start, start + size, content, is_data)):
                source = start + shift if shift and located.is_data else None
                found.append(Loaded(located, index in program.code_sections and not empty, source))
            if sum(len(it.section.data) for it in found) > MAX_LOADED_BYTES:
                raise ValueError(f"its sections hold more than {MAX_LOADED_BYTES >> 20} MB")
    except ValueError as error:
        raise InputError(f"{program.path} is a truncated or damaged ELF file ({error})") from error
    return found


def _shift(header: Any, segments: list[Any]) -> int:
    """How far from its run address a section is stored."""
    for segment in segments:
        if 0 <= (offset := header["sh_offset"] - segment["p_offset"]) < segment["p_filesz"]:
            return int(segment["p_paddr"] + offset - header["sh_addr"])
    return 0


def functions_in(program: Program, span: range) -> list[range]:
    """The functions there, with the constants that lie among their instructions."""
    code = (it for it in program.symbols if it.is_code and it.address in span)
    return merged(range(it.address, min(it.address + it.size, span.stop)) for it in code)


def instructions_in(program: Program, loaded: Loaded) -> list[range]:
    """The parts of a section in RAM that are instructions. Variables and constants may lie between them."""
    span = loaded.span
    marks = sorted((address, is_data) for address, is_data in program.data_marks.items() if address in span)
    if not marks:
        return functions_in(program, span) or [span]
    stops = [*(address for address, _ in marks[1:]), span.stop]
    code = [range(at, stop) for (at, is_data), stop in zip(marks, stops, strict=True) if not is_data]
    # Plain data that follows code in one section does not always get a mark.
    variables = (range(it.address, it.address + it.size) for it in program.symbols if not it.is_code)
    return without(merged(code), (it for it in variables if it.start in span))


def named_bounds(program: Program, core: Core) -> dict[str, int]:
    """The symbols with which linker scripts mark an end of a RAM, a heap or a stack, in lower case."""
    # Where code has addresses of its own, one of its labels could pass for an address in RAM.
    plain = (
        it for it in program.symbols if it.address and not it.size and not (it.is_code and core.data_offset)
    )
    named = {it.name.lower(): it.address for it in plain}
    return {name: at for name, at in named.items() if _MEMORY.search(name) and not _NO_BOUND.search(name)}


def named_spans(bounds: dict[str, int]) -> list[range]:
    """What lies between symbols whose names differ only in which end they mark.

    >>> named_spans({"__heapbase": 16, "__heaplimit": 48, "_sccmram": 64, "_eccmram": 96, "_estack": 200})
    [range(16, 48), range(64, 96)]
    """
    groups = defaultdict(list)
    for name, address in bounds.items():
        stem = _WHICH_END.sub("", _WHICH_END_FIRST.sub("", name))
        groups[stem].append(address)
    return merged(range(min(group), max(group)) for group in groups.values())


def heap_start(program: Program) -> int | None:
    """Where newlib's `_sbrk` starts the heap, if the image has that."""
    if not program.has("_sbrk"):
        return None
    names = (name for name in ("end", "_end", "__end__") if program.has(name) and not program.size(name))
    return next(map(program.symbol, names), None)
