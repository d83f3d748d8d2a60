"""Gives the view of outside code what a trigger gives that of a variant: the steps from step 0 on, and a
clone that records any of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from ladderlab.attacks.common.clone import Clone
from ladderlab.attacks.common.view import View
from ladderlab.attacks.known_point.forks import Timing, timing_of
from ladderlab.core.arrays import Floats, Indices, Rows
from ladderlab.signal.period import Samples
from ladderlab.signal.segment import locate_steps
from ladderlab.signal.steps import FAR_PARTS, Steps, match, outline, track

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
_PIECE_PARTS = 6
"""A step is recognized by a sixth of itself. A piece inside one multiplication also fits a row further on."""
_NEAR_PARTS = 64
"""Such a piece is sought within a 64th of the step. Further away it may match another call of its routine."""


def with_steps_placed(view: View) -> View:
    """The view with its ladder's steps, if it is one of outside code."""
    if view.ladder.variant is not None:
        return view
    assert view.clone is not None
    timing, trace = view.learnt(timing_of), view.trace()
    length = len(timing.step)
    count = min(view.ladder.steps, (len(trace) - timing.start) // length)
    if (known := view.lessons.steps) is None:
        steps = _whole_steps(trace, timing, count) or _slipping_steps(trace, timing, count)
        view.lessons.steps = steps
    else:
        steps = _found_in(trace, replace(known, starts=known.starts[0] + known.length * np.arange(count)))
    clone = _TimedClone(**vars(view.clone), samples_per_cycle=view.samples_per_cycle)
    return replace(view, placed=steps, clone=clone)


def _whole_steps(trace: Samples, timing: Timing, count: int) -> Steps | None:
    """The steps, unless samples slip inside them.

    They may differ in length, as by a loop that shifts the key. Matching two pieces of each is much quicker
    than aligning all of it.
    """
    length = len(timing.step)
    # Step 0 works on zeros, or is missing.
    starts, by_tails = (
        _tracked(trace, timing.step, timing.start + length, count - 1, by_tail=each) for each in (False, True)
    )
    if not np.array_equal(starts, by_tails):
        return None
    slip = int(np.abs(np.diff(starts) - length).max())
    steps = Steps(timing.step, np.zeros_like(timing.step), np.append(starts[0] - length, starts), 2 * slip)
    return steps.averaged(trace)


def _tracked(trace: Samples, step: Floats, start: int, count: int, *, by_tail: bool = False) -> Indices:
    """The starts of so many steps from about `start` on, by a piece near the head or the tail of each."""
    length = len(step)
    piece, edge = length // _PIECE_PARTS, length // FAR_PARTS
    at = length - edge - piece if by_tail else edge
    return (
        track(trace, outline(step[at : at + piece]), start + at, length, length // _NEAR_PARTS, count)[0] - at
    )


def _slipping_steps(trace: Samples, timing: Timing, count: int) -> Steps:
    """The steps of a trace that jitters, or whose time depends on its values."""
    start = max(timing.start, 0)
    steps = locate_steps(trace[start:], count=count, step_samples=len(timing.step))
    return replace(steps, starts=steps.starts + start)


def _found_in(trace: Samples, expected: Steps, *, jitters: bool = False) -> Steps:
    """The steps of another run, which has them about where they are `expected`."""
    if jitters or expected.margin:
        return expected.follow(trace, jitters=jitters)
    if not expected.reach:
        return expected
    return replace(expected, starts=_tracked(trace, expected.mean, int(expected.starts[0]), len(expected)))


@dataclass
class _Lag:
    cycles: int = 0
    """By how much the clone's steps come later than the capture's samples suggest. Jitter adds up to this."""


@dataclass(frozen=True, kw_only=True)
class _TimedClone(Clone):
    """A clone that records the cycles in which the capture has the wanted steps."""

    samples_per_cycle: int
    _lag: _Lag = field(default_factory=_Lag)

    def rows(
        self, like: Steps, keys: Rows, points: Rows, first: int, stop: int, seeds: Rows | None = None
    ) -> Floats:
        traces, expected = self._around(like, keys, points, first, stop, seeds)
        return np.stack([_found_in(each, expected, jitters=self.jitters).cut(each) for each in traces])

    def cutter(
        self, like: Steps, keys: Rows, points: Rows, first: int, stop: int, seeds: Rows
    ) -> Callable[[int, int], Floats]:
        traces, expected = self._around(like, keys, points, first, stop, seeds)

        @cache
        def steps_of(run: int) -> Steps:
            # Under the right guess a run keeps the capture's time, even if that depends on the values.
            return expected.follow(traces[run], jitters=True) if self.jitters else expected

        return lambda run, step: steps_of(run).cut(traces[run], step - first, step - first + 1)[0]

    def _around(
        self, like: Steps, keys: Rows, points: Rows, first: int, stop: int, seeds: Rows | None
    ) -> tuple[Samples, Steps]:
        """Traces that hold these steps, and where the capture suggests that they lie in them."""
        beyond = like.starts[-1] + like.length * np.arange(1, stop - len(like) + 1)
        starts, width = np.append(like.starts, beyond)[first:stop], self.samples_per_cycle
        far = like.length // FAR_PARTS if self.jitters or like.reach else 0
        begin = max(0, (int(starts[0]) - far) // width + self._lag.cycles)
        end = -(-(int(starts[-1]) + like.length + 2 * far) // width) + self._lag.cycles
        traces = self.record(keys, points, begin, end, seeds, "cycles")
        starts = starts - (begin - self._lag.cycles) * width
        if self.jitters:
            late = match(traces[0], outline(like.mean), int(starts[0]), far)[0] - int(starts[0])
            self._lag.cycles += late // width
            starts += late
        shifts = None if like.shifts is None or stop > len(like) else like.shifts[first:stop]
        return traces, replace(like, starts=starts, shifts=shifts)
