"""Cuts simulated traces of whole steps down to their slices, so that the two have the same samples."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.slices import SliceWindow
from ladderlab.firmware.protocol import Status
from ladderlab.rigs.base import Inputs, Replies, Rig

_MOST_SAMPLES = 1 << 26
"""Whole traces are held in memory up to so many samples, which take 128 MB."""


def record_slices(
    rig: Rig, inputs: Inputs, window: SliceWindow, step_cycles: int, *, finish: bool
) -> tuple[NDArray[np.int16], Replies]:
    """What `rig.record` gives for `window`. A run whose steps are not `step_cycles` long is refused."""
    per_cycle, lanes = rig.settings()["samples_per_cycle"], rig.abilities.lanes
    columns = slice(window.slice.start * per_cycle, window.slice.stop * per_cycle)
    size = max(_MOST_SAMPLES // rig.samples(window.whole), 1)
    size -= size % lanes if size > lanes else 0
    traces, parts = np.empty((len(inputs), window.slices, len(window.slice) * per_cycle), np.int16), []
    for first in range(0, max(len(inputs), 1), size):
        whole, replies = rig.record(inputs[first : first + size], window.whole, finish=finish)
        for high in np.unique(replies.cycles[np.isin(replies.status, (Status.OK, Status.STOPPED))]):
            window.require_even(int(high), step_cycles)
        steps = whole.reshape(len(whole), window.slices, step_cycles * per_cycle)
        traces[first : first + size] = steps[:, :, columns]
        parts.append(replies)
    joined = (np.concatenate(field) for field in zip(*(vars(part).values() for part in parts), strict=True))
    return traces.reshape(len(inputs), window.samples(per_cycle)), Replies(*joined)
