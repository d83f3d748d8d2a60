"""A place in the firmware's source where an assessment found something, and what it found there."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ladderlab.core.schema import Document, Named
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


class Frame(NamedTuple):
    """One line of a call stack."""

    function: str | None
    file: str | None
    line: int | None
    inlined: bool = False
    """Whether the compiler put this function's body into that of the next frame."""

    def __str__(self) -> str:
        name = self.function or "?"
        return f"{name} ({self.file}:{self.line})" if self.file else name


@dataclass(frozen=True)
class Cause(Document):
    """The instruction behind a finding. What could not be learnt is None, or empty."""

    address: int
    instruction: str | None = None
    """The instruction, disassembled."""
    stack: tuple[Named[Frame], ...] = ()
    """The instruction's own line, and then the line of each call that led to it, innermost first."""
    term: str | None = None
    """The term of the power model that leaks most, such as `register_flips`."""
    explanation: str | None = None
    """That term in words, such as "r4 is overwritten: a mask, then a limb"."""


@dataclass(frozen=True)
class Sighting:
    """What an assessment found at one place."""

    place: Place
    text: str
    """What was found there, in a few words, such as "|t| = 12.5 at sample 310"."""
    cause: Cause | None = None
    harmless: str | None = None
    """Why it is listed but is no leak, in a word: "public" or "declassified"."""
    models: tuple[str, ...] = ()
    """The power models that show it, once the results under each are put together."""
    is_blamed: bool = False
    """Whether the assessment has traced the flaw to `place`, which may lie far from the cause's own line."""
