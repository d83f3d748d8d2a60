"""The part of a run that is recorded, and ranges as users write them."""

import re
from numbers import Integral
from typing import Literal, NamedTuple

from ladderlab.core.counts import parse_count
from ladderlab.core.errors import InputError
from ladderlab.core.wording import option

Span = str | range | tuple[int, int]
"""A range as a user gives it: `"A:B"` without B, `"A:"`, `":B"`, `"all"`, a range or a pair."""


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
