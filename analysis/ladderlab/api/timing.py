"""`cw timing`."""

from __future__ import annotations

import warnings
from numbers import Integral
from typing import TYPE_CHECKING

from ladderlab.api._arguments import choose_firmware
from ladderlab.assessments.timing.caveats import caveats
from ladderlab.assessments.timing.inputs import make_groups
from ladderlab.assessments.timing.measured import Measurement, measure
from ladderlab.assessments.timing.result import TimingResult, judge
from ladderlab.assessments.timing.traced import trace
from ladderlab.assessments.waivers import load_waivers
from ladderlab.campaign.plan import Plan
from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import InputError, LadderlabWarning
from ladderlab.core.progress import Progress, no_progress
from ladderlab.rigs import open_rig
from ladderlab.rigs.sim.simulator import Simulator

if TYPE_CHECKING:
    from ladderlab.firmware.image import Firmware

DEFAULT_RUNS = 128
MAX_RUNS = 100_000


def timing(
    *,
    firmware: Firmware | None = None,
    target: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
    runs: int = DEFAULT_RUNS,
    waivers: PathLike | None = None,
    seed: int | None = None,
    scope: str = "auto",
    serial: str | None = None,
    timing: str | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> TimingResult:
    """Check that X25519's cycles, branches and addresses depend on neither the key nor the seed.

    Cycles are counted on the rig, for `runs` random and edge-case inputs, rounded up to a multiple of 16.
    Secrets are traced on the simulator. `.constant_time` is None if a run did not finish. A wrong X25519
    result is a warning, and the check goes on.
    """
    if not (isinstance(runs, Integral) and 1 <= runs <= MAX_RUNS):
        raise InputError(f"--runs must be a whole number from 1 to {MAX_RUNS:,}, not {runs}")
    plan, reviewed = Plan("random-point", seed), load_waivers(waivers, "timing")
    chosen, groups = (
        choose_firmware(firmware, target, variant, validate, scope, serial),
        make_groups(plan, int(runs)),
    )
    with open_rig(chosen, scope, serial=serial, timing=timing, jobs=jobs) as rig:
        simulator = Simulator(chosen, timing, jobs)
        traced = trace(simulator, groups, progress or no_progress)
        # Firmware that crashes or hangs would only do so again, and many times over.
        measured = Measurement() if traced.crashed else measure(rig, groups, progress or no_progress)
    findings, problem = judge(chosen, measured, traced, reviewed), traced.problem or measured.problem
    uncovered = [] if problem or any(it.waived is None for it in findings) else caveats(simulator)
    for text in filter(None, [measured.wrong_result, *uncovered]):
        warnings.warn(text, LadderlabWarning, stacklevel=2)
    return TimingResult(
        origin=rig.origin,
        firmware=chosen,
        timing=simulator.timing,
        seed=plan.seed,
        findings=findings,
        declassified=traced.declassified,
        measured=measured,
        traced_runs=traced.runs,
        problem=problem,
        caveats=tuple(uncovered),
    )
