"""Finds on the clone a time at which a skip gives a wrong output that `dfa` can explain."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from heapq import nsmallest
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from ladderlab.attacks.common.search import as_text
from ladderlab.attacks.glitch.bench import Reply
from ladderlab.attacks.glitch.dfa import Lesson
from ladderlab.attacks.glitch.rehearsal import Aim, Effect, OwnRun, Rehearsal, effect_of

_STEPS_LEFT = 6
"""The search strikes so many steps before the end, where little is left to run but bits differ by key."""
_BLOCK = 64
"""So many times are tried together."""
_EDGE_TURN = 4
"""Where the arithmetic is searched, one block in so many still goes to the calls at the step's edge."""
_AFTER_EDGE = 3
"""The swap follows the edge, so the search goes so many times as far after it as before it."""
_UNGUARDED = 8
"""Firmware has no checks if wrong outputs outnumber refusals by one in so many skips."""
_PATIENT = 8192
"""Where there are no checks, some wrong output is likely to be of use, and at least so many are tried."""
_GUARDED_RUNS, _QUICK_GUARDED_RUNS = 4, 2
"""A skip may get past the checks for one value of the swap bit, or of a share. So many runs look for that."""
_CHECKS = 3
"""A time is tried in so many more steps, each with both values of its swap bit."""
_BEFORE, _AFTER = 4, 60
"""The effects of so many cycles identify a call in another build, which has the same callee after it."""
_LEEWAY = 8
"""Two builds may differ by so many cycles more than the lengths of their steps do."""


class _Find(NamedTuple):
    explained: int
    """How many of the checks gave a wrong output that the slip explains."""
    offset: int
    slip: str


def learn(rehearsal: Rehearsal) -> Lesson:
    """The first time whose slip is the same in every run, or else the time with the most dependable slip."""
    step = rehearsal.bench.ladder.steps - _STEPS_LEFT
    ladder, length = rehearsal.bench.ladder, rehearsal.timetable.length(step)
    runs = [
        run
        for pair in zip(*(rehearsal.runs(step, swap=swap) for swap in (True, False)), strict=False)
        for run in pair
    ]
    runs = runs[: _QUICK_GUARDED_RUNS if rehearsal.bench.quick else _GUARDED_RUNS]
    predictions = [_predicted(rehearsal, run, step, ladder.slips) for run in runs]
    untried, likeliest = set(range(-(length // 2), length - length // 2)), (ladder.slip_place - 1) * length
    best, unexplained, most, is_unguarded = None, set[int](), rehearsal.affordable(step), False
    for turn in count():
        if not untried or length - len(untried) >= most:
            break
        if is_unguarded and turn % _EDGE_TURN:
            offsets = nsmallest(_BLOCK, untried, key=lambda at: (abs(at - likeliest), at))
        else:
            offsets = nsmallest(_BLOCK, untried, key=lambda at: (max(at, -_AFTER_EDGE * at), at))
        untried -= set(offsets)
        useful: dict[int, list[str]] = {}
        for run, predicted in zip(runs, predictions, strict=True):
            replies = dict(zip(offsets, rehearsal.replies(run, step, offsets), strict=True))
            useful |= {at: predicted[reply] for at, reply in replies.items() if reply in predicted}
            wrong = {
                at for at, reply in replies.items() if effect_of(reply, run.public_key) == "wrong output"
            }
            unexplained |= wrong - useful.keys()
            if is_unguarded or len(wrong) > list(replies.values()).count("refused") + _BLOCK // _UNGUARDED:
                most, is_unguarded = max(most, _PATIENT), True
                break
        finds = [*([best] if best else []), *_checked(rehearsal, step, useful)]
        best = max(finds, key=lambda find: find.explained, default=None)
        if best and best.explained == 2 * _CHECKS:
            break
    aim = Aim(rehearsal.timetable, best.offset if best else 0, step, length - len(untried))
    return Lesson(aim, best.slip if best else None, len(unexplained))


def carried_over(lesson: Lesson, source: Rehearsal, own: Lesson, rehearsal: Rehearsal) -> Lesson:
    """A `lesson` from a build without checks, for a clone that refuses where that build gave a wrong output.

    The instruction is found again by which skips around it are harmless, and which leave the device silent.
    """
    step, offset = own.aim.step, lesson.aim.offset
    added = rehearsal.timetable.length(step) - source.timetable.length(step)
    # Checks are added around the swap, so most instructions keep their distance from the step's end.
    room, likeliest = abs(added) + _LEEWAY, added if offset >= 0 else 0
    run = next(rehearsal.runs(step, swap=True))

    def pattern(device: Rehearsal, reach: int) -> list[Effect]:
        effects = device.effects(run, step, range(offset - _BEFORE - reach, offset + _AFTER + reach))
        return ["refused" if effect == "wrong output" else effect for effect in effects]

    wanted, found = np.array(pattern(source, 0)), np.array(pattern(rehearsal, room))
    alike = (np.lib.stride_tricks.sliding_window_view(found, len(wanted)) == wanted).sum(axis=1)
    shift = max(range(-room, room + 1), key=lambda shift: (alike[shift + room], -abs(shift - likeliest)))
    return replace(own, aim=replace(own.aim, offset=offset + shift), slip=lesson.slip)


def _predicted(rehearsal: Rehearsal, run: OwnRun, step: int, slips: Iterable[str]) -> dict[Reply, list[str]]:
    """The wrong outputs that these slips of `step` would give on the clone, each with the slips behind it."""
    ladder, swaps = rehearsal.bench.ladder, run.swaps[step:].copy()
    endings = [as_text(swaps)]
    if (unsure := ladder.blind_spot(endings[0])) is not None:
        swaps[unsure] ^= True
        endings.append(as_text(swaps))
    found: dict[Reply, list[str]] = {}
    for slip in slips:
        for output in ladder.slipped_outputs(slip, endings, run.public_key).keys() - {run.public_key}:
            found.setdefault(output, []).append(slip)
    return found


def _checked(rehearsal: Rehearsal, searched: int, useful: dict[int, list[str]]) -> list[_Find]:
    """How often each of these times gives each of its slips in other runs and steps."""
    counts = {(offset, slip): 0 for offset, slips in useful.items() for slip in slips}
    for step in range(searched - _CHECKS, searched) if useful else ():
        for swap in (False, True):
            run = next(islice(rehearsal.runs(step, swap=swap), searched - step, None))
            predicted = _predicted(rehearsal, run, step, {slip for _, slip in counts})
            replies = dict(zip(useful, rehearsal.replies(run, step, list(useful)), strict=True))
            for offset, slip in counts:
                counts[offset, slip] += slip in predicted.get(replies[offset], ())
    return [_Find(explained, *pair) for pair, explained in counts.items()]
