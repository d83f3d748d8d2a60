"""Skips the instructions of two ladder steps one by one, as an attacker would who can choose the cycle."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ladderlab.assessments.cause.path import instruction_starts
from ladderlab.assessments.faults.aimed import AimedSkips, Reach
from ladderlab.assessments.faults.injecting import Injector
from ladderlab.assessments.faults.rounds import Rounds
from ladderlab.assessments.faults.trial import Trial
from ladderlab.core.arrays import Indices
from ladderlab.rigs.sim.simulator import Fault

_LABEL = "Skipping instructions"
_EVERY_EXECUTION = 1_500_000_000
"""The most cycles to simulate in order to skip each execution of a loop's instructions. It takes seconds."""
_FEWEST, _GROWTH = 16, 2
"""A short campaign starts with at least so many skips, and goes on with ever more until one escapes."""
_OF_SPARE_ROUND = 128
"""So many of a spare round's outermost instructions are skipped. Its calls are among them."""


class _Targets(NamedTuple):
    cycles: Indices
    """The first cycle of each execution, in the order in which they are skipped."""
    distinct: int
    """How many of those it takes to skip each instruction of each call once, in both steps."""


def aim(injector: Injector, rounds: Rounds, budget: int, *, escaped: bool, thorough: bool) -> AimedSkips:
    """Skip every execution in the chosen rounds, or if that costs too much, each instruction of each call.

    Once a wrong output is known, from these skips or because one `escaped` before, a campaign that need not
    be `thorough` stops when it has simulated its `budget` of cycles.
    """
    targets = _targets(injector, rounds)
    costs = np.cumsum(injector.cycles - targets.cycles)
    wanted = len(costs) if len(costs) and costs[-1] <= _EVERY_EXECUTION else targets.distinct
    stop = wanted if thorough else max(int(np.searchsorted(costs, budget)), _FEWEST)
    trials: list[Trial] = []
    while len(trials) < wanted:
        cycles = targets.cycles[len(trials) : min(stop, wanted)].tolist()
        faults = [Fault(injector.rise + cycle, "skip") for cycle in cycles]
        trials += injector.strike(faults, _LABEL, len(trials), wanted)
        if escaped or any(trial.output for trial in trials):
            break
        stop *= _GROWTH
    reach: Reach = "each instruction of each call" if len(trials) >= targets.distinct else "some instructions"
    wrong = [row for row, trial in enumerate(trials) if trial.output]
    addresses = np.array([trials[row].address for row in wrong], np.intp)
    return AimedSkips(
        unit="round" if injector.firmware.own else "step",
        steps=tuple(sorted(rounds.chosen)),
        reach="every instruction" if len(trials) == len(costs) else reach,
        executed=len(costs),
        trials=tuple(trials),
        causes=tuple(rounds.tree.causes(targets.cycles[wrong], addresses)),
    )


def _targets(injector: Injector, rounds: Rounds) -> _Targets:
    """The outermost instructions come first, since to skip a whole call is what most often escapes."""
    chosen = [_executions(injector, rounds, cycles) for cycles in rounds.chosen.values()]
    spare = [_executions(injector, rounds, cycles) for cycles in rounds.spare]
    firsts = [*(each.firsts for each in chosen), *(each.firsts[:_OF_SPARE_ROUND] for each in spare)]
    depths = [*(each.depths for each in chosen), *(each.depths[:_OF_SPARE_ROUND] for each in spare)]
    if not firsts:
        return _Targets(np.empty(0, np.intp), 0)
    distinct = np.concatenate(firsts)[np.argsort(np.concatenate(depths), kind="stable")]
    return _Targets(np.concatenate([distinct, *(each.repeats for each in chosen)]), len(distinct))


class _Executions(NamedTuple):
    firsts: Indices
    """The cycle in which each call first runs each of its instructions, outermost calls first."""
    depths: Indices
    """The number of open calls in each of those cycles."""
    repeats: Indices


def _executions(injector: Injector, rounds: Rounds, cycles: range) -> _Executions:
    simulator = injector.simulator
    counters = simulator.program_counters(simulator.job(injector.run), cycles.start, len(cycles))
    starts = instruction_starts(counters)
    stacks = rounds.tree.stacks_at(cycles.start + starts)
    is_first = np.zeros(len(starts), np.bool_)
    is_first[np.unique(np.stack([stacks, counters[starts]]), axis=1, return_index=True)[1]] = True
    depths = np.array([len(rounds.tree.sites(stack)) for stack in stacks[is_first].tolist()], np.intp)
    order = np.argsort(depths, kind="stable")
    return _Executions(
        cycles.start + starts[is_first][order], depths[order], cycles.start + starts[~is_first]
    )
