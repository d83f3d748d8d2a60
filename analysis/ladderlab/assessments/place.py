"""A place in the firmware's source where an assessment found something."""

from __future__ import annotations

from typing import NamedTuple

from ladderlab.firmware.elf import Location


class Place(NamedTuple):
    """What the debug information does not tell is None. A waiver can name any of these fields."""

    function: str | None
    file: str | None
    line: int | None
    kind: str = ""
    caller: str | None = None
    """The file and line of the call that led here, as `ladder.c:40`."""

    @classmethod
    def at(cls, location: Location, kind: str = "") -> Place:
        function, file, line = location
        return cls(None if function == "?" else function, file if line else None, line or None, kind)

    def __str__(self) -> str:
        text = (
            f"{self.function or '?'}, {self.file}:{self.line}"
            if self.file
            else self.function or "unknown code"
        )
        return f"{text}, from {self.caller}" if self.caller else text
