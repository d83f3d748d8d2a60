"""Text as people save it: any byte order mark, any line ends."""

from __future__ import annotations

import codecs
from pathlib import Path
from typing import TextIO

from ladderlab.core.errors import InputError
from ladderlab.core.files import JSON_LIMIT


def _encoding(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if start.count(0) > len(start) / 4:
        return "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(start)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig"


def open_text(path: Path) -> TextIO:
    with path.open("rb") as file:
        encoding = _encoding(file.read(1 << 16))
    return path.open(encoding=encoding, errors="replace")


def read_small_text(path: Path) -> str:
    if path.stat().st_size > JSON_LIMIT:
        raise InputError(f"{path} is larger than the limit of 1 MiB")
    with open_text(path) as file:
        return file.read()
