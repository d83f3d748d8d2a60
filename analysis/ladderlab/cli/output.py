"""Everything that a command prints: text or one JSON object on stdout; progress and warnings on stderr.

Text is printed as it is, never read as markup, and control characters in it are shown escaped.
"""

from __future__ import annotations

import json
import logging
import math
import os
import re
import sys
import time
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Self

import typer

from ladderlab.core.errors import LadderlabWarning
from ladderlab.core.progress import notes

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.progress import Progress, TaskID

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

# Seconds between progress lines where stderr is a log and not a terminal.
_LOG_INTERVAL = 10


class ExitStatus(IntEnum):
    """Exit statuses."""

    DONE = 0
    LEAK = 1
    BAD_INPUT = 2
    FAILED = 3
    INCONCLUSIVE = 4
    INTERRUPTED = 130
    BROKEN_PIPE = 141


def printable(text: str) -> str:
    """`text` without the power to move a terminal's cursor."""
    return _CONTROLS.sub(lambda match: f"\\x{ord(match[0]):02x}", text.replace("\r\n", "\n"))


def _plain(value: Any) -> Any:
    """`value` in strict JSON's types, which have neither NaN nor infinity."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else math.copysign(sys.float_info.max, value)
    return value


def _console(*, stderr: bool = False) -> Console:
    from rich.console import Console

    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    return console


class _Notes(logging.Handler):
    """Prints each of the library's notes once, however often a command opens its rig."""

    def __init__(self, output: Output) -> None:
        super().__init__()
        self._output, self._said = output, set[str]()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self._said:
            self._said.add(text)
            self._output.note(text)

    def __enter__(self) -> None:
        self._before = notes.level, notes.propagate
        notes.addHandler(self)
        notes.setLevel(logging.INFO)
        notes.propagate = False

    def __exit__(self, *_: object) -> None:
        notes.removeHandler(self)
        notes.setLevel(self._before[0])
        notes.propagate = self._before[1]


class Output:
    """With `--json`, only `result` reaches stdout. Without it, everything but `result` does."""

    def __init__(self, *, as_json: bool = False) -> None:
        self.as_json = as_json
        self._bar: tuple[Progress, TaskID] | None = None
        self._label = ""
        self._logged = time.monotonic()
        self._context = ExitStack()
        self._warned: set[str] = set()

    def result(self, fields: Mapping[str, Any]) -> None:
        """The command's one JSON object."""
        self._end_progress()
        if self.as_json:
            print(json.dumps(_plain(fields), allow_nan=False), flush=True)

    def say(self, text: str = "", style: str | None = None) -> None:
        """A line for people. `style` is Rich's, such as "bold red"."""
        self._end_progress()
        if not self.as_json:
            _console().print(printable(text), style=style, soft_wrap=True)

    def fields(self, rows: Mapping[str, object]) -> None:
        """Names and values in two columns. A value of None is left out."""
        shown = {name: value for name, value in rows.items() if value is not None}
        width = max(map(len, shown), default=0)
        for name, value in shown.items():
            self.say(f"  {name:<{width}}  {value}")

    def table(
        self, header: Sequence[str], rows: Iterable[Sequence[object]], *, right: Sequence[int] = ()
    ) -> None:
        """A table. `right` lists the columns of numbers. A cell may be a `rich.text.Text`, for colour."""
        from rich import box
        from rich.table import Table
        from rich.text import Text

        table = Table(box=box.SIMPLE_HEAD, show_edge=False)
        for index, title in enumerate(header):
            table.add_column(printable(title), justify="right" if index in right else "left", overflow="fold")
        for row in rows:
            table.add_row(*(cell if isinstance(cell, Text) else Text(printable(str(cell))) for cell in row))
        self.show(table)

    def show(self, renderable: RenderableType) -> None:
        """Anything that Rich can draw."""
        self._end_progress()
        if not self.as_json:
            _console().print(renderable)

    def note(self, text: str) -> None:
        """A line on stderr, with or without `--json`."""
        self._end_progress()
        print(printable(text), file=sys.stderr, flush=True)

    def warn(self, text: str) -> None:
        """A command that loads an image several times still gives each warning once."""
        if text not in self._warned:
            self._warned.add(text)
            self.note(f"warning: {text}")

    def fail(self, message: str, status: int) -> None:
        self.note(f"cw: {message}")
        self.result({"error": message, "exit_status": int(status)})

    def exit_on_leak(self, leaks: bool | None) -> None:
        """End a `--fail-on-leak` check: status 1 for a leak, 4 for None (inconclusive)."""
        if leaks is None or leaks:
            raise typer.Exit(ExitStatus.INCONCLUSIVE if leaks is None else ExitStatus.LEAK)

    def progress(self, label: str, done: int, total: int) -> None:
        """Pass this as the `progress` of a long job."""
        if not sys.stderr.isatty():
            if time.monotonic() - self._logged >= _LOG_INTERVAL:
                self._logged = time.monotonic()
                self.note(f"{label}: {done:,} of {total:,}")
            return
        if self._bar is None or label != self._label:
            self._end_progress()
            self._bar, self._label = self._start_bar(label, done, total), label
        self._bar[0].update(self._bar[1], completed=done, total=total)

    @staticmethod
    def _start_bar(label: str, done: int, total: int) -> tuple[Progress, TaskID]:
        from rich import progress

        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            console=_console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        task = bar.add_task(printable(label), completed=done, total=total)
        bar.start()
        return bar, task

    def _end_progress(self) -> None:
        if self._bar is not None:
            self._bar[0].stop()
            self._bar = None

    def __enter__(self) -> Self:
        self._context.enter_context(_Notes(self))
        self._context.enter_context(warnings.catch_warnings())
        warnings.simplefilter("default", LadderlabWarning)
        warnings.showwarning = lambda message, *_, **__: self.warn(str(message))
        return self

    def __exit__(self, *_: object) -> None:
        self._end_progress()
        self._context.close()
