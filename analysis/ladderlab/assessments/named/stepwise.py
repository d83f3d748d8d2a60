"""A t-test of each step by itself. Pooling would thin a leak in only one step by the number of steps."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from math import sqrt

import numpy as np

from ladderlab._engine import CERTAIN_T
from ladderlab.assessments.named.rows import Part
from ladderlab.assessments.tvla.sums import RunningSums, Snapshot, TTest
from ladderlab.assessments.tvla.threshold import can_decide, threshold
from ladderlab.core.arrays import Doubles, Indices
from ladderlab.core.window import Window

_ORDERS = (1, 2)
_SPREAD = 0.5
"""A leak is in most steps if pooling gives it this share of the t that it would have from all."""


@dataclass(frozen=True, kw_only=True)
class StepTest(TTest):
    """The test of the step that came closest to its threshold, or went furthest past it."""

    step: int
    over: Doubles
    """For each sample, its strongest t in any step where it passed that step's threshold, or else 0."""
    over_in: Indices
    """For each sample, that step."""
    tested: int = 1
    """How many steps had enough runs in both groups."""
    weakest: TTest
    """The test, among those, whose smaller group was the smallest."""

    def outweighs(self, pooled: TTest) -> bool:
        """Whether this is a leak of a few steps. One that all have grows with their root when pooled."""
        return self.fires and pooled.max_t < min(_SPREAD * self.max_t * sqrt(self.tested), CERTAIN_T)


class Strongest:
    """What some steps show, at each order that has enough runs."""

    def __init__(self) -> None:
        self._found: dict[int, StepTest] = {}

    def add(self, step: int, test: TTest) -> None:
        over = np.zeros_like(test.t)
        over[test.leaking] = test.t[test.leaking]
        own = {field.name: getattr(test, field.name) for field in fields(test)}
        self._take(StepTest(**own, step=step, over=over, over_in=np.full(len(over), step), weakest=test))

    def merge(self, other: Strongest) -> None:
        for test in other._found.values():
            self._take(test)

    def tests(self) -> dict[int, StepTest]:
        return dict(sorted(self._found.items()))

    def _take(self, new: StepTest) -> None:
        old = self._found.setdefault(new.order, new)
        if old is new:
            return
        wins = np.abs(new.over) > np.abs(old.over)
        self._found[new.order] = replace(
            max(old, new, key=lambda test: (test.fires, test.max_t / test.threshold)),
            over=np.where(wins, new.over, old.over),
            over_in=np.where(wins, new.over_in, old.over_in),
            tested=old.tested + new.tested,
            weakest=min(old.weakest, new.weakest, key=lambda test: min(test.sizes)),
        )


class EachStep:
    """The sums of each step. The threshold is that of all the samples of `window`."""

    def __init__(self, samples: int, window: Window) -> None:
        self._samples, self._in_all = samples, samples * (window.stop - window.start)
        self._sums: dict[int, RunningSums] = {}

    def add(self, part: Part) -> None:
        if part.step not in self._sums:
            self._sums[part.step] = RunningSums(self._samples, max(_ORDERS), 1)
        self._sums[part.step].moments.update(part.rows, part.values)

    def strongest(self) -> Strongest:
        found = Strongest()
        for step, sums in self._sums.items():
            for order in _ORDERS:
                if can_decide(self._in_all, sums.sizes, order):
                    test, bound = sums.test(order), threshold(self._in_all, sums.sizes)
                    look = Snapshot(test.traces, test.max_t, bound)
                    found.add(step, replace(test, threshold=bound, growth=(look,)))
        return found
