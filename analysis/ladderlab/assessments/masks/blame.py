"""From a flawed value to the source line that made it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ladderlab.assessments.cause import cause_of, own_place
from ladderlab.assessments.cause.calls import CallTree
from ladderlab.assessments.cause.frames import is_field_step, is_library
from ladderlab.assessments.masks.batch import Batch
from ladderlab.assessments.masks.stages import Stage
from ladderlab.assessments.masks.survey import Survey
from ladderlab.assessments.masks.wide import wide_values
from ladderlab.assessments.place import Cause, Place, Sighting
from ladderlab.core.arrays import Indices

Kind = Literal["weak", "reused", "unseeded", "unmasked", "unused"]

_FRAME_FILES = ("variants/ladder.c", "variants/weierstrass/ladder.c", "variants/helpers.c")
"""These files call a variant's parts or serve them, and make no mask."""


@dataclass(frozen=True)
class Flaw:
    kind: Kind
    text: str
    cause: Cause
    bits: float | None = None
    """The entropy of a weak mask."""
    shared: Collection[str] = ()
    """Functions that only compute for others, such as a field multiplication of outside code."""
    made_at: tuple[int, int] = (0, 0)
    """The call and the cycle in which the value was made, where that is known."""

    @property
    def _makers(self) -> list[int]:
        """The depths in the stack of the lines that can have chosen the mask."""
        stack = list(enumerate(self.cause.stack))
        served = max((depth for depth, frame in stack if frame.function in self.shared), default=-1)
        return [
            depth
            for depth, frame in stack[served + 1 :]
            if not (is_library(frame) or is_field_step(frame) or frame.file in _FRAME_FILES)
        ]

    @property
    def is_placed(self) -> bool:
        return bool(self._makers)

    @property
    def place(self) -> Place:
        """The innermost line that can have chosen the mask, or else the innermost of the ladder's."""
        return own_place(
            replace(self.cause, stack=self.cause.stack[min(self._makers, default=0) :]), self.kind
        )

    @property
    def sighting(self) -> Sighting:
        return Sighting(self.place, self.text, self.cause, is_blamed=True)


def cause_in(batch: Batch, cycle: int) -> Cause:
    """The instruction of this cycle on the first device, with its call stack."""
    tree, address = CallTree(batch.bench.firmware), 0
    for _, piece in batch.bench.path(batch.calls, cycle + 1):
        tree.follow(piece)
        address = int(piece[-1])
    return cause_of(batch.bench.firmware, address, tree.sites(int(tree.stacks_at(np.array([cycle]))[0])))


def entry_of(survey: Survey, function: str) -> Cause:
    """The start of a function of the image."""
    firmware = survey.bench.firmware
    return cause_of(firmware, firmware.program.symbol(function))


def first_draw(survey: Survey) -> Cause:
    """The first draw from the generator, or else the place where one would be expected."""
    if survey.first_draw is not None:
        return cause_in(survey.seeds, survey.first_draw - 1)
    firmware = survey.bench.firmware
    return entry_of(survey, firmware.function if firmware.own else "ladder_start")


def arithmetic(survey: Survey) -> set[str]:
    """The functions of outside code that its steps call."""
    firmware, batch = survey.bench.firmware, survey.seeds
    if not firmware.own:
        return set()
    slots = batch.timetable.slots_of(batch.landmarks[0], 1)
    functions = {firmware.program.locate(address).function for address in np.unique(slots.addresses).tolist()}
    return functions - {firmware.program.locate(batch.landmarks[0]).function}


def making_of(
    device: Batch, stage: Stage, columns: Indices, *, in_place: bool = False
) -> tuple[tuple[int, int], Cause]:
    """When and where the first device first held, anywhere in RAM, what it has in `columns` at a stage.

    So a copy leads to its original, in an earlier call if need be. The time is a call's number and a cycle.
    With `in_place` it is the copy that counts, as it must for a value that is found all over the RAM.
    """
    device, bench, span = device[:1], device.bench, slice(columns[0], columns[-1] + 1)
    stop = device.timetable.cycle(stage)
    assert stop is not None
    value = bench.ram_after(device.calls, stop - 1)[0, span].tobytes()

    def is_held(cycle: int) -> bool:
        return value in bench.without_generator(bench.ram_after(device.calls, cycle)[0]).tobytes()

    def is_in_place(cycle: int) -> bool:
        return bench.ram_after(device.calls, cycle)[0, span].tobytes() == value

    while not in_place and is_held(0) and device.before:
        device = device.before
        stop = device.cycles
    cycle = bisect_left(range(stop - 1), True, key=is_in_place if in_place or is_held(0) else is_held)
    return (device.number, cycle), cause_in(device, cycle)


def onset_of(pair: Batch, stage: Stage, columns: Indices) -> Cause | None:
    """Where two devices with different seeds came to agree on a value that they share at a later step.

    It is None if they did so from the ladder's start.
    """

    def agree(step: int, later: int = 0) -> bool:
        ram = pair.ram(pair.step(step), later=later)
        assert ram is not None
        among = np.zeros(ram.shape[1], np.bool_)
        among[columns] = ram[0, columns] == ram[1, columns]
        return len(wide_values(ram, among)) > 0

    step = bisect_left(range(stage.nth), True, lo=min(1, stage.nth), key=agree) - 1
    if step < 1:
        return None
    start, stop = pair.timetable.starts(pair.landmarks[0], step + 2)[-2:]
    later = bisect_left(range(stop - start), True, key=lambda later: agree(step, later))
    return cause_in(pair, start + later - 1)
