"""How many of a board's runs were thrown away and made again, over all the sittings of a capture."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import ConfigDict

from ladderlab.core import files
from ladderlab.core.errors import InputError, LadderlabError
from ladderlab.core.schema import Schema

NAME = "retries.json"


class _Retries(Schema):
    """retries.json, which has a count under the name of each cause."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, int]


def read_retries(folder: Path) -> dict[str, int]:
    """The retries by cause. No trace depends on the file, so a missing or damaged one counts as none."""
    with suppress(InputError):
        return _Retries.parse(files.read_json(folder / NAME), NAME).model_dump()
    return {}


def add_retries(folder: Path, counts: Mapping[str, int]) -> None:
    if counts:
        total = Counter(read_retries(folder)) + Counter(counts)
        with suppress(LadderlabError):
            files.write_whole(folder / NAME, files.json_bytes(total))
