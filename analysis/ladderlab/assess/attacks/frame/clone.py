"""A second device with the same firmware, on which the attacker runs keys of their own."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ladderlab.assess.attacks.frame.period import Floats
from ladderlab.assess.attacks.frame.steps import Steps
from ladderlab.campaign.checks import require_accepted
from ladderlab.rigs.base import Inputs, Rig, Rows, Window

Recorder = Callable[[Rows, Rows, int, int, Rows | None], NDArray[np.int16]]


class Clone:
    """Gives traces and nothing else of its rig. Its noise is its own, and new for each trace."""

    def __init__(self, rig: Rig) -> None:
        self.origin = rig.origin
        self._jitters = rig.origin != "simulated" or bool(rig.settings().get("jitter"))
        self._record = _recorder(rig)

    def record(
        self, keys: Rows, points: Rows, first: int, stop: int, seeds: Rows | None = None
    ) -> NDArray[np.int16]:
        """Ladder steps `first` to `stop`, a trace for each row of the N x 32 arrays. One row serves all.

        `seeds` go to the target's generator. By default each run has a random one.
        """
        return self._record(keys, points, first, stop, seeds)

    def rows(
        self, like: Steps, keys: Rows, points: Rows, first: int, stop: int, seeds: Rows | None = None
    ) -> Floats:
        """As `record`, but cut onto the columns of `like`: runs x steps x samples."""
        traces = self.record(keys, points, first, stop, seeds)
        return np.stack([like.follow(each, stop - first, jitters=self._jitters).cut(each) for each in traces])


def _recorder(rig: Rig) -> Recorder:
    # No capture draws from this stream, so the clone never shares noise or randomness with its victim.
    random = np.random.default_rng(int.from_bytes(b"ladderlab clone", "big"))

    def record(keys: Rows, points: Rows, first: int, stop: int, seeds: Rows | None) -> NDArray[np.int16]:
        given = np.broadcast_arrays(*map(np.atleast_2d, (keys, points, keys if seeds is None else seeds)))
        keys, points, chosen = (np.ascontiguousarray(rows, np.uint8) for rows in given)
        drawn, noise = random.integers(0, 256, (2, *keys.shape), np.uint8)
        inputs = Inputs(keys, points, drawn if seeds is None else chosen, noise)
        traces, replies = rig.record(inputs, Window(first, stop))
        require_accepted(inputs, replies)
        return traces

    return record
