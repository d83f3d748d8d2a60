"""Marks the keys that a class hands in for a challenge, for `cw labs --grade`."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import computed_field

from ladderlab.campaign.capturing import CAPTURES
from ladderlab.campaign.challenge import TABLE
from ladderlab.core.arguments import PathLike, hex_digits, user_path
from ladderlab.core.errors import InputError
from ladderlab.core.schema import Document
from ladderlab.core.text import read_small_text
from ladderlab.core.wording import counted, listed, option
from ladderlab.labs.key_table import LIMIT, Entry, read_keys
from ladderlab.operations import x25519

_KEY_DIGITS = 64


@dataclass(frozen=True)
class Mark(Document):
    student: str
    mark: Literal["right", "wrong", "missing", "unclear"]
    """It is "unclear" if the student handed in different keys."""
    note: str = ""


@dataclass(frozen=True)
class Grades(Document):
    """A mark for each student of the table `answers`. `unknown` describes the rows that name none of them."""

    answers: Path
    marks: tuple[Mark, ...]
    unknown: tuple[str, ...]

    @computed_field
    @property
    def right(self) -> int:
        """How many students have their key."""
        return sum(each.mark == "right" for each in self.marks)


def _answer_table(answers: Path | None, handed_in: Path) -> Path:
    if answers is None:
        folders = (Path(), CAPTURES, handed_in.parent)
        found = {it.resolve(): it for folder in folders for it in sorted(folder.glob(f"*-answers/{TABLE}"))}
        if len(found) == 1:
            return found.popitem()[1]
        there = listed([str(it.parent) for it in found.values()]) if found else "none"
        raise InputError(f"name the challenge's folder of answers with {option('answers')}: found {there}")
    for table in (answers, answers / TABLE, Path(f"{answers}-answers", TABLE)):
        if table.is_file():
            return table
    raise InputError(f"{answers} holds no {TABLE}: name the answers of `cw capture --challenge`")


def _digits(cell: str) -> str | None:
    with suppress(InputError):
        return hex_digits(cell, "a key").lower()
    return None


def _canonical(cell: str, is_clamped: bool) -> str:
    """One spelling for all that stand for the same key. Other text stays as it is."""
    if not (digits := _digits(cell)):
        return cell
    if is_clamped and len(digits) <= _KEY_DIGITS:
        return x25519.clamp(bytes.fromhex(digits.zfill(_KEY_DIGITS))).hex()
    return digits.lstrip("0")


def _mark(answer: Entry, cells: list[str], owners: dict[str, str], is_clamped: bool) -> Mark:
    student, right = answer.student, _canonical(answer.key, is_clamped)
    keys = {_canonical(cell, is_clamped) for cell in cells}
    if not keys:
        return Mark(student, "missing")
    if keys == {right}:
        return Mark(student, "right")
    if len(keys) > 1:
        return Mark(student, "unclear", f"{len(keys)} different keys were handed in: keep one")
    if not (digits := _digits(cells[0])):
        return Mark(student, "wrong", "this is not a key in hex")
    if (key := keys.pop()) in owners:
        return Mark(student, "wrong", f"this is the key of {owners[key]}")
    if len(digits) != len(answer.key):
        length = counted(len(digits), "hex digit")
        return Mark(student, "wrong", f"it has {length}, and a key has {len(answer.key)}")
    is_reversed = _canonical(bytes.fromhex(digits)[::-1].hex(), is_clamped) == right
    return Mark(student, "wrong", "it is the key with its bytes in reverse order" if is_reversed else "")


def grade(handed_in: PathLike, answers: PathLike | None = None) -> Grades:
    """Mark a table with the columns `student` and `key`: text with any usual separator, or a workbook.

    `answers` is the folder in which `ladderlab.challenge` kept the keys. It may be left out if there is just
    one, beside the table, in the current folder or in captures/. No mark shows a key.
    """
    path = user_path(handed_in)
    rows, table = read_keys(path), _answer_table(user_path(answers), path)
    keys = read_keys(table)
    if not keys or not all(each.key and _digits(each.key) == each.key.lower() for each in keys):
        raise InputError(f"{table} is not a challenge's table of answers: each row must have a key in hex")
    # X25519 ignores five bits of a key. The table names no curve, but it has the public keys.
    first = keys[0].key
    is_clamped = len(first) == _KEY_DIGITS and (
        x25519.X25519.public_key(bytes.fromhex(first)).hex() in read_small_text(table, LIMIT).lower()
    )
    owners = {_canonical(each.key, is_clamped): each.student for each in keys}
    cells: dict[str, list[str]] = {each.student: [] for each in keys}
    unknown = []
    for row in rows:
        if row.student not in cells:
            unknown.append(f"row {row.row}: {row.student!r:.40} is no student of this challenge")
        elif row.key:
            cells[row.student].append(row.key)
    marks = tuple(_mark(each, cells[each.student], owners, is_clamped) for each in keys)
    return Grades(table, marks, tuple(unknown))
