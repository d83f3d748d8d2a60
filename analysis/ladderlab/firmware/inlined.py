"""The calls that a compiler inlined, from DWARF's entries, versions 2 to 5."""

from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

from ladderlab.firmware.dwarf import Reader
from ladderlab.firmware.lines import read_files

SECTIONS = tuple(
    f".debug_{name}"
    for name in ("info", "abbrev", "line", "line_str", "str", "str_offsets", "addr", "ranges", "rnglists")
)

# The numbers of tags, attributes and forms are those of DWARF 5, section 7.5.
_INLINED, _FUNCTION = 0x1D, 0x2E
_NAME, _LINES, _LOW, _HIGH, _ORIGIN, _SPECIFICATION = 0x03, 0x10, 0x11, 0x12, 0x31, 0x47
_RANGES, _CALL_FILE, _CALL_LINE, _LINKAGE_NAME = 0x55, 0x58, 0x59, 0x6E
_STRINGS_BASE, _ADDRESSES_BASE, _RANGES_BASE = 0x72, 0x73, 0x74

_ADDRESS, _STRING, _SIGNED, _FAR_REFERENCE, _IMPLICIT, _RANGES_INDEX = 0x01, 0x08, 0x0D, 0x10, 0x21, 0x23
_ADDRESS_INDICES, _STRING_INDICES = (0x1B, 0x29, 0x2A, 0x2B, 0x2C), (0x1A, 0x25, 0x26, 0x27, 0x28)
_STRING_SECTIONS = {0x0E: ".debug_str", 0x1F: ".debug_line_str"}
_FORMS_BY_SIZE = {
    0: (0x19,),
    1: (0x0B, 0x0C, 0x11, 0x25, 0x29),
    2: (0x05, 0x12, 0x26, 0x2A),
    3: (0x27, 0x2B),
    4: (0x06, 0x0E, 0x10, 0x13, 0x17, 0x1F, 0x28, 0x2C),
    8: (0x07, 0x14, 0x20),
    16: (0x1E,),
}
_SIZES = {form: size for size, forms in _FORMS_BY_SIZE.items() for form in forms}
_VARIABLE = (0x0F, 0x15, 0x1A, 0x1B, 0x22, 0x23)
_BLOCKS = {0x0A: 1, 0x03: 2, 0x04: 4, 0x09: 0, 0x18: 0}
"""The size of each kind of block's length, where 0 stands for a number of variable size."""
_MOST_LINKS = 4
"""An inlined call refers to a definition, and that perhaps to a declaration, which has the name."""

_Attributes = dict[int, tuple[int, int]]
"""Each attribute's form and number. The number of a string in the entry itself is its offset."""


class Inlined(NamedTuple):
    """The code from `start` up to `stop` is the body of `function`, as called from this line."""

    start: int
    stop: int
    depth: int
    """A call within an inlined body has a greater depth than that body."""
    function: str
    file: str
    line: int


class Entry(NamedTuple):
    tag: int
    depth: int
    attributes: _Attributes
    unit: "_Unit"

    def target(self, attribute: int) -> int:
        """The offset of the entry that this attribute refers to, or -1 without it."""
        form, offset = self.attributes.get(attribute, (_FAR_REFERENCE, -1))
        return offset + (0 if form == _FAR_REFERENCE else self.unit.start)


