"""How many of a board's runs were thrown away and made again, over all the sittings of a capture."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ladderlab.core import files
from ladderlab.core.errors import InputError

NAME = "retries.json"


def read_retries(folder: Path) -> dict[str, int]:
    """By cause. No trace depends on the file, so a missing or damaged one counts as none."""
    with suppress(InputError, OSError):
        return {cause: count for cause, count in files.read_json(folder / NAME).items() if type(count) is int}
    return {}


def add_retries(folder: Path, counts: Mapping[str, int]) -> None:
    if counts:
        total = Counter(read_retries(folder)) + Counter(counts)
        with suppress(OSError):
            (folder / NAME).write_bytes(files.json_bytes(dict(total)))
