"""Runs assessments side by side, so that every core has work while one of them is busy in Python."""

from __future__ import annotations

import threading
import time
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from ladderlab.assessments.assessment import Assessment
from ladderlab.assessments.combine import under_each_model
from ladderlab.assessments.result import Result
from ladderlab.campaign.setup import Setup
from ladderlab.report.assessor import Assessor
from ladderlab.report.rows import Row

_MOST_AT_ONCE = 4
"""Each assessment may hold a few hundred megabytes, and also uses every core while it simulates."""
_LONG_RUN = 3_000_000
"""The sums of a run of more cycles are so large that one assessment runs at a time."""


class Finished(NamedTuple):
    assessment: Assessment
    result: Result
    seconds: float


class _StoppedError(Exception):
    """Ends an assessment whose result nobody waits for."""


def assess(
    assessor: Assessor, row: Row, assessments: Sequence[Assessment]
) -> Generator[Finished, None, None]:
    """Each assessment's result under all the row's models, in their order. Close it to stop the rest."""
    stopped = threading.Event()

    def heed(*_: object) -> None:
        if stopped.is_set():
            raise _StoppedError

    assessor = replace(assessor, workers=replace(assessor.workers, progress=heed))

    def timed(assessment: Assessment, base: Setup) -> tuple[Result, float]:
        began = time.monotonic()
        return assessor.result(row, assessment, base), time.monotonic() - began

    parts = [[partial(timed, each, base) for base in assessor.under(row, each)] for each in assessments]
    if (count := _at_once(assessor, row)) == 1:
        for assessment, calls in zip(assessments, parts, strict=True):
            yield _finished(assessment, [call() for call in calls])
        return
    pool = ThreadPoolExecutor(count)
    # With an assessment on every core, more threads for NumPy's products would only wait for each other.
    limits = threadpool_limits(max(assessor.workers.threads // count, 1))
    try:
        futures = [[pool.submit(copy_context().run, call) for call in calls] for calls in parts]
        for assessment in assessments:
            yield _finished(assessment, list(map(_awaited, futures.pop(0))))
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
        limits.restore_original_limits()


def _at_once(assessor: Assessor, row: Row) -> int:
    """A board does one thing at a time, and a cluster has cores of its own."""
    base, workers = assessor.bases[row], assessor.workers
    if not (base.repeatable and base.firmware) or workers.cluster or base.run_cycles > _LONG_RUN:
        return 1
    return min(workers.threads, _MOST_AT_ONCE)


def _awaited(future: Future[tuple[Result, float]]) -> tuple[Result, float]:
    # Windows hears Ctrl-C only between waits.
    while not wait([future], timeout=1).done:
        pass
    return future.result()


def _finished(assessment: Assessment, parts: list[tuple[Result, float]]) -> Finished:
    results, seconds = zip(*parts, strict=True)
    return Finished(assessment, under_each_model(results), sum(seconds))
