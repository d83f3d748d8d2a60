"""Finds the ladder's steps and the draws from the generator in the path of one call."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ladderlab.assessments.cause.calls import CallTree
from ladderlab.assessments.masks.bench import Bench, Calls
from ladderlab.core.arrays import Indices
from ladderlab.rigs.sim.columns import Counters
from ladderlab.rigs.sim.generator import generator_name

_ROUNDS = (range(200, 1100), range(48, 200))
"""How often the main loop of outside code runs: once for each bit of a scalar, or else for each few bits."""
_UNEVEN = 16
"""No round of that loop takes so many times as long as the median."""
_WIDEST_SHARE = 0.9
"""The loop's instructions span this share of the longest span. Those of an inversion span far less."""
_MOST_SET_UP = 1 << 23
"""Draws are looked for in so many cycles. Validating a point in plain C takes fewer on any of our cores."""
_SOON = 128
"""Within so many cycles of a draw, code has done no more than return and adjust a few bytes."""
_MOST_DRAWS = 64
"""Code that draws more often than this before its ladder takes single bytes or words."""


class Stage(NamedTuple):
    """The moment before an instruction is executed for the nth time, counted from 0."""

    address: int
    nth: int = 0
    is_step: bool = False
    """Whether this is the start of the step `nth`."""

    def __str__(self) -> str:
        return f"at step {self.nth}" if self.is_step else "in the set-up"


class Draw(NamedTuple):
    """A call of the generator, or of a part, before the ladder."""

    cycle: int
    after: Stage | None
    """A stage just after its return. A draw in a loop has one only in the first and the last round."""


def _executions(bench: Bench, calls: Calls) -> Iterator[tuple[Indices, Counters]]:
    """The first cycle and the address of each instruction that the first device executes, in pieces."""
    last = None
    for first, piece in bench.path(calls):
        starts = np.flatnonzero(np.concatenate([[piece[0] != last], piece[1:] != piece[:-1]]))
        last = piece[-1]
        yield first + starts, piece[starts]


def step_marker(bench: Bench, calls: Calls) -> int | None:
    """An instruction that is executed once at the start of each step, if the firmware has such a loop."""
    if not bench.firmware.own:
        return bench.firmware.program.symbol("next_step")
    code = bench.firmware.program.code_space
    counts = np.zeros(len(code), np.intp)
    for _, addresses in _executions(bench, calls):
        counts += np.bincount(code.index(addresses), minlength=len(counts))
    for rounds in _ROUNDS:
        is_wanted = (counts >= rounds.start) & (counts < rounds.stop)
        hits: dict[int, list[int]] = {}
        for cycles, addresses in _executions(bench, calls):
            rows = is_wanted[code.index(addresses)]
            for cycle, address in zip(cycles[rows].tolist(), addresses[rows].tolist(), strict=True):
                hits.setdefault(address, []).append(cycle)
        gaps = {address: np.diff(cycles) for address, cycles in hits.items()}
        spans = {at: each.sum() for at, each in gaps.items() if each.max() <= _UNEVEN * np.median(each)}
        if spans:
            loop = [at for at, span in spans.items() if span >= _WIDEST_SHARE * max(spans.values())]
            # The branch that closes a loop may run once less than its body.
            fewest = min(len(hits[at]) for at in loop) + 1
            return min((at for at in loop if len(hits[at]) <= fewest), key=lambda at: hits[at][0])
    return None


def generator_entry(bench: Bench) -> int | None:
    """Where the generator starts, if the firmware has one."""
    name = generator_name(bench.firmware)
    return bench.firmware.program.symbol(name) if name else None


def draws_before(bench: Bench, calls: Calls, cycle: int, entry: int | None) -> list[Draw]:
    """The first device's calls, before this cycle, of the function at `entry`."""
    counters = bench.counters(calls, range(min(cycle, _MOST_SET_UP)))
    entries = np.flatnonzero((counters[1:] == entry) & (counters[:-1] != entry)) + 1
    if not len(entries):
        return []
    tree = CallTree(bench.firmware)
    tree.follow(counters)
    stacks, numbers = np.unique(tree.stacks_at(np.arange(len(counters))), return_inverse=True)
    depths = np.array([len(tree.sites(stack)) for stack in stacks.tolist()], np.int16)[numbers]
    new = np.sort(np.unique(counters, return_index=True)[1])
    draws = []
    for start in entries[:_MOST_DRAWS].tolist():
        returns = start + np.flatnonzero(depths[start:] < depths[start])[:1]
        soon = [at for back in returns for at in new[(new >= back) & (new < back + _SOON)][:1]]
        draws.append(Draw(start, Stage(int(counters[soon[0]])) if soon else None))
    return draws
