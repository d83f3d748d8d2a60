"""Riscure's TRS: a header of tag-length-value items, then for each trace a title, data and samples.

Riscure's own reader stops at tags that it does not know, which files in the wild have. This one skips them.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import InputError
from ladderlab.store.formats.source import Array, Reading, Source, about, public_fields, reading
from ladderlab.store.shards import as_bytes

if TYPE_CHECKING:
    from ladderlab.store.capture import Capture

_TRACES, _SAMPLES, _CODING, _DATA, _TITLE = range(0x41, 0x46)
_DESCRIPTION, _SCALE_Y, _VERSION, _END, _DEFINITIONS = 0x47, 0x4C, 0x4F, 0x5F, 0x77
# The tags that give a field's offset and length in version 1.
_OLD_FIELDS = {"input": (0x6B, 0x6E), "output": (0x6C, 0x6F), "key": (0x6D, 0x70)}
_CODINGS = {0x01: "i1", 0x02: "<i2", 0x04: "<i4", 0x14: "<f4"}
_PARAMETER_TYPES = {0x01: "u1", 0x02: "<i2", 0x04: "<i4", 0x08: "<i8", 0x31: "u1"}
_TEXT = 0x20
_HEADER_LIMIT = 16 << 20
_MAX_ITEMS = 1000
_KIND = "a TRS file"


def _read_header(file: IO[bytes], path: Path) -> dict[int, bytes]:
    items = {}
    for _ in range(_MAX_ITEMS):
        start = file.read(2)
        if len(start) < 2:
            break
        tag, length = start
        if length & 0x80:
            length = int.from_bytes(file.read(length & 0x7F), "little")
        if file.tell() + length > _HEADER_LIMIT:
            break
        items[tag] = file.read(length)
        if tag == _END and {_TRACES, _SAMPLES, _CODING} <= items.keys():
            return items
    raise InputError(f"{path} is damaged, or is not {_KIND}: it has no complete header")


def _definitions(raw: bytes) -> Iterator[tuple[str, np.dtype[Any], int, int]]:
    """The name, type, count and offset of each named field of version 2 that holds integers or text."""
    at = 2
    for _ in range(int.from_bytes(raw[:2], "little")):
        (length,) = struct.unpack_from("<H", raw, at)
        name, kind, count, offset = struct.unpack_from(f"<{length}sBHH", raw, at + 2)
        at += length + 7
        if kind in _PARAMETER_TYPES:
            yield name.decode(errors="replace"), np.dtype(_PARAMETER_TYPES[kind]), count, offset
        elif kind == _TEXT and count:
            yield name.decode(errors="replace"), np.dtype(f"S{count}"), 1, offset


def read(path: Path, how: Reading) -> Source:
    with reading(path, _KIND), path.open("rb") as file:
        items = _read_header(file, path)
        first, size = file.tell(), path.stat().st_size
        named = list(_definitions(items.get(_DEFINITIONS, b"")))
        (unit,) = struct.unpack("<f", items[_SCALE_Y]) if _SCALE_Y in items else (1.0,)

    def number(tag: int) -> int:
        return int.from_bytes(items.get(tag, b"")[:8], "little")

    if number(_CODING) not in _CODINGS:
        raise InputError(f"{path} has the unknown sample coding {number(_CODING):#x}")
    dtype = np.dtype(_CODINGS[number(_CODING)])
    count, title, data = number(_TRACES), number(_TITLE), number(_DATA)
    record = title + data + number(_SAMPLES) * dtype.itemsize
    if size != first + count * record:
        fault = "is truncated" if size < first + count * record else "is longer than its header says"
        raise InputError(
            f"{path} {fault}: {count:,} traces need {first + count * record:,} bytes, not {size:,}"
        )

    def part(offset: int, kind: np.dtype[Any], width: int) -> Array:
        def rows(start: int, stop: int) -> NDArray[Any]:
            out = np.empty((stop - start, width), kind)
            with reading(path, _KIND), path.open("rb") as file:
                for index, row in enumerate(out, start):
                    file.seek(first + index * record + offset)
                    if file.readinto(as_bytes(row)) != row.nbytes:
                        raise InputError(f"{path} is truncated at trace {index}")
            return out

        return Array((count, width), kind, rows)

    byte = np.dtype(np.uint8)
    old = [(name, byte, number(length), number(offset)) for name, (offset, length) in _OLD_FIELDS.items()]
    fields = {
        name: part(title + offset, kind, width)
        for name, kind, width, offset in [*old, *named]
        if width and offset + width * kind.itemsize <= data and name != "LEGACY_DATA"
    }
    if data and not fields:
        fields["data"] = part(title, byte, data)
    text = items.get(_DESCRIPTION, b"").decode(errors="replace")
    traces = part(title + data, dtype, number(_SAMPLES))
    return Source(str(path), traces, fields, text, unit if math.isfinite(unit) and unit else 1.0)


def _item(tag: int, value: bytes) -> bytes:
    length = bytes([len(value)]) if len(value) < 0x80 else b"\x84" + struct.pack("<I", len(value))
    return bytes([tag]) + length + value


def write(capture: Capture, path: Path, batches: Iterable[NDArray[np.int16]]) -> None:
    count, samples = capture.traces.shape
    if count >= 2**31:
        raise InputError(f"{_KIND} holds fewer than 2^31 traces")
    fields = {name: values.reshape(count, -1) for name, values in public_fields(capture).items()}
    definitions, offset = struct.pack("<H", len(fields)), 0
    for name, values in fields.items():
        label = {"point": "input"}.get(name, name).upper().encode()
        definitions += struct.pack(f"<H{len(label)}sBHH", len(label), label, 0x01, values.shape[1], offset)
        offset += values.shape[1]
    header = {
        _TRACES: struct.pack("<I", count),
        _SAMPLES: struct.pack("<I", samples),
        _CODING: b"\x02",
        _DATA: struct.pack("<H", offset),
        _TITLE: b"\x00",
        _DESCRIPTION: about(capture).encode(),
        _SCALE_Y: struct.pack("<f", min(max(capture.settings.get("scale", 1), -1e38), 1e38)),
        _VERSION: b"\x02",
        _DEFINITIONS: definitions,
        _END: b"",
    }
    with path.open("wb") as file:
        file.write(b"".join(_item(tag, value) for tag, value in header.items()))
        start = 0
        for batch in batches:
            data = [values[start : start + len(batch)] for values in fields.values()]
            file.write(as_bytes(np.hstack([*data, batch.view(np.uint8)])))
            start += len(batch)
