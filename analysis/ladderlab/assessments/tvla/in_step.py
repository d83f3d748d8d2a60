"""Notices runs that are out of step, and lines them up by program counter where the simulator made them.

Timing that varies smears a leak over many samples, and a frozen control does not suffer from it.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from ladderlab._engine import Moments
from ladderlab.assessments.place import Place
from ladderlab.assessments.tvla.sources import CaptureSource, RigSource, TraceSource, sets_of
from ladderlab.campaign.cluster_rig import PackedRig
from ladderlab.campaign.plan import Plan, readable_plan
from ladderlab.campaign.setup import Setup
from ladderlab.core.errors import InputError, LadderlabError
from ladderlab.core.wording import option
from ladderlab.rigs.base import Inputs, Rig
from ladderlab.rigs.sim.aligned import AlignedRig, Lineup
from ladderlab.rigs.sim.columns import Astray
from ladderlab.rigs.sim.kept import calls_keep_time
from ladderlab.rigs.sim.preflight import keeps_in_step
from ladderlab.rigs.sim.rig import SimulatedRig
from ladderlab.store import Capture

_PROBES = 32
"""So many runs are compared. A path that one run in ten takes is missed once in thirty tests."""
OUT_OF_STEP = "the runs fall out of step, which can hide a leak from this test"
_STORED_SHARE = 0.9
"""Stored traces are lined up only if the probe runs have this share of their columns within them."""
_BATCH = 32


@dataclass(frozen=True)
class Steadiness:
    """Whether a test's runs are in step, and what was done about it if they are not."""

    lineup: Lineup | None = None
    doubt: str | None = None
    """Why a leak could hide in the runs' timing."""
    lacks_counters: bool = False
    """Whether the doubt is only that the program counters of these runs are not known."""
    by_samples: bool = False

    @property
    def aligned(self) -> str | None:
        """What the runs were aligned by, if they were."""
        return "samples" if self.by_samples else "program counter" if self.lineup else None


def _probes(plan: Plan) -> Inputs:
    """The first runs of a plan, with one of each group in front."""
    inputs, groups = plan.inputs(0, _PROBES)
    firsts = [int(np.argmax(groups == group)) for group in (0, 1)]
    return inputs[np.array(list(dict.fromkeys([*firsts, *range(len(inputs))])))]


def is_out_of_step(setup: Setup) -> bool:
    """Whether the firmware's runs part within the window. A board may run code that the simulator cannot."""
    with suppress(LadderlabError):
        if setup.firmware and setup.window:
            runs = setup.firmware, _probes(setup.plan), setup.window, setup.timing
            return not keeps_in_step(*runs) or (setup.keeps_ram and not calls_keep_time(*runs))
    return False


def steadiness(setup: Setup, rig: Rig | None, plan: Plan | None) -> Steadiness:
    """`rig` and `plan` must give the very runs of `setup`, if they are to be lined up."""
    if not is_out_of_step(setup):
        return Steadiness()
    if setup.window and setup.window.slice:
        return Steadiness(doubt=f"{OUT_OF_STEP}, and slices cannot be aligned: drop {option('slice')}")
    if (
        not isinstance(rig, SimulatedRig)
        or plan is None
        or not setup.repeatable
        or setup.reported.get("jitter")
    ):
        return Steadiness(doubt=f"{OUT_OF_STEP}: see `cw timing`", lacks_counters=True)
    assert setup.window is not None
    lineup = Lineup.fit(rig, _probes(plan), setup.window, to_the_end=setup.spans_run)
    if isinstance(lineup, Astray):
        return Steadiness(doubt=cannot_align(setup, lineup))
    return Steadiness(lineup, lineup.columns.astray and cannot_align(setup, lineup.columns.astray))


def cannot_align(setup: Setup, astray: Astray) -> str:
    place = Place.at(setup.image.program.locate(astray.address))
    return f"{OUT_OF_STEP}, and they cannot be aligned, since {astray.why} ({place})"


def on_rig(setup: Setup, rig: Rig, lineup: Lineup | None, jobs: int) -> RigSource:
    """The source of the runs of `setup`, lined up if there is a lineup."""
    if lineup is None:
        return RigSource.of(rig, setup, jobs)
    assert isinstance(rig, SimulatedRig)
    return _AlignedRuns.of(AlignedRig(rig, lineup), setup, jobs)


class _AlignedRuns(RigSource):
    rig: AlignedRig

    def for_workers(self) -> Callable[[], TraceSource]:
        return partial(_open_aligned, PackedRig.pack(self.rig.inner, self.window), self.rig.lineup, self.plan)


def _open_aligned(packed: PackedRig, lineup: Lineup, plan: Plan) -> TraceSource:
    rig = packed.open()
    assert isinstance(rig, SimulatedRig)
    return _AlignedRuns(AlignedRig(rig, lineup), plan, lineup.window, 1)


def on_capture(source: CaptureSource, setup: Setup, jobs: int) -> tuple[TraceSource, Steadiness]:
    """The stored traces, lined up if they need it and their `secret/` says what each run was given."""
    capture = source.capture
    if not (setup.repeatable and setup.rig and setup.firmware):
        return source, steadiness(setup, None, None)
    rig, plan = setup.rig.simulator(setup.image, jobs), readable_plan(capture)
    found = steadiness(setup, rig, plan)
    if found.lineup is None or plan is None:
        return source, found
    aligned = _AlignedCapture(capture, rig, plan, found.lineup)
    cycles = found.lineup.columns.cycles - aligned.start
    if np.mean((cycles >= 0) & (cycles < source.samples // found.lineup.usual.shape[1])) < _STORED_SHARE:
        return source, Steadiness(doubt=f"{OUT_OF_STEP}, and the stored window holds other code in each")
    return aligned, found


class _AlignedCapture:
    def __init__(self, capture: Capture, rig: SimulatedRig, plan: Plan, lineup: Lineup) -> None:
        self._capture, self._rig, self._plan, self._lineup = capture, rig, plan, lineup
        self.samples, self.batch = lineup.usual.size, _BATCH
        self.start = lineup.window.start if lineup.window.unit == "cycles" else 0

    def add(self, moments: Moments, start: int, stop: int) -> None:
        inputs, groups = self._plan.inputs(start, stop)
        rows = self._lineup.rows(self._rig.simulator, inputs, self._capture.traces[start:stop], self.start)
        moments.update(rows, sets_of(groups, start, len(moments.counts)))

    def for_workers(self) -> Callable[[], TraceSource]:
        raise InputError(
            f"the runs of {self._capture.path} are out of step, and are lined up on this machine only: "
            f"drop {option('cluster')}"
        )
