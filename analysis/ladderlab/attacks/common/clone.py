"""A second device with the same firmware, on which the attacker runs keys of their own."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Floats, Rows
from ladderlab.signal.steps import Steps


class Recorder(Protocol):
    def __call__(
        self,
        keys: Rows,
        points: Rows,
        first: int,
        stop: int,
        seeds: Rows | None,
        unit: Literal["steps", "cycles"] = "steps",
    ) -> NDArray[np.int16]:
        """A trace for each row, of the steps `first` to `stop`, or of those cycles from the call on.

        One row of keys, points or seeds serves all runs. Without seeds, each run has a random one.
        """


@dataclass(frozen=True)
class Clone:
    """A clone gives traces and nothing else of its rig. Its noise is its own, and new for each trace."""

    record: Recorder
    jitters: bool
    """Whether a step may start a little earlier or later from run to run."""
    lanes: int = field(default=1, kw_only=True)
    """How many runs it makes for the price of one."""

    def cutter(
        self, like: Steps, keys: Rows, points: Rows, first: int, stop: int, seeds: Rows
    ) -> Callable[[int, int], Floats]:
        """Record guesses at the run of `like`. The result gives the row of a run and a step."""
        rows = self.rows(like, keys, points, first, stop, seeds)
        return lambda run, step: rows[run, step - first]

    def rows(
        self, like: Steps, keys: Rows, points: Rows, first: int, stop: int, seeds: Rows | None = None
    ) -> Floats:
        """Record steps `first` to `stop`, and cut them onto the columns of `like`: runs x steps x samples."""
        traces = self.record(keys, points, first, stop, seeds)
        if not (self.jitters or like.reach):
            # The steps lie alike in all runs, so they are sought once, in the mean.
            steps = like.follow(traces.mean(axis=0, dtype=np.float32), stop - first)
            if not steps.reach:
                return np.stack([steps.cut(each) for each in traces])
        return np.stack([like.follow(each, stop - first, jitters=self.jitters).cut(each) for each in traces])
