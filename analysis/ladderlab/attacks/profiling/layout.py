"""Where the ladder's steps lie in the clone's traces, and how other traces are put onto the same samples."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy import signal

from ladderlab.attacks.profiling.runs import Runs, Samples
from ladderlab.core.arrays import Floats
from ladderlab.core.errors import InputError
from ladderlab.signal.segment import locate_steps
from ladderlab.signal.steps import FAR_PARTS, Steps, match, outline, track

_PIECE, _PIECE_REACH, _PIECES, _COMPARED = 8192, 64, 4, 4
"""Runs are in step if four pieces of 8,192 samples, in four of the runs, fit best where they lie."""
_FADED, _CHANCE_FIT = 0.25, 8.0
"""A piece is also astray if it fits less than a quarter as well as the best. Either shortfall must be more
than 8 standard deviations of chance, or noisy runs would pass for ones that are out of step."""
_GOOD_MATCH = 0.7
"""A stretch is a step if it matches the clone's step at least this share as well as the best stretch does."""
_SHAPE_STEP = 5
"""The clone shows the shape of this step, which is past the small values of the first ones."""
_SHAPE_RUNS = 8
"""That shape is the average of this many runs."""


def in_step(traces: Samples, reference: Floats) -> bool:
    """Whether each moment of the code falls on the same sample in the `traces` as in the `reference`."""
    length = min(traces.shape[1], len(reference))
    piece = min(_PIECE, length // 2)
    places = np.linspace(_PIECE_REACH, length - piece - _PIECE_REACH, _PIECES).astype(int).tolist()
    if piece < 2 * _PIECE_REACH:
        return True
    shapes = [(outline(reference[at : at + piece]), at) for at in places]
    here, near = (
        np.array([[match(trace, *each, reach)[1] for each in shapes] for trace in traces[:_COMPARED]])
        for reach in (0, _PIECE_REACH)
    )
    return bool((here > np.maximum(near, _FADED * near.max()) - _CHANCE_FIT / piece**0.5).all())


@dataclass(frozen=True)
class Layout:
    """A trace of the clone, and its steps."""

    reference: Floats
    """The average trace, or a single one where the runs are out of step."""
    steps: Steps | None
    first_step: int | None
    """The number of the first of the `steps`, if it is known."""
    is_in_step: bool
    jitters: bool
    example: Samples
    """A trace of the clone, as it was recorded."""

    @classmethod
    def learn(cls, runs: Runs, traces: Samples) -> Layout:
        is_in_step = in_step(traces[1:], traces[0].astype(np.float32))
        reference = traces[: None if is_in_step else 1].mean(axis=0, dtype=np.float32)
        steps, first = _steps_in(runs, reference)
        return cls(
            reference, steps, first, is_in_step, runs.clone.jitters and not is_in_step, traces[-1].copy()
        )

    @property
    def samples(self) -> int:
        return len(self.reference)

    @property
    def ladder(self) -> slice:
        """The samples of the steps. Without steps it is empty, and lies at the end."""
        if self.steps is None:
            return slice(self.samples, self.samples)
        starts = self.steps.starts
        return slice(max(int(starts[0]), 0), min(int(starts[-1]) + self.steps.length, self.samples))

    def placed(self, traces: Samples) -> Samples:
        """The clone's traces, with their steps on the samples of the reference."""
        return traces if self.is_in_step else self.moved(traces)

    def moved(self, traces: Samples) -> Samples:
        """Traces whose steps are each sought, and moved to where they lie in the reference."""
        moved = np.zeros((len(traces), self.samples), np.int16)
        moved[:, : traces.shape[1]] = traces[:, : self.samples]
        if (steps := self.steps) is None:
            return moved
        places = (steps.starts[:, None] + np.arange(steps.length)).clip(0, self.samples - 1)
        loose = replace(steps, reach=steps.length // FAR_PARTS, margin=0, shifts=None)
        for row, trace in zip(moved, traces, strict=True):
            found = (
                replace(loose, reach=0).follow(trace, jitters=True) if self.jitters else loose.follow(trace)
            )
            if self.is_in_step:
                # What lies before the steps is as late as the first of them, and what follows as the last.
                late = found.starts - steps.starts
                shifts = np.where(np.arange(self.samples) < self.ladder.stop, late[0], late[-1])
                row[:] = trace.take(np.arange(self.samples) + shifts, mode="clip")
            row[places] = found.cut(trace)
        return moved


def _steps_in(runs: Runs, reference: Floats) -> tuple[Steps | None, int | None]:
    view = runs.view
    if view.window is not None:
        return locate_steps(reference, count=len(view.window)), view.window.start
    if view.ladder.variant is not None and runs.clone.from_call:
        return _steps_like_the_clones(runs, reference), 0
    with suppress(InputError):  # Code without a loop that can be found still shows its key's bytes.
        return locate_steps(reference, step_samples=view.step_samples, expected_steps=view.ladder.steps), None
    return None, None


def _steps_like_the_clones(runs: Runs, reference: Floats) -> Steps | None:
    """Our variants can raise the trigger for one step, which shows exactly where a step begins."""
    one = runs.clone.record(
        runs.keys[:_SHAPE_RUNS], runs.points[:_SHAPE_RUNS], _SHAPE_STEP, _SHAPE_STEP + 1, None
    )
    shape = outline(one[: 1 if runs.clone.jitters else None].mean(axis=0, dtype=np.float32))
    length = len(shape)
    if len(reference) < 2 * length:
        return None
    fits = signal.oaconvolve(reference - reference.mean(), shape[::-1], "valid")
    first = int(np.argmax(fits > _GOOD_MATCH * fits.max()))
    first += int(fits[first : first + length // 2].argmax())
    count = min(runs.view.ladder.steps, (len(reference) - first) // (length - length // FAR_PARTS))
    starts, scores = track(reference, shape, first, length, length // FAR_PARTS, count)
    starts = starts[starts + length // 2 < len(reference)]
    # A window may end before the ladder begins. Its best match is then worse than one of two noisy steps.
    usual = np.corrcoef([outline(each.astype(np.float32)) for each in one[:2]])[0, 1]
    if len(starts) < 2 or (count < runs.view.ladder.steps and np.median(scores) < _GOOD_MATCH * usual):
        return None
    flat = np.zeros(int(np.median(np.diff(starts))), np.float32)
    return Steps(flat, flat, starts).averaged(reference)
