"""The safe-error attack: a skip that is harmless for just one value of a swap bit tells that bit.

It asks only whether the right output came back, so a refusal tells as much as a wrong output. The idea is that
of Yen and Joye.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ladderlab.attacks.common.search import as_text
from ladderlab.attacks.glitch.bench import QUICK_BITS, SURE, Bench, Bit, Haul, Victim
from ladderlab.attacks.glitch.rehearsal import Aim

_MISSED = 0.001
"""A skip that is only sometimes harmless is repeated until its bit would be missed this seldom."""
_REPEATED_STEPS = 16
"""So many steps of a blinded ladder are struck again. A fresh scalar repeats them all once in 65,536 times."""
_SMALL_STEPS = 4
"""The first steps may work on zeros and small numbers, so the key search doubts their bits first."""


@dataclass(frozen=True)
class Lesson:
    """What the clone has taught. If no time `tells`, this is the one that looked best for longest."""

    aim: Aim
    tells: bool
    harmless_for: bool
    """The swap bit for which the skip can be harmless."""
    share: float = 1.0
    """How often it is harmless then."""
    period: int = 1
    """It works in every so many steps, as where the bits are taken from a byte or a word at a time."""


def attack(bench: Bench, lesson: Lesson, victim: Victim, public_key: bytes) -> Haul:
    """Strike each step in a run of its own, from the first on."""
    ladder, aim = bench.ladder, lesson.aim
    fixed = ladder.fixed_bits()
    steps = [
        step for step in range(ladder.steps) if step not in fixed and (step - aim.step) % lesson.period == 0
    ]
    is_sure = lesson.share == 1 or ladder.blinded
    tries = 1 if is_sure else math.ceil(math.log(_MISSED) / math.log(1 - lesson.share))
    log_odds, bits, runs = np.zeros(ladder.steps), list[Bit](), 0

    def read(step: int) -> float:
        nonlocal runs
        swaps = sum(fixed.get(before, log_odds[before] > 0) for before in range(step))
        cycle, is_harmless = aim.timetable.cycle(step, aim.offset, int(swaps)), False
        for _ in range(tries):
            runs += 1
            if is_harmless := victim.run(bench.operation.base_point, cycle) == public_key:
                break
        bits.append(Bit(runs - 1, step, SURE if is_harmless == lesson.harmless_for else -SURE))
        return bits[-1].log_odds

    for step in steps[:QUICK_BITS]:
        log_odds[step] = read(step)
    if bench.quick or not lesson.tells:
        return Haul(bits, log_odds)
    if ladder.blinded and any(read(step) != log_odds[step] for step in steps[:_REPEATED_STEPS]):
        return Haul(bits, log_odds, scalar_changes=True)
    for step in steps[QUICK_BITS:]:
        log_odds[step] = read(step)
    log_odds[:_SMALL_STEPS] /= 2
    if lesson.period == 1 and (unsure := ladder.blind_spot(as_text(log_odds > 0))) is not None:
        log_odds[unsure] = 0
    return Haul([bit for bit in bits if log_odds[bit.step]], log_odds)
