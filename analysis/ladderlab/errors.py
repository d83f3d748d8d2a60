"""The errors that users see. Each message names the cause and, where there is one, the fix."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterable


def quoted(word: str | os.PathLike[str]) -> str:
    """A path or other word as it must stand in a command that a message suggests."""
    text = os.fspath(word)
    if text.startswith("-"):
        text = os.path.join(os.curdir, text)
    if os.name != "nt":
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.:/\\-]+", text) else f'"{text}"'


def command_line(words: Iterable[str]) -> str:
    """A command that a message suggests, quoted for this system's shell."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


class LadderlabError(Exception):
    """The base of every error that ladderlab raises on purpose."""

    exit_status = 3


class InputError(LadderlabError, ValueError):
    """An option, file or capture that cannot be used as given."""

    exit_status = 2


class BuildError(LadderlabError):
    """The firmware did not compile, link or fit its chip."""


class RigError(LadderlabError):
    """The board, the scope or the simulator failed, or the firmware gave a wrong answer."""


class SimulationError(RigError):
    """The firmware did something that would fail on silicon, or ran past its cycle limit."""

    def __init__(self, message: str, kind: str = "", address: int = 0) -> None:
        super().__init__(message)
        self.kind = kind
        self.address = address


class LadderlabWarning(UserWarning):
    """The job went on, but its result needs care. `cw` prints these on stderr."""
