"""DWARF line tables, versions 2 to 5."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ladderlab.firmware.dwarf import Reader

_FIXED_FORMS = {0x0B: 1, 0x05: 2, 0x06: 4, 0x07: 8, 0x1E: 16}
_STRING, _BLOCK, _UDATA = 0x08, 0x09, 0x0F
_STRING_SECTIONS = {0x0E: ".debug_str", 0x1F: ".debug_line_str"}
_PATH, _FOLDER = 1, 2


class Span(NamedTuple):
    """The code from `start` up to `stop` came from this line."""

    start: int
    stop: int
    file: str
    line: int


def read_spans(sections: Mapping[str, bytes]) -> list[Span]:
    """Every span, in order of address. Raises ValueError on a damaged table."""
    table = Reader(sections.get(".debug_line", b""))
    sequences: list[list[Span]] = []
    while table:
        sequences += filter(None, _sequences(Reader(table.take(table.fixed(4))), sections))
    # A linker leaves the lines of each function that it dropped at address 0, where an AVR has real
    # code too. That code ends where the next begins.
    placed = [spans for spans in sequences if spans[0].start]
    lowest = min((spans[0].start for spans in placed), default=None)
    at_zero = [spans for spans in sequences if not spans[0].start and lowest in (None, spans[-1].stop)]
    return sorted(span for spans in placed + at_zero[:1] for span in spans)


def read_files(sections: Mapping[str, bytes], offset: int) -> dict[int, str]:
    """The files of the line table at this offset, by their numbers."""
    table = Reader(sections[".debug_line"], offset)
    return _header(Reader(table.take(table.fixed(4))), sections)[-1]


def _header(unit: Reader, sections: Mapping[str, bytes]) -> tuple[int, int, int, bytes, dict[int, str]]:
    """The size of a step in address, the lowest step in line and their number, operand counts, and files."""
    version = unit.fixed(2)
    if not 2 <= version <= 5:
        raise ValueError(f"DWARF version {version}")
    unit.take(2 * (version >= 5))
    header = Reader(unit.take(unit.fixed(4)))
    granule = header.fixed(1)
    header.take(1 + (version >= 4))
    line_base, line_range, first_special = header.fixed(1, signed=True), header.fixed(1), header.fixed(1)
    if not line_range or not first_special:
        raise ValueError("the line table's header is damaged")
    operand_counts = header.take(first_special - 1)
    files = _files_since_5(header, sections) if version >= 5 else _files_before_5(header)
    return granule, line_base, line_range, operand_counts, files


def _sequences(unit: Reader, sections: Mapping[str, bytes]) -> Iterator[list[Span]]:
    """Run one unit's line program (DWARF 5, section 6.2)."""
    granule, line_base, line_range, operand_counts, files = _header(unit, sections)
    first_special = len(operand_counts) + 1
    rows: list[tuple[int, str, int]] = []
    address, file, line = 0, 1, 1
    while unit:
        opcode = unit.fixed(1)
        if opcode >= first_special or opcode == 1:
            if opcode != 1:
                address += (opcode - first_special) // line_range * granule
                line += line_base + (opcode - first_special) % line_range
            # Line 0 is code that the compiler merged: it counts to the line before.
            if line or not rows:
                rows.append((address, files.get(file, "?"), line))
        elif opcode == 0:
            extended = unit.take(unit.leb128())
            if extended[:1] == b"\x01":
                stops = [*(row[0] for row in rows[1:]), address]
                yield [
                    Span(row[0], stop, *row[1:])
                    for row, stop in zip(rows, stops, strict=False)
                    if stop > row[0]
                ]
                rows, address, file, line = [], 0, 1, 1
            elif extended[:1] == b"\x02":
                address = int.from_bytes(extended[1:9], "little")
        elif opcode == 2:
            address += unit.leb128() * granule
        elif opcode == 3:
            line += unit.leb128(signed=True)
        elif opcode == 4:
            file = unit.leb128()
        elif opcode == 8:
            address += (255 - first_special) // line_range * granule
        elif opcode == 9:
            address += unit.fixed(2)
        else:
            for _ in range(operand_counts[opcode - 1]):
                unit.leb128()


def _path(folder: str, name: str) -> str:
    return posixpath.normpath(name if name[1:3] == ":/" else posixpath.join(folder, name))


def _files_before_5(header: Reader) -> dict[int, str]:
    folders = dict(enumerate(iter(header.text, ""), 1))
    files = {}
    for index, name in enumerate(iter(header.text, ""), 1):
        folder, _time, _size = header.leb128(), header.leb128(), header.leb128()
        files[index] = _path(folders.get(folder, ""), name)
    return files


def _files_since_5(header: Reader, sections: Mapping[str, bytes]) -> dict[int, str]:
    folders = {index: name for index, (name, _) in enumerate(_entries(header, sections))}
    return {
        i: _path(folders.get(folder, ""), name) for i, (name, folder) in enumerate(_entries(header, sections))
    }


def _entries(header: Reader, sections: Mapping[str, bytes]) -> Iterator[tuple[str, int]]:
    """(name, folder) of each entry in a table that describes its own columns."""
    columns = [(header.leb128(), header.leb128()) for _ in range(header.fixed(1))]
    for _ in range(header.leb128() if columns else 0):
        entry = {content: _value(header, form, sections) for content, form in columns}
        yield str(entry.get(_PATH, "?")), int(entry.get(_FOLDER, 0))


def _value(header: Reader, form: int, sections: Mapping[str, bytes]) -> str | int:
    if form in _FIXED_FORMS:
        return header.fixed(_FIXED_FORMS[form])
    if form in _STRING_SECTIONS:
        return Reader(sections.get(_STRING_SECTIONS[form], b""), header.fixed(4)).text()
    if form == _STRING:
        return header.text()
    if form == _UDATA:
        return header.leb128()
    if form == _BLOCK:
        return len(header.take(header.leb128()))
    raise ValueError(f"DWARF form {form:#x}")
