"""`cw timing`."""

from ladderlab.assessments.timing.assessment import DEFAULT_RUNS, check_timing
from ladderlab.assessments.timing.result import TimingResult
from ladderlab.assessments.waivers import load_waivers
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import open_workers
from ladderlab.core.arguments import PathLike
from ladderlab.core.progress import Progress
from ladderlab.firmware.image import Firmware


def timing(
    *,
    firmware: Firmware | None = None,
    target: PathLike | None = None,
    curve: str | None = None,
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
    """Check that a run's cycles, branches and addresses depend on neither the key nor the seed.

    Cycles are counted on the rig, for `runs` random and edge-case inputs, rounded up to a multiple of 16.
    Secrets are traced on the simulator, also along the sides of branches that no input took, and `.code` says
    how much that covered. `.constant_time` is None if a run did not finish, or none gave a right result.
    """
    setup = Setup.choose({**locals(), "inputs": "random-point"})
    with open_workers(jobs, None, progress) as workers:
        return check_timing(setup, runs, load_waivers(waivers, "timing"), workers)
