"""CSV from oscilloscopes and spreadsheets: a trace in each row, or in each column beside a time axis."""

from __future__ import annotations

import re
import reprlib
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np

from ladderlab.core.arrays import Doubles
from ladderlab.core.errors import InputError
from ladderlab.core.files import writing
from ladderlab.core.text import open_text
from ladderlab.core.wording import option
from ladderlab.store.formats.columns import NAMES
from ladderlab.store.formats.csv_dialect import (
    TIME,
    Dialect,
    find_data,
    find_dialect,
    find_names,
    is_axis,
    is_number,
)
from ladderlab.store.formats.source import Array, Reading, Source, reading
from ladderlab.store.shards import as_bytes

LINE_LIMIT = 64 << 20
_HEAD_LINES = 1000
_CHUNK = 1 << 20
_MAX_CHANNELS = 8

_CHANNEL = re.compile(r"(ch|channel|kanal|c|math|trig(ger)?)[ _]?([0-9]|[a-h]\b|$)|volt|.?v$", re.IGNORECASE)


def _lines(file: TextIO, path: Path) -> Iterator[str]:
    while line := file.readline(LINE_LIMIT + 1):
        if len(line) > LINE_LIMIT:
            raise InputError(f"{path} has a line past the limit of {LINE_LIMIT:,} characters")
        yield line


def _take(lines: Iterator[str], most: int, characters: int) -> list[str]:
    taken = []
    for line in lines:
        taken.append(line)
        characters -= len(line)
        if len(taken) >= most or characters <= 0:
            break
    return taken


def _parse(
    lines: list[str], first_number: int, dialect: Dialect, width: int, remarks: list[int], path: Path
) -> Doubles:
    rows = [dialect.cells(line) for line in lines]
    for index in remarks:  # read as zeros, so that the other columns keep their numbers
        for row in rows:
            if row and len(row) >= index:
                row[index : index + 1] = ["0"]
    try:
        # Python alone reads 1_0 as a number.
        grouped = "_" in "".join(lines) and any("_" in cell for cell in chain.from_iterable(rows))
        if not grouped and all(len(row) in (0, width) for row in rows):
            table = np.fromiter(map(float, chain.from_iterable(rows)), np.float64).reshape(-1, width)
            if np.isfinite(table).all():
                return table
    except ValueError:
        pass
    for number, row in enumerate(rows, first_number):
        for column, cell in enumerate(row, 1 + dialect.skipped_columns):
            if not (is_number(cell) and np.isfinite(float(cell))):
                found = reprlib.repr(cell.strip()) if cell.strip() else "an empty cell"
                kind = "NaN or infinite" if is_number(cell) else "not a number"
                raise InputError(f"{path}, line {number}, column {column}: {found} is {kind}")
        if len(row) not in (0, width):
            raise InputError(
                f"{path} has ragged rows: line {number} has {len(row):,} values, those before it {width:,}"
            )
    raise AssertionError("a fault was found, then lost")


def _choose_channel(names: list[str], candidates: list[int], column: str | None, path: Path) -> list[int]:
    listed = ", ".join(names[index] or str(index + 1) for index in candidates[:20])
    if column is None:
        numbered = all(is_number(names[index]) for index in candidates)
        channels = numbered or any(_CHANNEL.match(names[index]) for index in candidates)
        if channels and 1 < len(candidates) <= _MAX_CHANNELS:
            raise InputError(
                f"{path} has several channels ({listed}): pick the power trace with "
                f"{option('column', 'NAME')}, or take each as a trace with {option('column', 'all')}"
            )
    if column in (None, "all"):
        return candidates
    wanted = str(column).strip().lower()
    found = [index for index in candidates if names[index].lower() == wanted]
    found = found or [
        index
        for index in candidates
        if wanted in (str(index + 1), names[index].lower().split("(")[0].strip())
    ]
    if len(found) != 1:
        raise InputError(f"{path} has no one column {column!r} of samples: choose from {listed}")
    return found


