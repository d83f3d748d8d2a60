"""Cycle counts from a rig: the simulator's own, or the scope's count of how long the trigger was high."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PlainSerializer, computed_field

from ladderlab.assessments.timing.inputs import EDGE_RUNS, PointGroup
from ladderlab.campaign import checks
from ladderlab.campaign.soundness import why_unsound
from ladderlab.core.errors import RigError, SimulationError
from ladderlab.core.operation import Operation
from ladderlab.core.progress import Progress
from ladderlab.core.schema import Document, Hex, Hidden, Opaque
from ladderlab.firmware.protocol import BAD_POINT, Status
from ladderlab.rigs.base import Inputs, Replies, Rig

REPEATS = 8
"""How often a board runs its fastest and its slowest input again, to tell its own jitter from a leak."""


@dataclass(frozen=True)
class Counts(Document):
    """The cycles of runs that share a point and differ in key and seed."""

    name: str
    point: Hex
    cycles: Annotated[Opaque[NDArray[np.int64]], PlainSerializer(np.ndarray.tolist)]
    refused: bool
    varies: bool
    """Whether the key or the seed changes the count. On a board, the difference must repeat."""


@dataclass(frozen=True)
class Measurement(Document):
    groups: Annotated[tuple[Counts, ...], Field(serialization_alias="points")] = ()
    problem: Hidden[str | None] = None
    """Why these counts cannot show constant time."""
    wrong_result: Hidden[str | None] = None

    @computed_field
    @property
    def runs(self) -> int:
        return sum(len(group.cycles) for group in self.groups)

    @property
    def cycles(self) -> NDArray[np.int64]:
        """The cycles of the runs whose point was not refused."""
        accepted = [group.cycles for group in self.groups if not group.refused]
        return np.concatenate(accepted) if accepted else np.empty(0, np.int64)

    @computed_field
    @property
    def spread(self) -> int:
        """The most cycles by which secrets changed a run."""
        return max((int(np.ptp(group.cycles)) for group in self.groups if group.varies), default=0)

    @property
    def summary(self) -> str:
        low, high = self.min_cycles, self.max_cycles
        if low is None:
            return "no count"
        span = f"{low:,} cycles" if low == high else f"{low:,} to {high:,} cycles"
        text = f"{span} in {len(self.cycles):,} runs"
        if self.spread:
            text += f"; key and seed change it by up to {self.spread:,}"
        elif any(np.ptp(group.cycles) for group in self.groups):
            text += "; repeats of one input differ as much as keys do"
        elif low != high:
            text += "; only the public point changes it"
        refused = self.runs - len(self.cycles)
        return text + (f"; {refused} more were refused for their point" if refused else "")

    @computed_field
    @property
    def min_cycles(self) -> int | None:
        return int(self.cycles.min()) if len(self.cycles) else None

    @computed_field
    @property
    def max_cycles(self) -> int | None:
        return int(self.cycles.max()) if len(self.cycles) else None


def refused_point(replies: Replies) -> bool:
    return bool(np.isin(replies.status, (*BAD_POINT, Status.REFUSED)).all())


def unfinished(replies: Replies) -> str | None:
    """Why a run gave no output, unless its point was refused."""
    # Outside code may refuse some keys too, such as zero.
    lacking = replies.status[~replies.has_output & (replies.status != Status.REFUSED)]
    if len(lacking) and not refused_point(replies):
        return f"a run gave no output: {checks.reason(int(lacking[0]))}"
    return None


def measure(rig: Rig, groups: list[PointGroup], progress: Progress) -> Measurement:
    counted: list[Counts] = []
    problem = wrong_result = unsound = None
    was_right = False
    for done, (name, inputs) in enumerate(groups):
        progress("Counting cycles", done, len(groups))
        try:
            replies = rig.run(inputs)
        except SimulationError as error:
            problem = str(error)
            break
        if problem := unfinished(replies):
            break
        if (replies.cycles <= 0).any():
            problem = "the scope did not count the trigger's cycles (a Nano cannot)"
            break
        try:
            checks.check_outputs(rig.firmware.operation, inputs, replies)
        except RigError as error:
            wrong_result = wrong_result or str(error)
            # What the code uses as its key would then be neither varied nor traced.
            if checks.are_swapped(rig.firmware.operation, inputs, replies.outputs):
                problem = checks.SWAPPED
                break
        if rig.firmware.operation.is_checked:
            was_right = was_right or _is_right(rig.firmware.operation, inputs, replies)
        elif not (was_right or unsound) and replies.has_output[-1]:
            unsound = why_unsound(rig, inputs[-1:])
            was_right = unsound is None
        varies = _varies(rig, inputs, replies.cycles)
        counted.append(
            Counts(name, inputs.points[0].tobytes(), replies.cycles, refused_point(replies), varies)
        )
    progress("Counting cycles", len(groups), len(groups))
    if all(group.refused for group in counted):
        problem = problem or "the firmware refused every point"
    if not was_right:
        problem = (
            problem or unsound or "no run gave a right result, so the code that matters may never have run"
        )
    return Measurement(tuple(counted), problem, wrong_result)


def _is_right(operation: Operation, inputs: Inputs, replies: Replies) -> bool:
    """Whether a run with a random key has the right output. Code that does nothing gets zero right too."""
    runs, outputs = inputs[EDGE_RUNS:], replies.outputs[EDGE_RUNS:]
    are_right = (operation.reference(runs.keys, runs.points) == outputs).all(axis=1)
    return bool((are_right & outputs.any(axis=1) & operation.has_reference(runs.points)).any())


def _varies(rig: Rig, inputs: Inputs, cycles: NDArray[np.int64]) -> bool:
    if rig.abilities.repeatable or not np.ptp(cycles):
        return bool(np.ptp(cycles))
    extremes = np.tile([cycles.argmin(), cycles.argmax()], REPEATS)
    again = rig.run(inputs[extremes]).cycles
    return bool(again[0::2].max() < again[1::2].min())
