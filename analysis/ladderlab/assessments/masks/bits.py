"""Tests single bits that a step computes from the key, such as a share of its swap, across the steps.

Such a bit may never lie in RAM. It shows on the ALU's result bus, as a count that takes only two values.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

import numpy as np

from ladderlab.assessments.masks import blame
from ladderlab.assessments.masks.batch import MISSING, Batch
from ladderlab.assessments.masks.birthday import Repeats, digests, repeats
from ladderlab.assessments.masks.blame import Flaw, Kind
from ladderlab.assessments.masks.survey import EARLY_STEPS, Survey
from ladderlab.assessments.masks.values import weak_text
from ladderlab.assessments.masks.wide import varies
from ladderlab.core.arrays import Indices, Mask, Rows

FEWEST_BARE_STEPS = 12
"""So many steps without a mask are a finding. Fewer may be the fixed bits at the ends of a scalar."""

_SCREENED_SHARE, _SCREENED_STEPS = 0.7, 4
"""Bits are looked for in a few steps this far into the ladder, where even a blinded scalar has key bits."""
_KEYED_SHARE = 0.4
"""A key bit shows in this share of the steps, even where the scalar is blinded to twice its length."""
_MOST_BIAS = 0.05
"""A key bit is as often 0 as 1, whatever its mask. A carry in a mask's arithmetic is not, and repeats."""
_SEEDED_STEPS = 30
"""A share that the seed changes in so many of the first steps should have as many bits of entropy."""
_EDGE_STEPS = 12
"""So many steps at each end may see the fixed bits of a key, in their own bit or in the same byte."""


def _is_bit(table: Rows) -> Mask:
    """The slots that take exactly two values, over all devices and steps."""
    low, high = table.min(axis=(0, 1)), table.max(axis=(0, 1))
    return np.asarray((low < high) & (high != MISSING) & ((table == low) | (table == high)).all(axis=(0, 1)))


def _is_balanced(by_key: Rows) -> Mask:
    """The slots whose two values are equally likely in the steps where the key decides them."""
    keyed = varies(by_key)
    ones = ((by_key == by_key.max(axis=(0, 1))).mean(axis=0) * keyed).sum(axis=0)
    return np.asarray(np.abs(ones / np.maximum(keyed.sum(axis=0), 1) - 0.5) <= _MOST_BIAS)


