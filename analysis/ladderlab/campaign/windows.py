"""Ranges as users write them."""

from __future__ import annotations

import re
from numbers import Integral
from typing import TYPE_CHECKING

from ladderlab.errors import InputError
from ladderlab.rigs.base import Window

if TYPE_CHECKING:
    from ladderlab.firmware.image import Firmware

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


def choose_window(firmware: Firmware, steps: Span | None, cycles: Span | None, timing: str | None) -> Window:
    """The window of `--steps` or `--cycles`. On outside code, `--steps all` is the whole run."""
    if steps is not None and cycles is not None:
        raise InputError("give either --steps or --cycles, not both")
    if cycles is None and firmware.own is None:
        return parse_steps(steps, firmware.variant.steps)
    if steps is not None and str(steps).strip().lower() != "all":
        raise InputError(
            f"{firmware.function} does not say where its steps are: give --cycles A:B, not --steps"
        )

    from ladderlab.rigs.probes import run_cycles

    total = run_cycles(firmware, timing)
    if steps is None and cycles is None:
        # Some nine steps, well past the work on the public point before the ladder.
        return Window(total // 16, total // 16 + max(1, total // 32), "cycles")
    span = parse_span("all" if cycles is None else cycles, total, "--cycles")
    return Window(span.start, span.stop, "cycles")
