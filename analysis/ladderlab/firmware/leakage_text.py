"""Writes a power model as the text of its file."""

from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from ladderlab.firmware.leakage import Leakage


def leakage_toml(leakage: Leakage, header: str = "") -> str:
    """The model as TOML, with a line for each number and its source. `header` becomes the opening comment."""
    document = tomlkit.document()
    for line in header.splitlines():
        document.add(tomlkit.comment("".join(letter if letter.isprintable() else "?" for letter in line)))
    for title, numbers in leakage.model_dump(exclude_none=True).items():
        table = tomlkit.table()
        for key, entry in numbers.items():
            if isinstance(entry, dict):
                table[key] = _inline(entry)
            elif not isinstance(entry, list):
                table[key] = entry
            elif entry:
                offsets = tomlkit.array()
                offsets.extend(map(_inline, entry))
                table[key] = offsets.multiline(len(entry) > 1)
        document[title] = table
    return tomlkit.dumps(document)


def _inline(entry: dict[str, Any]) -> InlineTable:
    table = tomlkit.inline_table()
    table.update(sorted(entry.items(), key=lambda item: item[0] == "source"))
    return table
