"""The parts that messages are made of: the names of options, counts, lists of choices and commands."""

import difflib
import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

# The keywords whose flag is not their own name with hyphens.
_FLAGS = {
    "all_targets": "--all",
    "define": "-D",
    "from_folder": "--from",
    "include": "-I",
    "students": "--challenge",
}

_naming_flags = ContextVar("naming_flags", default=False)


@contextmanager
def naming_flags(wanted: bool = True) -> Iterator[None]:
    """Within this, `option` gives flags. `cw` runs every command so."""
    token = _naming_flags.set(wanted)
    try:
        yield
    finally:
        _naming_flags.reset(token)


def names_flags() -> bool:
    """Whether the caller is a user of `cw`, and not a Python program."""
    return _naming_flags.get()


def flag(keyword: str) -> str:
    """The flag of `cw` for a keyword argument: `--frozen-rng` for `frozen_rng`."""
    return _FLAGS.get(keyword, "--" + keyword.replace("_", "-"))


def option(keyword: str, value: object = None) -> str:
    """An option, with its value if one is given, as the caller would write it. Errors and warnings use this.

    >>> option("frozen_rng"), option("scope", "sim")
    ('`frozen_rng`', "`scope='sim'`")
    >>> with naming_flags():
    ...     option("frozen_rng", True), option("scope", "sim")
    ('--frozen-rng', '--scope sim')
    """
    if names_flags():
        return flag(keyword) if value is None or value is True else f"{flag(keyword)} {value}"
    return f"`{keyword}`" if value is None else f"`{keyword}={value!r}`"


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as "1 trace" or "2,000 traces"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}{'es' if noun.endswith('ch') else 's'}"


def listed(words: Iterable[str]) -> str:
    """Words as a sentence lists them, such as "key, point and seed"."""
    *others, last = list(words) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def sentences(*parts: str | None) -> str:
    """The parts that are not empty, with spaces between them."""
    return " ".join(filter(None, parts))


def choices(given: str, known: Iterable[str]) -> str:
    """The sentences that follow "unknown name": the nearest of the known names, and all of them."""
    names = list(known)
    close = difflib.get_close_matches(given.lower(), names, n=1)
    return sentences(f"Did you mean {close[0]}?" if close else "", f"The choices are: {', '.join(names)}")


def quoted(word: str | os.PathLike[str]) -> str:
    """A path or other word as it must stand in a command that a message suggests."""
    text = os.fspath(word)
    if text.startswith("-"):
        text = os.path.join(os.curdir, text)
    if os.name != "nt":
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.:/\\-]+", text) else f'"{text}"'


def as_flags(options: Mapping[str, object]) -> list[str]:
    """Keyword arguments as the words of a command.

    None and False are left out, and a list repeats its flag.
    """
    words = []
    for keyword, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            if value is True:
                words.append(flag(keyword))
            elif value is not None and value is not False:
                words += [flag(keyword), value.hex() if isinstance(value, bytes) else str(value)]
    return words


def command(job: str, /, *arguments: str | Path, **options: object) -> str:
    """A `cw` command, quoted for this system's shell.

    >>> command("attack cpa", "captures/first", traces=50, frozen_rng=True, control=None)
    'cw attack cpa captures/first --traces 50 --frozen-rng'
    """
    words = ["cw", *job.split(), *map(str, arguments), *as_flags(options)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
