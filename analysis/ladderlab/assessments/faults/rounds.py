"""Finds the steps of a run whose instructions are to be skipped: in outside code, rounds of its main loop."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ladderlab.assessments.cause.calls import CallTree
from ladderlab.assessments.cause.path import instruction_starts
from ladderlab.core.arrays import Indices, Mask
from ladderlab.core.errors import InputError
from ladderlab.core.progress import Progress
from ladderlab.core.window import Window
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.calls import pieces
from ladderlab.rigs.sim.simulator import Simulator
from ladderlab.rigs.sim.swaps import executed_swaps

_LABEL = "Finding the steps"
_FIXED_STEPS = 3
"""Clamping fixes the scalar's last three bits."""
_BIT_BY_BIT = range(200, 800)
"""How many rounds a loop has that takes one bit in each, from a scalar that may be blinded."""
_FEWEST_ROUNDS = 16
"""A loop that takes several bits in each round still has more."""
_SPARE_ROUNDS = 8
"""Where the swaps are a guess, one run in a thousand has no swap in these and the two chosen rounds."""
_LONGEST_CALL = 1 << 18
"""A call of up to so many cycles, which is about a round on a small core, is aimed at as a whole."""


class Rounds(NamedTuple):
    tree: CallTree
    """The calls of the whole run. Its cycles count from the trigger's rise, as do those below."""
    chosen: dict[int, range]
    """The cycles of a round that swaps and of one that does not, by their numbers."""
    spare: list[range]
    """The cycles of some more rounds, if it is not known which ones swap."""
    is_call: bool = False
    """Whether `chosen` has one call of a function, under its number, in place of rounds."""

    def within(self, call: range, number: int) -> Rounds:
        """What to aim at in this call: all of it, or if it is long, the rounds that lie in it."""
        if len(call) <= _LONGEST_CALL:
            return Rounds(self.tree, {number: call}, [], is_call=True)

        def holds(cycles: range) -> bool:
            return call.start <= cycles.start and cycles.stop <= call.stop

        chosen = {at: cycles for at, cycles in self.chosen.items() if holds(cycles)}
        return Rounds(self.tree, chosen, list(filter(holds, self.spare)))


def find_rounds(simulator: Simulator, run: Inputs, cycles: int, progress: Progress) -> Rounds:
    """The rounds to aim at in a run of so many cycles. There are none if it has no main loop."""
    firmware, tree = simulator.firmware, CallTree(simulator.firmware)
    opening = _loop_head(simulator, run, cycles, progress) if firmware.own else _step_opening(simulator, run)
    found = [np.empty(0, np.intp)]
    for piece in pieces(simulator, run, cycles):
        progress(_LABEL, tree.cycles, cycles)
        if opening is not None:
            found.append(tree.cycles + tree.starts_in(piece, opening))
        tree.follow(piece)
    starts = np.concatenate(found)
    if not firmware.own:
        starts = starts[: firmware.variant.steps + 1]
    rounds = [range(*pair) for pair in zip(starts.tolist(), starts[1:].tolist(), strict=False)]
    if not rounds:
        return Rounds(tree, {}, [])
    swaps, is_known = _swaps(simulator, run, len(rounds))
    chosen = _choose(swaps)
    others = [number for number in range(len(rounds) - _FIXED_STEPS) if number not in chosen]
    spare = [] if is_known else [rounds[number] for number in others[-_SPARE_ROUNDS:]]
    return Rounds(tree, {number: rounds[number] for number in chosen}, spare)


def step_starts(simulator: Simulator, run: Inputs) -> Indices:
    """The cycles in which our ladder's trigger would rise for each step, and fall after the last."""
    opening, entry = (
        _step_opening(simulator, run),
        simulator.firmware.program.symbol(simulator.firmware.function),
    )
    found, called, done = [], [], 0
    for piece in pieces(simulator, run, simulator.limit):
        found.append(done + np.flatnonzero(piece == opening))
        called.append(done + np.flatnonzero(piece == entry))
        done += len(piece)
    cycles = np.concatenate(found)
    cycles = cycles[cycles > np.concatenate(called)[0]]
    return cycles[np.diff(cycles, prepend=0) > 1][: simulator.firmware.variant.steps + 1]


def _step_opening(simulator: Simulator, run: Inputs) -> int:
    """The instruction that follows the trigger, which the ladder sets before each step and after the last."""
    return int(simulator.program_counters(simulator.job(run, Window(0, 1)), 0, 1)[0])


def _swaps(simulator: Simulator, run: Inputs, rounds: int) -> tuple[Mask, bool]:
    """Which rounds swap, and whether that is known. The guess is a plain ladder from the key's top bit."""
    with suppress(InputError):
        return executed_swaps(simulator.firmware, run)[0, :rounds], True
    bits = np.unpackbits(simulator.firmware.operation.draw("secret", run.keys)[0, ::-1]).astype(np.bool_)
    return np.resize(bits[:-1] ^ bits[1:], rounds), False


def _choose(swaps: Mask) -> list[int]:
    """The last step that swaps and the last that does not, since the rest of the run is then short.

    The last swap but one is passed over: a ladder that misses it still ends on the right point.
    """
    swapping, still = np.flatnonzero(swaps), np.flatnonzero(~swaps)
    swapping = np.delete(swapping, -2) if len(swapping) > 1 else swapping
    chosen = []
    for steps in (swapping, still):
        free = steps[(steps > 0) & (steps < len(swaps) - _FIXED_STEPS)]
        chosen += (free if len(free) else steps)[-1:].tolist()
    return chosen


def _loop_head(simulator: Simulator, run: Inputs, cycles: int, progress: Progress) -> int | None:
    """The first instruction that runs once in each round of the main loop.

    That loop lasts for most of the run, which an inversion's does not.
    """
    counts: dict[int, int] = {}
    first: dict[int, int] = {}
    last: dict[int, int] = {}
    done, code = 0, simulator.firmware.program.code_space
    for piece in pieces(simulator, run, cycles):
        progress(_LABEL, done, cycles)
        starts = instruction_starts(piece)
        slots: Indices = code.index(piece[starts]).astype(np.intp)
        times = np.bincount(slots)
        earliest, latest = np.full_like(times, cycles), np.zeros_like(times)
        np.minimum.at(earliest, slots, starts)
        np.maximum.at(latest, slots, starts)
        used = np.flatnonzero(times)
        for slot, at in zip(used.tolist(), code.address(used).tolist(), strict=True):
            counts[at] = counts.get(at, 0) + int(times[slot])
            first.setdefault(at, done + int(earliest[slot]))
            last[at] = done + int(latest[slot])
        done += len(piece)
    lasting = [at for at in counts if counts[at] >= _FEWEST_ROUNDS and 2 * (last[at] - first[at]) > cycles]
    heads = [at for at in lasting if counts[at] in _BIT_BY_BIT] or lasting
    return min(heads, key=lambda at: (counts[at], first[at]), default=None)
