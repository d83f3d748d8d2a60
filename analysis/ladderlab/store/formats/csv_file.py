"""CSV from oscilloscopes, spreadsheets and scripts, parsed once into a temporary file."""

from __future__ import annotations

import re
import reprlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, TextIO

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Doubles, Indices
from ladderlab.core.errors import InputError
from ladderlab.core.files import writing
from ladderlab.core.text import open_text
from ladderlab.core.wording import counted, option
from ladderlab.store.formats.csv_dialect import HEX, is_comment, is_number
from ladderlab.store.formats.csv_head import Head, read_head
from ladderlab.store.formats.csv_layout import SMALLEST_POINT, Plan, field_name, find_plan, labels
from ladderlab.store.formats.csv_roles import CHANNEL, CHANNEL_COLUMNS, Role, byte_columns, words
from ladderlab.store.formats.csv_segments import Segments, find_segments
from ladderlab.store.formats.orientation import doubt_layout
from ladderlab.store.formats.source import Array, Reading, Source, ask_layout, reading
from ladderlab.store.shards import as_bytes

LINE_LIMIT = 64 << 20
_HEAD_LINES = 1000
_CHUNK = 1 << 20
_MAX_FIELDS = 300
_FIELD_CHARACTERS = 400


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


class _Body:
    """Takes the data a chunk at a time, and spools each row's samples, time and trace number."""

    def __init__(self, head: Head, plan: Plan, spool: IO[bytes]) -> None:
        self.head, self.plan, self.spool = head, plan, spool
        by_column = plan.layout == "columns"
        timed = plan.having(Role.TIME) + [
            column for column in plan.having(Role.ROW) if np.isfinite(head.table[:, column]).all()
        ]
        self.time = timed[:1] if by_column else []
        self.trace = plan.having(Role.TRACE) if by_column else []
        kept = (
            plan.having(Role.FACT, Role.TEXT) if by_column else plan.having(Role.FACT, Role.TEXT, Role.VALUES)
        )
        self.runs: dict[int, list[tuple[int, str]]] = {column: [] for column in kept[:_MAX_FIELDS]}
        """For each column beside the samples, the rows at which it changes, and its cells there."""
        self.gaps: list[int] = []
        self.count = self.blank_rows = 0
        self._blank_line: int | None = None
        self.trace_numbers: dict[tuple[str, ...], int] = {}
        self._titles = {tuple(row) for row in head.titles if not all(map(is_number, row))}
        self._title_starts = {row[0] for row in self._titles}

    def add(self, lines: list[str], first_number: int) -> None:
        head, samples = self.head, self.plan.samples
        rows, numbers = self._data_rows(lines, first_number)
        if not rows:
            return
        cells = np.array(rows, object)
        texts = cells[:, samples].ravel().tolist()
        if cell := head.dialect.doubtful_thousands(texts):
            fraction, thousands = ("comma", "point") if "," in cell else ("point", "comma")
            raise head.unsure(
                f"has {cell} among whole numbers: say {option('decimal', thousands)} if its mark groups "
                f"thousands, or {option('decimal', fraction)} if it is a fraction"
            )
        table = head.dialect.numbers(texts).reshape(len(rows), -1)
        table = np.column_stack([table, *(head.dialect.numbers(cells[:, at].tolist()) for at in self.time)])
        for row, place in np.argwhere(~np.isfinite(table))[:1].tolist():
            raise self._bad_cell(rows[row], numbers[row], (samples + self.time)[place])
        if self.trace:
            known, names = self.trace_numbers, map(tuple, cells[:, self.trace].tolist())
            table = np.column_stack([table, [known.setdefault(name, len(known)) for name in names]])
        for column, runs in self.runs.items():
            own = cells[:, column]
            changed = np.append(not runs or runs[-1][1] != own[0], own[1:] != own[:-1])
            runs += [(self.count + row, own[row]) for row in np.flatnonzero(changed).tolist()]
        self.spool.write(as_bytes(np.ascontiguousarray(table)))
        self.count += len(rows)

    def _data_rows(self, lines: list[str], first_number: int) -> tuple[list[list[str]], list[int]]:
        """The rows of data, all of one length, and the numbers of their lines."""
        width, first, last = self.head.width, self.plan.samples[0], max(self.plan.samples)
        rows: list[list[str]] = []
        numbers = []
        for number, (line, row) in enumerate(
            zip(lines, self.head.dialect.rows(lines), strict=True), first_number
        ):
            count = self.count + len(rows)
            if not row or (not row[0][:1].isdigit() and self._is_title(line, row)):
                if count and self.gaps[-1:] != [count] and not self.time:
                    self.gaps.append(count)
                continue
            if self.time and (len(row) <= first or not row[first].strip()) and self._is_blank(line, row):
                # Scopes leave a channel empty at the times before and after its record.
                self.blank_rows += 1
                self._blank_line = self._blank_line or (number if count else None)
                continue
            if self._blank_line:
                raise self._bad_cell([""] * width, self._blank_line, first)
            if len(row) != width:
                if not last < len(row) < width:
                    raise InputError(
                        f"{self.head.path} has ragged rows: line {number} has {counted(len(row), 'value')}, "
                        f"where others have {width:,}"
                    )
                row += [""] * (width - len(row))
            rows.append(row)
            numbers.append(number)
        return rows, numbers

    def _is_title(self, line: str, row: list[str]) -> bool:
        """Whether a line is a remark, or a title again, as in files that were joined."""
        if row[0].strip() in self._title_starts and tuple(map(str.strip, row)) in self._titles:
            return True
        return row[0][:1] in ("#", "%", "/") and is_comment(line)

    def _is_blank(self, line: str, row: list[str]) -> bool:
        if self.head.dialect.separator not in line:
            return False  # the file was cut short here
        has_time = is_number("".join(row[self.time[0] : self.time[0] + 1]))
        return has_time and not any(row[column].strip() for column in self.plan.samples if column < len(row))

    def _bad_cell(self, row: list[str], line: int, column: int) -> InputError:
        cell = row[column].strip()
        found = reprlib.repr(cell) if cell else "an empty cell"
        kind = (
            "NaN or infinite"
            if re.fullmatch(r"(?i)[-+]?(nan|inf\w*|[0-9.]+e\+?[0-9]+)", cell)
            else "not a number"
        )
        hint = ""
        if grouped := re.fullmatch(r"[-+]?[0-9]{1,3}([.,])[0-9]{3}[.,][0-9.,]+", cell):
            decimal = option("decimal", "point" if grouped[1] == "," else "comma")
            hint = f". If it groups thousands, say {decimal}"
        elif line < self.head.start + 4 and re.search("[^\\W\\d]{2}", cell) and kind == "not a number":
            hint = f". If the data start below it, say {option('header_lines', line)}"
        return InputError(f"{self.head.path}, line {line}, column {column + 1}: {found} is {kind}{hint}")

    def cells(self, column: int, rows: Indices) -> list[str]:
        starts, cells = zip(*self.runs[column], strict=True)
        return [cells[run].strip()[:_FIELD_CHARACTERS] for run in np.searchsorted(starts, rows, "right") - 1]


