"""`cw evaluate`."""

from __future__ import annotations

from collections.abc import Sequence

from ladderlab.campaign.cluster import Cluster
from ladderlab.campaign.workers import open_workers
from ladderlab.core.arguments import PathLike
from ladderlab.core.progress import Progress
from ladderlab.firmware.image import Firmware
from ladderlab.report.result import Evaluation
from ladderlab.report.run import run_evaluation


def evaluate(
    *,
    target: PathLike | Sequence[PathLike] | None = None,
    curve: str | None = None,
    variant: PathLike | Sequence[PathLike] | None = None,
    validate: bool = False,
    firmware: Firmware | Sequence[Firmware] | None = None,
    quick: bool = False,
    all_targets: bool = False,
    alone: bool = False,
    only: str | Sequence[str] | None = None,
    key_use: str = "static",
    waivers: PathLike | None = None,
    from_folder: PathLike | None = None,
    out: PathLike | None = None,
    traces: int | None = None,
    seed: int | None = None,
    scope: str = "auto",
    serial: str | None = None,
    gain: float | None = None,
    phase: float | str | None = None,
    model: PathLike | None = None,
    noise: float | None = None,
    jitter: float | None = None,
    samples_per_cycle: int | None = None,
    jobs: int | None = None,
    cluster: str | Cluster | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Run every assessment on every variant, and write report.html and report.json into the folder `out`.

    This is `ladderlab.check` for many firmwares, with their costs, and `only`, `key_use`, `waivers` and
    `traces` mean the same. `target` and `variant` narrow the rows, which are all on `curve`. `firmware` adds
    to them, or with `alone` gives the only ones. `from_folder` takes rows and traces from the captures there.
    A run that was stopped goes on from its finished cells when it is repeated.
    """
    options = locals()
    with open_workers(jobs, cluster, progress) as workers:
        return run_evaluation(options, workers)
