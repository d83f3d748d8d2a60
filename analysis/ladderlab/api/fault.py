"""`cw fault`."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING

from ladderlab.api._arguments import choose_firmware
from ladderlab.assessments.faults.campaign import run_campaign
from ladderlab.assessments.faults.result import KINDS, FaultResult
from ladderlab.campaign.cluster import Cluster, open_cluster
from ladderlab.campaign.plan import Plan
from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import InputError
from ladderlab.core.operation import Value
from ladderlab.core.progress import Progress, no_progress
from ladderlab.rigs import open_rig

if TYPE_CHECKING:
    from ladderlab.firmware.image import Firmware

DEFAULT_FAULTS = 1000
MAX_FAULTS = 1_000_000


def fault(
    *,
    firmware: Firmware | None = None,
    target: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
    faults: int = DEFAULT_FAULTS,
    kind: str | None = None,
    key: Value | None = None,
    point: Value | None = None,
    seed: int | None = None,
    timing: str | None = None,
    jobs: int | None = None,
    cluster: str | Cluster | None = None,
    progress: Progress | None = None,
) -> FaultResult:
    """Run X25519 `faults` times on the simulator, each time with one fault at a random moment.

    `kind` is skip, register or memory; by default each gets a third. The result counts the runs that were
    `.harmless`, `.detected`, `.crashed`, or gave a `.wrong_output`. It depends on `seed`, and not on `jobs`
    or `cluster`.
    """
    if not (isinstance(faults, Integral) and 1 <= faults <= MAX_FAULTS):
        raise InputError(f"--faults must be a whole number from 1 to {MAX_FAULTS:,}, not {faults}")
    if kind is not None and kind not in KINDS:
        raise InputError(f"unknown --kind {kind!r}: choose from {', '.join(KINDS)}")
    plan, kinds = Plan("fixed", seed, key, point), KINDS if kind is None else [kind]
    chosen = choose_firmware(firmware, target, variant, validate)
    with open_rig(chosen, "sim", timing=timing, jobs=jobs) as rig, open_cluster(cluster, jobs) as workers:
        return run_campaign(rig, plan, kinds, int(faults), jobs, workers, progress or no_progress)
