"""The constant-time check as an assessment."""

from collections.abc import Sequence
from dataclasses import replace

from ladderlab.assessments.assessment import Assessment
from ladderlab.assessments.effort import Effort
from ladderlab.assessments.result import Result
from ladderlab.assessments.timing.caveats import caveats
from ladderlab.assessments.timing.inputs import make_groups
from ladderlab.assessments.timing.measured import Measurement, measure
from ladderlab.assessments.timing.result import TimingResult, judge
from ladderlab.assessments.timing.traced import trace
from ladderlab.assessments.waivers import Waiver
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.soundness import unread_key
from ladderlab.campaign.workers import Workers
from ladderlab.core.arguments import whole_number
from ladderlab.core.errors import warn
from ladderlab.rigs.sim.generator import stand_in_cycles
from ladderlab.rigs.sim.simulator import Simulator

DEFAULT_RUNS = 128
MAX_RUNS = 100_000


def check_timing(setup: Setup, runs: int, waivers: Sequence[Waiver], workers: Workers) -> TimingResult:
    """Trace the secrets on the simulator, and count the cycles of so many runs on the rig of `setup`."""
    firmware, groups = setup.image, make_groups(setup.plan, whole_number("runs", runs, 1, MAX_RUNS))
    with setup.open_rig(workers.threads) as rig:
        simulator = Simulator(firmware, setup.timing, workers.threads)
        traced = trace(simulator, groups, workers.progress)
        # Firmware that crashes or hangs would only do so again, and many times over.
        measured = Measurement() if traced.crashed else measure(rig, groups, workers.progress)
    findings, problem = judge(firmware, measured, traced, list(waivers)), traced.problem or measured.problem
    if problem and not traced.crashed:
        problem = unread_key(firmware) or problem
    uncovered = [] if problem or any(it.waived is None for it in findings) else caveats(simulator)
    for text in filter(None, [measured.wrong_result, *uncovered]):
        warn(text)
    return TimingResult(
        origin=rig.origin,
        firmware=firmware,
        timing=simulator.timing,
        seed=setup.plan.seed,
        findings=findings,
        declassified=traced.declassified,
        measured=measured,
        traced_runs=traced.runs,
        problem=problem,
        caveats=tuple(uncovered),
        code=traced.reach,
        generator_cycles=stand_in_cycles(firmware, setup.timing, groups[0].inputs[-1:])
        if measured.runs
        else None,
        _setup=setup,
        _marked_output=traced.marked_output,
    )


class Timing(Assessment):
    name, title, rank = "timing", "Timing", 10

    def setup_at(self, base: Setup, effort: Effort) -> Setup:
        return base.changed(inputs="random-point", traces=effort.timing_runs)

    def run(self, setup: Setup, workers: Workers) -> Result:
        runs = setup.traces or DEFAULT_RUNS
        found = check_timing(setup, runs, (), workers)
        repeat = setup.command("timing", only=("seed", "scope", "serial"), runs=runs)
        return replace(found._result, plots=[("Cycle counts", found)], command=repeat)


ASSESSMENTS = (Timing(),)
