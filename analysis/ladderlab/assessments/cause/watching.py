"""Steps a few runs through single instructions, to see the registers that those change."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from ladderlab import _engine
from ladderlab.assessments.cause.counting import LABEL
from ladderlab.assessments.cause.listing import Listing
from ladderlab.core.progress import Progress
from ladderlab.rigs.base import Inputs

_LONGEST = 64
"""No instruction takes more cycles, so a machine that is run to so many before a cycle has not passed it."""


class Change(NamedTuple):
    """A register's value in each run, before an instruction and after it."""

    register: str
    before: tuple[int, ...]
    after: tuple[int, ...]


class Watched(NamedTuple):
    in_step: bool
    """False if some run was at another instruction than the first."""
    changes: list[Change]


class _Step(NamedTuple):
    address: int
    before: list[int]
    after: list[int]


def watch(listing: Listing, inputs: Inputs, cycles: Iterable[int], progress: Progress) -> dict[int, Watched]:
    """What the instruction in each of these cycles of the listing does in these runs."""
    simulator, path = listing.rig.simulator, listing.path
    watched = {cycle: Watched(True, []) for cycle in cycles}
    since = {cycle: after for cycle in sorted(watched) if (after := path.since_call(cycle)) is not None}
    if not since:
        return watched
    runs = []
    for row in range(len(inputs)):
        progress(LABEL, row, len(inputs))
        runs.append(_steps(simulator.at_entry(inputs[row : row + 1]), since.values()))
    names = [name for name, _ in simulator.registers]
    for cycle, steps in zip(since, zip(*runs, strict=False), strict=False):
        befores, afters = (zip(*(step[side] for step in steps), strict=True) for side in (1, 2))
        changes = [Change(*each) for each in zip(names, befores, afters, strict=True) if each[1] != each[2]]
        watched[cycle] = Watched(all(step.address == steps[0].address for step in steps), changes)
    return watched


def _steps(machine: _engine.Live, cycles: Iterable[int]) -> list[_Step]:
    """The instruction in each of these rising cycles from now. The list ends where the run does."""
    start, steps = machine.cycles, []
    step = _Step(machine.pc, machine.registers, machine.registers)
    with suppress(_engine.Failure):
        for cycle in cycles:
            if (ahead := start + cycle - _LONGEST - machine.cycles) > 0:
                machine.exchange(b"", ahead)
                if machine.cycles < start + cycle - _LONGEST:
                    break
            while machine.cycles <= start + cycle:
                address, before, then = machine.pc, machine.registers, machine.cycles
                machine.step()
                if machine.cycles == then:
                    return steps
                step = _Step(address, before, machine.registers)
            steps.append(step)
    return steps
