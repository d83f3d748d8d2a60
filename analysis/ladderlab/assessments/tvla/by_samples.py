"""Aligns traces by their samples, where no program counter tells which belong together."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ladderlab._engine import Moments
from ladderlab.assessments.tvla.in_step import OUT_OF_STEP, Steadiness
from ladderlab.assessments.tvla.screening import Batch, Readable, Screened
from ladderlab.assessments.tvla.sources import TraceSource
from ladderlab.assessments.tvla.sums import RunningSums, TTest
from ladderlab.campaign.workers import Workers
from ladderlab.core.arrays import Indices, Mask
from ladderlab.signal.flaws import Flaw, merged
from ladderlab.signal.lineup import fit_lineup
from ladderlab.signal.out_of_step import are_out_of_step
from ladderlab.signal.screen import are_strays
from ladderlab.signal.usual import FEWEST_ROWS, Samples, Usual

_FITTED_ROWS = 32
"""The reference is chosen among so many traces, and is their average."""
_BATCH_SAMPLES = 1 << 20
"""So many samples are aligned between two reports of progress."""


class AlignedTraces(Screened):
    """Another source's traces, on the samples of one reference. Their groups have no say in where they go."""

    def __init__(self, source: Readable, probe: Batch) -> None:
        super().__init__(source)
        self._source, self.is_uneven = source, source.is_uneven
        self.batch = min(source.batch, max(_BATCH_SAMPLES // self.samples, 1))
        self._lineup = fit_lineup(probe.rows[:_FITTED_ROWS])
        self._usual = Usual.of(self._lineup.apply(probe.rows).rows, probe.groups, source.noise)
        self._outlying: list[Indices] = [np.empty(0, np.intp)]
        self._left_out = 0
        self._pauses = RunningSums(len(self._lineup.tracker.starts), 1, 1, is_uneven=source.is_uneven)

    def add(self, moments: Moments, start: int, stop: int) -> None:
        if len((batch := self._source.read(start, stop)).numbers):
            rows, _, offsets = self._lineup.apply(batch.rows)
            pauses: Samples = np.diff(offsets, prepend=0).astype(np.int16)
            batch._replace(rows=pauses).add_to(self._pauses.moments)
            outlying = self._usual.outlying(rows)
            left_out = outlying & are_strays(outlying, batch.groups)
            self._outlying.append(batch.numbers[outlying])
            self._left_out += int(left_out.sum())
            batch._replace(rows=rows).only(~left_out).add_to(moments)

    def for_workers(self) -> Callable[[], TraceSource]:
        raise NotImplementedError(
            "traces are aligned by their samples on one machine, which keeps their flaws"
        )

    def flaws(self) -> tuple[Flaw, ...]:
        """Before they are aligned, traces are outlying just because they are out of step."""
        flaws = [flaw for flaw in self._source.flaws() if flaw.kind != "outlying"]
        if len(rows := np.concatenate(self._outlying)):
            flaws.append(Flaw.of("outlying", rows, self._left_out))
        return merged(flaws)

    def doubt(self) -> str | None:
        """Why a leak could hide from a test of the traces that were added."""
        if self._pauses.test(1).fires:
            return "the groups pause for different times, which aligning them hides: see `cw timing`"
        trouble = self._lineup.trouble
        return trouble and f"{OUT_OF_STEP}, and they cannot be aligned by their samples, since {trouble}"


def _straying(source: Readable) -> Batch | None:
    """Some traces of `source`, if they are out of step."""
    if not source.may_stray:
        return None
    probe = source.probe()
    return (
        probe
        if len(probe.rows) >= FEWEST_ROWS // 2 and (source.strays or are_out_of_step(probe.rows))
        else None
    )


def aligned(source: Readable) -> Screened:
    """`source` aligned, if its traces are out of step. Otherwise `source` itself."""
    probe = _straying(source)
    return source if probe is None else AlignedTraces(source, probe)


def settle(
    tests: list[TTest],
    source: Readable,
    steady: Steadiness,
    total: int,
    workers: Workers,
    ours: Mask | None = None,
) -> tuple[list[TTest], Steadiness]:
    """Test the traces again, aligned, if they are out of step and `tests` found nothing in them."""
    if not tests[0].decidable or (probe := _straying(source)) is None:
        return tests, steady
    if any(test.fires for test in tests):
        return tests, replace(steady, doubt=steady.doubt or OUT_OF_STEP)
    rows = AlignedTraces(source, probe)
    sums = RunningSums(rows.samples, len(tests), workers.threads, is_uneven=rows.is_uneven, ours=ours)
    for done in sums.advance(rows, total, None):
        workers.progress("Aligning", done, total)
    # A look at the traces as they were counts like an earlier one.
    again = [replace(sums.test(test.order), flaws=rows.flaws(), passed_before=test.passed) for test in tests]
    doubt = rows.doubt() or (None if steady.lacks_counters else steady.doubt)
    return again, Steadiness(doubt=doubt, by_samples=True)
