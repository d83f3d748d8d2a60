"""`cw calibrate`."""

from ladderlab.assessments.calibration import run
from ladderlab.assessments.calibration.result import CalibrationResult
from ladderlab.campaign.workers import open_workers
from ladderlab.core.arguments import PathLike, user_path
from ladderlab.core.progress import Progress
from ladderlab.store import Capture, open_capture


def calibrate(
    capture: PathLike | Capture | None = None,
    *,
    out: PathLike | None = None,
    target: PathLike | None = None,
    traces: int | None = None,
    seed: int | None = None,
    scope: str = "auto",
    timing: str | None = None,
    model: PathLike | None = None,
    noise: float | None = None,
    jitter: float | None = None,
    samples_per_cycle: int | None = None,
    serial: str | None = None,
    gain: float | None = None,
    phase: float | str | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> CalibrationResult:
    """Fit a power model to a board, and write it to the TOML file `out` for the keyword `model`.

    Without a `capture`, the rig runs firmware that drives each bus with random words, `traces` times (1,000
    by default). A capture must have its firmware and its `secret/`, and gives up to that many runs. Half of
    the runs are fitted, and `.explained` is the score on the others. A fit that explains next to nothing is
    a `LadderlabError`, and leaves `out` as it was.

    `timing` names the cycle rules that the traces are compared with. `model` is scored beside the target's
    default model. On the simulator, these two are also what is simulated.
    """
    options = locals()
    stored = None if capture is None else open_capture(capture)
    with open_workers(jobs, None, progress) as workers:
        return run.calibrate(stored, user_path(out), options, workers)
