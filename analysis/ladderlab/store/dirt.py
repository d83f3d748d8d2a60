"""The flaws of a capture's traces."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ladderlab.core.arrays import Indices, Mask
from ladderlab.core.progress import Progress
from ladderlab.signal.flaws import Flaw, merged
from ladderlab.signal.screen import Screen
from ladderlab.signal.usual import FEWEST_ROWS, Groups
from ladderlab.store.traces import Traces

_PROBE_ROWS, _PROBE_SAMPLES = 256, 1 << 20
"""What traces usually look like is learnt from so many of them, or from as many as have so many samples."""
_MOST_PROBE_SAMPLES = 1 << 25
"""This bounds the memory where traces are very long."""


class Dirt(NamedTuple):
    flaws: tuple[Flaw, ...]
    useless: Mask
    """The traces that are flat or repeated."""
    left_out: Mask
    """Those, and the outlying traces that a t-test is better without."""
    out_of_step: bool = False


def probe_size(samples: int) -> int:
    """How many traces of this length to learn from."""
    wanted = min(max(_PROBE_SAMPLES // samples, 2 * FEWEST_ROWS), _PROBE_ROWS)
    return max(min(wanted, _MOST_PROBE_SAMPLES // samples), 1)


def drawn_from(numbers: Indices, count: int) -> Indices:
    """At most `count` of `numbers`, the same each time. A stride would miss a flaw that recurs with it."""
    return np.sort(np.random.default_rng(0).choice(numbers, min(count, len(numbers)), replace=False))


def simulated_noise(settings: Mapping[str, Any]) -> float | None:
    """The simulator's noise setting behind a capture, or behind the export that it was imported from."""
    noise = settings.get("noise", settings.get("source_noise"))
    return noise if isinstance(noise, int | float) else None


def _probe(groups: Groups | None, count: int, size: int) -> Indices:
    if groups is None:
        return drawn_from(np.arange(count), size)
    parts = [drawn_from(np.flatnonzero(groups == group), -(-size // 2)) for group in (0, 1)]
    return np.sort(np.concatenate(parts))


def find_dirt(traces: Traces, groups: Groups | None, screen: Screen, progress: Progress) -> Dirt:
    """Read every trace of a capture once, and name those that are flat, clipped, repeated or outlying."""
    count, samples = traces.shape
    useless, outlying = np.zeros((2, count), np.bool_)
    if not count:
        return Dirt((), useless, outlying)
    numbers = np.arange(count)
    probe = _probe(groups, count, probe_size(samples))
    screen.learn(traces[probe], None if groups is None else groups[probe])
    for rows, batch in traces.batches():
        progress("Screening", rows.start, count)
        useless[rows], outlying[rows] = screen.look(numbers[rows], batch)
    left_out = screen.leave_out(numbers, useless, outlying, groups)
    return Dirt(merged(screen.flaws()), useless, left_out, screen.out_of_step)
