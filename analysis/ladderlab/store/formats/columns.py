"""Points, outputs, groups and keys of an import: from the file's own fields, or from what the user gives."""

from __future__ import annotations

import dataclasses
import math
import os
import re
import reprlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Rows
from ladderlab.core.errors import InputError
from ladderlab.core.operation import Operation, Role, Value
from ladderlab.core.text import open_text
from ladderlab.core.wording import option
from ladderlab.operations.catalog import OPERATIONS
from ladderlab.store.formats.csv_dialect import visible
from ladderlab.store.formats.numpy_files import open_npy, pickled
from ladderlab.store.formats.source import NAMES, Array, reading

Given = str | os.PathLike[str] | bytes | NDArray[Any] | Sequence[Any]
"""A field's name, a .npy or text file, the values themselves, or one value in hex for every trace."""

_ROLES: dict[str, Role] = {"points": "public", "outputs": "output", "public_key": "output", "key": "secret"}
_OWN = ("points", "point", "groups", "group", "public_key")
_GROUP_WORDS = {"0": 0, "1": 1, "fixed": 0, "random": 1, "false": 0, "true": 1}
_MAX_TEXT = 400
_MAX_GROUP_TEXT = 32


@dataclasses.dataclass(frozen=True)
class _Column:
    """One of `NAMES`, in a capture of `count` runs of `operation`."""

    role: str
    operation: Operation
    count: int

    @property
    def width(self) -> int:
        """The bytes of one trace's value."""
        if self.role == "public_key":
            return len(self.operation.public_key(self.operation.extreme_keys[0]))
        return 1 if self.role == "groups" else self.operation.size(_ROLES[self.role])

    def parse(self, value: Value, where: str) -> bytes:
        if self.role == "groups":
            return bytes([_group(str(value), where)])
        if self.role == "public_key":
            return self.operation.parse_public_key(value, where)
        return self.operation.parse(_ROLES[self.role], value, where)


def _is_text(array: Array) -> bool:
    return array.dtype.kind in "SU" and array.dtype.itemsize <= 4 * _MAX_TEXT


def _fits(array: Array, wanted: _Column) -> bool:
    """Whether a row of `array` can be a value of the column."""
    width = math.prod(array.shape[1:])
    if _is_text(array) or wanted.role == "groups":
        return width == 1 and (_is_text(array) or array.dtype.kind in "buif")
    return array.dtype.kind in "uif" and (wanted.width,) in (array.shape[1:], array.shape)


def _group(word: str, where: str) -> int:
    word = re.sub(r"^([01])(\.0*)?(e\+?0+)?$", r"\1", word.strip().lower())
    if word not in _GROUP_WORDS:
        raise InputError(f"{where} must be 0 (fixed) or 1 (random), not {reprlib.repr(word)}")
    return _GROUP_WORDS[word]


def _read_lines(path: Path, wanted: _Column) -> Array:
    """One value on each line (groups may share one), or the column of a table that is named for the role."""
    role, count = wanted.role, wanted.count
    rows: list[bytes] = []
    column: slice | None = None
    with reading(path, "a text file"), open_text(path) as file:
        limit = 10 * _MAX_TEXT + (_MAX_GROUP_TEXT * count if role == "groups" else 0)
        for number, line in enumerate(iter(lambda: file.readline(limit), ""), 1):
            if len(line) >= limit and not line.endswith("\n"):
                raise InputError(f"{path}, line {number} is too long to hold {role}")
            line = re.sub("[\"'\x1a]", "", visible(line).partition("#")[0]).strip(" \r\n")
            cells = [cell.strip() for cell in re.split("[,;\t|]", line)]
            if not any(cells) or line.startswith("sep="):
                continue
            if not rows and column is None:
                if named := [place for place, cell in enumerate(cells) if cell.lower() in NAMES[role]]:
                    column = slice(named[0], named[0] + 1)
                    continue
                if (
                    re.fullmatch(r"[^\W\d][\w ()-]{0,30}", line)
                    and line.split()[0].lower() not in _GROUP_WORDS
                ):
                    continue
            words = ["".join(cells[column])] if column else [" ".join(cells)]
            if role == "groups" and not column:
                words = words[0].split()
            rows += [wanted.parse(word, f"{path}, line {number}") for word in words]
            if len(rows) > count:
                raise InputError(f"mismatched lengths: {path} has more {role} than the {count:,} traces")
    return Array.of(np.frombuffer(b"".join(rows), np.uint8).reshape(-1, wanted.width))


