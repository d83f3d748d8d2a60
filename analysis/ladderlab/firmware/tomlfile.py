"""Reads the TOML files of targets and variants as people save them, and checks their keys."""

import codecs
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ladderlab.core.errors import InputError
from ladderlab.core.wording import choices

MAX_BYTES = 65536

_KINDS = {
    str: "text in quotes",
    int: "a whole number",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}


def read_toml(path: Path) -> dict[str, Any]:
    """The file's tables. It may be UTF-8, UTF-16 or Windows-1252, with any line ends."""
    if not path.is_file():
        raise InputError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(raw) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
    try:
        return tomllib.loads(decode_text(raw))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error


def decode_text(raw: bytes) -> str:
    """Text from an editor's bytes, with LF line ends."""
    try:
        text = raw.decode(
            "utf-16" if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
        )
    except UnicodeDecodeError:
        text = raw.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_table(table: Mapping[str, Any], kinds: Mapping[str, type], where: str) -> None:
    """Refuse a key that is not in `kinds`, or a value of another type."""
    for key, value in table.items():
        if key not in kinds:
            raise InputError(f"{where}: unknown key {key!r}. {choices(key, kinds)}")
        if type(value) is not kinds[key]:
            raise InputError(f"{where}: {key} must be {_KINDS[kinds[key]]}, not {value!r}")