def _arrange(
    head: Doubles, names: list[str], remarks: list[int], how: Reading, path: Path
) -> tuple[str, list[int]]:
    """The layout, and which columns hold samples."""
    width, first = head.shape[1], head[:, 0]
    times = [index for index, name in enumerate(names) if TIME.match(name)][:1]
    even = width > 1 and is_axis(first) and (len(head) >= 8 or np.ptp(np.diff(first)) < 1e-9 * np.ptp(first))
    numbered = width > 1 and np.array_equal(first, np.arange(len(head)) + (first[0] == 1))
    numbered = numbered and (len(head) >= 3 or names[:2] == ["", "0"])
    layout = how.layout
    if layout is None:
        narrow = width <= _MAX_CHANNELS + 1
        named = narrow and any(map(_CHANNEL.match, names))
        row_numbers = numbered and (not narrow or (width > 2 and names[:2] == ["", "0"]))
        layout = (
            "columns" if width == 1 or times or named or how.column or (even and not row_numbers) else "rows"
        )
        if layout == "rows" and width == 2 < len(head):
            raise InputError(
                f"{path} has two columns and no even time axis: "
                f"say which is the trace with {option('column', 'N')}"
            )
    axis = times or ([0] if (numbered if layout == "rows" else even) else [])
    candidates = [
        index
        for index in range(width)
        if index not in axis + remarks and names[index].lower() not in NAMES["groups"]
    ]
    if not candidates:
        raise InputError(f"{path} has no column of samples, only {', '.join(names)}")
    if layout == "columns":
        return layout, _choose_channel(names, candidates, how.column, path)
    if how.column is not None:
        raise InputError(
            f"{option('column')} picks a channel, which {option('layout', 'rows')} does not have"
        )
    return layout, candidates


def _text_columns(names: list[str], rows: list[list[str]]) -> list[int]:
    """Named columns of remarks: they have text, and never a number."""
    worded = (
        index for index, cell in enumerate(rows[0]) if names[index] and cell.strip() and not is_number(cell)
    )
    return [index for index in worded if not any(is_number("".join(row[index : index + 1])) for row in rows)]


def read(path: Path, how: Reading) -> Source:
    with reading(path, "a CSV file"), open_text(path) as file:
        lines = _lines(file, path)
        head = _take(lines, _HEAD_LINES, _CHUNK)
        head += _take(lines, 8, LINE_LIMIT // 4)
        dialect = find_dialect(head, how.separator)
        rows = [dialect.cells(line) for line in head]
        start = find_data(rows)
        if start is None:
            raise InputError(f"{path} has no row of numbers in its first {len(head):,} lines")
        width = len(rows[start])
        names = find_names([row for row in rows[:start] if row], width)[:width]
        remarks = _text_columns(names, rows[start:]) if start + 1 < len(rows) else []
        notes = [f"Left out the column {names[index]!r}: it holds text." for index in remarks]
        del rows
        table = _parse(head[start:], start + 1, dialect, width, remarks, path)
        layout, kept = _arrange(table, names, remarks, how, path)
        labels = [index for index, name in enumerate(names) if name.lower() in NAMES["groups"]]
        if set(labels) & set(remarks):
            raise InputError(f"{path}: the column {names[labels[0]]!r} must hold 0 (fixed) or 1 (random)")
        groups, count, number = [], 0, len(head) + 1
        # Numbers are parsed once, into a temporary file that can be read in either direction.
        with writing(how.scratch), tempfile.NamedTemporaryFile(dir=how.scratch, delete=False) as spool:
            while True:
                spool.write(as_bytes(np.ascontiguousarray(table[:, kept])))
                groups.append(table[:, labels[:1]])
                count += len(table)
                if not (chunk := _take(lines, _CHUNK, _CHUNK)):
                    break
                table = _parse(chunk, number, dialect, width, remarks, path)
                number += len(chunk)
    by_row, spooled = layout == "rows", spool.name

    def traces(first: int, stop: int) -> Doubles:
        mapped = np.memmap(spooled, np.float64, "r", shape=(count, len(kept)))
        return np.array((mapped if by_row else mapped.T)[first:stop], order="C")

    shape = (count, len(kept)) if by_row else (len(kept), count)
    source = Source(str(path), Array(shape, np.dtype(np.float64), traces), notes=notes)
    if labels and by_row:
        source.fields["groups"] = Array.of(np.concatenate(groups))
    used = f"column {kept[0] + 1}" if len(kept) == 1 else f"columns {kept[0] + 1} to {kept[-1] + 1}"
    source.notes.append(f"Read a trace from each {layout[:-1]}: {used} of {width}, from line {start + 1}.")
    return source
