"""Finds on the clone a time at which a skip is harmless for just one value of the step's swap bit."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from ladderlab.attacks.glitch.rehearsal import Aim, OwnRun, Rehearsal
from ladderlab.attacks.glitch.safe_error import Lesson

_PERIODS = (1, 8, 16, 32)
"""A skip may work in every step, or only in the one that takes the last bit of a byte or of a word."""
_LAST_STEPS = 6
"""No search strikes so near the end, where the swap bits hardly differ by key."""
_HEAD = (64, 192)
"""A step begins with its swap, so its first cycles are all tried, in two blocks that end at these."""
_CLEAR_PAIRS, _MOST_PAIRS = 8, 24
"""A skip that is harmless in all runs of one kind shows in the first number of pairs, and any other in the second."""
_LEAST_SHARE = 1 / 3
"""A skip is given up once it is harmless less often than this, for the bit that suits it."""
_OTHER_STEPS = 8
"""A find is checked in so many other steps, which covers every place in a byte."""
_AS_GOOD = 0.7
"""It works there if it is harmless at least this share as often."""


class _Candidate(NamedTuple):
    offset: int
    harmless_for: bool
    share: float


def learn(rehearsal: Rehearsal) -> Lesson:
    """Search one late step that ends a byte, and the start of one that also ends a word."""
    latest = rehearsal.bench.ladder.steps - _LAST_STEPS
    step, word_end = (latest // period * period - 1 for period in (_PERIODS[1], _PERIODS[-1]))
    order = _spread(rehearsal.timetable.length(step))[: rehearsal.affordable(step)]
    blocks = [(step, order[start:stop]) for start, stop in zip((0, *_HEAD), (*_HEAD, None), strict=True)]
    if word_end != step:
        blocks.append((word_end, order[: _HEAD[0 if rehearsal.bench.quick else 1]]))
    tried, best, longest, nearest = 0, None, 0, _Candidate(0, False, 1)
    for searched, offsets in blocks:
        tried += len(offsets) if searched == step else 0
        candidates, pairs, tells = _sifted(rehearsal, searched, offsets)
        if tells:
            period, found = _widest(rehearsal, searched, candidates)
            if best is None or (period, -found.share) < (best[0], -best[1].share):
                best = period, found, searched
            if period == 1 and found.share == 1:
                break
        elif pairs > longest:
            longest, nearest = pairs, candidates[0]
    period, found, searched = best or (1, nearest._replace(share=1), step)
    aim = Aim(rehearsal.timetable, found.offset, searched if period > 1 else step, tried)
    return Lesson(aim, best is not None, found.harmless_for, found.share, period)


def _spread(length: int) -> list[int]:
    """Every offset of a step: its first ones, and then the rest in an order of which any start is evenly spread."""
    head = min(_HEAD[-1], length)
    rest = sorted(range(length - head), key=lambda index: f"{index:032b}"[::-1])
    return [*range(head), *(head + index for index in rest)]


def _pairs(rehearsal: Rehearsal, step: int) -> Iterator[tuple[OwnRun, ...]]:
    """A run that does not swap in `step` and one that does, again and again."""
    return zip(*(rehearsal.runs(step, swap=swap) for swap in (False, True)), strict=False)


def _harmless(rehearsal: Rehearsal, pair: Iterable[OwnRun], step: int, offsets: Sequence[int]) -> np.ndarray:
    """For each offset and each value of the swap bit, whether the skip is harmless."""
    return np.array([rehearsal.effects(run, step, offsets) for run in pair]).T == "harmless"


def _sifted(rehearsal: Rehearsal, step: int, offsets: Sequence[int]) -> tuple[list[_Candidate], int, bool]:
    """The offsets that were harmless for one value only in the most pairs; that number; and whether it suffices."""
    left, counts = np.array(offsets, np.intp), np.zeros((len(offsets), 2), np.intp)
    candidates: list[_Candidate] = []
    pairs = 0
    for pair in islice(_pairs(rehearsal, step), _MOST_PAIRS if len(offsets) else 0):
        counts += _harmless(rehearsal, pair, step, left.tolist())
        kept = (counts.min(axis=1) == 0) & (counts.max(axis=1) >= _LEAST_SHARE * (pairs + 1))
        if not kept.any():
            break
        left, counts, pairs = left[kept], counts[kept], pairs + 1
        candidates = [
            _Candidate(offset, bool(row.argmax()), row.max() / pairs)
            for offset, row in zip(left.tolist(), counts, strict=True)
        ]
        if pairs == _CLEAR_PAIRS and (clear := [each for each in candidates if each.share == 1]):
            return clear, pairs, True
    return candidates, pairs, pairs == _MOST_PAIRS


def _widest(rehearsal: Rehearsal, searched: int, candidates: list[_Candidate]) -> tuple[int, _Candidate]:
    """The shortest period at which a candidate works in other steps too, and the best such candidate."""
    offsets = [each.offset for each in candidates]
    for period in _PERIODS[:-1]:
        counts = np.zeros((len(offsets), 2), np.intp)
        for turn in range(_OTHER_STEPS):
            step = searched - period * (1 + turn % max(_OTHER_STEPS // period, 1))
            counts += _harmless(rehearsal, next(islice(_pairs(rehearsal, step), turn, None)), step, offsets)
        working = [
            each._replace(share=min(each.share, share))
            for each, row in zip(candidates, counts / _OTHER_STEPS, strict=True)
            if (share := row[int(each.harmless_for)]) >= _AS_GOOD * each.share and share == row.sum()
        ]
        if working:
            return period, max(working, key=lambda each: each.share)
    return _PERIODS[-1], max(candidates, key=lambda each: each.share)
