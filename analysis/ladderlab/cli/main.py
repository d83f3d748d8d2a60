"""Finds the commands, runs one, and turns whatever goes wrong into a message and an exit status."""

from __future__ import annotations

import io
import os
import pkgutil
import re
import signal
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from ladderlab import __version__
from ladderlab.cli import commands
from ladderlab.cli.output import ExitStatus, Output
from ladderlab.cli.wiring import wire
from ladderlab.core.errors import LadderlabError
from ladderlab.core.wording import naming_flags

# The order of `cw --help`. Commands not named here follow.
_ORDER = (
    "check",
    "build",
    "run",
    "capture",
    "info",
    "plot",
    "tvla",
    "snr",
    "attack",
    "timing",
    "fault",
    "bench",
    "evaluate",
)
_SOURCE_FILE = re.compile(r"[^-].*\.(c|s|h|cc|cpp|asm|o|a)", re.IGNORECASE | re.DOTALL)


class _Signalled(KeyboardInterrupt):
    """A request to end from outside. It unwinds as Ctrl-C does, so that files and the scope are left tidy."""


def _end_on(number: int, _: object) -> NoReturn:
    raise _Signalled(number)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"ladderlab {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A side-channel testbed for ECDH on microcontrollers.

    Start with: cw capture --variant rand
    """


def _application(wanted: str) -> typer.Typer:
    modules = {module.name.rstrip("_"): module.name for module in pkgutil.iter_modules(commands.__path__)}
    names = [name for name in _ORDER if name in modules] + sorted(modules.keys() - _ORDER)
    application = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    application.callback()(_root)
    for name in [wanted] if wanted in modules else names:
        application.command(name)(wire(import_module(f"{commands.__name__}.{modules[name]}").command))
    return application


def _explain(error: BaseException) -> tuple[str, int]:
    if isinstance(error, LadderlabError):
        return str(error), error.exit_status
    if isinstance(error, KeyboardInterrupt | typer.Abort):
        status = 128 + error.args[0] if isinstance(error, _Signalled) else ExitStatus.INTERRUPTED
        return " ".join(["interrupted.", *getattr(error, "__notes__", ())]), status
    if hasattr(error, "format_message"):  # Typer's usage errors, whose class differs between its versions
        context = getattr(error, "ctx", None)
        return (
            f"{error.format_message()} See `{context.command_path if context else 'cw'} --help`.",
            ExitStatus.BAD_INPUT,
        )
    if isinstance(error, MemoryError):
        return "out of memory", ExitStatus.FAILED
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror or error}", ExitStatus.FAILED
    return f"internal error ({type(error).__name__}: {error}). --debug shows where.", ExitStatus.FAILED


def _with_each_source(arguments: Sequence[str]) -> list[str]:
    """`--source a.c b.S` as Typer needs it, with the flag before each file."""
    words: list[str] = []
    for word in arguments:
        follows = words[-2:-1] == ["--source"] or (bool(words) and words[-1].startswith("--source="))
        words += ["--source", word] if follows and _SOURCE_FILE.fullmatch(word) else [word]
    return words


def run(arguments: Sequence[str]) -> int:
    """Run `cw` with these arguments and give its exit status."""
    flags = [argument for argument in arguments if argument in ("--json", "--debug")]
    words = _with_each_source(arguments) or ["--help"]
    # These two flags may also come before the command's name.
    while len(words) > 1 and words[0] in flags and any(word not in flags for word in words):
        words.append(words.pop(0))
    try:
        command = typer.main.get_command(_application(words[0]))
        with naming_flags(), command.make_context("cw", words) as context:
            command.invoke(context)
    except typer.Exit as finished:
        return finished.exit_code
    except BrokenPipeError:
        # The reader has what it wanted (`cw ... | head`). Keep the flush at exit quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ExitStatus.BROKEN_PIPE
    except SystemExit:
        raise
    except BaseException as error:  # a Rust panic is no Exception
        if "--debug" in flags:
            traceback.print_exc()
        message, status = _explain(error)
        Output(as_json="--json" in flags).fail(message, status)
        return status
    return ExitStatus.DONE


def main() -> NoReturn:
    """The console script."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Windows has no SIGHUP, and under nohup it must stay ignored.
    for number in (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, _end_on)
    sys.exit(int(run(sys.argv[1:])))
