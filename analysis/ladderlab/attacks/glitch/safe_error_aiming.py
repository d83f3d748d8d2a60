"""Finds on the clone a time at which a skip is harmless for just one value of the step's swap bit."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import get_args

import numpy as np

from ladderlab.attacks.glitch.rehearsal import Aim, Effect, OwnRun, Rehearsal
from ladderlab.attacks.glitch.safe_error import MOST_SKIPS, SMALL_STEPS, Lesson, Skip
from ladderlab.core.arrays import Mask

_PERIODS = (1, 8, 16, 32)
"""A skip may work in every step, or only in the one that takes the last bit of a byte or of a word."""
_LAST_STEPS = 6
"""No search strikes so near the end, where the swap bits hardly differ by key."""
_HEAD = (64, 192)
"""A step begins with its swap, so its first cycles are all tried, in two blocks that end at these."""
_CLEAR_PAIRS, _MOST_PAIRS = 8, 24
"""A skip that is always harmless for one bit shows in 8 pairs of runs. Any other takes all 24."""
_LEAST_SHARE = 1 / 3
"""A skip is given up once it is harmless less often than this, for the bit that suits it."""
_OTHER_STEPS = 8
"""A find is checked in so many other steps, which covers every place in a byte."""
_AS_GOOD = 0.7
"""It works there if it is harmless at least this share as often."""
_WEIGHED_PAIRS = 48
"""So many pairs of runs on a board tell how often a glitch has each effect."""


def learn(rehearsal: Rehearsal) -> Lesson:
    """Search one late step that ends a byte, and the start of one that also ends a word."""
    latest = rehearsal.bench.ladder.steps - _LAST_STEPS
    step, word_end = (latest // period * period - 1 for period in (_PERIODS[1], _PERIODS[-1]))
    order = _spread(rehearsal.timetable.length(step))[: rehearsal.affordable(step)]
    blocks = [(step, order[start:stop]) for start, stop in zip((0, *_HEAD), (*_HEAD, None), strict=True)]
    if word_end != step:
        blocks.append((word_end, order[: _HEAD[0 if rehearsal.bench.quick else 1]]))
    tried, lessons, longest, nearest = 0, list[Lesson](), 0, Skip(0, False)
    for searched, offsets in blocks:
        tried += len(offsets) if searched == step else 0
        skips, pairs, tells = _sifted(rehearsal, searched, offsets)
        if tells:
            period, skips = _widest(rehearsal, searched, skips)
            aim = Aim(
                rehearsal.timetable, skips[0].offset, searched, len(offsets) if searched != step else tried
            )
            lessons.append(Lesson(aim, tuple(skips), True, period))
            if period == 1 and skips[0].share == 1:
                break
        elif pairs > longest:
            longest, nearest = pairs, skips[0]._replace(share=1)
    failed = Lesson(Aim(rehearsal.timetable, nearest.offset, step, tried), (nearest,), False)
    return min(lessons, key=lambda lesson: (lesson.period, -lesson.skips[0].share), default=failed)


def weighed(lesson: Lesson, board: Rehearsal) -> Lesson:
    """`lesson`, with what each effect of a glitch says about the bit. The most telling skip comes first."""
    step, effects, rated = lesson.aim.step, get_args(Effect), list[tuple[float, Skip]]()
    for skip in lesson.skips[:MOST_SKIPS]:
        # Half a run of each kind keeps an effect that was never seen from counting as a proof.
        counts = np.full((2, len(effects)), 0.5)
        for pair in islice(cycle(board.pairs(step)), _WEIGHED_PAIRS):
            for swap, run in enumerate(pair):
                counts[swap, effects.index(board.effects(run, step, [skip.offset])[0])] += 1
        odds = np.log(counts[1] / counts[0])
        weights = dict(zip(effects, odds.tolist(), strict=True))
        rated.append((float((counts[1] - counts[0]) @ odds), skip._replace(weights=weights)))
    return replace(lesson, skips=tuple(skip for _, skip in sorted(rated, key=lambda each: -each[0])))


def _spread(length: int) -> list[int]:
    """Every offset of a step. After the head, any start of this order spans the step, ever more thinly."""
    head = min(_HEAD[-1], length)
    # The bits of a number in reverse order spread evenly, however few numbers are taken.
    return [*range(head), *sorted(range(head, length), key=lambda at: at * int(f"{at:032b}"[::-1], 2))]


def _harmless(rehearsal: Rehearsal, pair: Iterable[OwnRun], step: int, offsets: Sequence[int]) -> Mask:
    """For each offset and each value of the swap bit, whether the skip is harmless."""
    return np.array([rehearsal.effects(run, step, offsets) for run in pair]).T == "harmless"


def _sifted(rehearsal: Rehearsal, step: int, offsets: Sequence[int]) -> tuple[list[Skip], int, bool]:
    """The skips that stayed harmless for one bit only for most pairs; their number; and if that suffices."""
    left, counts = np.array(offsets, np.intp), np.zeros((len(offsets), 2), np.intp)
    skips: list[Skip] = []
    pairs = 0
    for pair in islice(rehearsal.pairs(step), _MOST_PAIRS if len(offsets) else 0):
        counts += _harmless(rehearsal, pair, step, left.tolist())
        kept = (counts.min(axis=1) == 0) & (counts.max(axis=1) >= _LEAST_SHARE * (pairs + 1))
        if not kept.any():
            break
        left, counts, pairs = left[kept], counts[kept], pairs + 1
        skips = [
            Skip(offset, bool(row.argmax()), row.max() / pairs)
            for offset, row in zip(left.tolist(), counts, strict=True)
        ]
        if pairs == _CLEAR_PAIRS and (clear := [each for each in skips if each.share == 1]):
            return clear, pairs, True
    return skips, pairs, pairs == _MOST_PAIRS


def _widest(rehearsal: Rehearsal, searched: int, skips: list[Skip]) -> tuple[int, list[Skip]]:
    """The shortest period at which some of `skips` work in other steps too, and those, the best first."""
    # A skip that is harmless where nothing is swapped is likely to drop the swap and to do no more.
    skips = sorted(skips, key=lambda each: (-each.share, each.harmless_for, each.offset))
    offsets = [each.offset for each in skips]
    for period in _PERIODS[:-1]:
        counts = np.zeros((len(offsets), 2), np.intp)
        for turn in range(_OTHER_STEPS):
            step = searched - period * (1 + turn % max(_OTHER_STEPS // period, 1))
            counts += _harmless(rehearsal, next(islice(rehearsal.pairs(step), turn, None)), step, offsets)
        working = [
            each._replace(share=min(each.share, share))
            for each, row in zip(skips, counts / _OTHER_STEPS, strict=True)
            if (share := row[int(each.harmless_for)]) >= _AS_GOOD * each.share and share == row.sum()
        ]
        working.sort(key=lambda each: -each.share)
        if working and rehearsal.timetable.per_swap:
            # One wrong bit would put every later skip at the wrong time.
            working.sort(key=lambda each: not _works_early(rehearsal, each))
        if working:
            return period, working
    return _PERIODS[-1], skips


def _works_early(rehearsal: Rehearsal, skip: Skip) -> bool:
    """Whether a skip tells the bit in the first steps too, where many values are zero.

    Such a step may have the same swap bit for nearly all keys, and is then tried with that one alone.
    """
    return all(
        (rehearsal.effects(run, step, [skip.offset]) == ["harmless"]) == (swap == skip.harmless_for)
        for step in range(1, SMALL_STEPS)
        for swap in (False, True)
        for run in islice(rehearsal.runs(step, swap=swap), 1)
    )