class Bits:
    """The slots of a step that hold such a bit. Tables are devices x steps x slots."""

    def __init__(self, survey: Survey, *, masks_coordinates: bool) -> None:
        self._survey, self._masks_coordinates, self._early = survey, masks_coordinates, range(EARLY_STEPS)
        first = int(survey.steps * _SCREENED_SHARE)
        self._slots = survey.seeds.timetable.slots_of(survey.seeds.landmarks[0], first)
        self._sift(range(first, first + _SCREENED_STEPS))
        self._by_key = self._sift(range(survey.steps))
        self._by_call = [batch.result_ones(self._slots, self._early) for batch in survey.chain if len(self)]

    def __len__(self) -> int:
        return len(self._slots.addresses)

    def _sift(self, steps: range) -> Rows:
        """Keep the slots that are bits of the key in these steps, and give their table for several keys."""
        survey = self._survey
        if not len(self):
            return np.empty((0, len(steps), 0), np.uint8)
        by_key, by_seed, by_point = (
            batch.result_ones(self._slots, steps) for batch in (survey.keys, survey.seeds, survey.points)
        )
        is_kept = _is_bit(np.concatenate([by_key, by_seed])) & (varies(by_key).mean(axis=0) >= _KEYED_SHARE)
        # A carry depends on the point. It depends on the seed too if the coordinates are masked.
        is_carry = varies(by_point).any(axis=0) & (
            varies(by_seed).any(axis=0) | (not self._masks_coordinates)
        )
        if len(steps) > _SCREENED_STEPS:
            is_kept &= _is_balanced(by_key)
        kept = np.flatnonzero(is_kept & ~is_carry)
        self._slots = self._slots.take(kept)
        return by_key[..., kept]

    def _flaws(self, kind: Kind, text: str, slots: Indices, bits: float | None = None) -> Iterator[Flaw]:
        """One flaw, at the first of these slots that a part of the ladder computes."""
        batch = self._survey.seeds
        cycles = batch.timetable.cycles_of(batch.landmarks[0], self._slots, self._early)[1, slots]
        shared = blame.arithmetic(self._survey)
        flaws = (
            Flaw(kind, text, blame.cause_in(batch, cycle), bits, shared) for cycle in sorted(cycles.tolist())
        )
        first = next(flaws)
        yield first if first.is_placed else next((flaw for flaw in flaws if flaw.is_placed), first)

    def seeded(self, call: int) -> Indices:
        """The slots that hold a masked bit in the first steps of this call."""
        if not len(self):
            return np.empty(0, np.intp)
        return np.flatnonzero(varies(self._by_call[call - 1]).sum(axis=0) >= _SEEDED_STEPS)

    def repeats_in(self, crowd: Batch) -> dict[int, Repeats]:
        """The birthday test of each masked bit's course over the first steps, by its slot."""
        if not len(slots := self.seeded(crowd.number)):
            return {}
        table = crowd.result_ones(self._slots.take(slots), self._early).reshape(len(crowd), -1)
        courses = np.arange(table.shape[1]).reshape(EARLY_STEPS, -1).T
        return {int(slots[number]): each for number, each in repeats(digests(table, courses)).items()}

    def weak(self, crowd: Batch) -> Iterator[Flaw]:
        if found := self.repeats_in(crowd):
            typical = sorted(found.values(), key=lambda each: each.pairs)[len(found) // 2]
            text = weak_text(
                typical, f"the mask of a key bit in steps 0:{EARLY_STEPS} of call {crowd.number}"
            )
            yield from self._flaws("weak", text, np.array(list(found)), typical.bits)

    def reused(self) -> Iterator[Flaw]:
        for first, second in sorted(combinations(range(len(self._by_call)), 2), key=lambda pair: pair[::-1]):
            seeded = self.seeded(first + 1)
            equal = (self._by_call[first] == self._by_call[second]).all(axis=1).any(axis=0)
            if len(slots := seeded[equal[seeded]]):
                text = f"the masks of a key bit in call {first + 1} are used again in call {second + 1}"
                yield from self._flaws("reused", text, slots)
                return

    def unseeded(self) -> Iterator[Flaw]:
        """Bits that change between calls, or between steps under an even key, but not with the seed."""
        if not len(self):
            return
        changes = varies(np.stack([table[0] for table in self._by_call])).any(axis=0)
        even = self._survey.even_keys.result_ones(
            self._slots, range(_EDGE_STEPS, self._survey.steps - _EDGE_STEPS)
        )
        is_scrambled = np.count_nonzero(np.diff(even, axis=1), axis=1).min(axis=0) >= FEWEST_BARE_STEPS
        is_scrambled &= ~self._by_seed.any(axis=0)
        for call, table in enumerate(self._by_call, 1):
            if len(slots := np.flatnonzero((changes | is_scrambled) & ~varies(table).any(axis=0))):
                text = f"the mask of a key bit does not depend on the seed in call {call}"
                yield from self._flaws("unseeded", text, slots)
                return

    @cached_property
    def _by_seed(self) -> Mask:
        """For each step and slot, whether the seed changes the bit under any of several keys."""
        survey = self._survey
        both = survey.first_call(seeds=True, keys=survey.keys.calls.inputs.keys)
        return np.asarray((both.result_ones(self._slots, range(survey.steps)) != self._by_key).any(axis=0))

    @property
    def is_masked(self) -> bool:
        """Whether the seed changes any of these bits."""
        return bool(len(self) and self._by_seed.any())

    def unmasked(self) -> Iterator[Flaw]:
        """Bits that are masked in some steps, and that the key alone decides in others."""
        if not len(self):
            return
        bare = varies(self._by_key) & ~self._by_seed
        if len(slots := np.flatnonzero(self._by_seed.any(axis=0) & (bare.sum(axis=0) >= FEWEST_BARE_STEPS))):
            steps = np.flatnonzero(bare[:, slots[0]])
            text = f"a key bit that is masked in other steps is not in {len(steps)}, from step {steps[0]} on"
            yield from self._flaws("unmasked", text, slots)
