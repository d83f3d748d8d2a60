"""Ranges as users write them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ladderlab.core.errors import InputError
from ladderlab.core.window import Span, Window, parse_span

if TYPE_CHECKING:
    from ladderlab.firmware.image import Firmware


DEFAULT_STEPS = 8


def parse_steps(steps: Span | None, ladder_steps: int) -> Window:
    """The window of `--steps` on a ladder of this many steps. None gives the default."""
    span = (
        range(min(DEFAULT_STEPS, ladder_steps)) if steps is None else parse_span(steps, ladder_steps, "steps")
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

    from ladderlab.rigs.sim.preflight import run_cycles

    total = run_cycles(firmware, timing)
    if steps is None and cycles is None:
        # Some nine steps, well past the work on the public point before the ladder.
        return Window(total // 16, total // 16 + max(1, total // 32), "cycles")
    span = parse_span("all" if cycles is None else cycles, total, "cycles")
    return Window(span.start, span.stop, "cycles")
