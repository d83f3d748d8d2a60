"""Works out from a CSV file's first lines how its numbers are written and where they start."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

import numpy as np

from ladderlab.core.arrays import Doubles
from ladderlab.core.errors import InputError
from ladderlab.core.wording import option

SEPARATORS = {"semicolon": ";", "tab": "\t", "comma": ",", "space": " ", "bar": "|"}

TIME = re.compile(r"(time|zeit|temps|seconds?|sequence|x-axis|in s|[tx])\b|time_|\(.?s\)", re.IGNORECASE)

_NUMBER = re.compile(r"[-+]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?|nan|inf|infinity)", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]+(,[0-9]+)?(e[-+]?[0-9]+)?", re.IGNORECASE)
_BLANKS = " \t\r\n\x1a"

# Tektronix's TDS scopes write their settings in three columns to the left of the samples.
_SETTINGS_COLUMNS = 3


@dataclass(frozen=True)
class Dialect:
    separator: str
    skipped_columns: int = 0

    def cells(self, line: str) -> list[str]:
        """The cells of a line, with decimal points, and without the empty ones at its end."""
        if not line.isascii():
            line = visible(unicodedata.normalize("NFKC", line).replace("−", "-"))
        line = line.rstrip(_BLANKS + self.separator)
        if self.separator == " ":
            return line.replace('"', "").replace(",", ".").split()
        if '"' in line:
            try:
                quoted = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
            except csv.Error:
                quoted = [line]
            cells = [cell.replace(",", ".") for cell in quoted]
            while cells and not cells[-1]:
                cells.pop()
        else:
            cells = (line if self.separator == "," else line.replace(",", ".")).split(self.separator)
        return cells[self.skipped_columns :] if line else []


def visible(text: str) -> str:
    """`text` without the characters of no width, which pasting text or joining files leaves in it."""
    return text if text.isascii() else "".join(each for each in text if unicodedata.category(each) != "Cf")


def is_number(cell: str) -> bool:
    return len(cell) < 400 and _NUMBER.fullmatch(cell.strip()) is not None


def is_axis(values: Doubles) -> bool:
    """Whether these rise evenly, as times and row numbers do. Printed times are rounded, and may repeat."""
    if len(values) < 3 or not (np.abs(values) < 1e100).all() or values[-1] <= values[0]:
        return False
    astray = np.abs(values - np.linspace(values[0], values[-1], len(values))).max()
    return bool((np.diff(values) >= 0).all() and astray <= 0.05 * (values[-1] - values[0]))


def _counts_up(cells: list[str]) -> bool:
    numbers = [cell.strip() for cell in cells]
    return any(numbers == [str(n) for n in range(first, first + len(cells))] for first in (0, 1))


def _is_one_column_of_decimal_commas(lines: list[str]) -> bool:
    """Whether each line is one number, such as `0,25`. It is two if the first parts count the rows."""
    numbers = [line.strip(_BLANKS) for line in lines if _DECIMAL_COMMA.fullmatch(line.strip(_BLANKS)[:400])]
    if len(numbers) <= len(lines) / 2:
        return False
    steps = np.diff([float(re.split("[,eE]", number)[0][:30]) for number in numbers])
    return not (len(steps) >= 2 and steps[0] > 0 and (steps == steps[0]).all())


def find_dialect(lines: list[str], separator: str | None) -> Dialect:
    if separator is not None:
        separator = SEPARATORS.get(separator, "\t" if separator == r"\t" else separator)
        if separator not in SEPARATORS.values():
            raise InputError(f"{option('separator')} must be one of {', '.join(SEPARATORS)}")
    sample = [visible(line[:2000]) for line in lines if line.strip(_BLANKS)][-50:]

    def score(dialect: Dialect) -> tuple[int, int]:
        rows = [[is_number(cell) for cell in dialect.cells(line)] for line in sample]
        return sum(sum(row) > len(row) / 2 for row in rows), sum(map(sum, rows))

    if separator is None:
        candidates = [";"] if _is_one_column_of_decimal_commas(sample) else list(SEPARATORS.values())
        separator = max(candidates, key=lambda candidate: score(Dialect(candidate)))
    first = Dialect(separator).cells(lines[0]) if lines else []
    beside = len(first) > _SETTINGS_COLUMNS + 1 and first[0].strip() == "Record Length"
    return Dialect(separator, _SETTINGS_COLUMNS if beside and is_number(first[-1]) else 0)


def _is_data(cells: list[str]) -> bool:
    """Whether a row holds samples. One with a bad cell does, so that it is refused and not skipped."""
    numeric = [is_number(cell) for cell in cells[:100]]
    if len(cells) > 3 and _counts_up(cells[1:]) and not numeric[0]:
        return False
    return (sum(numeric) > len(numeric) / 2 and (numeric[0] or sum(numeric) >= 0.75 * len(numeric))) or (
        numeric[:1] == [True] and len(cells) == 2
    )


def find_data(rows: list[list[str]]) -> int | None:
    """The index of the first row after the titles."""
    data = [index for index, cells in enumerate(rows) if _is_data(cells)]
    if not data:
        return None
    width = Counter(len(rows[index]) for index in data).most_common(1)[0][0]
    full = next(index for index in data if len(rows[index]) == width)
    # A number on its own among the titles, such as a record length, is no sample.
    last_title = max((index for index in range(full) if rows[index] and index not in data), default=-1)
    start = next(index for index in data if index > last_title)
    first = rows[start]
    if start != data[-1] and len(first) > 3 and first[0].strip() == "0" and _counts_up(first):
        return data[data.index(start) + 1]  # pandas numbers its columns
    # Between the names and the first good row, a row with a number in it is a damaged row of data.
    before = [index for index in range(start) if rows[index]][-2:]
    if len(before) == 2 and len(rows[before[1]]) == width and any(map(is_number, rows[before[1]])):
        names = rows[before[0]]
        if (
            any(TIME.match(cell.strip()) for cell in names)
            and not any(map(is_number, names))
            and len(names) == width
        ):
            return before[1]
    return start


def find_names(titles: list[list[str]], width: int) -> list[str]:
    """Each column's name, or nothing. Names are in one of the last two title rows; units may follow."""
    headers = [[cell.strip() for cell in row] for row in titles[-2:] if len(row) >= width]
    timed = [row for row in headers if any(map(TIME.match, row))]
    return (timed or headers or [[""] * width])[0]
