"""Skips the instructions of two ladder steps one by one, as an attacker would who can choose the cycle."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ladderlab.assessments.cause.path import instruction_starts
from ladderlab.assessments.faults.aimed import AimedSkips, Reach
from ladderlab.assessments.faults.injecting import Injector
from ladderlab.assessments.faults.rounds import Rounds
from ladderlab.assessments.faults.trial import Trial
from ladderlab.core.arrays import Indices
from ladderlab.rigs.sim.calls import within
from ladderlab.rigs.sim.records import Fault

_LABEL = "Skipping instructions"
_AFFORDABLE = 800_000_000
"""So many simulated cycles take a few seconds. They are enough for every execution of our own M4 ladders."""
_QUICK, _USUAL = 500, 1000
"""The random faults of a quick check, and of a usual one. The aimed skips keep in proportion."""
_UNPROTECTED = 0.1
"""Firmware that lets this share of random faults escape has no checks whose gaps would be worth listing."""
_FEWEST, _GROWTH = 8, 2
"""A short campaign starts with so many skips, and goes on with ever more until one escapes."""
_OF_SPARE_ROUND = 128
"""So many of a spare round's outermost instructions are skipped. Its calls are among them."""
_SHARED = 3
"""What so many calls of a step run is arithmetic. A swap is called once, or once for each coordinate."""


class _Execution(NamedTuple):
    cycle: int
    depth: int
    """How many calls are open."""
    place: tuple[int, int]
    """The instruction's address, and the number of its call stack."""


def aim(injector: Injector, rounds: Rounds, at_random: Sequence[Trial]) -> AimedSkips:
    """Skip every execution in the chosen rounds, or if that costs too much, each instruction of each call.

    Only a wrong output, from these skips or from the faults `at_random`, lets a campaign stop short of that.
    """
    targets, distinct = _targets(injector, rounds)
    costs = np.cumsum(injector.cycles - targets)
    wanted = len(costs) if len(costs) and costs[-1] <= _AFFORDABLE else distinct
    escaped, stop = sum(trial.output is not None for trial in at_random), _FEWEST
    if len(at_random) >= _USUAL and escaped < _UNPROTECTED * len(at_random):
        stop = wanted
    elif len(at_random) >= _QUICK:
        stop = max(int(np.searchsorted(costs, _AFFORDABLE, "right")), _FEWEST)
    trials: list[Trial] = []
    while len(trials) < wanted:
        cycles = targets[len(trials) : min(stop, wanted)].tolist()
        faults = [Fault(injector.rise + cycle, "skip") for cycle in cycles]
        trials += injector.strike(faults, _LABEL, len(trials), wanted)
        if escaped or any(trial.output for trial in trials):
            break
        stop *= _GROWTH
    reach: Reach = "each instruction of each call" if len(trials) >= distinct else "some instructions"
    wrong = [row for row, trial in enumerate(trials) if trial.output]
    addresses = np.array([trials[row].address for row in wrong], np.intp)
    return AimedSkips(
        unit="call" if rounds.is_call else "round" if injector.firmware.own else "step",
        steps=tuple(sorted(rounds.chosen)),
        reach="every instruction" if len(trials) == len(targets) else reach,
        executed=len(targets),
        trials=tuple(trials),
        causes=tuple(rounds.tree.causes(targets[wrong], addresses)),
    )


def _targets(injector: Injector, rounds: Rounds) -> tuple[Indices, int]:
    """The cycle of each skip, and how many of those it takes to reach each instruction of each call.

    That covers the arithmetic in one step, and all else in both. The outermost instructions come first,
    since to skip a whole call is what most often escapes.
    """
    needed: list[tuple[int, int]] = []
    others: list[int] = []
    covered: set[tuple[int, int]] = set()
    for cycles in rounds.chosen.values():
        executions, here = _executions(injector, rounds, cycles), set[tuple[int, int]]()
        calls = Counter(address for address, _ in {each.place for each in executions})
        for cycle, depth, place in executions:
            if place in here or (place in covered and calls[place[0]] >= _SHARED):
                others.append(cycle)
            else:
                needed.append((depth, cycle))
            here.add(place)
        covered |= here
    for cycles in rounds.spare:
        firsts = {
            place: (depth, cycle) for cycle, depth, place in _executions(injector, rounds, cycles)[::-1]
        }
        needed += sorted(firsts.values())[:_OF_SPARE_ROUND]
    needed.sort(key=lambda each: each[0])
    return np.array([*(cycle for _, cycle in needed), *others], np.intp), len(needed)


def _executions(injector: Injector, rounds: Rounds, cycles: range) -> list[_Execution]:
    simulator = injector.simulator
    counters = simulator.program_counters(simulator.job(injector.run), cycles.start, len(cycles))
    starts = instruction_starts(counters)
    starts = starts[~within(injector.spared, injector.rise + cycles.start + starts)]
    stacks = rounds.tree.stacks_at(cycles.start + starts).tolist()
    depths = {stack: len(rounds.tree.sites(stack)) for stack in set(stacks)}
    return [
        _Execution(cycles.start + start, depths[stack], (address, stack))
        for start, address, stack in zip(starts.tolist(), counters[starts].tolist(), stacks, strict=True)
    ]
