"""Text as people save it. Every text file that a user supplies is read through this module."""

import json
from pathlib import Path
from typing import TextIO

import chardet

from ladderlab.core.errors import InputError
from ladderlab.core.files import JSON_LIMIT

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
_HEAD_BYTES = 1 << 16


def open_text(path: Path) -> TextIO:
    """Open a file of any size in UTF-8, UTF-16, UTF-32 or Windows-1252. Every line end is read as LF."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    # chardet takes UTF-16 without a byte order mark for binary data, and the json module knows it.
    encoding = chardet.detect(head, include_encodings=_ENCODINGS)["encoding"] or json.detect_encoding(head)
    return path.open(encoding=encoding, errors="replace")


def read_small_text(path: Path, limit: int = JSON_LIMIT) -> str:
    """The whole text of a file of at most `limit` bytes, as `open_text` reads it."""
    try:
        if not path.is_file():
            raise InputError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
        if path.stat().st_size > limit:
            raise InputError(f"{path} is larger than the limit of {limit:,} bytes")
        with open_text(path) as file:
            return file.read()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
