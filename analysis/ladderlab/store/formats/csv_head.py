"""The first lines of a CSV file: its titles, the names of its columns, and where its numbers start."""

from __future__ import annotations

import dataclasses
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from ladderlab.core.arrays import Doubles
from ladderlab.core.errors import InputError
from ladderlab.core.wording import option
from ladderlab.store.formats.csv_dialect import (
    DATE,
    HEX,
    MISSING,
    Dialect,
    counts_up,
    find_dialect,
    is_axis,
    is_comment,
    is_number,
)
from ladderlab.store.formats.source import NAMES, Reading, preview

_UNIT = re.compile(
    r"[(\[].{0,12}[)\]]|[pnuμmk]?[svaw]|sec(ond)?s?|volts?|voltage|amp(ere)?s?|value|sequence|counts?|lsb|-|",
    re.IGNORECASE,
)
_GROUP_WORD = re.compile("fixed|random|true|false", re.IGNORECASE)
_LEADING_NAME = re.compile("time(stamp)?|label|index|id|" + "|".join(chain(*NAMES.values())), re.IGNORECASE)
_ALL_SAMPLES = re.compile(r"(trace|sample|value|wave|power|data)s?\W*", re.IGNORECASE)
# Tektronix scopes write their settings in three columns to the left of each channel's samples.
_SETTINGS_COLUMNS = 3
# A row that starts with a value is that much likelier to be data than one that starts with a word.
_VALUE_WEIGHT = 20


@dataclass
class Head:
    path: Path
    dialect: Dialect
    start: int
    """The number of lines before the data."""
    rows: list[list[str]]
    """The first rows of data, all of one length."""
    names: list[str]
    units: list[str]
    titles: list[list[str]] = field(default_factory=list)
    settings_columns: list[int] = field(default_factory=list)

    @property
    def width(self) -> int:
        return len(self.names)

    @cached_property
    def table(self) -> Doubles:
        return self.dialect.numbers(list(chain.from_iterable(self.rows))).reshape(-1, self.width)

    def label(self, column: int) -> str:
        """What an option calls a column: its name if that is its alone, or else its number."""
        name = self.names[column]
        return name if name and self._uses[name.lower()] == 1 else f"{column + 1}"

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter(name.lower() for name in self.names)

    def stated(self, *settings: str) -> int | None:
        """The whole number that the titles give for one of these settings."""
        for row in self.titles:
            for name, value in pairwise(row[:8] if len(row) > 1 else re.split("[,;\t:=]", row[0])[:8]):
                if re.sub("[^a-z]", "", name.lower()) in settings:
                    number = self.dialect.numbers([value])[0]
                    if 0 < number < 1e12 and number % 1 == 0:
                        return int(number)
        return None

    def unsure(self, problem: str) -> InputError:
        """An error that says what is open and how to settle it, and shows how the first rows were read."""
        shown = [column for column in range(self.width) if column not in self.settings_columns]
        rows = [[f"column {column + 1}" for column in range(self.width)]]
        rows += [row for row in (self.names, self.units) if any(row)] + self.rows[:4]
        table = preview([[row[column] for column in shown] for row in rows])
        return InputError(f"{self.path} {problem}. Its data, from line {self.start + 1}, read as:\n{table}")


def _is_value(cell: str) -> bool:
    return is_number(cell) or any(kind.fullmatch(cell) for kind in (HEX, DATE, MISSING, _GROUP_WORD))


def _numbers(row: list[str], dialect: Dialect) -> Doubles:
    values = dialect.numbers(row)
    return values[~np.isnan(values)]


