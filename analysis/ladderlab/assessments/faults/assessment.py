"""The fault campaign as an assessment. Its control is the same campaign on `base`."""

from dataclasses import replace

from ladderlab.assessments.assessment import Assessment, Excuse
from ladderlab.assessments.control import twin_of
from ladderlab.assessments.effort import Effort
from ladderlab.assessments.faults.campaign import run_campaign
from ladderlab.assessments.faults.result import KINDS, FaultResult
from ladderlab.assessments.result import Result
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.arguments import one_of, whole_number

DEFAULT_FAULTS = 1000
MAX_FAULTS = 1_000_000


def inject_faults(setup: Setup, faults: int, kind: str | None, workers: Workers) -> FaultResult:
    """So many runs with a fault of this kind, or of each in turn.

    Skips are also aimed at two steps. If no fault gives a wrong output, `base` gets them too.
    """
    count, kinds = (
        whole_number("faults", faults, 1, MAX_FAULTS),
        KINDS if kind is None else [one_of("kind", kind, KINDS)],
    )
    found = run_campaign(setup, kinds, count, workers)
    # A board that was restored from a capture has no sources from which to build the control.
    if found.escaped or not setup.image.target.folders:
        return found
    twin = replace(twin_of(setup, "unprotected"), window=None)
    return replace(found, _control=run_campaign(twin, kinds, count, workers))


class Faults(Assessment):
    name, title, group = "fault", "Faults", "Faults"
    # A key takes many faulted runs, each set against the right output.
    needs_static_key = True
    takes_call = True

    def why_not(self, base: Setup) -> Excuse | None:
        return (
            None
            if base.sees_inside
            else Excuse("needs the simulator", "a report glitches no board: see `cw fault --scope hardware`")
        )

    def setup_at(self, base: Setup, effort: Effort) -> Setup:
        return base.changed(inputs="fixed", traces=effort.faults)

    def run(self, setup: Setup, workers: Workers) -> Result:
        faults = setup.traces or DEFAULT_FAULTS
        found = inject_faults(setup, faults, None, workers)
        repeat = setup.command("fault", only=("seed", "during"), faults=faults)
        return replace(found._result, plots=[("Outcomes by the time of the fault", found)], command=repeat)


ASSESSMENTS = (Faults(),)
