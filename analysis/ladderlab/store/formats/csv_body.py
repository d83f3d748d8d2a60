"""The rows of a CSV file's data, checked and converted a chunk at a time."""

from __future__ import annotations

import re
import reprlib
from typing import IO

import numpy as np

from ladderlab.core.arrays import Indices
from ladderlab.core.errors import InputError
from ladderlab.core.wording import counted, option
from ladderlab.store.formats.csv_dialect import MISSING, is_comment, is_number
from ladderlab.store.formats.csv_head import Head
from ladderlab.store.formats.csv_layout import Plan
from ladderlab.store.formats.csv_roles import (
    Role,
    first_run,
)
from ladderlab.store.shards import as_bytes

_MAX_FIELDS = 300
_FIELD_CHARACTERS = 400
_MANY_RUNS = 100_000
_SUMMARIES = {"total", "sum", "mean", "average", "avg", "std", "stdev", "min", "max"}


class Body:
    """Takes the data a chunk at a time, and spools each row's samples, time and trace number."""

    def __init__(self, head: Head, plan: Plan, spool: IO[bytes]) -> None:
        self.head, self.plan, self.spool = head, plan, spool
        by_column = plan.layout == "columns"
        timed = plan.having(Role.TIME) + [
            column for column in plan.having(Role.ROW) if np.isfinite(head.table[:, column]).all()
        ]
        # Of a running count and a time that starts again, the second shows the segments.
        timed.sort(
            key=lambda at: (
                len(first_run(head.table[:, at])),
                plan.roles[at] == Role.ROW,
                not (head.table[:, at] % 1).any(),
            )
        )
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
        for column, runs in list(self.runs.items()):
            if self.plan.layout == "columns" and len(runs) > max(_MANY_RUNS, self.count / 4):
                del self.runs[column]  # it changes within the traces, and would fill the memory
                continue
            own = cells[:, column]
            changed = np.append(not runs or runs[-1][1] != own[0], own[1:] != own[:-1])
            runs += [(self.count + row, own[row]) for row in np.flatnonzero(changed).tolist()]
        self.spool.write(as_bytes(np.ascontiguousarray(table)))
        self.count += len(rows)

    def _data_rows(self, lines: list[str], first_number: int) -> tuple[list[list[str]], list[int]]:
        """The rows of data, all of one length, and the numbers of their lines."""
        width, first, last = self.head.width, min(self.plan.samples), max(self.plan.samples)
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
            if row[0].strip(" :").lower() in _SUMMARIES:
                raise InputError(
                    f"{self.head.path}, line {number}: the row {row[0]!r} is no measurement. Remove it"
                )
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
        elif (
            line < self.head.start + 4
            and re.fullmatch(r"\D+", cell)
            and not MISSING.fullmatch(cell)
            and kind == "not a number"
        ):
            hint = f". If the data start below it, say {option('header_lines', line)}"
        return InputError(f"{self.head.path}, line {line}, column {column + 1}: {found} is {kind}{hint}")

    def cells(self, column: int, rows: Indices) -> list[str]:
        starts, cells = zip(*self.runs[column], strict=True)
        return [cells[run].strip()[:_FIELD_CHARACTERS] for run in np.searchsorted(starts, rows, "right") - 1]
