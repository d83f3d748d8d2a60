"""The attacker's runs on the clone, and the timetable by which a skip is aimed at a step."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from ladderlab.attacks.common.search import as_text
from ladderlab.attacks.glitch.bench import Bench, CannotAimError, Clone, Reply
from ladderlab.core.arrays import Indices, Mask
from ladderlab.core.operation import SEED_BYTES

Effect = Literal["harmless", "wrong output", "refused", "silent"]

_RUNS = 128
"""Among so many random runs, some fifty have each value of a step's swap bit."""
_TIMED_RUNS = 8
"""So many runs tell a constant time, or a constant time for each swap, from a random one."""
_CYCLES, _QUICK_CYCLES = 500_000_000, 20_000_000
"""A search may run so many cycles after its skips in one run. The first covers a whole step on the M4."""
_FEWEST_TIMES = 320
"""A search tries at least so many times, however slow the firmware is."""


def effect_of(reply: Reply, right: bytes) -> Effect:
    if isinstance(reply, bytes):
        return "harmless" if reply == right else "wrong output"
    return reply


@dataclass(frozen=True)
class Timetable:
    """When each step runs. An offset counts from a step's start, or if it is negative, from its end."""

    starts: Indices
    """The start of each step and the end of the last, in a run that never swaps."""
    duration: int
    """The length of that run."""
    per_swap: int
    """What each swap adds. It is 0 in constant-time code."""

    @staticmethod
    def edge(step: int, offset: int) -> int:
        """The step from whose start an offset counts."""
        return step + (offset < 0)

    def cycle(self, step: int, offset: int, swaps_before_edge: int) -> int:
        return int(self.starts[self.edge(step, offset)]) + offset + self.per_swap * swaps_before_edge

    def length(self, step: int) -> int:
        return int(self.starts[step + 1] - self.starts[step])


@dataclass(frozen=True)
class Aim:
    """Where in a step to strike, and how much of the step was searched for that."""

    timetable: Timetable
    offset: int
    step: int
    """The step of the clone that was searched."""
    tried: int
    """How many of its cycles were tried."""


class OwnRun(NamedTuple):
    key: bytes
    seed: bytes
    public_key: bytes
    swaps: Mask
    """Those of the steps, and then the closing ones."""


class Rehearsal:
    """Runs of the clone on the base point, whose right output is the public key.

    Their keys and seeds are always the same, so what is learnt depends on the firmware alone.
    """

    def __init__(self, bench: Bench) -> None:
        self.bench, self._point = bench, bench.operation.base_point
        random, operation = np.random.default_rng(0), bench.operation
        keys = operation.draw("secret", random.integers(0, 256, (_RUNS, operation.size("secret")), np.uint8))
        seeds = random.integers(0, 256, (_RUNS, SEED_BYTES), np.uint8)
        swaps = bench.clone.swaps(keys, self._point, seeds)
        self._runs = [
            self._own_run(key.tobytes(), seed.tobytes(), bits)
            for key, seed, bits in zip(keys, seeds, swaps, strict=True)
        ]
        self.timetable = self._timed(
            bench.clone.durations(keys[:_TIMED_RUNS], self._point, seeds[:_TIMED_RUNS])
        )

    def runs(self, step: int, *, swap: bool) -> Iterator[OwnRun]:
        """The runs in which `step` has this swap bit, and in which that bit matters."""
        ladder = self.bench.ladder
        return (
            run
            for run in self._runs
            if run.swaps[step] == swap and ladder.blind_spot(as_text(run.swaps)) != step
        )

    def pairs(self, step: int) -> Iterator[tuple[OwnRun, ...]]:
        """A run that does not swap in `step` and one that does, again and again."""
        return zip(*(self.runs(step, swap=swap) for swap in (False, True)), strict=False)

    def on(self, clone: Clone) -> Rehearsal:
        """The same runs and timetable on another clone."""
        other = copy(self)
        other.bench = replace(self.bench, clone=clone)
        return other

    def replies(self, run: OwnRun, step: int, offsets: Sequence[int]) -> list[Reply]:
        table = self.timetable
        cycles = [table.cycle(step, at, int(run.swaps[: table.edge(step, at)].sum())) for at in offsets]
        return self.bench.clone.run(run.key, self._point, run.seed, cycles)

    def effects(self, run: OwnRun, step: int, offsets: Sequence[int]) -> list[Effect]:
        return [effect_of(reply, run.public_key) for reply in self.replies(run, step, offsets)]

    def affordable(self, step: int) -> int:
        """How many times of `step` a search may try."""
        rest = self.timetable.duration - int(self.timetable.starts[step])
        return max((_QUICK_CYCLES if self.bench.quick else _CYCLES) // rest, _FEWEST_TIMES)

    def _own_run(self, key: bytes, seed: bytes, swaps: Mask) -> OwnRun:
        closing = [bit == "1" for bit in self.bench.ladder.closing_bits(key, as_text(swaps))]
        return OwnRun(key, seed, self.bench.operation.public_key(key), np.array([*swaps, *closing]))

    def _timed(self, durations: Indices) -> Timetable:
        counts = np.array([run.swaps.sum() for run in self._runs[: len(durations)]])
        per_swap = round(np.polyfit(counts, durations, 1)[0]) if np.ptp(counts) else 0
        plain = durations - per_swap * counts
        if np.ptp(plain):
            raise CannotAimError("its time varies from run to run, so no skip can be aimed by time")
        first = self._runs[0]
        starts = self.bench.clone.step_starts(first.key, self._point, first.seed)
        swaps_before = np.append(0, np.cumsum(first.swaps[: self.bench.ladder.steps]))
        return Timetable(starts - per_swap * swaps_before, int(plain[0]), per_swap)
