"""CSV from oscilloscopes, spreadsheets and scripts, parsed once into a temporary file."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Doubles, Indices
from ladderlab.core.errors import InputError
from ladderlab.core.files import writing
from ladderlab.core.text import open_text
from ladderlab.core.wording import counted, option
from ladderlab.store.formats.csv_body import Body
from ladderlab.store.formats.csv_dialect import HEX, is_number
from ladderlab.store.formats.csv_head import Head, read_head
from ladderlab.store.formats.csv_layout import SMALLEST_POINT, field_name, find_plan, labels
from ladderlab.store.formats.csv_roles import (
    CHANNEL,
    CHANNEL_COLUMNS,
    MAX_CHANNELS,
    Role,
    byte_columns,
    words,
)
from ladderlab.store.formats.csv_segments import Segments, find_segments
from ladderlab.store.formats.orientation import doubt_layout
from ladderlab.store.formats.source import Array, Reading, Source, ask_layout, reading

LINE_LIMIT = 64 << 20
_HEAD_LINES = 1000
_CHUNK = 1 << 20


def _lines(file: TextIO, path: Path) -> Iterator[str]:
    while line := file.readline(LINE_LIMIT + 1):
        if len(line) > LINE_LIMIT:
            raise InputError(f"{path} has a line past the limit of {LINE_LIMIT:,} characters")
        yield line


def _take(lines: Iterator[str], most: int, characters: int) -> list[str]:
    """The next lines. Remarks count for little, since LeCroy's titles have one for each segment."""
    taken, left = [], float(characters)
    for line in lines:
        taken.append(line)
        remark = line.startswith("#")
        most -= not remark
        left -= len(line) / 16 if remark else len(line)
        if most <= 0 or left <= 0:
            break
    return taken


def _as_field(cells: list[str], head: Head) -> NDArray[Any]:
    """Numbers as numbers, hex that is too short for a point as bytes, and all else as text."""
    if all(map(is_number, cells)):
        return head.dialect.numbers(cells)
    digits = [re.sub("^0[xX]|[ :]", "", cell) for cell in cells]
    short = len(digits[0]) < 2 * SMALLEST_POINT and len(digits[0]) % 2 == 0
    if short and all(map(HEX.fullmatch, cells)) and len(set(map(len, digits))) == 1:
        return np.frombuffer(bytes.fromhex("".join(digits)), np.uint8).reshape(len(cells), -1)
    return np.array(cells)


def _fields(body: Body, firsts: Indices, how: Reading) -> dict[str, Array]:
    """The columns that have one value for each trace, which is that of its row in `firsts`."""
    head, fields = body.head, {}
    whole = [column for column, runs in body.runs.items() if np.isin([row for row, _ in runs], firsts).all()]
    for name, columns in byte_columns(head).items():
        if set(columns) <= set(whole):
            parts = [head.dialect.numbers(body.cells(column, firsts)) for column in columns]
            fields[name] = Array.of(np.column_stack(parts))
            whole = [column for column in whole if column not in columns]
    for column in whole:
        name = head.label(column) if head.label(column) in how.fields else field_name(head, column)
        fields[name] = Array.of(_as_field(body.cells(column, firsts), head))
    return fields


def _check_one_channel(body: Body, how: Reading) -> None:
    """Refuses a file whose rows belong to several channels, unless the user says to take them all."""
    cells = {column: {cell for _, cell in runs[:1000]} for column, runs in body.runs.items()}
    cells |= dict(zip(body.trace, map(set, zip(*body.trace_numbers, strict=True)), strict=True))
    for column, found in cells.items():
        names = sorted({cell.strip() for cell in found})
        title = words(body.head.names[column])
        # A few named rows under a row of times are a scope's channels, turned on their side.
        is_channel = title in CHANNEL_COLUMNS or (title == "time" and body.count <= MAX_CHANNELS)
        if len(names) > 1 and (is_channel or all(map(CHANNEL.fullmatch, names))) and how.column != "all":
            raise body.head.unsure(
                f"has rows of several channels ({', '.join(names[:8])}): keep only those of the power trace, "
                f"or take all as traces with {option('column', 'all')}"
            )


