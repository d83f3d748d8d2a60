"""All that an attack may know: samples, public inputs and outputs, and a clone.

A view has no attribute that holds a capture, a path or a rig. Its reader and its clone are closures over
them, which an attack has no reason to open. import-linter keeps this package from importing the store, the
rigs and the judge, so an attack has no other way to the key, the seed or the simulator's step positions.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from ladderlab.attacks.common.clone import Clone
from ladderlab.core.arrays import Floats, Rows
from ladderlab.core.errors import InputError
from ladderlab.core.ladder import Ladder, Predictor
from ladderlab.core.operation import Operation
from ladderlab.core.progress import Progress, no_progress
from ladderlab.signal.segment import locate_steps, side_by_side
from ladderlab.signal.steps import Steps

Reader = Callable[[int, slice], NDArray[np.int16]]
T = TypeVar("T")


@dataclass
class Lessons:
    """What an attacker keeps from one run of a firmware to the next."""

    steps: Steps | None = None
    found: dict[object, Any] = field(default_factory=dict)
    """The results of `View.learnt`. They refer to the columns of `steps`."""


@dataclass
class _OnDemand:
    """A trace that is read in stretches. Each read has a cost of its own, so a stretch is kept."""

    read: Reader
    index: int
    samples: int
    ahead: int = 0
    """A stretch reaches at least to this sample."""
    _start: int = 0
    _stretch: NDArray[np.int16] = field(default_factory=lambda: np.empty(0, np.int16))

    def __len__(self) -> int:
        return self.samples

    def __getitem__(self, part: slice) -> NDArray[np.int16]:
        start, stop, _ = part.indices(self.samples)
        if not self._start <= start <= stop <= self._start + len(self._stretch):
            self._start, self._stretch = start, self.read(self.index, slice(start, max(stop, self.ahead)))
        return self._stretch[start - self._start : stop - self._start]


@dataclass(frozen=True)
class View:
    """The traces of a capture that share one key. `len(view)` is their number."""

    read: Reader
    """The function that gives some samples of one trace."""
    count: int
    samples: int
    operation: Operation
    ladder: Ladder
    points: Rows | None = None
    outputs: Rows | None = None
    """Each run's output. A row is zero where the run was stopped early."""
    public_key: bytes | None = None
    window: range | None = None
    """The steps that the trigger was asked to span, if it was."""
    cycles: range | None = None
    """The cycles that were recorded, counted from the call, if the window was one of cycles."""
    is_sliced: bool = False
    """Whether a trace holds only the same slice of each step of `window`, one after another."""
    placed: Steps | None = None
    """The steps of the first trace, if they were found with the help of the clone."""
    predictor: Predictor | None = None
    """For outside code, a predictor that follows what its public image shows, if the attack can use one."""
    step_samples: int | None = None
    samples_per_cycle: int = 1
    public_seed: bytes | None = None
    """What the target's generator was given on every run, if that is public because it was frozen."""
    clone: Clone | None = None
    remedy: str = ""
    """The command that makes a capture that suits this attack."""
    progress: Progress = no_progress
    lessons: Lessons = field(default_factory=Lessons, repr=False)
    _found: dict[int, Steps] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return self.count

    def unsuitable(self, reason: str) -> NoReturn:
        raise InputError(f"{reason}. This makes a suitable capture:\n  {self.remedy}")

    def require_steps(self, fewest: int) -> None:
        count = len(self.steps if self.window is None else self.window)
        if count < fewest:
            self.unsuitable(f"this attack compares at least {fewest} steps, and the capture has {count}")

    def odd_steps(self, count: int) -> int:
        """How many of the capture's steps are among the first `count` of a ladder that starts on 0 and 1."""
        ladder = self.ladder
        if self.window is None or ladder.variant is None or ladder.randomized or not ladder.starts_small:
            return 0
        return max(0, count - self.window.start)

    @property
    def fixed_bits(self) -> dict[int, bool]:
        """By step, the swap bits that every key has. There are none where key bits may show instead."""
        return {} if self.ladder.may_show_key_bits else self.ladder.fixed_bits()

    def trace(self, index: int = 0) -> NDArray[np.int16]:
        return self.read(index, slice(None))

    @cached_property
    def steps(self) -> Steps:
        """The steps of the first trace. The other traces, and the clone's, are cut onto the same columns."""
        if self.placed is not None:
            return self.placed
        count = None if self.window is None else len(self.window)
        if self.is_sliced and count:
            return side_by_side(self.trace(), count)
        if self.lessons.steps is not None:
            return self.lessons.steps.follow(self.trace(), count)
        # An attacker knows the length of the plain ladder, whatever a countermeasure adds to it.
        plain = self.operation.ladder or self.ladder
        self.lessons.steps = locate_steps(
            self.trace(), count=count, step_samples=self.step_samples, expected_steps=plain.steps
        )
        return self.lessons.steps

    def learnt(self, learn: Callable[[View], T]) -> T:
        """The result of `learn`, which holds for every run of this firmware and so is worked out once."""
        if learn not in self.lessons.found:
            self.lessons.found[learn] = learn(self)
        return cast(T, self.lessons.found[learn])

    def steps_of(self, index: int) -> Steps:
        if self.is_sliced:
            return self.steps
        if index and index not in self._found:
            # Equally long steps are found again from a few of them, so the trace need not be read whole.
            ahead = self.samples if self.steps.reach else 0
            self._found[index] = self.steps.follow(_OnDemand(self.read, index, self.samples, ahead))
        return self._found[index] if index else self.steps

    def rows(self, index: int = 0, first: int = 0, stop: int | None = None) -> Floats:
        """Steps `first` to `stop` of one trace, counted from the capture's first, as aligned rows."""
        steps = self.steps_of(index)
        end = int(steps.starts[:stop].max(initial=0)) + steps.length + steps.margin
        return steps.cut(_OnDemand(self.read, index, self.samples, end), first, stop)

    @property
    def repeats(self) -> int:
        """How many traces, from the first, ran the same swaps."""
        return 1 if self.ladder.blinded and self.public_seed is None else self.count

    def mean_rows(self) -> Floats:
        """The steps, averaged over the `repeats`."""
        total = self.rows()
        for index in range(1, self.repeats):
            total += self.rows(index)
            self.progress("Averaging traces", index + 1, self.repeats)
        total /= self.repeats
        return total
