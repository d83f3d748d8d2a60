"""`cw snr`."""

from ladderlab.assessments.named.snr import SnrResult, measure_snr
from ladderlab.assessments.named.values import named_value
from ladderlab.campaign.workers import open_workers
from ladderlab.core.arguments import PathLike
from ladderlab.core.operation import Value
from ladderlab.core.progress import Progress
from ladderlab.core.window import Span
from ladderlab.firmware.image import Firmware
from ladderlab.store import Capture, open_capture


def snr(
    capture: PathLike | Capture | None = None,
    *,
    partition: str | None = None,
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
    serial: str | None = None,
    gain: float | None = None,
    phase: float | str | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> SnrResult:
    """The signal-to-noise ratio of a named value in each sample: "swap", or "key-byte:N".

    Give a `capture` that has its secret/ folder, or the options of `ladderlab.capture`: then each run gets a
    random key, and no trace is stored. For the swap the steps of the window are pooled, and `.snr` has the
    samples of one step. A key byte has a class for each of its values, and takes up to 131,072 samples.
    The default is the swap, or on outside code the byte that a simulated trace of the window shows best.

    The ratio shows where a value leaks, and how much. It is blind to a masked value and has no control, so a
    small one is no verdict: `ladderlab.tvla` gives those. `ladderlab.signal.snr` takes any arrays and labels.
    """
    options = locals()
    value = None if partition is None else named_value(partition)
    stored = None if capture is None else open_capture(capture)
    with open_workers(jobs, None, progress) as workers:
        return measure_snr(value, stored, options, workers)
