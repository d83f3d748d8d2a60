"""Text as people save it. Every text file that a user supplies is read through this module."""

import math
import string
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from ladderlab.core.errors import InputError
from ladderlab.core.files import JSON_LIMIT

# Latin-1 decodes any bytes, so a title in an unknown code page does not keep the numbers from being read.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_HEAD_BYTES = 1 << 16


def _head(path: Path) -> bytes:
    """The start of a file. It ends after ASCII bytes, where no encoding is in the middle of a character."""
    with path.open("rb") as file:
        head = file.read(2 * _HEAD_BYTES)
    ends = (end for end in range(_HEAD_BYTES, len(head), 4) if head[end - 2 : end].isascii())
    return head[: next(ends, None)]


def _ascii_share(text: str) -> float:
    return sum(map(text.count, string.printable)) / max(len(text), 1)


def open_text(path: Path) -> TextIO:
    """Open a file of any size in UTF-8, UTF-16, UTF-32 or Windows-1252. Every line end is read as LF."""
    head = _head(path)
    matches = from_bytes(head, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    fitting = [name for name in _ENCODINGS if any(name in match.could_be_from_charset for match in matches)]
    # The library's own ranking is made for prose, and misreads short files of numbers, keys and units.
    encoding = max(fitting, key=lambda name: _ascii_share(head.decode(name)))
    return path.open(encoding="utf_8_sig" if encoding == "utf_8" else encoding, errors="replace")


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
