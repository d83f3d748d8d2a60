"""The part of a run that is recorded, and ranges as users write them."""

from __future__ import annotations

import re
from numbers import Integral
from typing import Any, Literal, NamedTuple

from ladderlab.core.counts import parse_count
from ladderlab.core.errors import InputError
from ladderlab.core.wording import option

Span = str | range | tuple[int, int]
"""A range as a user gives it: `"A:B"` without B, `"A:"`, `":B"`, `"all"`, a range or a pair."""

WINDOW_KEYWORDS = frozenset({"steps", "cycles", "during"})
"""The options that choose a window. One of them may be given, and `slice` may go with `steps`."""


class During(NamedTuple):
    """One call of a function. The first has the number 1."""

    function: str
    number: int = 1

    def __str__(self) -> str:
        return self.function if self.number == 1 else f"{self.function}:{self.number}"

    @property
    def words(self) -> str:
        return f"call {self.number:,} of {self.function}"

    @classmethod
    def parse(cls, given: object) -> During:
        """`NAME` or `NAME:N`.

        >>> During.parse("fe_mul:3"), During.parse(" field::mul() ")
        (During(function='fe_mul', number=3), During(function='field::mul', number=1))
        """
        text = ":".join(map(str, given)) if isinstance(given, tuple | list) else str(given)
        name = r"[A-Za-z_$][\w.$]{0,254}"
        found = re.fullmatch(
            rf"({name}(?:::{name})*)(?:\(\))?(?:\s*:\s*([0-9]{{1,9}}))?", text.strip(), re.ASCII
        )
        if not found:
            raise InputError(
                f"{option('during')} must be a function's name, or NAME:N for its Nth call, not {text!r}"
            )
        if not (number := int(found[2] or 1)):
            raise InputError(f"{option('during')} counts calls from 1, so the first is {found[1]}:1")
        return cls(found[1], number)


class Window(NamedTuple):
    """Some ladder steps, or some cycles from the start of the operation. `stop` is excluded."""

    start: int
    stop: int
    unit: Literal["steps", "cycles"] = "steps"

    def __str__(self) -> str:
        return f"{self.unit} {self.span}"

    @property
    def span(self) -> str:
        """The range as `A:B`."""
        return f"{self.start}:{self.stop}"

    @property
    def steps(self) -> range | None:
        """The window's ladder steps. It is None for a window of cycles."""
        return range(self.start, self.stop) if self.unit == "steps" else None

    @property
    def slice(self) -> range | None:
        """The cycles of each step that are recorded, if those are not all."""
        return None

    @property
    def during(self) -> During | None:
        """The call by which the window was chosen, if it was."""
        return None

    @property
    def moves(self) -> bool:
        """Whether that call's cycles differ from run to run, so that the window holds other code too."""
        return False

    @property
    def keyword(self) -> str:
        """The option that chooses such a window."""
        return "during" if self.during else self.unit

    def until(self, stop: int) -> Window:
        """This window with another end."""
        return Window(self.start, stop, self.unit)

    def to_json(self) -> dict[str, Any]:
        call = {"during": str(self.during), "moves": self.moves} if self.during else {}
        return self._asdict() | call


class CallWindow(Window):
    """The cycles of a call in one build. It equals any window of the same cycles."""

    _call: During
    _moves: bool

    @classmethod
    def of(cls, start: int, stop: int, call: During, moves: bool) -> CallWindow:
        window = cls(start, stop, "cycles")
        window._call, window._moves = call, moves
        return window

    def __str__(self) -> str:
        return f"{self._call.words}, {'within' if self._moves else 'at'} cycles {self.span}"

    @property
    def during(self) -> During:
        return self._call

    @property
    def moves(self) -> bool:
        return self._moves


def parse_span(span: Span, length: int, keyword: str) -> range:
    """The part of `range(length)` that `span` names. It is never empty. `keyword` names it in errors."""
    name = option(keyword)
    if isinstance(span, range) and span.step == 1:
        span = (span.start, span.stop)
    if isinstance(span, tuple | list) and all(isinstance(end, Integral) for end in span):
        span = ":".join(map(str, span))
    text = str(span).strip().lower()
    if re.fullmatch("[0-9]{1,15}", text):
        raise InputError(
            f"{name} {text} could mean two things: "
            f"write 0:{text} for the first {text}, or {text}:{int(text) + 1} for that one"
        )
    match = re.fullmatch(
        r"([0-9][0-9e.,_]{0,19})?\s*:\s*([0-9][0-9e.,_]{0,19})?", ":" if text == "all" else text
    )
    if not match:
        raise InputError(f"{name} must be A:B (from A, without B) or all, not {str(span)!r}")
    start, stop = parse_count(match[1] or "0", name), parse_count(match[2] or str(length), name)
    if stop > length or start >= length:
        raise InputError(f"{name} {text} goes past the end: there are {length:,}, so the most is 0:{length}")
    if start >= stop:
        raise InputError(f"{name} {text} is empty: B is left out, so it must be greater than A")
    return range(start, stop)
