"""`cw fault`."""

from ladderlab.assessments.faults.assessment import DEFAULT_FAULTS, inject_faults
from ladderlab.assessments.faults.result import FaultResult
from ladderlab.campaign.cluster import Cluster
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import open_workers
from ladderlab.core.arguments import PathLike
from ladderlab.core.operation import Value
from ladderlab.core.progress import Progress
from ladderlab.firmware.image import Firmware


def fault(
    *,
    firmware: Firmware | None = None,
    target: PathLike | None = None,
    curve: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
    faults: int = DEFAULT_FAULTS,
    kind: str | None = None,
    during: str | None = None,
    key: Value | None = None,
    point: Value | None = None,
    seed: int | None = None,
    timing: str | None = None,
    jobs: int | None = None,
    cluster: str | Cluster | None = None,
    progress: Progress | None = None,
) -> FaultResult:
    """Run the firmware `faults` times on the simulator, each time with one fault at a random moment.

    `kind` is skip, register or memory; by default each gets a third. The result counts the runs that were
    `.harmless`, `.detected`, `.crashed`, or gave a `.wrong_output`. It depends on `seed`, and not on `jobs`
    or `cluster`. Unless `kind` excludes skips, the instructions of two ladder steps are also skipped one by
    one, and `.aimed` has what came of that. If no wrong output escapes either way, the same faults strike
    `base` as the control of `.outcome`. With `during="NAME:N"`, all faults strike that call of a function.
    """
    setup = Setup.choose({**locals(), "inputs": "fixed"})
    with open_workers(jobs, cluster, progress) as workers:
        return inject_faults(setup, faults, kind, workers)
