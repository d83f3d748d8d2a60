"""Differential fault analysis: each wrong output gives a few more of the last swap bits.

A skip makes one step slip in a way that `Ladder` can replay. Of all guesses at the bits from that step on,
only the right one gives the victim's wrong output. The next skip strikes a few steps earlier. The idea is
that of Biehl, Meyer and Müller.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from ladderlab.attacks.glitch.bench import QUICK_BITS, SURE, Bench, Bit, Haul, Reply, Victim
from ladderlab.attacks.glitch.rehearsal import Aim, effect_of

_REACHES = (4, 5, 3, 6, 2, 1)
"""How many more steps a skip goes for, each of which doubles the guesses. They are tried in this order."""
_LAST_SWAPS = 3
"""The last swaps are the same under every key, or follow the last step. The first skip reaches past them."""
_LEFT_TO_SEARCH = 16
"""The key search finds so many first bits in a moment."""
_MOST_REFUSED = 64
"""A victim that releases no wrong output is given up after so many skips, which a 255-bit key would cost."""
_FRESH_STARTS = 8
"""Where each run has a scalar of its own, so many runs give their last bits."""


@dataclass(frozen=True)
class Lesson:
    """What the clone has taught: a time, and what a skip then does to a step."""

    aim: Aim
    slip: str | None
    """One of `Ladder.slips`. It is None if no wrong output could be explained."""
    unexplained: int = 0
    """How many of the tried times gave a wrong output that no slip explains."""


def attack(bench: Bench, lesson: Lesson, victim: Victim, public_key: bytes) -> Haul:
    """Work back from the last step. An output that cannot be explained shows that the scalar has changed."""
    ladder = bench.ladder
    goal = QUICK_BITS if bench.quick else ladder.steps + ladder.closing_swaps - _LEFT_TO_SEARCH
    striker, best = _Striker(bench, lesson, victim, public_key), list[Bit]()
    if not striker.gets_wrong_output(goal):
        return Haul([], np.zeros(ladder.steps), lesson.aim.offset)
    bits: list[Bit] = []
    scalar_changes = False
    for _ in range(_FRESH_STARTS if ladder.blinded else 1):
        chain, is_complete = striker.chain(goal)
        bits += chain
        best = max(best, chain, key=len)
        if is_complete:
            break
        scalar_changes |= ladder.blinded and bool(chain)
    log_odds = np.zeros(ladder.steps)
    log_odds[[bit.step for bit in best]] = [bit.log_odds for bit in best]
    return Haul(bits, log_odds, lesson.aim.offset, striker.has_explained, scalar_changes)


class _Striker:
    """Strikes the victim in the step that has some number of swaps `left`: its own, and all up to the end."""

    def __init__(self, bench: Bench, lesson: Lesson, victim: Victim, public_key: bytes) -> None:
        assert lesson.slip is not None
        self._ladder, self._point = bench.ladder, bench.operation.base_point
        self._aim, self._slip, self._victim, self._public_key = lesson.aim, lesson.slip, victim, public_key
        table = self._aim.timetable
        self._all_swaps = table.per_swap and (victim.duration(self._point) - table.duration) // table.per_swap
        self._swaps = self._ladder.steps + self._ladder.closing_swaps
        self._runs, self._tries = 0, bench.tries
        self._unread: dict[int, tuple[int, Reply]] = {}
        self.has_explained = False

    def gets_wrong_output(self, goal: int) -> bool:
        """Strike the steps that a key takes, up to the first wrong output, which is kept for `chain`."""
        stride = _REACHES[0]
        first, *later = range(_LAST_SWAPS + stride, goal + stride, stride)[:_MOST_REFUSED]
        # Where swaps take time, the first step gets every guess at their number, so that one skip is on time.
        for cycle in (*self._cycles(first, ""), *(next(self._cycles(left, "")) for left in later)):
            for _ in range(self._tries):
                self._unread.pop(cycle, None)
                _, reply = self._unread[cycle] = self._strike(cycle)
                if effect_of(reply, self._public_key) == "wrong output":
                    return True
                if reply == "refused":
                    break
        return False

    def chain(self, goal: int) -> tuple[list[Bit], bool]:
        """The bits that one output after another gives, and whether they reach back `goal` steps."""
        endings, bits = [""], dict[int, Bit]()
        while len(endings[0]) < goal and (found := self._longer(endings)):
            run, endings = found
            first = self._swaps - len(endings[0])
            unsure = {self._ladder.blind_spot(ending) for ending in endings}
            for place, values in enumerate(map(set, zip(*endings, strict=True))):
                if len(values) == 1 and place not in unsure and first + place < self._ladder.steps:
                    bits.setdefault(first + place, Bit(run, first + place, SURE if "1" in values else -SURE))
        return list(bits.values()), len(endings[0]) >= goal

    def _longer(self, endings: list[str]) -> tuple[int, list[str]] | None:
        """The number of the run that explains more steps, and the endings that it leaves possible."""
        for reach in _REACHES:
            more = reach if endings[0] else reach + _LAST_SWAPS
            guesses = ["".join(new) + ending for ending in endings for new in product("01", repeat=more)]
            outputs: dict[bytes, list[str]] = {}
            for cycle in self._cycles(len(guesses[0]), endings[0]):
                is_unexplained = False
                # A right output tells of one step at most: that it had no swap to drop.
                for run, output in self._outputs(cycle, or_right=more == 1):
                    outputs = outputs or self._ladder.slipped_outputs(self._slip, guesses, self._public_key)
                    if fitting := outputs.get(output):
                        self.has_explained |= output != self._public_key
                        return run, fitting
                    is_unexplained = True
                if is_unexplained and self._ladder.blinded and endings[0]:
                    return None
        return None

    def _outputs(self, cycle: int, *, or_right: bool) -> Iterator[tuple[int, bytes]]:
        """The wrong outputs of the tries at one time, with their runs.

        A glitch that misses gives the right output too, so that counts only if no try gave a wrong one.
        """
        right, is_disturbed = None, False
        for _ in range(self._tries):
            run, reply = self._strike(cycle)
            if reply == self._public_key:
                right = run
            elif isinstance(reply, bytes):
                is_disturbed = True
                yield run, reply
        if or_right and right is not None and not is_disturbed:
            yield right, self._public_key

    def _cycles(self, left: int, known: str) -> Iterator[int]:
        """When to strike. Where swaps take time, their number is guessed, the likeliest first."""
        table, offset, step = self._aim.timetable, self._aim.offset, self._swaps - left
        unknown = self._swaps - table.edge(step, offset) - len(known) if table.per_swap else 0
        # A known ending may be wrong in its blind spot, by one swap either way.
        spare = bool(table.per_swap and known)
        for count in sorted(range(-spare, unknown + 1 + spare), key=lambda count: abs(2 * count - unknown)):
            yield table.cycle(step, offset, self._all_swaps - known.count("1") - count)

    def _strike(self, cycle: int) -> tuple[int, Reply]:
        if cycle in self._unread:
            return self._unread.pop(cycle)
        self._runs += 1
        return self._runs - 1, self._victim.run(self._point, cycle)
