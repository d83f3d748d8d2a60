"""What a function returns, from DWARF's entries."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from ladderlab.firmware.inlined import Entry, name_of, read_entries

# The numbers of tags, attributes and encodings are those of DWARF 5, sections 7.5 and 7.8.
_FUNCTION, _POINTER = 0x2E, 0x0F
_TYPES = (0x02, 0x04, 0x13, 0x16, 0x17, 0x24, 0x26, 0x35, _POINTER)
_NAME, _BYTES, _PROTOTYPED, _DECLARATION, _ENCODING, _TYPE = 0x03, 0x0B, 0x27, 0x3C, 0x3E, 0x49
_LANGUAGE, _ASSEMBLY = 0x13, 0x8001
_BOOLEAN, _SIGNED = 2, (5, 6)
_MOST_LINKS = 16


class ResultType(NamedTuple):
    size: int
    """Its bytes, which are 0 for void."""
    kind: Literal["signed", "unsigned", "boolean", "pointer"] = "unsigned"


def read_result_types(sections: Mapping[str, bytes]) -> list[tuple[str, ResultType]]:
    """The name of each function that is defined, with its type if that is void, a number or a pointer."""
    entries, found = read_entries(sections, (_FUNCTION, *_TYPES)), []
    for entry in entries.values():
        is_definition = entry.tag == _FUNCTION and _DECLARATION not in entry.attributes
        if not is_definition or _NAME not in entry.attributes or entry.unit.own(_LANGUAGE) == _ASSEMBLY:
            continue
        if result := _result(entry, entries):
            found.append((name_of(entry, entries), result))
    return found


def _result(function: Entry, entries: Mapping[int, Entry]) -> ResultType | None:
    if _TYPE not in function.attributes:
        # Debug information that has only lines (-g1) gives no function a type, nor a prototype.
        return ResultType(0) if _PROTOTYPED in function.attributes else None
    entry: Entry | None = function
    for _ in range(_MOST_LINKS):
        if entry is None or (entry := entries.get(entry.target(_TYPE))) is None:
            return None
        size, encoding = (entry.attributes.get(name, (0, 0))[1] for name in (_BYTES, _ENCODING))
        if entry.tag == _POINTER:
            return ResultType(size or entry.unit.size, "pointer")
        if size and _TYPE not in entry.attributes:
            kind = ResultType(size, "signed" if encoding in _SIGNED else "unsigned")
            return (
                ResultType(size, "boolean")
                if encoding == _BOOLEAN
                else kind
                if size in (1, 2, 4, 8)
                else None
            )
    return None