def _find_start(rows: list[list[str]], dialect: Dialect) -> tuple[int, int] | None:
    """The first row of data, and the usual length of one. A damaged row counts, so that it is refused."""
    shapes = {
        index: (len(row), _is_value(next(filter(None, row))))
        for index, row in enumerate(rows)
        if any(map(is_number, row[:100] + row[-1:]))
    }
    if not shapes:
        return None
    votes = Counter(reversed(shapes.values()))
    width, by_value = usual = max(votes, key=lambda shape: votes[shape] * _VALUE_WEIGHT ** shape[1])
    start = next(index for index, shape in shapes.items() if shape == usual)
    before = [index for index in range(start) if rows[index]]
    while before and before[-1] in shapes:
        row, above = rows[before[-1]], rows[before[-2]] if len(before) > 1 else []
        values = _numbers(row, dialect)
        is_header = counts_up(values) or is_axis(values)
        is_setting = len(row) == 1 < width and len(above) < width
        under_names = len(above) == len(row) == width and not any(map(is_number, above))
        damaged = len(row) == width and (len(values) >= max(3, 0.75 * width) or under_names)
        if is_setting or not (shapes[before[-1]][1] if by_value and not damaged else damaged):
            break
        if is_header and len(values) < len(row):
            break
        start = before.pop()
    return start, width


def _numbers_its_columns(rows: list[list[str]], dialect: Dialect) -> bool:
    """Whether the first of these rows holds the columns' numbers or times."""
    if len(rows) < 2:
        return False
    first, second = _numbers(rows[0], dialect), _numbers(rows[1], dialect)
    plain = all(cell.isdigit() for cell in rows[0] if is_number(cell))
    if plain and counts_up(first) and not rows[0][0] and rows[1][0]:
        return True
    if len(first) >= 4:
        return any(is_axis(way * first) and not is_axis(way * second) for way in (1, -1))
    # Two or three numbers may as well be the first index, time and sample.
    rising = (np.diff(dialect.numbers([row[0] for row in rows[:3]])) > 0).all()
    return rows[0] in (["0", "1"], ["0", "1", "2"]) and not rising


def _find_names(titles: list[list[str]], width: int, dialect: Dialect) -> tuple[list[str], list[str]]:
    """The row of names, and the row of units that may follow it. Either may be empty."""
    if dialect.separator == " ":
        titles = [re.split(r" (?![(\[])", " ".join(row)) for row in titles[-2:]]
        titles = [row if len(row) <= width else [] for row in titles]
    above, last = [[], [], *titles][-2:]
    if any(DATE.fullmatch(cell) for cell in last[:100]):
        return [], []
    if len(above) >= max(width, 2) and all(map(_UNIT.fullmatch, last[:width])):
        return above, last[:width]
    if width == 1 and len(last) == 1 and re.fullmatch(r"[(\[].*", last[0]):
        return above[:1], last
    if len(last) >= width or (len(last) == width - 1 and len(last) > 2):
        return last, []
    # A few names over many columns are prose, unless they name what stands before the samples.
    leading = last[:-1] if last and _ALL_SAMPLES.fullmatch(last[-1]) else last
    return (leading if any(map(_LEADING_NAME.fullmatch, leading)) else []), []


def _beside_settings(rows: list[list[str]]) -> tuple[list[int], list[list[str]], list[str]]:
    """Blanks the settings' columns of a Tektronix file. It gives them, the settings and the names."""
    first = next(filter(None, rows), [])
    if len(first) < _SETTINGS_COLUMNS + 2 or not is_number(first[_SETTINGS_COLUMNS]):
        return [], [], []
    blocks = [column for column, cell in enumerate(first) if cell == "Record Length"]
    names, settings = [""] * (len(first) + _SETTINGS_COLUMNS + 2), []
    for block in blocks:
        own = [row[block : block + 2] for row in rows if any(row[block : block + 1])]
        source = next((row[-1] for row in own if row[0] == "Source"), "")
        names[block + _SETTINGS_COLUMNS : block + _SETTINGS_COLUMNS + 2] = "Time", source
        settings += own
    columns = [block + place for block in blocks for place in range(_SETTINGS_COLUMNS)]
    for row in rows if blocks else ():
        row[:] = ["" if column in columns else cell for column, cell in enumerate(row)]
    return columns, settings, names[: len(first)] if blocks else []


