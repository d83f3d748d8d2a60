"""The test of the masks as an assessment."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

from ladderlab.assessments.assessment import Assessment, Excuse
from ladderlab.assessments.effort import Effort
from ladderlab.assessments.masks.bench import Bench, Calls
from ladderlab.assessments.masks.birthday import reach
from ladderlab.assessments.masks.examine import Examination
from ladderlab.assessments.masks.stages import step_marker
from ladderlab.assessments.masks.survey import DEVICES, Survey
from ladderlab.assessments.result import WHOLE_RUN, Coverage, Result
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.wording import flag, sentences
from ladderlab.rigs.sim.simulator import Simulator

QUICK_RUNS, RUNS = 1536, 4096
"""The runs of each birthday test, which then reaches 16.6 or 19.4 bits."""
_QUICK_CALLS, _CALLS = 18, 34
"""The calls in a row. They show masks that come round after 16 or 32 calls, even if the first is special."""
_VARIED = ("key", "point", "seed")
_UNIT = "bits of entropy, or fewer"
_USUAL_JOBS = 1000
"""About so many jobs go to the simulator. The number is not known beforehand."""
_NO_LOOP = "no loop of 48 to 1,100 rounds was found that could be its ladder"
_MORE = "values in the steps are flawed too, which may have another cause"


def _bench_and_marker(setup: Setup, threads: int, tick: Callable[[], None]) -> tuple[Bench, int | None]:
    first = setup.plan.fixed_only().inputs(0, 1)[0]
    bench = Bench(Simulator(setup.image, setup.timing, threads), first, tick)
    return bench, step_marker(bench, Calls(first))


class Masks(Assessment):
    name, title, rank = "masks", "Masks", 15
    wants_whole_run = True

    def why_not(self, base: Setup) -> Excuse | None:
        if not base.sees_inside:
            return Excuse("needs the simulator", "masks are read from the simulator's RAM")
        if not base.image.variant.randomized:
            hint = f", as far as is known without {flag('rng_function')}" if base.image.own else ""
            return Excuse("no randomness", f"the firmware has no randomness{hint}")
        if not base.image.operation.is_checked and _bench_and_marker(base, 1, lambda: None)[1] is None:
            return Excuse("no ladder", f"{base.image.function} is no key agreement, and in it {_NO_LOOP}")
        return None

    def setup_at(self, base: Setup, effort: Effort) -> Setup:
        is_quick = effort.is_less_than(RUNS)
        return base.changed(inputs="fixed", traces=QUICK_RUNS if is_quick else RUNS)

    def run(self, setup: Setup, workers: Workers) -> Result:
        runs, plan, jobs = max(setup.traces or RUNS, DEVICES), setup.plan.fixed_only(), count()
        calls = _CALLS if runs >= RUNS else _QUICK_CALLS
        command = (
            f"{setup.command('check', only=('seed', 'timing'), quick=runs < RUNS)} {flag('only')} {self.name}"
        )

        def tick() -> None:
            done = next(jobs)
            workers.progress("Comparing masks", done, max(_USUAL_JOBS, done + _USUAL_JOBS // 10))

        bench, marker = _bench_and_marker(setup, workers.threads, tick)
        if marker is None:
            covered = Coverage("nothing", _VARIED)
            reason = f"The masks could not be tested {covered.phrase}. In this firmware, {_NO_LOOP}."
            return Result(
                setup, None, reason, covered, doubt=_NO_LOOP, detail="no ladder found", command=command
            )
        survey = Survey(bench, plan, marker, runs, calls)
        examination = Examination(survey)
        found = examination.findings()
        least, most = (round(reach(pick(survey.crowd_sizes)), 1) for pick in (min, max))
        covered = Coverage(WHOLE_RUN, _VARIED, (), least, _UNIT)
        weak = [flaw.bits for flaw in found.flaws if flaw.bits is not None]
        result = Result(
            setup,
            None,
            "",
            covered,
            f"{runs:,} runs, and {calls} calls in a row",
            command=command,
            figures={
                "entropy_bits": round(min(weak), 1) if weak else None,
                "reach_bits": most,
                "calls": calls,
            },
        )
        if found.flaws:
            worst = found.flaws[0]
            return replace(
                result,
                finding="leaks",
                reason=f"A flawed mask was found {covered.phrase}. In {worst.place}, {worst.text}.",
                doubt=None if found.is_complete else _MORE,
                places=[flaw.sighting for flaw in found.flaws],
                detail=f"about {worst.bits:.0f} bits" if worst.bits is not None else worst.kind,
            )
        repeated, tested = examination.frozen_repeats(), examination.tested
        seen = f"With the randomness frozen, {repeated:,} of the {tested:,} values that were tested repeat."
        fires = 0 < repeated == tested
        reason = sentences(
            f"No flawed mask was found in {result.effort} {covered.phrase}.",
            f"At the start of the first call the test reaches {most} bits." if most > least else None,
            seen,
        )
        return replace(
            result, reason=reason, control=Result(setup.frozen(), "leaks" if fires else None, seen)
        )


ASSESSMENTS = (Masks(),)
