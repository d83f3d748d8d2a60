"""All that an attack may know: samples, public inputs and outputs, and a clone.

A view holds no capture, no path and no rig, so no attribute leads to the key, the seed or the simulator's
knowledge of where a step starts.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NoReturn

import numpy as np
from numpy.typing import NDArray

from ladderlab.assess.attacks.frame.period import Floats
from ladderlab.assess.attacks.frame.segment import find_steps
from ladderlab.assess.attacks.frame.steps import Steps, Trace
from ladderlab.errors import InputError

if TYPE_CHECKING:
    from ladderlab.assess.attacks.frame.clone import Clone

Rows = NDArray[np.uint8]
Reader = Callable[[int, slice], NDArray[np.int16]]


@dataclass(frozen=True)
class Ladder:
    """What is public about the ladder under attack. The defaults suit outside code."""

    steps: int = 255
    variant: str | None = None
    """None for outside code, whose steps may differ in number and may leak key bits rather than swap bits."""
    randomized: bool = False
    blinded: bool = False
    """Whether each run has a scalar of its own."""


@dataclass(frozen=True)
class _OnDemand:
    read: Reader
    index: int
    samples: int

    def __len__(self) -> int:
        return self.samples

    def __getitem__(self, part: slice) -> NDArray[np.int16]:
        return self.read(self.index, part)


@dataclass(frozen=True)
class View:
    """The traces of a capture that share one key. `len(view)` is their number."""

    read: Reader
    """Some samples of one trace."""
    count: int
    samples: int
    ladder: Ladder = field(default_factory=Ladder)
    points: Rows | None = None
    outputs: Rows | None = None
    """Zero where a run was stopped early."""
    public_key: bytes | None = None
    window: range | None = None
    """The steps that the trigger was asked to span, if it was."""
    step_samples: int | None = None
    samples_per_cycle: int = 1
    public_seed: bytes | None = None
    """What the target's generator was given on every run, if that is public (`--frozen-rng`)."""
    clone: Clone | None = None
    remedy: str = ""
    """The command that makes a capture that suits this attack."""
    progress: Callable[[str, int, int], None] = lambda label, done, total: None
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
        if self.window is None or self.ladder.variant is None or self.ladder.randomized:
            return 0
        return max(0, count - self.window.start)

    def trace(self, index: int = 0) -> NDArray[np.int16]:
        return self.read(index, slice(None))

    @cached_property
    def steps(self) -> Steps:
        """Of the first trace. The other traces, and the clone's, are cut onto the same columns."""
        count = None if self.window is None else len(self.window)
        return find_steps(self.trace(), count=count, step_samples=self.step_samples)

    def steps_of(self, index: int) -> Steps:
        if index and index not in self._found:
            # Equally long steps are found again from a few of them, so the trace need not be read whole.
            self._found[index] = self.steps.follow(self._samples(index, whole=self.steps.reach > 0))
        return self._found[index] if index else self.steps

    def rows(self, index: int = 0, first: int = 0, stop: int | None = None) -> Floats:
        """Steps `first` to `stop` of one trace, counted from the capture's first, as aligned rows."""
        return self.steps_of(index).cut(self._samples(index, whole=first == 0 and stop is None), first, stop)

    def _samples(self, index: int, *, whole: bool) -> Trace:
        return self.trace(index) if whole else _OnDemand(self.read, index, self.samples)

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
