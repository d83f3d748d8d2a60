"""The safe-error attack: a skip that is harmless for just one value of a swap bit tells that bit.

It asks only whether the right output came back, so a refusal tells as much as a wrong output. The idea is
that of Yen and Joye.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ladderlab.attacks.common.attack import Guess
from ladderlab.attacks.common.search import as_text, find_key
from ladderlab.attacks.glitch.bench import QUICK_BITS, SURE, Bench, Bit, Haul, Victim
from ladderlab.attacks.glitch.rehearsal import Aim, Effect, effect_of

SMALL_STEPS = 4
"""The first steps may work on zeros and small numbers, so the key search doubts their bits first."""

_MISSED = 0.001
"""A skip that is only sometimes harmless is repeated until its bit would be missed this seldom."""
_REPEATED_STEPS = 16
"""So many steps of a blinded ladder are struck again. A fresh scalar repeats them once in 65,536 times."""
MOST_SKIPS = 3
"""A skip may mislead in a few steps that the clone did not try. So many are tried until the key fits."""
_CONVINCED, _PATIENCE = 7.0, 4
"""A step is glitched until its log odds reach the first, or for so many times the bench's tries."""


class Skip(NamedTuple):
    """A time in a step, and the swap bit for which a skip can be harmless then."""

    offset: int
    harmless_for: bool
    share: float = 1.0
    """How often it is harmless for that bit."""
    weights: Mapping[Effect, float] | None = None
    """On a board, the log odds of a swap that each effect stands for. A glitch that misses looks harmless."""


@dataclass(frozen=True)
class Lesson:
    """What the clone has taught."""

    aim: Aim
    skips: tuple[Skip, ...]
    """The best comes first, and is that of `aim`."""
    tells: bool
    """If no skip tells the bit on the clone, `skips` has the one that seemed to for longest."""
    period: int = 1
    """They work in one step of so many, as where the bits are taken from a byte or a word at a time."""


def attack(bench: Bench, lesson: Lesson, victim: Victim, public_key: bytes) -> Haul:
    """Strike each step in a run of its own, from the first on."""
    reader = _Reader(bench, lesson, victim, public_key)
    *earlier, last = lesson.skips[:MOST_SKIPS]
    for skip in earlier:
        haul = reader.haul(skip)
        if bench.quick or haul.scalar_changes or lesson.period > 1:
            return haul
        if find_key(Guess(haul.log_odds), bench.ladder, public_key):
            return haul
    return reader.haul(last)


class _Reader:
    """Reads swap bits from the victim, and counts its runs."""

    def __init__(self, bench: Bench, lesson: Lesson, victim: Victim, public_key: bytes) -> None:
        self._bench, self._lesson, self._victim, self._public_key = bench, lesson, victim, public_key
        self._runs = 0

    def haul(self, skip: Skip) -> Haul:
        ladder, lesson = self._bench.ladder, self._lesson
        fixed, log_odds, bits = ladder.fixed_bits(), np.zeros(ladder.steps), list[Bit]()
        reached = range(lesson.aim.step % lesson.period, ladder.steps, lesson.period)
        steps = [step for step in reached if step not in fixed]

        def read(step: int) -> float:
            swaps = sum(fixed.get(before, log_odds[before] > 0) for before in range(step))
            bits.append(self._bit(skip, step, int(swaps)))
            return bits[-1].log_odds

        if skip.weights and ladder.blinded:
            # Runs with scalars of their own cannot be added up, so each gives a bit that stands alone.
            for step in (steps * self._bench.tries)[: QUICK_BITS * _PATIENCE]:
                log_odds[step] = read(step)
            return Haul(bits, log_odds, skip.offset, scalar_changes=lesson.tells)
        for step in steps[:QUICK_BITS]:
            log_odds[step] = read(step)
        if self._bench.quick or not lesson.tells:
            return Haul(bits, log_odds, skip.offset)
        if ladder.blinded and any(read(step) != log_odds[step] for step in steps[:_REPEATED_STEPS]):
            return Haul(bits, log_odds, skip.offset, scalar_changes=True)
        for step in steps[QUICK_BITS:]:
            log_odds[step] = read(step)
        log_odds[:SMALL_STEPS] /= 2
        if lesson.period == 1 and (unsure := ladder.blind_spot(as_text(log_odds > 0))) is not None:
            log_odds[unsure] = 0
        return Haul([bit for bit in bits if log_odds[bit.step]], log_odds, skip.offset)

    def _bit(self, skip: Skip, step: int, earlier_swaps: int) -> Bit:
        cycle, is_harmless = self._lesson.aim.timetable.cycle(step, skip.offset, earlier_swaps), False
        if skip.weights:
            return self._weighed_bit(skip.weights, step, cycle)
        is_one_enough = skip.share == 1 or self._bench.ladder.blinded
        for _ in range(1 if is_one_enough else math.ceil(math.log(_MISSED) / math.log(1 - skip.share))):
            self._runs += 1
            if is_harmless := self._victim.run(self._bench.operation.base_point, cycle) == self._public_key:
                break
        return Bit(self._runs - 1, step, SURE if is_harmless == skip.harmless_for else -SURE)

    def _weighed_bit(self, weights: Mapping[Effect, float], step: int, cycle: int) -> Bit:
        """Wald's sequential test."""
        bench, total = self._bench, 0.0
        for _ in range(1 if bench.ladder.blinded else bench.tries * (_PATIENCE if self._lesson.tells else 1)):
            self._runs += 1
            total += weights[effect_of(self._victim.run(bench.operation.base_point, cycle), self._public_key)]
            if abs(total) >= _CONVINCED:
                break
        return Bit(self._runs - 1, step, float(np.clip(total, -SURE, SURE)))
