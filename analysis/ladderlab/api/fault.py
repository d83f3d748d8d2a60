"""`cw fault`."""

from ladderlab.assessments.faults.assessment import DEFAULT_FAULTS, inject_faults
from ladderlab.assessments.faults.result import FaultResult
from ladderlab.assessments.glitches.campaign import glitch_board
from ladderlab.campaign.cluster import Cluster
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import open_workers
from ladderlab.core.arguments import PathLike, refuse
from ladderlab.core.operation import Value
from ladderlab.core.progress import Progress
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.glitch import GlitchRequest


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
    scope: str = "sim",
    serial: str | None = None,
    glitch: str | None = None,
    glitch_width: float | None = None,
    glitch_offset: float | None = None,
    glitch_repeat: int | None = None,
    crowbar: str | None = None,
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

    Only with `scope="hardware"`, a board is glitched instead. `glitch` is "clock" or "voltage", and `crowbar`
    is "low", "high" or "both". A sweep chooses `glitch_width` and `glitch_offset` where they are not given.
    The result then also has `.glitch`, the setting, and `.sweep`.
    """
    options = {**locals(), "inputs": "fixed"}
    if asked := GlitchRequest.among(options):
        refuse({"kind": kind}, "is for the simulator: nobody can choose what a glitch does to a chip")
    setup = Setup.choose(options | {"scope": "hardware" if asked else "sim"})
    with open_workers(jobs, cluster, progress) as workers:
        if asked:
            return glitch_board(setup, faults, asked, workers)
        return inject_faults(setup, faults, kind, workers)
