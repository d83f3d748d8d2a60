"""Steps a few runs through single instructions, to see the registers that those change."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ladderlab import _engine
from ladderlab.assessments.cause.counting import LABEL
from ladderlab.assessments.cause.listing import Listing
from ladderlab.core.progress import Progress
from ladderlab.rigs.base import Inputs


class Change(NamedTuple):
    """A register's value in each run, before an instruction and after it."""

    register: str
    before: tuple[int, ...]
    after: tuple[int, ...]


class Watched(NamedTuple):
    in_step: bool
    """False if some run was at another instruction than the listing has."""
    changes: list[Change]


class _Step(NamedTuple):
    address: int | None
    """It is None if no instruction starts in that cycle."""
    before: list[int]
    after: list[int]


def watch(listing: Listing, inputs: Inputs, cycles: Iterable[int], progress: Progress) -> dict[int, Watched]:
    """What the instruction in each of these cycles of the listing does in these runs."""
    simulator, path = listing.rig.simulator, listing.path
    since = {cycle: path.since_call(path.start_of(cycle)) for cycle in cycles}
    starts = sorted({start for start in since.values() if start is not None})
    runs = []
    for row in range(len(inputs) if starts else 0):
        progress(LABEL, row, len(inputs))
        runs.append(_steps(simulator.at_entry(inputs[row : row + 1]), starts))
    seen = dict(zip(starts, zip(*runs, strict=False), strict=False))
    names = [name for name, _ in simulator.registers]
    watched = {}
    for cycle, start in since.items():
        steps, address = () if start is None else seen.get(start, ()), path.addresses(np.array(cycle))
        before = zip(*(step.before for step in steps), strict=True)
        after = zip(*(step.after for step in steps), strict=True)
        changes = [Change(*each) for each in zip(names, before, after, strict=False) if each[1] != each[2]]
        watched[cycle] = Watched(all(step.address == address for step in steps), changes)
    return watched


def _steps(machine: _engine.Live, starts: Iterable[int]) -> list[_Step]:
    """The instruction that starts so many cycles from now, for each of `starts` until the run fails."""
    now, steps = machine.cycles, []
    with suppress(_engine.Failure):
        for start in starts:
            if (ahead := now + start - machine.cycles) > 0:
                machine.exchange(b"", ahead)
                if machine.cycles < now + start:
                    break
            address = machine.pc if machine.cycles == now + start else None
            before = machine.registers
            machine.step()
            steps.append(_Step(address, before, machine.registers))
    return steps
