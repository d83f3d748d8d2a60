"""A victim and a clone on any rig, behind the interface of `attacks/chosen/bench.py`.

One device plays both, since a clone differs from its victim only in the key.
"""

from dataclasses import replace

import numpy as np

from ladderlab.assessments.key_recovery.blinding import swaps_of
from ladderlab.assessments.key_recovery.make_view import clone_on
from ladderlab.attacks.chosen.bench import Bench, Traces
from ladderlab.attacks.glitch.bench import CannotAimError
from ladderlab.campaign import checks
from ladderlab.campaign.plan import FROZEN_SEED, Plan
from ladderlab.core.arrays import Mask, Rows, as_rows
from ladderlab.core.progress import Progress
from ladderlab.core.window import Window
from ladderlab.firmware.protocol import Status
from ladderlab.rigs.base import Inputs, Replies, Rig

_REFUSALS = [status for status in Status if status.is_refusal]


class RigClone:
    def __init__(self, rig: Rig) -> None:
        self._rig, self._record = rig, clone_on(rig).record

    def traces(self, keys: Rows, points: Rows, seeds: Rows, step: int) -> Traces:
        return self._record(keys, points, step, step + 1, seeds)

    def outputs(self, keys: Rows, points: Rows, seeds: Rows) -> list[bytes | None]:
        return _outputs(self._rig, Inputs(keys, points, seeds, seeds))

    def swaps(self, keys: Rows, seeds: Rows) -> Mask:
        firmware = self._rig.firmware
        points = as_rows([firmware.operation.base_point] * len(keys))
        if (swaps := swaps_of(firmware, Inputs(keys, points, seeds, seeds))) is None:
            raise CannotAimError("the swaps that it executes are not known, so a clone can teach nothing")
        return swaps


class RigVictim:
    """The fixed key of a plan, with the plan's next seed in each run."""

    def __init__(self, rig: Rig, plan: Plan) -> None:
        self._rig, self._plan, self._runs = rig, plan, 0

    def traces(self, points: Rows, step: int) -> tuple[Traces, Mask]:
        runs = self._next_runs(points)
        traces, replies = self._rig.record(runs, Window(step, step + 1))
        return traces, _accepted(runs, replies)

    def output(self, point: bytes) -> bytes | None:
        return _outputs(self._rig, self._next_runs(as_rows([point])))[0]

    def _next_runs(self, points: Rows) -> Inputs:
        self._runs += len(points)
        return replace(self._plan.inputs(self._runs - len(points), self._runs)[0], points=points)


def bench_on(rig: Rig, plan: Plan, progress: Progress) -> Bench:
    """The attacker's side, once the firmware is seen to work: to refuse every point is no defence."""
    checks.check_whole_runs(rig, plan.inputs(0, 1)[0])
    operation, ladder = rig.firmware.operation, rig.firmware.ladder
    assert ladder is not None
    return Bench(operation, ladder, RigClone(rig), progress, FROZEN_SEED if plan.frozen_rng else None)


def _accepted(runs: Inputs, replies: Replies) -> Mask:
    """Which runs were not refused. Any other failure is an error."""
    refused = np.isin(replies.status, _REFUSALS)
    checks.require_accepted(
        runs, replace(replies, status=np.where(refused, np.uint8(Status.OK), replies.status))
    )
    return ~refused


def _outputs(rig: Rig, runs: Inputs) -> list[bytes | None]:
    replies = rig.run(runs)
    rows = zip(replies.outputs, _accepted(runs, replies), strict=True)
    return [row.tobytes() if is_accepted else None for row, is_accepted in rows]
