"""`cw tvla`."""

from __future__ import annotations

from numbers import Integral
from pathlib import Path
from typing import Any

from ladderlab.api._arguments import choose_firmware, given
from ladderlab.assessments.tvla import libraries
from ladderlab.assessments.tvla.accumulate import check_order
from ladderlab.assessments.tvla.checkpoint import Checkpoint
from ladderlab.assessments.tvla.result import TvlaResult
from ladderlab.assessments.tvla.run import Request, assess_capture, assess_rig
from ladderlab.assessments.waivers import load_waivers
from ladderlab.campaign.cluster import Cluster, open_cluster, scope_for
from ladderlab.campaign.plan import DEFAULT_KIND, Plan
from ladderlab.campaign.windows import choose_window
from ladderlab.core.arguments import PathLike, thread_count
from ladderlab.core.errors import InputError
from ladderlab.core.libraries import import_library
from ladderlab.core.operation import Value
from ladderlab.core.progress import Progress, no_progress
from ladderlab.core.window import Span
from ladderlab.firmware.image import Firmware
from ladderlab.rigs import chosen_scope, open_rig
from ladderlab.store import Capture, open_capture

DEFAULT_TRACES = 2000
MAX_TRACES = 2**32 - 1


def tvla(
    capture: PathLike | Capture | None = None,
    *,
    order: int = 1,
    control: PathLike | Capture | None = None,
    waivers: PathLike | None = None,
    engine: str = "native",
    firmware: Firmware | None = None,
    target: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
    traces: int | None = None,
    inputs: str | None = None,
    steps: Span | None = None,
    cycles: Span | None = None,
    key: Value | None = None,
    point: Value | None = None,
    seed: int | None = None,
    frozen_rng: bool = False,
    scope: str = "auto",
    timing: str | None = None,
    noise: float | None = None,
    jitter: float | None = None,
    samples_per_cycle: int | None = None,
    serial: str | None = None,
    gain: float | None = None,
    checkpoint: PathLike | None = None,
    jobs: int | None = None,
    cluster: str | Cluster | None = None,
    progress: Progress | None = None,
) -> TvlaResult:
    """Test whether a fixed and a random group of traces differ, by Welch's t at each sample.

    Give a `capture`, or the options of `ladderlab.capture`: then traces are accumulated as they are made,
    and none is stored. `checkpoint` names a file through which such a run can be stopped and resumed.

    `.leaks` is False only if a control, the same test with the randomness frozen, did find a leak. It is
    run here where that is possible; otherwise give its capture as `control`. `order=2` computes both orders
    in one pass: `.at_order(1)` is the other result.
    """
    check_order(order)
    chosen_scope(scope)
    _check_engine(engine, capture)
    settings = given(timing=timing, noise=noise, jitter=jitter, samples_per_cycle=samples_per_cycle)
    settings |= given(serial=serial, gain=gain)
    common: dict[str, Any] = {
        "order": int(order),
        "control": None if control is None else open_capture(control),
        "waivers": load_waivers(waivers, "tvla"),
        "jobs": thread_count(jobs),
        "progress": progress or no_progress,
        "engine": engine,
    }

    if capture is not None:
        if firmware is not None:
            raise InputError("a capture has its own firmware: give either a capture, or firmware to run")
        recording = given(
            target=target,
            variant=variant,
            validate=validate or None,
            traces=traces,
            inputs=inputs,
            steps=steps,
        )
        recording |= (
            given(
                cycles=cycles,
                key=key,
                point=point,
                seed=seed,
                frozen_rng=frozen_rng or None,
                checkpoint=checkpoint,
            )
            | settings
        )
        if recording:
            flag = "--" + next(iter(recording)).replace("_", "-")
            raise InputError(f"{flag} is for recording new traces: give either a capture, or {flag}")
        stored = open_capture(capture)
        with open_cluster(cluster, jobs) as workers:
            on_board = scope == "hardware" and stored.origin == "measured"
            return assess_capture(stored, on_board, Request(**common, cluster=workers))

    traces = DEFAULT_TRACES if traces is None else traces
    if not (isinstance(traces, Integral) and 1 <= traces <= MAX_TRACES):
        raise InputError(f"--traces must be a whole number from 1 to {MAX_TRACES:,}, not {traces}")
    saved = None if checkpoint is None else Checkpoint(Path(checkpoint).expanduser())
    plan = Plan(
        inputs or DEFAULT_KIND, saved.seed if saved and seed is None else seed, key, point, frozen_rng
    )
    if not plan.kind.startswith("fixed-vs-random"):
        raise InputError(f"--inputs {inputs} has one group: use fixed-vs-random-point or fixed-vs-random-key")
    scope = scope_for(cluster, scope)
    firmware = choose_firmware(firmware, target, variant, validate, scope, serial)
    window = choose_window(firmware, steps, cycles, timing)
    with (
        open_rig(firmware, scope, **settings, jobs=jobs) as rig,
        open_cluster(cluster, jobs) as workers,
    ):
        try:
            return assess_rig(rig, plan, window, int(traces), saved, Request(**common, cluster=workers))
        except KeyboardInterrupt as stop:
            if saved is not None:
                stop.add_note(
                    f"{saved.traces:,} traces are in {saved.path}. The same command goes on from there."
                )
            raise


def _check_engine(engine: str, capture: object) -> None:
    if engine not in libraries.ENGINES:
        raise InputError(f"unknown --engine {engine!r}: choose from {', '.join(libraries.ENGINES)}")
    if engine != "native":
        if capture is None:
            raise InputError(
                f"--engine {engine} reads stored traces: run `cw capture` first, and name its folder"
            )
        import_library(engine)
