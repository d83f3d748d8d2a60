"""Riscure's TRS: a header of tag-length-value items, then for each trace a title, data and samples.

trsfile reads the header and checks the file against it. Traces are then taken in batches from the places that
it gives, because its own way, one object for each trace, is three times slower on short ones.
"""

from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np
import trsfile
from numpy.typing import NDArray
from trsfile import Header, SampleCoding
from trsfile.engine.trs import TrsEngine
from trsfile.parametermap import TraceParameterDefinitionMap
from trsfile.traceparameter import ParameterType, TraceParameterDefinition

from ladderlab.core.errors import InputError
from ladderlab.store.capture import Capture, public_fields
from ladderlab.store.formats.about import About, about_text
from ladderlab.store.formats.source import Array, Reading, Source, reading
from ladderlab.store.shards import as_bytes

# A named field is read if it holds integers or text.
_FIELD_TYPES = {"BYTE": "u1", "BOOL": "u1", "SHORT": "<i2", "INT": "<i4", "LONG": "<i8"}
_HEADER_LIMIT, _MOST_READS = 16 << 20, 4000
_KIND = "a TRS file"


class _Label(bytes):
    """Bytes of the header. A label that is not UTF-8, such as a Windows µ, must not stop the import."""

    def decode(self, *_: object, **__: object) -> str:
        return super().decode(errors="replace")


class _HeaderFile:
    """The file as trsfile sees it. Without the limits it would search all of a damaged one for a header."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._reads = file, itertools.count()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def read(self, size: int) -> bytes:
        if next(self._reads) > _MOST_READS or not 0 <= size <= _HEADER_LIMIT - self.tell():
            raise ValueError("it has no complete header")
        return _Label(self._file.read(size))


class _Engine(TrsEngine):
    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, _HeaderFile(value) if name == "handle" and value is not None else value)


def read(path: Path, how: Reading) -> Source:
    with reading(path, _KIND), trsfile.open(str(path), engine=_Engine, ignore_unknown_tags=True) as opened:
        header, first, record = (
            opened.get_headers(),
            opened.engine.traceblock_offset,
            opened.engine.trace_length,
        )

    def number(tag: str) -> int:
        return header.get(Header[tag], 0)

    traces, samples, title, data = map(
        number, ("NUMBER_TRACES", "NUMBER_SAMPLES", "TITLE_SPACE", "LENGTH_DATA")
    )
    if min(traces, samples, title, data) < 0:
        raise InputError(f"{path} is damaged, or is not {_KIND}: its header has a negative size")
    dtype, unit = (
        np.dtype(header[Header.SAMPLE_CODING].format).newbyteorder("<"),
        header.get(Header.SCALE_Y, 1.0),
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

        return Array((traces, width), kind, rows)

    byte = np.dtype(np.uint8)
    # Version 1 has tags for the places of three fields, and version 2 names its own.
    places: list[tuple[str, np.dtype[Any], int, int]] = [
        (name.lower(), byte, number(f"{name}_LENGTH"), number(f"{name}_OFFSET"))
        for name in ("INPUT", "OUTPUT", "KEY")
    ]
    for name, field in header.get(Header.TRACE_PARAMETER_DEFINITIONS, {}).items():
        if field.param_type.name in _FIELD_TYPES:
            places.append((name, np.dtype(_FIELD_TYPES[field.param_type.name]), field.length, field.offset))
        elif field.param_type is ParameterType.STRING and field.length:
            places.append((name, np.dtype(f"S{field.length}"), 1, field.offset))
    fields = {
        name: part(title + offset, kind, width)
        for name, kind, width, offset in places
        if width > 0 and offset >= 0 and offset + width * kind.itemsize <= data and name != "LEGACY_DATA"
    }
    if data and not fields:
        fields["data"] = part(title, byte, data)
    about = About.read(header.get(Header.DESCRIPTION, ""))
    return Source(
        str(path),
        part(title + data, dtype, samples),
        fields,
        about,
        unit if math.isfinite(unit) and unit else 1.0,
    )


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
