"""The calls that all tests of the masks share, and what the key, the point and the seed change in them."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from ladderlab.assessments.masks.batch import Batch, Timetable
from ladderlab.assessments.masks.bench import Bench, Calls
from ladderlab.assessments.masks.stages import Stage, draws_before, generator_entry
from ladderlab.assessments.masks.wide import varies
from ladderlab.campaign.plan import Plan
from ladderlab.core.arrays import Mask, Rows
from ladderlab.core.errors import RigError
from ladderlab.core.operation import Role
from ladderlab.rigs.base import Inputs

DEVICES = 16
"""So many devices show what an input changes. A bit that it decides hides from them once in 32,768 times."""
EARLY_STEPS = 36
"""After so many steps, one fresh bit in each adds up to far more entropy than a birthday test can reach."""

_MOST_SET_UP_STAGES = 6
"""The most draws after which the RAM is compared. Our richest variant makes as many."""
_CYCLES_PER_RUN = 2_500_000
"""A birthday test of longer calls gets fewer of them. All of our variants on the Cortex-M4 are shorter."""
_ALONE = 80
"""Calls that are out of step cannot share lanes, and each one's path is read: they cost so much more."""
_FEWEST_RUNS = 96
"""A birthday test of so many runs still finds a mask of one byte."""
_HELD_RAM = 64 << 20
"""The most bytes of the devices' RAM that a birthday test holds."""


class Effects(NamedTuple):
    """The RAM at one stage of the first call."""

    ram: Rows
    """A row for each seed."""
    seed: Mask
    """The bytes that the seed changes."""
    key: Mask
    point: Mask


class Survey:
    """All calls have the plan's point and key, but for those that vary one of them.

    The key's last byte is set, so that X25519's first steps double the input point and leave the other alone.
    """

    def __init__(self, bench: Bench, plan: Plan, marker: int, runs: int, calls: int) -> None:
        self.bench, self.plan, self.runs, self._calls = bench, plan, runs, calls
        self.effects, self.devices = cache(self._effects), cache(self._devices)
        self.crowd_sizes: set[int] = set()
        """The runs of each birthday test so far."""
        first, program = Calls(self.inputs(1, DEVICES)), bench.firmware.program
        entry = generator_entry(bench)
        timetable = Timetable(bench, first, [marker, entry or marker])
        starts = timetable.starts(marker)
        self.steps = len(starts) - 1
        """How many steps end in another start."""
        self.first_draw = None if entry is None else timetable.cycle(Stage(entry))
        self.draws = draws_before(bench, first, starts[0], entry)
        self.set_up = [draw.after for draw in self.draws if draw.after][:_MOST_SET_UP_STAGES]
        """The stages before the ladder, at which a value may lie in RAM that is gone at step 0."""
        self.started = Stage(marker, is_step=True)
        """The stage at which a variant's projective factors are as its parts have left them."""
        if not bench.firmware.own:
            self.set_up.append(Stage(start := program.symbol("ladder_start")))
            if bench.firmware.ladder and bench.firmware.ladder.doubles_first:
                for call in draws_before(bench, first, starts[0], start)[:1]:
                    self.started = call.after or self.started
                    self.set_up += filter(None, [call.after])
        self._landmarks = (marker, *(stage.address for stage in self.set_up))
        self.seeds = Batch(bench, first, self._landmarks).timed()
        """The first call, on devices that differ in their seeds."""

    def inputs(self, call: int, devices: int) -> Inputs:
        """What so many devices are given in their call of this number."""
        inputs, _ = self.plan.inputs((call - 1) * self.runs, (call - 1) * self.runs + devices)
        inputs.keys[:, -1] = 0xFF
        return replace(inputs, keys=self.plan.operation.draw("secret", inputs.keys))

    def first_call(self, *, seeds: bool = False, **others: Rows) -> Batch:
        """The first call with other `keys` or `points`, and with one seed unless `seeds` is set."""
        inputs = self.seeds.calls.inputs
        inputs = replace(inputs if seeds else inputs[np.zeros(DEVICES, np.intp)], **others)
        return Batch(self.bench, Calls(inputs), self._landmarks).timed([self.seeds])

    def _drawn(self, role: Role) -> Rows:
        operation = self.plan.operation
        return operation.draw(role, self.plan.random(f"other {role}", 0, DEVICES, operation.size(role)))

    @cached_property
    def keys(self) -> Batch:
        return self.first_call(keys=self._drawn("secret"))

    @cached_property
    def points(self) -> Batch:
        return self.first_call(points=self._drawn("public"))

    @cached_property
    def even_keys(self) -> Batch:
        """The first call under the operation's `even_keys`. Under one of them a plain ladder hardly swaps."""
        keys = self.plan.operation.even_keys()
        return self.first_call(keys=keys[np.arange(DEVICES) % len(keys)])[: len(keys)]

    @cached_property
    def chain(self) -> list[Batch]:
        """Call after call on the same devices, each with a new seed."""
        chain = [self.seeds]
        for call in range(2, self._calls + 1):
            chain.append(chain[-1].then(self.inputs(call, DEVICES)).timed(chain[1:]))
        return chain

    def _effects(self, stage: Stage) -> Effects:
        ram, by_key, by_point = (batch.ram(stage) for batch in (self.seeds, self.keys, self.points))
        if ram is None:
            raise RigError(f"some seeds keep the firmware from arriving {stage}")
        # A stage that some keys or points do not pass says nothing about them.
        key, point = (varies(ram[:1] if each is None else each) for each in (by_key, by_point))
        return Effects(ram, varies(ram), key, point)

    def reaches(self, stage: Stage) -> bool:
        """Whether every device gets to this stage in its first call."""
        return self.seeds.ram(stage, slice(0)) is not None

    def crowd(self, call: int, until: Stage) -> Batch:
        """The first or the second call, on as many devices as a birthday test up to a stage can afford."""
        like = self.chain[call - 1]
        cycles = (like.timetable.cycle(until) or 1) * (1 if like.shared else _ALONE)
        if call > 1:
            cycles += self.seeds.cycles * (1 if self.seeds.shared else _ALONE // 4)
        affordable = min(self.runs * _CYCLES_PER_RUN // cycles, _HELD_RAM // len(self.bench.addresses))
        devices = min(self.runs, max(affordable, _FEWEST_RUNS))
        self.crowd_sizes.add(devices)
        return self.devices(call, devices)

    def _devices(self, call: int, devices: int) -> Batch:
        batch = Batch(self.bench, Calls(self.inputs(1, devices)), self._landmarks)
        if call > 1:
            batch = batch.then(self.inputs(call, devices))
        return replace(batch, shared=self.chain[call - 1].shared)
