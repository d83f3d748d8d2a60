"""The errors and warnings that users see. Each message names the cause and, where there is one, the fix."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager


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


def warn(text: str) -> None:
    """Issue a `LadderlabWarning`."""
    warnings.warn(text, LadderlabWarning, stacklevel=3)


@contextmanager
def advising(advice: Callable[[], str]) -> Iterator[None]:
    """Adds a sentence, such as how to resume, to an error or a Ctrl-C that ends a long job."""
    try:
        yield
    except LadderlabError as error:
        error.args = (f"{str(error).rstrip('.')}. {advice()}",)
        raise
    except KeyboardInterrupt as stop:
        stop.add_note(advice())
        raise
