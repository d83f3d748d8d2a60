"""`cw capture`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ladderlab.api._arguments import choose_firmware, given
from ladderlab.campaign import request as requests
from ladderlab.campaign.challenge import Challenge, make_challenge
from ladderlab.campaign.cluster import Cluster, open_cluster, scope_for
from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import InputError
from ladderlab.core.operation import Value
from ladderlab.core.progress import Progress, no_progress
from ladderlab.core.window import Span
from ladderlab.store import Capture, open_capture
from ladderlab.store.manifest import NAME
from ladderlab.store.writer import Writer

if TYPE_CHECKING:
    from ladderlab.firmware.image import Firmware


def _path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path).expanduser()


def capture(
    *,
    firmware: Firmware | None = None,
    target: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
    out: PathLike | None = None,
    resume: bool = False,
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
    jobs: int | None = None,
    cluster: str | Cluster | None = None,
    progress: Progress | None = None,
) -> Capture:
    """Record traces into the new folder `out`, or into a new one in captures/, and open them.

    The default is 2,000 traces (fewer where they would pass 200 MB) of steps 0:8, fixed-vs-random-point.
    `cycles` is a window counted from the start of X25519, in place of `steps`.
    With `resume`, an unfinished capture goes on as it was started; options may be repeated but not changed.
    """
    settings = given(timing=timing, noise=noise, jitter=jitter, samples_per_cycle=samples_per_cycle)
    settings |= given(serial=serial, gain=gain)
    scope = scope_for(cluster, scope)
    request = requests.Request(
        traces, inputs, steps, key, point, seed, frozen_rng, scope, jobs, settings, cycles=cycles
    )
    folder, progress = _path(out), progress or no_progress

    @contextmanager
    def with_workers(folder: Path) -> Iterator[requests.Request]:
        with open_cluster(cluster, jobs) as workers:
            if workers is not None:
                workers.require_shared(folder)
            yield replace(request, cluster=workers)

    if resume:
        folder = folder or requests.only_unfinished()
        if not folder.is_dir():
            raise InputError(f"there is nothing to resume at {folder}: start the capture without --resume")
        if (folder / NAME).exists():
            if firmware is not None or target is not None or variant is not None or validate:
                if firmware is None and target is None:
                    target = requests.stored_target(folder)
                asked = choose_firmware(firmware, target, variant, validate)
                requests.check_same_firmware(folder, asked.describe())
            with Writer.reopen(folder) as writer, with_workers(folder) as ready:
                requests.resume(writer, ready, progress)
            return open_capture(folder)
        if not given(
            firmware=firmware,
            target=target,
            variant=variant,
            traces=traces,
            steps=steps,
            cycles=cycles,
            seed=seed,
        ):
            raise InputError(
                f"{folder} has no {NAME} to resume from: repeat the whole command that started it"
            )
    chosen = choose_firmware(firmware, target, variant, validate, scope, serial)
    with with_workers(folder or requests.CAPTURES) as ready:
        return open_capture(requests.start(chosen, ready, folder, progress))


def challenge(
    students: int,
    *,
    firmware: Firmware | None = None,
    target: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
    out: PathLike | None = None,
    answers: PathLike | None = None,
    resume: bool = False,
    traces: int | None = None,
    inputs: str | None = None,
    steps: Span | None = None,
    cycles: Span | None = None,
    point: Value | None = None,
    frozen_rng: bool = False,
    scope: str = "auto",
    timing: str | None = None,
    noise: float | None = None,
    jitter: float | None = None,
    samples_per_cycle: int | None = None,
    serial: str | None = None,
    gain: float | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Challenge:
    """A capture without secrets for each student, in `out`. The keys go to `answers`, or `OUT-answers`.

    The default is one trace of all steps, on a random point.
    """
    settings = given(timing=timing, noise=noise, jitter=jitter, samples_per_cycle=samples_per_cycle)
    settings |= given(serial=serial, gain=gain)
    request = requests.Request(
        traces, inputs, steps, None, point, None, frozen_rng, scope, jobs, settings, cycles=cycles
    )
    chosen = choose_firmware(firmware, target, variant, validate, scope, serial)
    return make_challenge(
        chosen, request, students, _path(out), _path(answers), resume, progress or no_progress
    )
