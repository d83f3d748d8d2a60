"""Finds on the clone a time at which a skip gives a wrong output that `dfa` can explain."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from ladderlab.attacks.common.search import as_text
from ladderlab.attacks.glitch.bench import Reply
from ladderlab.attacks.glitch.dfa import Lesson
from ladderlab.attacks.glitch.rehearsal import Aim, Effect, OwnRun, Rehearsal, effect_of

_STEPS_LEFT = 6
"""The search strikes so many steps before the end: little is left to run, and the bits still differ by key."""
_BLOCK = 64
"""So many times are tried together, from the step's start and from its end in turn."""
_DENSE_STEP = 4000
"""A longer step is first tried at about so many times, evenly spread."""
_NEAR_CALL = 40
"""A call lies within so many cycles of the stack's pushes and pops, whose loss leaves the device silent."""
_PATIENT = 4096
"""Where most skips release a wrong output, one is likely to be of use, and at least so many are tried."""
_CHECKS = 3
"""A time is tried in so many more steps, each with both values of its swap bit."""
_FINGERPRINT = 24
"""The effects of so many cycles on either side identify an instruction in another build."""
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
    run, scan = next(rehearsal.runs(step, swap=True)), _Scan(rehearsal.timetable.length(step))
    predicted = _predicted(rehearsal, run, step, rehearsal.bench.ladder.slips)
    best, unexplained, most = None, 0, rehearsal.affordable(step)
    while len(scan.effects) < most and (offsets := scan.next_block()):
        replies = rehearsal.replies(run, step, offsets)
        effects = [effect_of(reply, run.public_key) for reply in replies]
        scan.effects |= zip(offsets, effects, strict=True)
        if 2 * effects.count("wrong output") > len(effects):
            most = max(most, _PATIENT)
        useful = {at: predicted[got] for at, got in zip(offsets, replies, strict=True) if got in predicted}
        unexplained += effects.count("wrong output") - len(useful)
        finds = [*([best] if best else []), *_checked(rehearsal, step, useful)]
        best = max(finds, key=lambda find: find.explained, default=None)
        if best and best.explained == 2 * _CHECKS:
            break
    aim = Aim(rehearsal.timetable, best.offset if best else 0, step, len(scan.effects))
    return Lesson(aim, best.slip if best else None, unexplained)


def carried_over(lesson: Lesson, source: Rehearsal, own: Lesson, rehearsal: Rehearsal) -> Lesson:
    """A `lesson` from a build without checks, for a clone that refuses where that build gave a wrong output.

    The instruction is found again by which skips around it are harmless, and which leave the device silent.
    """
    step, offset = own.aim.step, lesson.aim.offset
    room = abs(rehearsal.timetable.length(step) - source.timetable.length(step)) + _LEEWAY
    run = next(rehearsal.runs(step, swap=True))

    def pattern(device: Rehearsal, reach: int) -> list[Effect]:
        effects = device.effects(run, step, range(offset - reach, offset + reach + 1))
        return ["refused" if effect == "wrong output" else effect for effect in effects]

    wanted, found = np.array(pattern(source, _FINGERPRINT)), np.array(pattern(rehearsal, _FINGERPRINT + room))
    alike = (np.lib.stride_tricks.sliding_window_view(found, len(wanted)) == wanted).sum(axis=1)
    shift = max(range(-room, room + 1), key=lambda shift: (alike[shift + room], -abs(shift)))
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
    return [_Find(count, *pair) for pair, count in counts.items()]


class _Scan:
    """The order in which a step's times are tried. It makes for the calls, since a lost call is a clean slip."""

    def __init__(self, length: int) -> None:
        self.effects: dict[int, Effect] = {}
        self._offsets = range(-(length // 2), length - length // 2)
        self._stride = 1 + length // _DENSE_STEP
        self._at_end = True

    def next_block(self) -> list[int]:
        """The next offsets, nearest to the step's edge first. There are none once all have been tried."""
        self._at_end = not self._at_end
        untried = [at for at in self._offsets if at not in self.effects]
        silent = (at for at, effect in self.effects.items() if effect == "silent")
        near = {at + apart for at in (0, *silent) for apart in range(-_NEAR_CALL, _NEAR_CALL + 1)}
        likely = [at for at in untried if at % self._stride == 0 or at in near] or untried
        this_side = [at for at in likely if (at < 0) == self._at_end]
        return sorted(this_side or likely, key=abs)[:_BLOCK]
