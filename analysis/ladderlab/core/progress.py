"""How a long job tells its caller what it is doing. The library itself prints nothing."""

import logging
from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""A function that is called with a label, how much is done and how much there is."""

notes = logging.getLogger("ladderlab")
"""The log of which rig was taken and how long it will take. `cw` prints it on stderr."""


def no_progress(label: str, done: int, total: int) -> None:
    """The `Progress` of a caller who gave none."""
