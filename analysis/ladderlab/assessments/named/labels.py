"""The inputs of each run, its values, and which of them a test may count.

Whatever is public and differs between the two groups would pass for a leak. So a test counts only values
that vary from run to run, and each step gives as many rows to one group as to the other.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ladderlab.assessments.named.values import NamedValue
from ladderlab.campaign.plan import Plan
from ladderlab.core.arrays import Mask, Rows
from ladderlab.core.window import Window
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.base import Inputs

RANDOM_KEYS = "fixed-vs-random-key"
"""The kind of plan that has random keys. On a rig, every run of it gets one."""

_BLOCK = 1024
"""The groups of a step are made equal among so many runs, which costs a fair step 2.5% of them."""
_FAIR_DEVIATIONS = 3
"""In a test of one block, groups that are this close to equal stay whole: it has no rows to spare."""
_KEPT_BLOCKS = 4
_PROBES = 32
"""A value that is the same in so many runs of a plan is taken to be fixed."""


class RandomKeys(Plan):
    """A plan whose every run is of the random group, and has a key of its own."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(
            RANDOM_KEYS, plan.seed, None, plan.chosen.get("point"), plan.frozen_rng, plan.operation
        )

    def inputs(self, start: int, stop: int) -> tuple[Inputs, Rows]:
        inputs, groups = super().inputs(start, stop)
        keys = self.operation.draw("secret", self.random("key", start, stop, len(self.key)))
        return replace(inputs, keys=keys), np.ones_like(groups)


class Labelled(NamedTuple):
    """Some runs. The last two tables have a row for each, and a column for each step or just one."""

    inputs: Inputs
    values: Rows
    counted: Mask


@dataclass(frozen=True)
class Draw:
    """The runs that are to be sorted. It holds no firmware, so it can travel to a cluster's workers."""

    value: NamedValue
    plan: Plan
    window: Window
    runs: int


class Labels:
    """What is known of each run of a draw. It depends on the run's number alone, and not on the batches."""

    def __init__(self, draw: Draw, firmware: Firmware) -> None:
        self.draw, self.firmware = draw, firmware
        self._block = lru_cache(_KEPT_BLOCKS)(self._label_block)

    @cached_property
    def _fixed_key_repeats(self) -> bool:
        """Whether all runs of the fixed key have the same values, as they do unless the scalar is blinded."""
        inputs, _ = self.draw.plan.fixed_only().inputs(0, _PROBES)
        values = self.draw.value.of(self.firmware, inputs, Window(0, self.firmware.variant.steps))
        return bool((values == values[0]).all())

    @property
    def are_fixed(self) -> bool:
        """Whether every run has the same values. Steps then differ in their swap, but runs do not."""
        return self.draw.plan.kind != RANDOM_KEYS and self._fixed_key_repeats

    def of(self, start: int, stop: int) -> Labelled:
        first = start // _BLOCK
        blocks = [self._block(number) for number in range(first, -(-stop // _BLOCK))]
        rows = slice(start - first * _BLOCK, stop - first * _BLOCK)
        values, counted = (np.concatenate(tables)[rows] for tables in zip(*blocks, strict=True))
        return Labelled(self.draw.plan.inputs(start, stop)[0], values, counted)

    def varying(self) -> Mask:
        """For each step, or for the whole trace, whether the first runs have anything to count there."""
        return np.asarray(self._block(0)[1].any(axis=0))

    def _label_block(self, number: int) -> tuple[Rows, Mask]:
        draw = self.draw
        inputs, groups = draw.plan.inputs(number * _BLOCK, min((number + 1) * _BLOCK, draw.runs))
        has_fixed_key = (groups == 0) | (draw.plan.kind != RANDOM_KEYS)
        values = draw.value.of(self.firmware, inputs, draw.window)
        counted = np.ones(values.shape, np.bool_)
        if self.are_fixed:
            return values, counted
        if has_fixed_key.any() and self._fixed_key_repeats:
            counted[has_fixed_key] = False
        if draw.value.by_step:
            deviations = _FAIR_DEVIATIONS if draw.runs <= _BLOCK else 0
            # The surplus is dropped at random, so that a board's drift stays the same in both groups.
            order = np.random.default_rng(number).permutation(len(values))
            counted[order] = _evened(values[order] == 1, counted[order], deviations)
        return values, counted


def _evened(is_second: Mask, counted: Mask, deviations: int) -> Mask:
    """`counted` without the last rows of each column's larger group, unless chance explains its size."""
    first, second = (np.cumsum(counted & (is_second == group), axis=0) for group in (False, True))
    is_fair = np.abs(first[-1] - second[-1]) <= deviations * np.sqrt(first[-1] + second[-1])
    fits = np.where(is_second, second, first) <= np.minimum(first[-1], second[-1])
    return np.asarray(counted & (is_fair | fits))
