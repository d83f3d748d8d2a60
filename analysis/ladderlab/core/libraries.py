"""Imports scared and lascar, which are optional, and keeps their side effects in check."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np

from ladderlab.core.errors import InputError

ENGINES = ("native", "scared", "lascar")
"""What can compute a t-test or a correlation."""


def import_library(name: str) -> Any:
    """One of the modules of the `libraries` extra."""
    handling, handler = np.geterr(), np.geterrcall()
    try:
        with warnings.catch_warnings():
            # lascar's source draws one whenever Python compiles it.
            warnings.simplefilter("ignore", SyntaxWarning)
            return import_module(name)
    except ImportError as error:
        raise InputError(
            f"{name.partition('.')[0]} cannot be imported ({error}). "
            'In a clone of ladderlab, install it with: pip install ".[libraries]"'
        ) from error
    finally:
        # lascar changes NumPy's error handling for the whole process, to a function that waits for input.
        np.seterr(**handling)
        np.seterrcall(handler)


@contextmanager
def quiet_lascar() -> Iterator[None]:
    """Within this, lascar does not log each batch that it takes."""
    logger = logging.getLogger("lascar")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        logger.setLevel(level)
