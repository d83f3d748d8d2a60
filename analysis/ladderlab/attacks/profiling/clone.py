"""A clone that records what the capture under attack holds, and whose image its owner can read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ladderlab.attacks.common.clone import Clone
from ladderlab.attacks.common.view import View
from ladderlab.core.arrays import Mask, Rows


@dataclass(frozen=True, kw_only=True)
class OpenClone(Clone):
    """All that it tells is of runs on the attacker's own keys and seeds."""

    alike: Callable[[Rows, Rows, Rows, slice], NDArray[np.int16]]
    """A function of keys, points and seeds, which gives some samples of the capture's window in each run."""
    samples: int
    """The length of a trace of that window."""
    from_call: bool
    """Whether the window starts at the call."""
    swaps: Callable[[Rows, Rows, Rows], Mask | None]
    """The swaps that runs on these keys, points and seeds execute. None if the firmware hides them."""
    stream: Callable[[bytes, int], bytes]
    """The first so many bytes that the firmware's generator gives under a seed."""
    effort: float
    """The share of the usual number of samples that may be recorded."""
    most_runs: int
    """The most runs that may be recorded for one purpose."""


def open_clone_of(view: View) -> OpenClone:
    assert isinstance(view.clone, OpenClone)
    return view.clone