def _as_field(cells: list[str], head: Head) -> NDArray[Any]:
    """Numbers as numbers, hex that is too short for a point as bytes, and all else as text."""
    if all(map(is_number, cells)):
        return head.dialect.numbers(cells)
    digits = [re.sub("^0[xX]|[ :]", "", cell) for cell in cells]
    short = len(digits[0]) < 2 * SMALLEST_POINT and len(digits[0]) % 2 == 0
    if short and all(map(HEX.fullmatch, cells)) and len(set(map(len, digits))) == 1:
        return np.frombuffer(bytes.fromhex("".join(digits)), np.uint8).reshape(len(cells), -1)
    return np.array(cells)


def _fields(body: _Body, firsts: Indices, how: Reading) -> dict[str, Array]:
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


def _check_one_channel(body: _Body, how: Reading) -> None:
    """Refuses a file whose rows belong to several channels, unless the user says to take them all."""
    cells = {column: {cell for _, cell in runs[:1000]} for column, runs in body.runs.items()}
    cells |= dict(zip(body.trace, map(set, zip(*body.trace_numbers, strict=True)), strict=True))
    for column, found in cells.items():
        names = sorted({cell.strip() for cell in found})
        is_channel = words(body.head.names[column]) in CHANNEL_COLUMNS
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
            body, number, chunk = _Body(head, plan, spool), head.start + 1, chunk[head.start :]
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
        gaps = [row for row in body.gaps if row < body.count]
        with np.errstate(all="ignore"):
            segments = find_segments(head, body.count, times, names, gaps, how.segment_samples, columns)
        firsts = np.arange(body.count // segments.samples) * (1 if segments.interleaved else segments.samples)
    source = Source(str(path), _traces(spool.name, shape, columns, segments), arranged=True)
    if segments is None or columns == 1:
        source.fields = _fields(body, firsts, how)
    source.notes = _notes(body, segments)
    return source


def _notes(body: _Body, segments: Segments | None) -> list[str]:
    head, plan = body.head, body.plan
    first, last = plan.samples[0] + 1, plan.samples[-1] + 1
    used = f"column {first}" if first == last else f"columns {first} to {last}"
    notes = [
        f"Read a trace from each {plan.layout[:-1]}: {used} of {head.width}, from line {head.start + 1}."
    ]
    if segments and segments.samples < body.count:
        notes.append(f"Cut {body.count:,} rows into traces of {segments.samples:,} samples.")
    if others := plan.having(*set(Role) - {Role.EMPTY}):
        notes.append(f"Columns that are not samples: {labels(head, others)}.")
    if body.blank_rows:
        notes.append(f"Left out {counted(body.blank_rows, 'row')} without a sample, at the start or the end.")
    return notes