def _traces(spooled: str, shape: tuple[int, int], columns: int, segments: Segments | None) -> Array:
    """The traces in the spool. Without segments, each of its rows is one."""
    each = shape[0] // segments.samples if segments else 0

    def read(start: int, stop: int) -> Doubles:
        samples = np.memmap(spooled, np.float64, "r", shape=shape)[:, :columns]
        if segments is None:
            return np.array(samples[start:stop])
        if segments.interleaved:
            cube = samples.reshape(-1, each, columns).transpose(2, 1, 0)
        else:
            cube = samples.reshape(each, -1, columns).transpose(2, 0, 1)
        return np.array(cube[np.divmod(np.arange(start, stop), each)])

    size = (columns * each, segments.samples) if segments else (shape[0], columns)
    return Array(size, np.dtype(np.float64), read)


def read(path: Path, how: Reading) -> Source:
    with reading(path, "a CSV file"), open_text(path) as file:
        lines = _lines(file, path)
        chunk = _take(lines, _HEAD_LINES + (how.header_lines or 0), _CHUNK)
        chunk += _take(lines, 8, LINE_LIMIT // 4)
        with np.errstate(all="ignore"):
            head = read_head(path, chunk, how)
            plan = find_plan(head, how)
        with writing(how.scratch), tempfile.NamedTemporaryFile(dir=how.scratch, delete=False) as spool:
            body, number, chunk = Body(head, plan, spool), head.start + 1, chunk[head.start :]
            while chunk:
                body.add(chunk, number)
                number, chunk = number + len(chunk), _take(lines, _CHUNK, _CHUNK)
    if not body.count:
        raise head.unsure("has no samples")
    _check_one_channel(body, how)
    columns = len(plan.samples)
    shape = (body.count, columns + len(body.time) + bool(body.trace))
    if plan.presumed and doubt_layout(_traces(spool.name, shape, columns, None), plan.layout, how):
        raise head.unsure(ask_layout())
    segments, firsts = None, np.arange(body.count if plan.layout == "rows" else 0)
    if plan.layout == "columns":
        mapped = np.memmap(spool.name, np.float64, "r", shape=shape)
        times, names = mapped[:, columns] if body.time else None, mapped[:, -1] if body.trace else None
        hints = [[row for row in body.gaps if row < body.count]]
        hints += [[row for row, _ in runs[1:]] for runs in body.runs.values()]
        with np.errstate(all="ignore"):
            segments = find_segments(head, body.count, times, names, hints, how.segment_samples, columns)
        firsts = np.arange(body.count // segments.samples) * (1 if segments.interleaved else segments.samples)
    source = Source(str(path), _traces(spool.name, shape, columns, segments), arranged=True)
    if segments is None or columns == 1:
        source.fields = _fields(body, firsts, how)
    source.notes = _notes(body, segments)
    return source


def _notes(body: Body, segments: Segments | None) -> list[str]:
    head, plan = body.head, body.plan
    first, last = min(plan.samples) + 1, max(plan.samples) + 1
    used = f"column {first}" if first == last else f"columns {first} to {last}"
    notes = [
        f"Read a trace from each {plan.layout[:-1]}: {used} of {head.width}, from line {head.start + 1}."
    ]
    if segments and segments.samples < body.count:
        notes.append(f"Cut {body.count:,} rows into traces of {segments.samples:,} samples.")
    if others := [
        column for column in plan.having(*Role) if head.names[column] or plan.roles[column] != Role.EMPTY
    ]:
        notes.append(f"Columns that are not samples: {labels(head, others)}.")
    if body.blank_rows:
        notes.append(f"Left out {counted(body.blank_rows, 'row')} without a sample, at the start or the end.")
    return notes
