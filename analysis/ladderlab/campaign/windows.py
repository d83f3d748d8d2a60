"""Ranges as users write them."""

from __future__ import annotations

import re
from numbers import Integral

from ladderlab.errors import InputError
from ladderlab.rigs.base import Window

Span = str | range | tuple[int, int]
"""`"A:B"` without B, `"A:"`, `":B"`, `"all"`, a range or a pair."""

DEFAULT_STEPS = 8


def parse_span(span: Span, length: int, flag: str) -> range:
    """The part of `range(length)` that `span` names. It is never empty."""
    if isinstance(span, range) and span.step == 1:
        span = (span.start, span.stop)
    if isinstance(span, tuple | list) and all(isinstance(end, Integral) for end in span):
        span = ":".join(map(str, span))
    text = str(span).strip().lower()
    if re.fullmatch("[0-9]{1,15}", text):
        raise InputError(
            f"{flag} {text} could mean two things: "
            f"write 0:{text} for the first {text}, or {text}:{int(text) + 1} for that one"
        )
    match = re.fullmatch(r"([0-9]{0,15})\s*:\s*([0-9]{0,15})", ":" if text == "all" else text)
    if not match:
        raise InputError(f"{flag} must be A:B (from A, without B) or all, not {str(span)!r}")
    start, stop = int(match[1] or 0), int(match[2] or length)
    if stop > length or start >= length:
        raise InputError(f"{flag} {text} goes past the end: there are {length:,}, so the most is 0:{length}")
    if start >= stop:
        raise InputError(f"{flag} {text} is empty: B is left out, so it must be greater than A")
    return range(start, stop)


def parse_steps(steps: Span | None, ladder_steps: int) -> Window:
    """The window of `--steps` on a ladder of this many steps. None gives the default."""
    span = (
        range(min(DEFAULT_STEPS, ladder_steps))
        if steps is None
        else parse_span(steps, ladder_steps, "--steps")
    )
    return Window(span.start, span.stop)
