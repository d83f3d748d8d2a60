"""Takes out of a text what would tell whose it is. This module must load without the engine."""

import getpass
import os
import platform
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_SEPARATOR = r"[\\/]+"
# A space belongs to a path if the next word goes on with it, as in C:\Users\Jane Doe\boards.
_REST_OF_PATH = r"""(?:[^\s'"`(),;]| (?=[^\s\\/]+[\\/]))*(?<![.:])"""
# The only paths that our advice names, and which are the same for everybody.
_PUBLIC_PATH = r"/etc/udev/rules\.d|/dev/bus/usb"
_ANY_PATH = rf"(?<![\w\\/])(?!{_PUBLIC_PATH})(?:~\w*|[A-Za-z]:|\.\.?)?{_SEPARATOR}(?=[^\s\\/])"
# Keys, points and serial numbers have ten bytes or more. A build hash has eight.
_BYTES = r"[0-9a-f]{20,}|\b(?:(?:0x)?[0-9a-f]{2}[ :,]{1,2}){9,}(?:0x)?[0-9a-f]{2}\b"


def _found(*sources: Callable[[], object]) -> Iterator[str]:
    """What these give. A user may have no name or home, and the current folder may be gone."""
    for source in sources:
        with suppress(OSError, KeyError, RuntimeError):
            yield str(source())


def _any_of(patterns: Iterable[str]) -> str:
    """The longest comes first, so that one which starts another cannot leave the other's end behind."""
    return "|".join(sorted(set(patterns), key=len, reverse=True)) or "(?!)"


def _words(words: Iterable[str]) -> str:
    """These as whole words. A short serial number must not match a part of a figure such as 1,024."""
    wanted = _any_of(re.escape(word.strip()) for word in words if word.strip())
    return rf"(?<![^\W_])(?<!\d[,.])(?:{wanted})(?![^\W_]|[,.]\d)"


def anonymizer(serials: Iterable[str], paths: Iterable[str]) -> Callable[[str], str]:
    """A function that replaces paths, strings of bytes, these serial numbers, and the user and the host.

    `paths` are those that the user gave, which need not look like paths.
    """
    folders = [*paths, sys.prefix, os.environ.get("LADDERLAB_CACHE", "")]
    folders += _found(Path.home, Path.cwd, tempfile.gettempdir)
    known = _any_of(
        _SEPARATOR.join(map(re.escape, re.split(_SEPARATOR, folder)))
        for folder in folders
        if folder.strip("\\/.")
    )
    host = platform.node()
    names = [*_found(getpass.getuser, lambda: Path.home().name), host, host.partition(".")[0]]
    rules = {
        rf"(?:(?<!\w)(?:{known})(?!\w)|{_ANY_PATH}){_REST_OF_PATH}": "<path>",
        _words(serials): "<serial>",
        _BYTES: "<bytes>",
        _words(names): "<name>",
    }

    def anonymous(text: str) -> str:
        for pattern, placeholder in rules.items():
            text = re.sub(pattern, placeholder, text, flags=re.IGNORECASE)
        return text

    return anonymous
