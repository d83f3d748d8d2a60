"""Runs assessments side by side, so that every core has work while one of them is busy in Python."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest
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


_Timed = tuple[Result, float]
"""A result under one model, and the seconds that it took."""


class Finished(NamedTuple):
    assessment: Assessment
    result: Result
    seconds: float


class _StoppedError(Exception):
    """Ends an assessment whose result nobody waits for."""


def assess(
    assessor: Assessor, row: Row, assessments: Sequence[Assessment]
) -> Generator[Finished, None, None]:
    """Each assessment's result under all the row's models, as it is finished. Close it to stop the rest."""
    stopped = threading.Event()

    def heed(*_: object) -> None:
        if stopped.is_set():
            raise _StoppedError

    assessor = replace(assessor, workers=replace(assessor.workers, progress=heed))

    def timed(assessment: Assessment, base: Setup) -> _Timed:
        began = time.monotonic()
        return assessor.result(row, assessment, base), time.monotonic() - began

    parts = {each: [partial(timed, each, base) for base in assessor.under(row, each)] for each in assessments}
    if (count := _at_once(assessor, row)) == 1:
        for assessment, calls in parts.items():
            yield _finished(assessment, [call() for call in calls])
        return
    pool = ThreadPoolExecutor(count)
    # With an assessment on every core, more threads for NumPy's products would only wait for each other.
    limits = threadpool_limits(max(assessor.workers.threads // count, 1))
    try:
        futures = _submit_mixed(pool, parts)
        while futures:
            assessment = _next_done(futures)
            yield _finished(assessment, [future.result() for future in futures.pop(assessment)])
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


def _submit_mixed(
    pool: ThreadPoolExecutor, parts: Mapping[Assessment, Sequence[Callable[[], _Timed]]]
) -> dict[Assessment, list[Future[_Timed]]]:
    """Attacks are mostly Python, which runs one thread at a time. So they take turns with the rest."""
    calls = [(each, call) for each in parts for call in parts[each]]
    attacks, rest = ([it for it in calls if (it[0].group == "Attacks") == side] for side in (True, False))
    futures: dict[Assessment, list[Future[_Timed]]] = {each: [] for each in parts}
    for each, call in filter(None, chain.from_iterable(zip_longest(rest, attacks))):
        futures[each].append(pool.submit(copy_context().run, call))
    return futures


def _next_done(futures: Mapping[Assessment, Sequence[Future[_Timed]]]) -> Assessment:
    while True:
        running = {future for future in chain(*futures.values()) if not future.done()}
        for assessment, own in futures.items():
            if running.isdisjoint(own):
                return assessment
        # Windows hears Ctrl-C only between waits.
        wait(running, timeout=1, return_when=FIRST_COMPLETED)


def _finished(assessment: Assessment, parts: list[_Timed]) -> Finished:
    results, seconds = zip(*parts, strict=True)
    return Finished(assessment, under_each_model(results), sum(seconds))
