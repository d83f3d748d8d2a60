"""Riscure's TRS: a header of tag-length-value items, then for each trace a title, data and samples.

trsfile supplies the tags, the codings and the definitions of named fields. Its own reader is not used,
because it refuses a label or title that is not UTF-8, searches all of a damaged file for the header's end,
and is slow on short traces.
"""

from __future__ import annotations

import io
import math
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from trsfile import Header, SampleCoding
from trsfile.parametermap import TraceParameterDefinitionMap
from trsfile.traceparameter import ParameterType, TraceParameterDefinition

from ladderlab.core.errors import InputError
from ladderlab.store.capture import Capture, public_fields
from ladderlab.store.formats.about import About, about_text
from ladderlab.store.formats.source import Array, Reading, Source, reading
from ladderlab.store.shards import as_bytes

_CODINGS = {coding.value: np.dtype(coding.format).newbyteorder("<") for coding in SampleCoding}
# A named field is read if it holds integers or text.
_FIELD_TYPES = {"BYTE": "u1", "BOOL": "u1", "SHORT": "<i2", "INT": "<i4", "LONG": "<i8"}
_HEADER_LIMIT = 16 << 20
_MAX_ITEMS = 1000
_KIND = "a TRS file"


def _read_header(file: IO[bytes], path: Path) -> dict[Header, bytes]:
    """The value under each tag that trsfile knows."""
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
        value = file.read(length)
        if Header.has_value(tag):
            items[Header(tag)] = value
        if tag == Header.TRACE_BLOCK.value and Header.get_mandatory() <= items.keys():
            return items
    raise InputError(f"{path} is damaged, or is not {_KIND}: it has no complete header")


def read(path: Path, how: Reading) -> Source:
    with reading(path, _KIND), path.open("rb") as file:
        items = _read_header(file, path)
        first, size = file.tell(), path.stat().st_size
        definitions = io.BytesIO(items.get(Header.TRACE_PARAMETER_DEFINITIONS, b""))
        named = TraceParameterDefinitionMap.deserialize(definitions)
        (unit,) = struct.unpack("<f", items[Header.SCALE_Y]) if Header.SCALE_Y in items else (1.0,)

    def number(tag: str) -> int:
        return int.from_bytes(items.get(Header[tag], b"")[:8], "little")

    if (dtype := _CODINGS.get(number("SAMPLE_CODING"))) is None:
        raise InputError(f"{path} has the unknown sample coding {number('SAMPLE_CODING'):#x}")
    count, samples, title, data = map(
        number, ("NUMBER_TRACES", "NUMBER_SAMPLES", "TITLE_SPACE", "LENGTH_DATA")
    )
    record = title + data + samples * dtype.itemsize
    if size != first + count * record:
        fault = "is truncated" if size < first + count * record else "is longer than its header says"
        raise InputError(
            f"{path} {fault}: {count:,} traces need {first + count * record:,} bytes, not {size:,}"
        )

    def part(offset: int, kind: np.dtype[Any], width: int) -> Array:
        def rows(start: int, stop: int) -> NDArray[Any]:
            out = np.empty((stop - start, width), kind)
            with reading(path, _KIND), path.open("rb") as file:
                for index, row in enumerate(out.view(np.uint8), start):
                    file.seek(first + index * record + offset)
                    if file.readinto(row.data) != row.nbytes:
                        raise InputError(f"{path} is truncated at trace {index}")
            return out

        return Array((count, width), kind, rows)

    byte = np.dtype(np.uint8)
    # Version 1 has tags for the places of three fields, and version 2 names its own.
    places: list[tuple[str, np.dtype[Any], int, int]] = [
        (name.lower(), byte, number(f"{name}_LENGTH"), number(f"{name}_OFFSET"))
        for name in ("INPUT", "OUTPUT", "KEY")
    ]
    for name, field in named.items():
        if field.param_type.name in _FIELD_TYPES:
            places.append((name, np.dtype(_FIELD_TYPES[field.param_type.name]), field.length, field.offset))
        elif field.param_type is ParameterType.STRING and field.length:
            places.append((name, np.dtype(f"S{field.length}"), 1, field.offset))
    fields = {
        name: part(title + offset, kind, width)
        for name, kind, width, offset in places
        if width and offset + width * kind.itemsize <= data and name != "LEGACY_DATA"
    }
    if data and not fields:
        fields["data"] = part(title, byte, data)
    about = About.read(items.get(Header.DESCRIPTION, b"").decode(errors="replace"))
    traces = part(title + data, dtype, samples)
    return Source(str(path), traces, fields, about, unit if math.isfinite(unit) and unit else 1.0)


def _item(tag: Header, value: bytes) -> bytes:
    length = bytes([len(value)]) if len(value) < 0x80 else b"\x84" + struct.pack("<I", len(value))
    return bytes([tag.value]) + length + value


def write(capture: Capture, path: Path, batches: Iterable[NDArray[np.int16]]) -> None:
    count, samples = capture.traces.shape
    if count >= 2**31:
        raise InputError(f"{_KIND} holds fewer than 2^31 traces")
    fields = {name: values.reshape(count, -1) for name, values in public_fields(capture).items()}
    definitions, offset = TraceParameterDefinitionMap(), 0
    for name, values in fields.items():
        label = {"point": "input"}.get(name, name).upper()
        definitions[label] = TraceParameterDefinition(ParameterType.BYTE, values.shape[1], offset)
        offset += values.shape[1]
    header = {
        Header.NUMBER_TRACES: struct.pack("<I", count),
        Header.NUMBER_SAMPLES: struct.pack("<I", samples),
        Header.SAMPLE_CODING: bytes([SampleCoding.SHORT.value]),
        Header.LENGTH_DATA: struct.pack("<H", offset),
        Header.TITLE_SPACE: b"\x00",
        Header.DESCRIPTION: about_text(capture).encode(),
        Header.SCALE_Y: struct.pack("<f", min(max(capture.settings.get("scale", 1), -1e38), 1e38)),
        Header.TRS_VERSION: b"\x02",
        Header.TRACE_PARAMETER_DEFINITIONS: definitions.serialize(),
        Header.TRACE_BLOCK: b"",
    }
    with path.open("wb") as file:
        file.write(b"".join(_item(tag, value) for tag, value in header.items()))
        start = 0
        for batch in batches:
            data = [values[start : start + len(batch)] for values in fields.values()]
            file.write(as_bytes(np.hstack([*data, batch.view(np.uint8)])))
            start += len(batch)
