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
from numpy.typing import NDArray

from ladderlab.errors import InputError
from ladderlab.store.exchange.columns import NAMES
from ladderlab.store.exchange.csv_dialect import Dialect, find_data, find_dialect, is_axis, is_number
from ladderlab.store.exchange.source import Array, Reading, Source, reading
from ladderlab.store.exchange.text import open_text
from ladderlab.store.shards import as_bytes
from ladderlab.store.writer import writing

LINE_LIMIT = 64 << 20
_HEAD_LINES = 1000
_CHUNK = 1 << 20
_MAX_CHANNELS = 8

_TIME = re.compile(r"(time|zeit|temps|seconds?|sequence|x-axis|in s|[tx])\b|time_|\(.?s\)", re.IGNORECASE)
_CHANNEL = re.compile(r"(ch|channel|kanal|c|math|trig(ger)?)[ _]?([0-9]|[a-h]\b|$)|volt|.?v$", re.IGNORECASE)

Table = NDArray[np.float64]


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


def _parse(lines: list[str], first_number: int, dialect: Dialect, width: int, path: Path) -> Table:
    rows = [dialect.cells(line) for line in lines]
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
                f"{path} has several channels ({listed}): pick the power trace with --column NAME, "
                "or take each as a trace with --column all"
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
    head: Table, titles: list[list[str]], how: Reading, path: Path
) -> tuple[str, list[int], list[str]]:
    """The layout, which columns hold samples, and every column's name."""
    width = head.shape[1]
    # The names stand in the first of the full rows that end the titles. Units follow them.
    headers = [row for row in titles[-2:] if len(row) >= width]
    names = [cell.strip() for cell in headers[0][:width]] if headers else [""] * width
    timed = width > 1 and any(_TIME.match(row[0].strip()) for row in headers)
    if timed:
        names = next([cell.strip() for cell in row[:width]] for row in headers if _TIME.match(row[0].strip()))
    even = (
        width > 1
        and is_axis(head[:, 0])
        and (len(head) >= 8 or np.ptp(np.diff(head[:, 0])) < 1e-9 * np.ptp(head[:, 0]))
    )
    numbered = width > 1 and np.array_equal(head[:, 0], np.arange(len(head)) + (head[0, 0] == 1))
    numbered = numbered and (len(head) >= 3 or (bool(headers) and not names[0]))
    layout = how.layout
    if layout is None:
        narrow = width <= _MAX_CHANNELS + 1
        named = narrow and any(_CHANNEL.match(name) for name in names)
        row_numbers = numbered and (not narrow or (width > 2 and names[:2] == ["", "0"]))
        layout = (
            "columns" if width == 1 or timed or named or how.column or (even and not row_numbers) else "rows"
        )
    axis = numbered if layout == "rows" else timed or even
    candidates = [index for index in range(int(axis), width) if names[index].lower() not in NAMES["groups"]]
    if layout == "columns":
        return layout, _choose_channel(names, candidates, how.column, path), names
    if how.column is not None:
        raise InputError("--column picks a channel, which --layout rows does not have")
    return layout, candidates, names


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
        width, titles = len(rows[start]), [row for row in rows[:start] if row]
        del rows
        table = _parse(head[start:], start + 1, dialect, width, path)
        layout, kept, names = _arrange(table, titles, how, path)
        labels = [index for index, name in enumerate(names) if name.lower() in NAMES["groups"]]
        groups, count, number = [], 0, len(head) + 1
        # Numbers are parsed once, into a temporary file that can be read in either direction.
        with writing(how.scratch), tempfile.NamedTemporaryFile(dir=how.scratch, delete=False) as spool:
            while True:
                spool.write(as_bytes(np.ascontiguousarray(table[:, kept])))
                groups.append(table[:, labels[:1]])
                count += len(table)
                if not (chunk := _take(lines, _CHUNK, _CHUNK)):
                    break
                table = _parse(chunk, number, dialect, width, path)
                number += len(chunk)
    if not kept:
        raise InputError(f"{path} has no column of samples")
    by_row, spooled = layout == "rows", spool.name

    def traces(first: int, stop: int) -> Table:
        mapped = np.memmap(spooled, np.float64, "r", shape=(count, len(kept)))
        return np.array((mapped if by_row else mapped.T)[first:stop], order="C")

    shape = (count, len(kept)) if by_row else (len(kept), count)
    source = Source(str(path), Array(shape, np.dtype(np.float64), traces))
    if labels and by_row:
        source.fields["groups"] = Array.of(np.concatenate(groups))
    used = f"column {kept[0] + 1}" if len(kept) == 1 else f"columns {kept[0] + 1} to {kept[-1] + 1}"
    source.notes.append(f"Read a trace from each {layout[:-1]}: {used} of {width}, from line {start + 1}.")
    return source
