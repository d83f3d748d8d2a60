"""A glitch's setting, and the options that ask for one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ladderlab.core.arguments import number, one_of, refuse, whole_number
from ladderlab.core.errors import InputError
from ladderlab.core.schema import Document
from ladderlab.core.wording import flag, option

KEYWORDS = ("glitch", "glitch_width", "glitch_offset", "glitch_repeat", "crowbar")
KINDS, CROWBARS = ("clock", "voltage"), ("low", "high", "both")
MOST_REPEATS = {"clock": 255, "voltage": 10}
"""The crowbar shorts the supply for up to half of each of these cycles, which is 0.7 µs at 7.37 MHz."""

Reply = bytes | Literal["refused", "silent"]
"""An output, right or wrong; a refusal; or no readable answer at all."""


@dataclass(frozen=True)
class Glitch(Document):
    """The shape of a glitch. The width and the offset are in the scope's own `unit`."""

    kind: str
    width: float
    offset: float
    unit: str
    repeat: int | None = None
    """In how many cycles in a row it fires. It is None on a scope that gives one pulse."""
    crowbar: str | None = None
    """Which transistor shorts the supply, on a scope that has two."""

    def __str__(self) -> str:
        return f"{self.kind}, width {self.width:g} and offset {self.offset:g} ({self.unit})"

    @property
    def flags(self) -> str:
        """The options that choose this glitch again."""
        values = (self.kind, f"{self.width:g}", f"{self.offset:g}", self.repeat, self.crowbar)
        return " ".join(f"{flag(name)} {it}" for name, it in zip(KEYWORDS, values, strict=True) if it)


class GlitchRequest(NamedTuple):
    """What a user has asked for, in the order of `KEYWORDS`. The scope or a sweep chooses what is None."""

    kind: str | None = None
    width: float | None = None
    offset: float | None = None
    repeat: int | None = None
    crowbar: str | None = None

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> GlitchRequest | None:
        """The request among a job's options. It is None unless they name the hardware outright."""
        if one_of("scope", options.get("scope") or "auto", ("auto", "sim", "hardware")) != "hardware":
            why = f"is for a board, and this runs on the simulator: add {option('scope', 'hardware')}"
            refuse({name: options.get(name) for name in (*KEYWORDS, "serial")}, why)
            return None
        asked = cls(*map(options.get, KEYWORDS))
        kind = "clock" if asked.kind is None else one_of("glitch", asked.kind, KINDS)
        if asked.crowbar is not None:
            one_of("crowbar", asked.crowbar, CROWBARS)
            if kind != "voltage":
                raise InputError(f"{option('crowbar')} goes with {option('glitch', 'voltage')}")
        if asked.repeat is None:
            return asked
        return asked._replace(repeat=whole_number("glitch_repeat", asked.repeat, 1, MOST_REPEATS[kind]))


class Dial(NamedTuple):
    """The values that a scope takes for a width or an offset."""

    low: float
    high: float
    decimals: int
    coarse: tuple[float, ...]
    """The values with which a sweep starts, evenly spaced."""

    def checked(self, keyword: str, value: float, where: str) -> float:
        try:
            if self.decimals:
                return number(keyword, value, self.low, self.high)
            return whole_number(keyword, value, int(self.low), int(self.high))
        except InputError as error:
            raise InputError(f"{error} ({where})") from None

    def around(self, value: float) -> list[float]:
        """`value`, and the values a third of the way to its neighbours in a sweep."""
        step = (self.coarse[-1] - self.coarse[0]) / max(len(self.coarse) - 1, 1) / 3
        near = {round(value + side * step, self.decimals or None) for side in (-1, 1)} if step else set()
        return sorted({value} | {each for each in near if self.low <= each <= self.high})
