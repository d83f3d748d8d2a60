"""Carries a time from a simulated clone over to a board, whose glitches come late, miss and crash.

The board runs the attacker's own keys. Its replies around that time are laid over the simulator's.
"""

from __future__ import annotations

import math
from collections import Counter
from itertools import islice

import numpy as np

from ladderlab.attacks.glitch.bench import Board, Reply
from ladderlab.attacks.glitch.rehearsal import Aim, Rehearsal, effect_of

_AROUND = 24
"""So many cycles on either side of the time are compared."""
_FEWEST_PAIRS, _MOST_PAIRS = 2, 12
"""Each pair has a run that swaps in the step, and one that does not."""
_LEAD, _NEAR = 8.0, 2
"""A shift must lead by these log odds over chance, and over any that is more than so many cycles away."""
_UNEVEN = 8, 12
"""The fewest pairs and that distance on an uneven board, where neighbouring shifts each fit a part."""
_HOPELESS = 24.0
"""A shift that trails by these log odds is tried no more."""
_HIT, _CRASH, _STRAY = 0.5, 0.08, 0.03
"""Rough shares of glitches that skip the instruction, that crash the chip, and that do something else."""
_SAME_OUTPUT = 0.05
"""A wrong output is this unlikely to be that of a skip which did not cause it."""


def find_shift(rehearsal: Rehearsal, board: Board, aim: Aim) -> bool:
    """Set `board.shift` so that its glitches strike as the simulator's skips do, and tell if that worked."""
    on_board, near = rehearsal.on(board), range(-_AROUND, _AROUND + 1)
    shifts = range(-board.reach, board.reach + 1)
    fewest, near_enough = _UNEVEN if board.is_uneven else (_FEWEST_PAIRS, _NEAR)
    odds = np.zeros(len(shifts))
    for done, pair in enumerate(islice(rehearsal.pairs(aim.step), _MOST_PAIRS), 1):
        for run in pair:
            simulated = rehearsal.replies(run, aim.step, [aim.offset + each for each in near])
            seen, left = {}, {row: shift for row, shift in enumerate(shifts) if odds[row] > -math.inf}
            for board.shift in sorted({shift + each for shift in left.values() for each in near}):
                (seen[board.shift],) = on_board.replies(run, aim.step, [aim.offset])
            usual = Counter(effect_of(reply, run.public_key) for reply in seen.values())
            if usual.keys() == {"harmless"}:
                return False
            for row, shift in left.items():
                for each, wanted in zip(near, simulated, strict=True):
                    reply = seen[shift + each]
                    chance = usual[effect_of(reply, run.public_key)] / len(seen)
                    # Where the board's instructions take other times, only the nearest line up.
                    weight = 1 / (1 + abs(each) * board.is_uneven)
                    odds[row] += weight * math.log(_likelihood(reply, wanted, run.public_key) / chance)
        best = int(odds.argmax())
        odds[odds < odds[best] - _HOPELESS] = -math.inf
        board.shift = shifts[best]
        rivals = odds[np.abs(np.arange(len(odds)) - best) > near_enough]
        if done >= fewest and odds[best] - max(rivals.max(), 0) >= _LEAD:
            return True
    return False


def _likelihood(reply: Reply, simulated: Reply, right: bytes) -> float:
    """How likely the board's reply is for a glitch at the instruction whose skip gave `simulated`."""
    hit = _HIT * (reply == simulated)
    if reply == right:
        return hit + 1 - _HIT - _CRASH - _STRAY
    if reply == "silent":
        return hit + _CRASH
    return _STRAY + (hit / _SAME_OUTPUT if isinstance(reply, bytes) else hit)
