"""The TOML files of targets, variants, power models and waivers."""

import re
import tomllib
from pathlib import Path
from typing import Any

from ladderlab.core.errors import InputError
from ladderlab.core.text import read_small_text

MAX_BYTES = 65536
_SHOWN_CHARACTERS = 80


def read_toml(path: Path, limit: int = MAX_BYTES) -> dict[str, Any]:
    """The file's tables, whatever its encoding and line ends."""
    text = read_small_text(path, limit)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}{_line_at_fault(text, str(error))}") from error


def _line_at_fault(text: str, message: str) -> str:
    """The line that the parser names, with escapes for look-alikes such as a no-break space."""
    found = re.search(r"at line (\d+)", message)
    if not found:
        return ""
    line = text.split("\n")[int(found[1]) - 1]
    return f". That line is {line[:_SHOWN_CHARACTERS]!a}"
