"""The file of reviewed findings that `--fail-on-leak` lets pass, for `cw tvla` and `cw timing`.

A waived finding is still found and still shown. A waiver names a place and gives a reason, so that no
entry can silence a whole check:

    [[waiver]]
    check = "tvla"
    function = "fe_mul"
    reason = "Multiplies by the public x."
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ladderlab.assessments.place import Place
from ladderlab.core.errors import InputError, LadderlabWarning
from ladderlab.core.wording import choices
from ladderlab.firmware.tomlfile import check_table, read_toml

CHECKS = ("tvla", "timing")

_KEYS = {"check": str, "function": str, "file": str, "line": int, "kind": str, "caller": str, "reason": str}


def _is_tail(wanted: str, path: str | None) -> bool:
    """Whether `path` ends in the whole components of `wanted`, with either kind of slash."""
    tail, whole = (text.replace("\\", "/").removeprefix("./") for text in (wanted, path or ""))
    return f"/{whole}".endswith(f"/{tail}")


@dataclass(frozen=True)
class Waiver:
    """Covers the findings that agree with every field that is not None."""

    check: str
    reason: str
    function: str | None = None
    file: str | None = None
    line: int | None = None
    kind: str | None = None
    caller: str | None = None

    def covers(self, place: Place) -> bool:
        return (
            self.function in (None, place.function)
            and self.line in (None, place.line)
            and self.kind in (None, place.kind)
            and (self.file is None or _is_tail(self.file, place.file))
            and (self.caller is None or _is_tail(self.caller, place.caller))
        )

    def __str__(self) -> str:
        names = ("function", "file", "line", "kind", "caller")
        return ", ".join(f"{name} {getattr(self, name)}" for name in names if getattr(self, name))


def _waiver(entry: Any, where: str) -> Waiver:
    if not isinstance(entry, dict):
        raise InputError(f"{where} must be a [[waiver]] table")
    check_table(entry, _KEYS, where)
    fields: dict[str, Any] = {
        key: value.strip() if isinstance(value, str) else value for key, value in entry.items()
    }
    if empty := [key for key, value in fields.items() if value in ("", "?")]:
        raise InputError(f"{where}: {empty[0]} says nothing")
    if "check" not in fields:
        raise InputError(f'{where} needs check = "tvla" or check = "timing"')
    fields["check"] = fields["check"].lower()
    if fields["check"] not in CHECKS:
        raise InputError(f"{where}: unknown check {fields['check']!r}. {choices(fields['check'], CHECKS)}")
    if "reason" not in fields:
        raise InputError(f"{where} needs a reason: say why the finding is harmless")
    if not fields.keys() & {"function", "file", "caller"}:
        raise InputError(f"{where} needs a function, a file or a caller: a whole check cannot be waived")
    if "line" in fields and ("file" not in fields or fields["line"] < 1):
        raise InputError(f"{where}: a line counts from 1, and needs its file")
    return Waiver(**fields)


def load_waivers(path: str | os.PathLike[str] | None, check: str) -> list[Waiver]:
    """The file's waivers for one check; none without a file. Call it before long work."""
    if path is None:
        return []
    file = Path(path).expanduser()
    tables = read_toml(file)
    if isinstance(tables.get("waiver"), dict):
        raise InputError(f"{file}: write [[waiver]], with two pairs of brackets, above each waiver")
    check_table(tables, {"waiver": list}, str(file))
    entries = enumerate(tables.get("waiver", []), 1)
    waivers = [_waiver(entry, f"{file}: waiver {number}") for number, entry in entries]
    return [waiver for waiver in waivers if waiver.check == check]


def reasons(waivers: list[Waiver], places: Iterable[Place]) -> list[str | None]:
    """For each finding, the reason why it is waived, or None. Warns of waivers that cover nothing."""
    covering = [[waiver for waiver in waivers if waiver.covers(place)] for place in places]
    used = {waiver for found in covering for waiver in found}
    for waiver in waivers:
        if waiver not in used:
            warnings.warn(f"the waiver for {waiver} matches no finding", LadderlabWarning, stacklevel=2)
    return [found[0].reason if found else None for found in covering]