def _read(path: Path, lines: list[str], dialect: Dialect, header_lines: int | None) -> Head:
    cells = dialect.rows([line.lstrip("#%/ ") if is_comment(line) else line for line in lines])
    cells = [[cell.strip() for cell in row] for row in cells]
    rows = [[] if is_comment(line) or not any(row) else row for line, row in zip(lines, cells, strict=True)]
    settings_columns, settings, tektronix_names = _beside_settings(rows)
    found = _find_start([[]] * (header_lines or 0) + rows[header_lines or 0 :], dialect)
    if found is None:
        after = f" after line {header_lines}" if header_lines else ""
        raise InputError(f"{path} has no row of numbers{after} in its first {len(lines):,} lines")
    start, width = found
    if header_lines is not None:
        start = header_lines
    elif _numbers_its_columns([row for row in rows[start:] if row][:3], dialect):
        start += 1
    titles = [row for row in cells[:start] if row and not row[0].startswith("sep=")]
    names, units = (tektronix_names, []) if settings_columns else _find_names(titles, width, dialect)
    data = [row for row in rows[start:] if row and row not in titles[-100:]] or [rows[found[0]]]
    if len(names) == width - 1 and counts_up(dialect.numbers([row[0] for row in data])) and len(data) > 2:
        names = (
            ["", *names] if not re.match("(?i)ind|id|n|trace|sample$", names[0]) else names
        )  # R's row names
    width = max(width, len(names))

    def padded(row: list[str]) -> list[str]:
        return row[:width] + [""] * (width - len(row))

    data = [padded(row) for row in data]
    return Head(path, dialect, start, data, padded(names), padded(units), titles + settings, settings_columns)


def _has_split_decimals(head: Head) -> bool:
    """Whether the cells pair up as in 0,012 or -0,5, which nobody writes for two whole numbers."""
    wholes, parts = ([cell for row in head.rows for cell in row[first:200:2]] for first in (0, 1))
    if not all(re.fullmatch("[-+]?(0|[1-9][0-9]*)", cell) for cell in wholes):
        return False
    if not all(re.fullmatch("([0-9]+([eE][-+]?[0-9]+)?)?", cell) for cell in parts):
        return False
    return "-0" in wholes or any(re.match("0[0-9]", cell) for cell in parts)


def _settle_commas(head: Head, lines: list[str], how: Reading) -> Head:
    """A line such as 1004,112 is two whole numbers, or one with a decimal comma."""
    split = _has_split_decimals(head)
    body = [line.strip() for line in lines[head.start :] if line.strip() and not is_comment(line)]
    if not all(is_number(line.rstrip(";")) and "." not in line for line in body):
        if split and not head.names[-1]:
            raise head.unsure(
                "seems to have commas both between its numbers and inside them: "
                "save it with another separator. "
                f"If all are whole numbers, say {option('separator', 'comma')}"
            )
        return head
    single = _read(head.path, lines, dataclasses.replace(head.dialect, separator=";"), how.header_lines)
    two_names = all(head.names[:2]) or bool(head.names[1:] and head.names[1])
    if not split and (two_names or is_axis(head.table[:, 0])):
        return head
    directly_named = two_names and bool(lines[head.start - 1].strip())
    if (split and not directly_named) or (single.names[0] and not two_names):
        return single
    raise head.unsure(
        f"has lines such as {body[0][:40]}: say {option('separator', 'comma')} if that is two numbers, "
        f"or {option('decimal', 'comma')} if it is one"
    )


def read_head(path: Path, lines: list[str], how: Reading) -> Head:
    dialect = find_dialect(lines, how.separator, how.decimal)
    head = _read(path, lines, dialect, how.header_lines)
    if dialect.separator == "," and how.separator is None and not lines[0].startswith("sep="):
        head = _settle_commas(head, lines, how)
    if how.header_lines is None and head.width == 1 and not head.titles and head.rows[0] == ["0"]:
        rest = head.table[1:, 0]
        stands_out = not rest.min(initial=0) < 0 and 0 not in rest
        if len(rest) >= 8 and (stands_out or not any(row[0].lstrip("-").isdigit() for row in head.rows[1:])):
            raise head.unsure(
                f"starts with a 0 that may be the column's name, as pandas writes it: say "
                f"{option('header_lines', head.start + 1)} if it is, or {option('header_lines', head.start)} "
                "if it is a sample"
            )
    return head
