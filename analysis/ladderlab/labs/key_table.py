"""Reads a table of students and their keys, however a spreadsheet saved it."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ladderlab.core.errors import InputError
from ladderlab.core.text import read_small_text
from ladderlab.store.formats.csv_dialect import HEX, SEPARATORS, Dialect, visible

LIMIT = 4 << 20
"""The most bytes of a table."""
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_STUDENT = re.compile(r"student[-_ \u2010-\u2014]*(\d{1,9})", re.IGNORECASE)
_NUMBER = re.compile(r"(\d{1,9})([.,]0*)?")
_STUDENT_TITLE = re.compile(r"student([-_ ]?(id|no\.?|number))?|capture", re.IGNORECASE)
_KEY_TITLE = re.compile(r"((secret|private|recovered)[-_ ])?key([-_ ]*\(?hex\)?)?", re.IGNORECASE)

Table = list[list[str]]


@dataclass(frozen=True)
class Entry:
    student: str
    """The name of a capture's folder, such as student-007, or else the cell as it is."""
    key: str
    row: int


def _plain(cell: object) -> str:
    """A cell without the marks that keep a spreadsheet from reading it as a number."""
    return visible(str(cell)).strip().removeprefix("=").strip("'\"\u2018\u2019“”` \t")


def _sheets(path: Path) -> list[Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    if not path.is_file() or path.stat().st_size > LIMIT:
        raise InputError(f"{path} must be a file of at most {LIMIT:,} bytes")
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    except (CalamineError, OSError) as error:
        raise InputError(f"cannot read {path} as a workbook ({error}): save it again, or as CSV") from error
    return [[list(map(_plain, row)) for row in sheet.to_python(skip_empty_area=False)] for sheet in sheets]


def _split(text: str, separator: str) -> Table:
    """A cell in quotation marks may span lines. If a mark is never closed, each line is a row."""
    try:
        rows = list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        rows = Dialect(separator).rows(text.split("\n"))
    return [list(map(_plain, row)) for row in rows]


def _splittings(path: Path) -> list[Table]:
    """The text's cells, once for each separator that it may have."""
    text = read_small_text(path, LIMIT)
    try:
        return [_split(text, separator) for separator in SEPARATORS.values()]
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}") from error


def _matching(pattern: re.Pattern[str], row: list[str]) -> list[int]:
    return [at for at, cell in enumerate(row) if pattern.fullmatch(cell)]


def _by_titles(table: Table) -> tuple[int, list[int], list[int]] | None:
    """The first row of data and the columns of students and of keys, as a header names them."""
    for at, row in enumerate(table):
        students, keys = _matching(_STUDENT_TITLE, row), _matching(_KEY_TITLE, row)
        if students and keys:
            return at + 1, students, keys
    return None


def _by_content(table: Table) -> tuple[int, list[int], list[int]] | None:
    """The same for a table with other titles or none."""
    named = [at for at, row in enumerate(table) if _matching(_STUDENT, row)]
    students = Counter(column for at in named for column in _matching(_STUDENT, table[at]))
    keys = sorted({column for at in named for column in _matching(HEX, table[at])})
    return (named[0], list(students), keys) if keys else None


def _entries(path: Path, table: Table, first: int, students: list[int], keys: list[int]) -> list[Entry]:
    for what, columns in (("student", students), ("key", keys)):
        if len(columns) > 1:
            raise InputError(
                f"columns {columns[0] + 1} and {columns[1] + 1} of {path} could both hold the {what}: "
                'give just one column the title "student", and just one the title "key"'
            )
    entries = []
    for place, row in enumerate(table[first:], first + 1):
        student, key = (row[at] if at < len(row) else "" for at in (*students, *keys))
        if number := _STUDENT.fullmatch(student) or _NUMBER.fullmatch(student):
            entries.append(Entry(f"student-{int(number[1]):03d}", key, place))
        elif key and not _KEY_TITLE.fullmatch(key):
            entries.append(Entry(student, key, place))
    return entries


def read_keys(path: Path) -> list[Entry]:
    """The rows of a text table, or of every sheet of a workbook that has such a table."""
    is_workbook = path.suffix.lower() in _WORKBOOKS
    tables = _sheets(path) if is_workbook else _splittings(path)
    for find_columns in (_by_titles, _by_content):
        found = [_entries(path, table, *columns) for table in tables if (columns := find_columns(table))]
        if found:
            return [entry for each in found for entry in each] if is_workbook else found[0]
    raise InputError(
        f'{path} has no columns with the titles "student" and "key". Each row needs the name of a capture, '
        "such as student-001, and the key in hex"
    )