def _resolve(given: Given, wanted: _Column, fields: dict[str, Array]) -> tuple[Array, str]:
    """The values that the user means, and what errors call them."""
    flag = option(wanted.role)
    if isinstance(given, bytes | bytearray) and wanted.role != "groups":
        return Array.of(np.frombuffer(wanted.parse(given, flag), np.uint8)), flag
    if not isinstance(given, str | os.PathLike):
        try:
            values = (
                [list(row) if isinstance(row, bytes) else row for row in given]
                if isinstance(given, Sequence)
                else given
            )
            return Array.of(np.asarray(values)), flag
        except ValueError as error:
            raise InputError(f"{flag} has ragged rows") from error
    text = os.fspath(given)
    if text in fields:
        return fields[text], f"the field {text!r}"
    part = re.fullmatch(r"(.+)\[([0-9]{1,9})(?::([0-9]{1,9}))?\]", text)
    if part and part[1] in fields and len(fields[part[1]].shape) == 2:
        whole, span = fields[part[1]], slice(int(part[2]), int(part[3] or int(part[2]) + 1))
        shape = (whole.shape[0], len(range(whole.shape[1])[span]))
        return dataclasses.replace(whole, shape=shape, read=lambda *rows: whole.read(*rows)[:, span]), text
    path = Path(text).expanduser()
    if os.path.isfile(path):
        return open_npy(path) if path.suffix.lower() == ".npy" else _read_lines(path, wanted), text
    if wanted.role != "groups" and re.fullmatch(r"[0-9a-fA-FxX:,\s]{16,}", text):
        return _resolve(wanted.parse(text, flag), wanted, fields)
    listed = f" (the fields are {', '.join(fields)})" if fields else ""
    raise InputError(f"{flag} {text} is neither a file nor a field of the traces' file{listed}")


def _load(array: Array, wanted: _Column, name: str) -> Rows:
    """The column's value for each trace, as a row of bytes."""
    role, count = wanted.role, wanted.count
    if array.dtype.hasobject:
        raise InputError(pickled(name))
    if not _fits(array, wanted):
        needed = "one number" if role == "groups" else f"{wanted.width} bytes"
        found = f"{name} is {array.shape} of {array.dtype}"
        curves = [it.name for it in OPERATIONS if _fits(array, dataclasses.replace(wanted, operation=it))]
        hint = f". That would suit {option('curve', curves[0])}" if curves else ""
        raise InputError(f"{role} need {needed} for each trace, but {found}{hint}")
    single = role != "groups" and not _is_text(array) and array.shape == (wanted.width,)
    shared = single or (array.shape[0] == 1 and role in ("points", "public_key", "key"))
    if not shared and array.shape[0] != count:
        raise InputError(f"mismatched lengths: {name} has {array.shape[0]:,} rows, for {count:,} traces")
    values = array.load()
    if _is_text(array):
        coding = {"|": "latin-1", ">": "utf-32-be", "<": "utf-32-le"}[values.dtype.str[0]]
        texts = (
            row.tobytes().decode(coding, "replace").rstrip("\0") for row in values.reshape(len(values), 1)
        )
        raw = b"".join(wanted.parse(text, f"row {number} of {name}") for number, text in enumerate(texts))
        values = np.frombuffer(raw, np.uint8)
    values = values.reshape(-1, wanted.width)
    if values.dtype == np.int8 and role != "groups":
        values = values.view(np.uint8)
    bad = np.argwhere(~np.isin(values, np.arange(2 if role == "groups" else 256)))
    if len(bad):
        allowed = "0 (fixed) or 1 (random)" if role == "groups" else "bytes"
        raise InputError(
            f"{role} must be {allowed}, but row {bad[0, 0]} of {name} holds {values[tuple(bad[0])]}"
        )
    return np.broadcast_to(values.astype(np.uint8), (count, values.shape[1]))


class Columns:
    """Hands out the fields of a file by their role, and knows which were not used."""

    def __init__(self, fields: dict[str, Array], count: int, operation: Operation) -> None:
        self._fields = fields
        self._operation = operation
        self._count = count
        self.unused = dict(fields)

    def take(self, role: str, given: Given | None) -> Rows | None:
        wanted = _Column(role, self._operation, self._count)
        if isinstance(given, str) and given not in self._fields:
            places = {array.place: name for name, array in self._fields.items() if array.place}
            given = places.get(given.strip("/"), given)
        if given is None:
            named = (name for alias in NAMES[role] for name in self._fields if name.lower() == alias)
            # Names that AES uses too count only if their rows fit. Our own names must be right.
            given = next(
                (name for name in named if _fits(self._fields[name], wanted) or name.lower() in _OWN), None
            )
            if given is None:
                return None
        array, name = _resolve(given, wanted, self._fields)
        if isinstance(given, str):
            self.unused.pop(given.partition("[")[0], None)
        return _load(array, wanted, name)

    def take_one(self, role: str, given: Given | None) -> bytes | None:
        """A value that all traces share. ChipWhisperer projects hold zeros for none."""
        rows = self.take(role, given)
        if rows is None:
            return None
        if (rows != rows[0]).any():
            if given is not None:
                raise InputError(f"{option(role)} must be the same for every trace")
            return None
        return rows[0].tobytes() if given is not None or rows[0].any() else None


def groups_from_points(points: Rows) -> Rows | None:
    """Fixed-vs-random groups, if one point recurs and no other does."""
    _, which, counts = np.unique(
        np.ascontiguousarray(points).view(f"V{points.shape[1]}")[:, 0],
        return_inverse=True,
        return_counts=True,
    )
    if (counts > 1).sum() != 1 or not 0.2 <= counts.max() / len(points) <= 0.8:
        return None
    return (which != counts.argmax()).astype(np.uint8)[:, None]
