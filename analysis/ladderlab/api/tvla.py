"""`cw tvla`."""

from ladderlab.assessments.calibration.placing import load_cycles
from ladderlab.assessments.named.run import assess as assess_named
from ladderlab.assessments.named.run import waived_checks
from ladderlab.assessments.tvla.result import TvlaResult
from ladderlab.assessments.tvla.run import Tvla
from ladderlab.assessments.waivers import load_waivers
from ladderlab.campaign.cluster import Cluster
from ladderlab.campaign.workers import open_workers
from ladderlab.core.arguments import PathLike, user_path
from ladderlab.core.operation import Value
from ladderlab.core.progress import Progress
from ladderlab.core.window import Span
from ladderlab.firmware.image import Firmware
from ladderlab.store import Capture, open_capture


def tvla(
    capture: PathLike | Capture | None = None,
    *,
    order: int = 1,
    control: PathLike | Capture | None = None,
    waivers: PathLike | None = None,
    calibration: PathLike | None = None,
    engine: str = "native",
    firmware: Firmware | None = None,
    target: PathLike | None = None,
    curve: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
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
    checkpoint: PathLike | None = None,
    jobs: int | None = None,
    cluster: str | Cluster | None = None,
    progress: Progress | None = None,
    partition: str | None = None,
    bivariate: bool = False,
) -> TvlaResult:
    """Test whether a fixed and a random group of traces differ, by Welch's t at each sample.

    Give a `capture`, or the options of `ladderlab.capture`: then traces are accumulated as they are made,
    and none is stored. `checkpoint` names a file through which such a run can be stopped and resumed.

    `.leaks` is False only if a control, the same test with the randomness frozen, did find a leak. It is
    run here where that is possible; otherwise give its capture as `control`. `order=2` computes both orders
    in one pass: `.at_order(1)` is the other result.

    `partition` sorts by a named value instead: steps by the "swap" that they executed, or traces by
    "key-byte:N". Keys are then random, and a capture needs its secret/ folder. The control of the swap is the
    same firmware with the plain swap. `bivariate=True` also tests each pair of samples, by default within a
    step and by its swap. docs/named-values.md has the details and the limits.

    The source lines of measured leaks follow the alignment that `ladderlab.calibrate` left in the capture.
    Without one, they follow the delay and the wait cycles in `calibration`, a file that it wrote.
    """
    options = locals()
    is_named = partition is not None or bivariate
    checks = waived_checks(partition, bivariate) if is_named else ("tvla",)
    test = Tvla(
        order,
        [each for each in load_waivers(waivers) if each.check in checks],
        engine,
        load_cycles(calibration),
    )
    tested, frozen = (None if each is None else open_capture(each) for each in (capture, control))
    with open_workers(jobs, cluster, progress) as workers:
        if is_named:
            return assess_named(test, tested, frozen, options, workers)
        return test.assess(tested, frozen, user_path(checkpoint), options, workers)