class _Unit:
    """One compilation unit. `reader` is left after it."""

    def __init__(self, reader: Reader, sections: Mapping[str, bytes], tags: Container[int]) -> None:
        self.sections, self.start, self._tags = sections, reader.position, tags
        stop = reader.fixed(4) + reader.position
        self.version = reader.fixed(2)
        if self.version >= 5:
            _kind, self.size, table = reader.fixed(1), reader.fixed(1), reader.fixed(4)
        else:
            table, self.size = reader.fixed(4), reader.fixed(1)
        self.entries = dict(self._read(reader, stop, _abbreviations(self._at("abbrev", table))))
        self._own = next(iter(self.entries.values())).attributes if self.entries else {}
        self.files = read_files(sections, self._own[_LINES][1]) if _LINES in self._own else {}

    def own(self, attribute: int) -> int:
        """The number of one of the unit's own attributes, or 0."""
        return self._own.get(attribute, (0, 0))[1]

    def address(self, form: int, number: int) -> int:
        if form not in _ADDRESS_INDICES:
            return number
        return self._at("addr", self._own[_ADDRESSES_BASE][1] + number * self.size).fixed(self.size)

    def text(self, form: int, number: int) -> str:
        if form in _STRING_INDICES:
            return self._at(
                "str", self._at("str_offsets", self._own[_STRINGS_BASE][1] + 4 * number).fixed(4)
            ).text()
        return Reader(self.sections[_STRING_SECTIONS.get(form, ".debug_info")], number).text()

    def ranges(self, attributes: _Attributes) -> Iterator[tuple[int, int]]:
        if _LOW in attributes and _HIGH in attributes:
            low, (form, high) = self.address(*attributes[_LOW]), attributes[_HIGH]
            yield low, self.address(form, high) if form in (_ADDRESS, *_ADDRESS_INDICES) else low + high
        elif _RANGES in attributes:
            (form, offset), base = attributes[_RANGES], self.address(*self._own.get(_LOW, (_ADDRESS, 0)))
            if form == _RANGES_INDEX:
                table = self._own[_RANGES_BASE][1]
                offset = table + self._at("rnglists", table + 4 * offset).fixed(4)
            yield from (self._list_since_5 if self.version >= 5 else self._list_before_5)(offset, base)

    def _list_before_5(self, offset: int, base: int) -> Iterator[tuple[int, int]]:
        reader = self._at("ranges", offset)
        while any(pair := (reader.fixed(self.size), reader.fixed(self.size))):
            if pair[0] == (1 << 8 * self.size) - 1:
                base = pair[1]
            else:
                yield base + pair[0], base + pair[1]

    def _list_since_5(self, offset: int, base: int) -> Iterator[tuple[int, int]]:
        """The kinds of entry are in DWARF 5, section 7.25."""
        reader = self._at("rnglists", offset)

        def address(kind: int) -> int:
            return self.address(_ADDRESS_INDICES[0], reader.leb128()) if kind < 4 else reader.fixed(self.size)

        while kind := reader.fixed(1):
            if kind in (1, 5):
                base = address(kind)
            elif kind == 4:
                yield base + reader.leb128(), base + reader.leb128()
            else:
                start = address(kind)
                yield start, address(kind) if kind in (2, 6) else start + reader.leb128()

    def _at(self, section: str, offset: int) -> Reader:
        return Reader(self.sections.get(f".debug_{section}", b""), offset)

    def _read(
        self, reader: Reader, stop: int, shapes: dict[int, tuple[int, int, list[tuple[int, int, int]]]]
    ) -> Iterator[tuple[int, Entry]]:
        """The unit's own entry, and those with one of its tags, by their offsets."""
        depth = 0
        while (offset := reader.position) < stop:
            if not (code := reader.leb128()):
                depth -= 1
                continue
            tag, has_children, fields = shapes[code]
            attributes = {name: (form, self._number(reader, form, fixed)) for name, form, fixed in fields}
            if tag in self._tags or not depth:
                yield offset, Entry(tag, depth, attributes, self)
            depth += has_children

    def _number(self, reader: Reader, form: int, fixed: int) -> int:
        if form == _ADDRESS or (form == _FAR_REFERENCE and self.version == 2):
            return reader.fixed(self.size)
        if form in _SIZES:
            return reader.fixed(_SIZES[form])
        if form in _VARIABLE or form == _SIGNED:
            return reader.leb128(signed=form == _SIGNED)
        position = reader.position
        if form == _STRING:
            reader.text()
        elif form != _IMPLICIT:
            reader.take(reader.fixed(_BLOCKS[form]) if _BLOCKS[form] else reader.leb128())
        return fixed if form == _IMPLICIT else position


def _abbreviations(reader: Reader) -> dict[int, tuple[int, int, list[tuple[int, int, int]]]]:
    """For each code, an entry's tag, whether it has children, and its attributes' names, forms and values."""
    shapes = {}
    while code := reader.leb128():
        tag, has_children, fields = reader.leb128(), reader.fixed(1), []
        while any(field := (reader.leb128(), reader.leb128())):
            fields.append((*field, reader.leb128(signed=True) if field[1] == _IMPLICIT else 0))
        shapes[code] = tag, has_children, fields
    return shapes


def read_entries(sections: Mapping[str, bytes], tags: Container[int]) -> dict[int, Entry]:
    """Each unit's own entry and those with these tags, by their offsets. Damaged entries raise an error."""
    reader, entries = Reader(sections.get(".debug_info", b"")), dict[int, Entry]()
    while reader:
        entries |= _Unit(reader, sections, tags).entries
    return entries


def read_inlined(sections: Mapping[str, bytes], first_size: int) -> list[Inlined]:
    """Every stretch of inlined code, in order of address. Damaged entries raise an error.

    A linker leaves the functions that it dropped at address 0. The real one there has `first_size` bytes.
    """
    entries = read_entries(sections, (_INLINED, _FUNCTION))
    found, is_dropped = [], False
    for entry in entries.values():
        _, depth, attributes, unit = entry
        if entry.tag == _FUNCTION:
            is_dropped = any(start == 0 and stop != first_size for start, stop in unit.ranges(attributes))
        elif entry.tag == _INLINED and not is_dropped:
            file, line = (attributes.get(name, (0, 0))[1] for name in (_CALL_FILE, _CALL_LINE))
            call = name_of(entry, entries), unit.files.get(file, "?"), line
            found += [
                Inlined(start, stop, depth, *call) for start, stop in unit.ranges(attributes) if start < stop
            ]
    return sorted(found)


def name_of(entry: Entry, entries: Mapping[int, Entry]) -> str:
    for _ in range(_MOST_LINKS):
        attributes = entry.attributes
        if name := attributes.get(_LINKAGE_NAME) or attributes.get(_NAME):
            return entry.unit.text(*name)
        entry = entries.get(entry.target(_ORIGIN if _ORIGIN in attributes else _SPECIFICATION), entry)
    return "?"
