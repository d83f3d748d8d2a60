"""Cuts a lab's traces into ladder steps. The labs sample in time with the target's clock, so none drifts.

These functions are told the number of steps, and leave every sample as it was recorded. To find steps blindly
and line up their samples, use `ladderlab.signal.find_steps`.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ladderlab.core.arrays import Doubles
from ladderlab.core.errors import InputError
from ladderlab.core.wording import option
from ladderlab.store import Capture

_SLACK_PARTS, _SKIPPED_PARTS = 5, 4
"""A step may differ in length by a fifth. Its first quarter, in which the swap branches, is not matched."""


def _count(capture: Capture) -> int:
    if capture.window is None or capture.window.steps is None:
        raise InputError(
            f"{capture.path} was not recorded by {option('steps')}, so the number of its steps is unknown"
        )
    return len(capture.window.steps)


def split_steps(capture: Capture) -> Doubles:
    """The capture as traces x steps x samples, for firmware whose steps all take the same time."""
    count, (traces, samples) = _count(capture), capture.traces.shape
    length = round(samples / count)
    # A scope's count of the trigger may be a cycle off.
    whole = np.pad(
        capture.traces[:, : count * length], ((0, 0), (0, max(count * length - samples, 0))), "edge"
    )
    return whole.reshape(traces, count, length).astype(np.float64)


def cut_steps(capture: Capture, model: ArrayLike) -> list[Doubles]:
    """The first trace's steps, which may differ in length. Each ends where the end of `model` fits best.

    `model` is one step of the constant-time ladder. A step may be up to a fifth shorter or longer.
    """
    from scipy.signal import correlate

    step = np.asarray(model, np.float64)
    slack, pattern = len(step) // _SLACK_PARTS, step[len(step) // _SKIPPED_PARTS :]
    trace = capture.traces[0].astype(np.float64)
    padded = np.pad(trace - trace.mean(), (len(pattern), 2 * len(step)))
    match_ending_at = correlate(padded, pattern - pattern.mean(), "valid")
    ends = [0]
    for _ in range(_count(capture)):
        earliest = min(ends[-1], len(trace)) + len(step) - slack
        ends.append(earliest + int(np.argmax(match_ending_at[earliest : earliest + 2 * slack])))
    return np.split(trace, ends[1:])[:-1]
