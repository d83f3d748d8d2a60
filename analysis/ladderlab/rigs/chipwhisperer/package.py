"""Loads the `chipwhisperer` package, and turns its log and its errors into ours."""

from __future__ import annotations

import logging
import os
import re
import sys
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

from ladderlab.core.errors import RigError
from ladderlab.core.progress import notes

# The package's limit on NumPy cannot be met from Python 3.13 on, and ladderlab brings what else it needs.
INSTALL = f"Run: pip install {'--no-deps ' * (sys.version_info >= (3, 13))}chipwhisperer==6.0.0"
INSTALL_FOR_HUSKY = 'Run: pip install "setuptools<81"'

# One message of the package holds two whole pages of flash.
_LONGEST_MESSAGE = 300
# The rig resets the target after each change of a clock, reads the clocks back, and counts failed runs.
_DEALT_WITH = re.compile(
    "Target clock|Could not calculate pll|Timeout in|fewer points|FIFO error|Stream(ing| mode)|sync byte"
    "|Trigger not found|read trace data back|already disconnected"
)


def import_package() -> ModuleType:
    """Import `chipwhisperer`, which is slow to load and may be absent."""
    # The import gives the root logger a handler, which would print our notes a second time.
    handlers = logging.root.handlers[:]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "pkg_resources is deprecated")
            import chipwhisperer
    except (ImportError, OSError) as error:  # OSError: the system lacks libusb
        raise RigError(f"the package chipwhisperer does not load ({error}). {INSTALL}") from error
    finally:
        logging.root.handlers[:] = handlers
    return chipwhisperer


def require_husky_support() -> None:
    """The package loads without `pkg_resources`, and then fails on a Husky with an AttributeError."""
    try:
        import_module("chipwhisperer.capture.trace")
    except ImportError as error:
        raise RigError(f"chipwhisperer cannot drive a Husky ({error}). {INSTALL_FOR_HUSKY}") from error


@contextmanager
def logging_as_ours() -> Iterator[None]:
    """Within this, the package's warnings go to our logger. What the rig deals with is only for debugging."""

    def forward(record: logging.LogRecord) -> bool:
        if not record.pathname.startswith(folder):
            return True
        text = textwrap.shorten(record.getMessage(), _LONGEST_MESSAGE)
        is_news = record.levelno >= logging.WARNING and not _DEALT_WITH.search(text)
        notes.log(record.levelno if is_news else logging.DEBUG, "chipwhisperer: %s", text)
        return False

    module = import_module("chipwhisperer.logging")
    folder, loggers = os.path.dirname(str(module.__file__)), [*module.chipwhisperer_loggers, logging.root]
    for logger in loggers:
        logger.addFilter(forward)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(forward)


def usb_failure(error: BaseException | None) -> Exception | None:
    """The failure of USB behind an error, if any. After one, the package's clean-up can fail in any way."""
    from usb1 import USBError

    while error is not None and not isinstance(error, USBError):
        error = error.__cause__ or error.__context__
    return error


def device_errors() -> tuple[type[Exception], ...]:
    """What the package raises when a scope or a chip does not do as it should. Anything else is a bug."""
    from chipwhisperer.hardware.naeusb.programmer_stm32fserial import CmdException

    return OSError, Warning, CmdException


def brief(error: BaseException) -> str:
    """The first line of an error, to stand inside a sentence."""
    return str(error).strip().partition("\n")[0].rstrip(". ") or type(error).__name__
