"""`cw capture`."""

from ladderlab.campaign.capturing import capture_into
from ladderlab.campaign.challenge import Challenge, make_challenge
from ladderlab.campaign.cluster import Cluster
from ladderlab.campaign.workers import open_workers
from ladderlab.core.arguments import PathLike, user_path
from ladderlab.core.operation import Value
from ladderlab.core.progress import Progress
from ladderlab.core.window import Span
from ladderlab.firmware.image import Firmware
from ladderlab.store import Capture


def capture(
    *,
    firmware: Firmware | None = None,
    target: PathLike | None = None,
    curve: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
    out: PathLike | None = None,
    resume: bool = False,
    traces: int | None = None,
    inputs: str | None = None,
    steps: Span | None = None,
    cycles: Span | None = None,
    during: str | None = None,
    slice: Span | None = None,
    key: Value | None = None,
    point: Value | None = None,
    seed: int | None = None,
    frozen_rng: bool = False,
    scope: str = "auto",
    timing: str | None = None,
    model: PathLike | None = None,
    noise: float | None = None,
    jitter: float | None = None,
    samples_per_cycle: int | None = None,
    keep_ram: bool = False,
    serial: str | None = None,
    gain: float | None = None,
    phase: float | str | None = None,
    jobs: int | None = None,
    cluster: str | Cluster | None = None,
    progress: Progress | None = None,
) -> Capture:
    """Record traces into the new folder `out`, or into a new one in captures/, and open them.

    The default is 2,000 traces (fewer where they would pass 200 MB) of steps 0:8, fixed-vs-random-point.
    `cycles` is a window counted from the start of the run, in place of `steps`. So is `during`: "NAME:N" is
    the Nth call of a function, and "NAME" its first.
    `slice` keeps only the same cycles of each of the `steps`: "A:B" from a step's start, or "swap". A Husky
    takes them all in one run, and other scopes refuse.
    `model` is the simulator's power model: "fitted", "classic" or a TOML file. The capture keeps a copy.
    With `keep_ram`, the simulator keeps its RAM from run to run, as a board does. Such a capture is made on
    one thread, and cannot be resumed.
    With `resume`, an unfinished capture goes on as it was started; options may be repeated but not changed.
    """
    options = locals()
    with open_workers(jobs, cluster, progress) as workers:
        return capture_into(user_path(out), options, workers, resume=resume)


def challenge(
    students: int,
    *,
    firmware: Firmware | None = None,
    target: PathLike | None = None,
    curve: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
    out: PathLike | None = None,
    answers: PathLike | None = None,
    resume: bool = False,
    traces: int | None = None,
    inputs: str | None = None,
    steps: Span | None = None,
    cycles: Span | None = None,
    during: str | None = None,
    slice: Span | None = None,
    point: Value | None = None,
    frozen_rng: bool = False,
    scope: str = "auto",
    timing: str | None = None,
    model: PathLike | None = None,
    noise: float | None = None,
    jitter: float | None = None,
    samples_per_cycle: int | None = None,
    keep_ram: bool = False,
    serial: str | None = None,
    gain: float | None = None,
    phase: float | str | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Challenge:
    """A capture without secrets for each student, in `out`. The keys go to `answers`, or `OUT-answers`.

    The default is one trace of all steps, on a random point.
    """
    options = locals()
    with open_workers(jobs, None, progress) as workers:
        return make_challenge(students, user_path(out), user_path(answers), options, workers)
