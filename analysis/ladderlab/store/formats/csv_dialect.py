"""How a CSV file writes its cells and numbers. The csv module splits the lines, and NumPy converts them."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ladderlab.core.arrays import Doubles
from ladderlab.core.errors import InputError
from ladderlab.core.wording import option

SEPARATORS = {"semicolon": ";", "tab": "\t", "comma": ",", "space": " ", "bar": "|"}
DECIMALS = {"point": ".", "comma": ","}

HEX = re.compile(r"(0x)?[0-9a-f]{24,}|0x[0-9a-f]{8,}|([0-9a-f]{2}[ :]){11,}[0-9a-f]{2}", re.IGNORECASE)
DATE = re.compile(
    r"([0-9]{1,4}([-/. ])([0-9]{1,2}|[A-Za-z]{3})\2[0-9]{1,4}|[0-9]{1,2}:[0-9]{2})[ T:.,+0-9APMZ-]*"
)
MISSING = re.compile(r"|#[A-Z/0]+[!?]?|n/?a|null|none|[-+]?∞|[-*?#]+", re.IGNORECASE)
"""What spreadsheets, scopes and R write in place of a number."""

_NUMBER = re.compile(
    r"[-+]?(([0-9]+([.,][0-9]*)?|[.,][0-9]+)(e[-+]?[0-9]+)?|nan|inf(inity)?"
    r"|[0-9]{1,3}((,[0-9]{3})+\.[0-9]+|(\.[0-9]{3})+,[0-9]+))",
    re.IGNORECASE,
)
_BLANKS = " \t\r\n\x1a"
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 50, 2000


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal: str | None = None
    """The decimal mark, if the user named it. The other mark then groups thousands."""

    def rows(self, lines: Sequence[str]) -> list[list[str]]:
        """The cells of each line, without the empty ones at its end."""
        if not all(map(str.isascii, lines)):
            lines = [visible(unicodedata.normalize("NFKC", line).replace("−", "-")) for line in lines]
        if self.separator == " ":
            lines = [" ".join(line.split()) for line in lines]
        ends = _BLANKS + self.separator
        lines = [line.rstrip(ends) for line in lines]
        rows = list(csv.reader(lines, delimiter=self.separator, skipinitialspace=True))
        if len(rows) != len(lines):  # a quotation mark that is never closed must not swallow other lines
            return [self.rows([line])[0] for line in lines]
        for row in rows:
            while row and not row[-1]:
                row.pop()
        return rows

    def numbers(self, cells: Sequence[str]) -> Doubles:
        """The value of each cell, which is NaN where it holds no number."""
        text = "\n".join(cells)
        if self.decimal:
            text = re.sub(rf"(?<=[0-9])[{',' if self.decimal == '.' else '.'}](?=[0-9]{{3}}\b)", "", text)
        # Python alone reads 1_0 as a number.
        words = (text if self.decimal == "." else text.replace(",", ".")).replace("_", "?").split("\n")
        try:
            return np.array(words[: len(cells)], np.float64)
        except ValueError:
            return np.array([_float(word) for word in words])

    def doubtful_thousands(self, cells: Sequence[str]) -> str | None:
        """A cell such as 1,024, if the others are either like it or whole numbers such as 987."""
        if self.decimal:
            return None
        text = "\n".join(cells)
        for mark in "," if self.separator in ", " else ",.":
            grouped = rf"[-+]?[1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+ *$"
            if (
                mark in text
                and not re.search(rf"^(?!{grouped}).*[{mark}]", text, re.MULTILINE)
                and re.search(r"^[-+]?[0-9]{2,3} *$", text, re.MULTILINE)
            ):
                return next(cell for cell in cells if mark in cell)
        return None


def _float(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return np.nan


def visible(text: str) -> str:
    """`text` without the characters of no width, which pasting text or joining files leaves in it."""
    return text if text.isascii() else "".join(each for each in text if unicodedata.category(each) != "Cf")


def is_number(cell: str) -> bool:
    cell = cell.strip()
    return len(cell) < 400 and bool(_NUMBER.fullmatch(cell)) and not HEX.fullmatch(cell)


def is_comment(line: str) -> bool:
    """Whether a line is a remark, as NumPy and MATLAB write them. A spreadsheet's #N/A is none."""
    line = line.lstrip('" \ufeff')
    return line.startswith(("#", "%", "//")) and not re.match(r"#(N/A|NV|[A-Z/0]+[!?]|#{3,}[,;\t])", line)


def is_axis(values: Doubles) -> bool:
    """Whether these rise evenly, as times and row numbers do. Printed times are rounded, and may repeat."""
    if len(values) < 3 or not (np.abs(values) < 1e100).all() or values[-1] <= values[0]:
        return False
    astray = np.abs(values - np.linspace(values[0], values[-1], len(values))).max()
    allowed = 0.05 if len(values) >= 8 else 1e-3  # a few samples may come close by chance
    return bool((np.diff(values) >= 0).all() and astray <= allowed * (values[-1] - values[0]))


def counts_up(values: Doubles) -> bool:
    """Whether these are 0, 1, 2 and so on, or 1, 2, 3."""
    return len(values) > 0 and np.array_equal(values, np.arange(len(values)) + (values[0] == 1))


def _chosen(keyword: str, given: str | None, known: dict[str, str]) -> str | None:
    mark = given and known.get(given.lower(), given.replace(r"\t", "\t"))
    if given is not None and mark not in known.values():
        raise InputError(f"{option(keyword)} must be one of {', '.join(known)}")
    return mark


def find_dialect(lines: list[str], separator: str | None, decimal: str | None) -> Dialect:
    """The dialect that was named, or else the one that makes numbers of the most cells."""
    separator, decimal = _chosen("separator", separator, SEPARATORS), _chosen("decimal", decimal, DECIMALS)
    stated = re.match(r'"?sep=([;\t,|])', lines[0]) if lines else None
    if separator := separator or (stated[1] if stated else None):
        return Dialect(separator, decimal)
    sample = [line[:_SAMPLE_CHARACTERS] for line in lines if line.strip(_BLANKS) and not is_comment(line)]

    def score(candidate: str) -> tuple[int, int]:
        """The numbers in the rows of the usual length, and how many of those rows have any."""
        counts = defaultdict(list)
        for row in Dialect(candidate).rows(sample[-_SAMPLE_LINES:]):
            # A cell that still holds a separator shows that the line was split at the wrong places.
            if not any(re.search(r"[0-9]([;\t|]|,$)", cell) for cell in row[:3]):
                plain = [cell for cell in row if candidate in ";\t," or not ("," in cell and "." in cell)]
                counts[len(row)].append(sum(map(is_number, plain)))
        return max(((sum(each), sum(map(bool, each))) for each in counts.values()), default=(0, 0))

    scores = {candidate: score(candidate) for candidate in SEPARATORS.values()}
    best = max(scores, key=scores.__getitem__)
    # Commas that may be decimal marks are so if the user says it, or if spaces part the numbers.
    rival = max("; ", key=scores.__getitem__)
    if best == "," and scores[rival][1] >= scores[","][1] > 0:
        spaced = re.search(r"[0-9] +[-+0-9]", sample[-1]) and not re.search(r", |[.:]", sample[-1])
        best = rival if decimal == "," or spaced else best
    return Dialect(best, decimal)
