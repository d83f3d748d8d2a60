"""What every reader makes of a file."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import InputError, LadderlabError
from ladderlab.core.wording import option
from ladderlab.store.formats.about import About

NAMES = {
    "points": ("points", "point", "u", "plaintext", "plaintexts", "textin", "textins", "input", "inputs"),
    "outputs": ("outputs", "output", "ciphertext", "ciphertexts", "textout", "textouts"),
    "groups": ("groups", "group", "tvla_set_index"),
    "public_key": ("public_key", "publickey", "pubkey"),
    "key": ("key", "keys", "keylist", "private_key", "scalar"),
}
"""For each thing that is known of a trace, the names of the fields that give it."""

_BATCH_VALUES = 1 << 21
_PREVIEW_COLUMNS, _PREVIEW_CHARACTERS = 6, 14


@dataclass(frozen=True)
class Array:
    """An array in a file. Its shape is known before any of it is read."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[int, int], NDArray[Any]]
    """A function that reads the rows from `start` to `stop`."""
    read_columns: Callable[[int, int], NDArray[Any]] | None = None
    """Likewise for the columns of a table, where the file has a quick way to them."""
    place: str = ""
    """Its full path, in a file that has its arrays in a tree."""

    @classmethod
    def of(cls, values: NDArray[Any]) -> Array:
        values = np.atleast_1d(values)
        return cls(
            values.shape,
            values.dtype,
            lambda start, stop: np.asarray(values[start:stop]),
            lambda start, stop: np.asarray(values[:, start:stop]),
        )

    def load(self) -> NDArray[Any]:
        return self.read(0, self.shape[0])

    def transposed(self) -> Array:
        """This table with its columns as rows."""
        length, step = self.shape[0], max(1, _BATCH_VALUES // max(1, self.shape[1]))

        def read(start: int, stop: int) -> NDArray[Any]:
            if self.read_columns:
                return np.ascontiguousarray(self.read_columns(start, stop).T)
            parts = (
                self.read(at, min(at + step, length))[:, start:stop].copy() for at in range(0, length, step)
            )
            return np.concatenate(list(parts)).T

        return Array(self.shape[::-1], self.dtype, read, lambda *rows: self.read(*rows).T, self.place)


@dataclass
class Source:
    """The traces of one file and whatever else it holds."""

    name: str
    traces: Array
    fields: dict[str, Array] = field(default_factory=dict)
    about: About = field(default_factory=About)
    """What the file says of itself, if it is one of our own exports."""
    unit: float = 1.0
    """What the file says one count is worth."""
    zero: float = 0.0
    """What the file says a count of zero is worth."""
    notes: list[str] = field(default_factory=list)
    """What was assumed, for the user to see."""
    arranged: bool = False
    """Whether the reader has heeded the layout, so that each row is a trace."""


@dataclass(frozen=True)
class Reading:
    """How to read a file, where it does not say."""

    scratch: Path
    """A folder for temporary files, on the capture's disk."""
    array: str | None = None
    column: str | None = None
    layout: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_lines: int | None = None
    segment_samples: int | None = None
    fields: tuple[str, ...] = ()
    """The names that the user gave for points, outputs and the like. Such a field holds no samples."""
    counted: bool = False
    """Whether the user gave a value for each trace, so that a wrong number of traces will be refused."""


def ask_layout() -> str:
    return (
        f"does not show which way its traces run: say {option('layout', 'rows')} if each row is a trace, "
        f"or {option('layout', 'columns')} if each column is"
    )


def preview(rows: Sequence[Sequence[str]]) -> str:
    """The first cells and the last of some rows, as the lines of a table in a message."""

    def shown(cell: str) -> str:
        cell = cell if len(cell) <= _PREVIEW_CHARACTERS else cell[: _PREVIEW_CHARACTERS - 3] + "..."
        return "".join(each if each.isprintable() else "?" for each in cell)

    cut = [
        [*row[: _PREVIEW_COLUMNS - 2], "...", row[-1]] if len(row) > _PREVIEW_COLUMNS else row for row in rows
    ]
    table = [[shown(cell) for cell in row] for row in cut]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in table)


@contextmanager
def reading(name: str | Path, kind: str) -> Iterator[None]:
    """Names the file in whatever a parser raises on damaged input, which for most libraries is anything."""
    try:
        yield
    except LadderlabError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.strerror and error.filename:
            raise InputError(f"cannot read {error.filename}: {error.strerror}") from error
        raise InputError(
            f"{name} is damaged, or is not {kind} ({str(error)[:200] or type(error).__name__})"
        ) from error


def joined(parts: list[Array], names: list[str], what: str) -> Array:
    """The rows of several arrays, one after the other."""
    for part, name in zip(parts, names, strict=True):
        if part.shape[1:] != parts[0].shape[1:]:
            widths = [" x ".join(f"{size:,}" for size in one.shape[1:]) or "1" for one in (part, parts[0])]
            raise InputError(f"{what} differ in length: {widths[0]} in {name}, {widths[1]} in {names[0]}")
    if len(parts) == 1:
        return parts[0]
    ends = np.cumsum([0, *(part.shape[0] for part in parts)]).tolist()

    def read(start: int, stop: int) -> NDArray[Any]:
        spans = (
            (part, max(start - first, 0), min(stop - first, part.shape[0]))
            for part, first in zip(parts, ends, strict=False)
        )
        return np.concatenate([part.read(low, high) for part, low, high in spans if low < high])

    dtype = np.result_type(*{part.dtype for part in parts})
    return Array((ends[-1], *parts[0].shape[1:]), dtype, read, place=parts[0].place)


def cut(array: Array, samples: int, name: str) -> Array:
    """The traces of `samples` that stand one after the other in one long trace, or in each row of a table."""
    length = array.shape[-1]
    if length % samples:
        raise InputError(
            f"{name} has {length:,} samples in a row, which "
            f"{option('segment_samples', samples)} does not divide"
        )
    each = length // samples

    def read(start: int, stop: int) -> NDArray[Any]:
        if len(array.shape) == 1:
            return array.read(start * samples, stop * samples).reshape(-1, samples)
        if array.shape[0] == 1 and array.read_columns:
            return array.read_columns(start * samples, stop * samples).reshape(-1, samples)
        return array.read(start // each, -(-stop // each)).reshape(-1, samples)[start % each :][
            : stop - start
        ]

    return Array((math.prod(array.shape) // samples, samples), array.dtype, read)
