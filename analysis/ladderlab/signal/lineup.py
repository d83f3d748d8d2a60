"""Puts traces that are out of step onto the samples of one reference."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import ndimage

from ladderlab.core.arrays import Floats, Indices, Mask
from ladderlab.core.wording import counted
from ladderlab.signal.floors import EPSILON
from ladderlab.signal.offsets import GOOD_QUANTILE, Search, Tracker, tuned
from ladderlab.signal.usual import Samples

_SEARCHES = (
    Search(2048, 8192),
    Search(512, 64),
    Search(64, 48),
    Search(32, 24),
    Search(128, 256),
    Search(128, 1024),
    Search(512, 4096),
    Search(32, 256),
)
"""From the cheapest to the dearest. Long chunks find a faint pattern, and short ones close pauses."""
_MOST_SCORES = 1 << 25
"""A search is not tried if one trace's scores would be more than this many, which take 160 MB."""
_TRIED_ROWS = 12
"""Each search is tried on this many traces."""
_CLEARLY_BETTER = 0.9
"""A dearer search must bring the misfit below this share of a cheaper one's."""
_ROOM = 1.25
"""The search reaches at least this many times as far as the jumps of the first traces differ."""
_RANGE = np.iinfo(np.int16).min, np.iinfo(np.int16).max
_SMOOTH = 9
"""A misfit is averaged over this many samples, so that noise and a leak in one of them count for little."""
_NOISE_CAP = 16
"""In placing a pause, no sample counts for more than this many times the usual squared misfit."""
_QUIET_QUANTILE = 0.4
"""The usual variance is this quantile of those of all samples."""
_ASTRAY_NOISE, _ASTRAY_PATTERN = 2.0, 0.15
"""Samples are still out of step where their variance passes so many times the usual one, plus this share of
the pattern's. Samples of other code would add all of the pattern's."""
_MOST_NOISE = 2.0
"""If the variance that is left is this many times the pattern's, nothing shows that an offset is right."""
_MOST_ABSENT = 0.5
"""If a trace usually lacks more than this share of the reference, they have too little in common."""
_SHORTEST_WORK, _LONGEST_LOOP, _MOST_BUSY = 24, 128, 0.2
"""A stretch of more than 24 samples is work unless it repeats itself within 128. It must not be left out of
more than a fifth of the traces."""
_AS_WELL = 0.5
"""A shift of the reference that leaves less than this share of a trace's misfit is lost in the noise."""


class Aligned(NamedTuple):
    """Traces on the samples of a reference."""

    rows: Samples
    absent: Mask
    """Where a trace lacks a sample, and has the reference's."""
    offsets: Indices
    """How late each chunk of each trace was."""


@dataclass(frozen=True, eq=False)
class Lineup:
    """Each trace is aligned by its own samples alone, so neither its place nor its group matters."""

    tracker: Tracker
    noise: float
    """The usual squared difference between an aligned trace and the reference."""
    trouble: str | None = None
    """Why the aligned traces cannot be taken to be in step, if they cannot."""

    def apply(self, rows: Samples) -> Aligned:
        reference, paths = self.tracker.reference, self.tracker.offsets(rows)
        aligned, absent = np.empty_like(rows), np.empty(rows.shape, np.bool_)
        for index, (row, offsets) in enumerate(zip(rows, paths, strict=True)):
            sources, level = self._sources(row, offsets)
            absent[index] = sources < 0
            aligned[index] = np.where(sources < 0, np.rint(reference + level).clip(*_RANGE), row[sources])
        return Aligned(aligned, absent, paths)

    def sources(self, rows: NDArray[Any]) -> list[Indices]:
        """For each row, its sample for each of the reference, or -1."""
        return [self._sources(*each)[0] for each in zip(rows, self.tracker.offsets(rows), strict=True)]

    def _sources(self, row: Samples, offsets: Indices) -> tuple[Indices, float]:
        """The sample of `row` for each of the reference, or -1; and by how much the row is higher."""
        reference, chunk = self.tracker.reference, self.tracker.search.chunk
        samples = len(reference)
        places = np.arange(samples)
        shifts = np.repeat(offsets, chunk)[:samples]
        some = places[:: samples // 512 + 1]
        level = float(np.median(row.take(some + shifts[some], mode="clip") - reference[some]))
        cap = _NOISE_CAP * self.noise

        def misfit(part: slice, shift: Indices | int) -> Floats:
            difference = row.take(places[part] + shift, mode="clip") - reference[part] - np.float32(level)
            return np.asarray(np.minimum(difference**2, cap))

        absent = np.zeros(samples, np.bool_)
        done = 0
        for index in np.flatnonzero(np.diff(offsets)) + 1:
            # The trace lacks `gap` samples of the reference. The old offset holds until those.
            old, new = offsets[index - 1], offsets[index]
            gap = max(old - new, 0)
            part = slice(max((index - 1) * chunk - gap, done), min((index + 1) * chunk + gap, samples))
            until = np.where(places[part] < index * chunk, shifts[part], old)
            before, after = (np.append(0, np.cumsum(misfit(part, each))) for each in (until, new))
            gap = min(gap, len(before) - 1)
            end = part.start + int((before[: len(before) - gap] - after[gap:]).argmin())
            absent[end : end + gap], done = True, end + gap
            shifts[index * chunk : end], shifts[end : (index + 1) * chunk] = old, new
        sources = places + shifts
        return np.where(absent | (sources < 0) | (sources >= len(row)), -1, sources), level


def lineup_to(reference: Floats, search: Search, rows: NDArray[Any]) -> tuple[Lineup, Indices]:
    """The lineup onto `reference` for rows like these, which may be longer than it, and their offsets."""
    tracker, offsets = tuned(reference, search, rows)
    unexplained = 1 - np.quantile(tracker.correlations(rows, offsets), GOOD_QUANTILE).clip(0, 1)
    return Lineup(tracker, max(2 * float(unexplained * reference.var()), 1.0)), offsets


def _residuals(lineup: Lineup, rows: Samples) -> tuple[Floats, Mask]:
    """The aligned rows less the reference and less their own level, and where they have no sample."""
    aligned, absent, _ = lineup.apply(rows)
    rest = aligned - lineup.tracker.reference
    return np.where(absent, 0, rest - np.median(rest, axis=1, keepdims=True)), absent


def _misfit(lineup: Lineup, rows: Samples) -> float:
    """The variance that is left. A sample that is absent counts as a tenth of a wrong one."""
    rest, absent = _residuals(lineup, rows)
    return float(np.mean(rest**2) + absent.mean() * lineup.tracker.reference.var() / 5)


def fit_lineup(rows: Samples) -> Lineup:
    """The lineup for traces like these."""
    tried = rows[1 : 1 + _TRIED_ROWS]
    best, search = np.inf, _SEARCHES[1]
    for each in {each.fitted(rows.shape[1]): each for each in _SEARCHES}.values():
        if 2 * each.reach * rows.shape[1] // each.chunk > _MOST_SCORES:
            continue
        if (misfit := _misfit(lineup_to(rows[0], each, tried)[0], tried)) < _CLEARLY_BETTER * best:
            best, search = misfit, each
    # The row that starts at the usual time and pauses least shows most of the program.
    offsets = np.insert(tuned(rows[0], search, rows[1:])[1], 0, 0, axis=0)
    first, last = offsets[:, 0], offsets[:, -1]
    # Later traces will jump further than these few, and further still from another reference.
    jumps = np.ptp(np.diff(offsets, prepend=0), axis=0)
    search = search._replace(reach=max(search.reach, int(_ROOM * jumps.max())))
    chosen = int(np.argmin(last - first + np.abs(first - np.median(first))))
    others = np.delete(rows, chosen, axis=0)
    lineup, _ = lineup_to(rows[chosen], search, others)
    # An average has less noise than one row, and no data of its own.
    rest, absent = _residuals(lineup, others)
    reference = rows[chosen] + rest.sum(axis=0) / (1 + (~absent).sum(axis=0))
    lineup, _ = lineup_to(reference, search, others[:_TRIED_ROWS])
    return replace(lineup, trouble=_trouble(lineup, others))


def _skips_work(row: Samples, sources: Indices, busy: float) -> bool:
    """Whether the aligned row leaves out a stretch that is neither idle nor a short loop. It could leak."""
    used = sources[sources >= 0]
    for gap in np.flatnonzero(np.diff(used) > _SHORTEST_WORK):
        stretch = row[used[gap] + 1 : used[gap + 1]].astype(np.float32)
        lags = range(1, min(len(stretch) // 2, _LONGEST_LOOP) + 1)
        if min(np.mean((stretch[lag:] - stretch[:-lag]) ** 2) for lag in lags) > 2 * busy:
            return True
    return False


def _is_ambiguous(tracker: Tracker, rows: Samples) -> bool:
    """Whether the reference fits itself as well as it fits the rows, at a shift like those between them."""
    offsets, samples = tracker.offsets(rows), rows.shape[1]
    misfit = 1 - np.median(tracker.correlations(rows, offsets))
    lags = np.arange(min(2 * np.ptp(np.diff(offsets, prepend=0), axis=0).max() + 4, samples // 2))
    centred = tracker.reference - tracker.reference.mean(dtype=np.float64)
    sums, squares = scipy.signal.correlate(centred, centred)[samples - 1 + lags], np.cumsum(centred**2)
    alike = sums / np.sqrt(squares[-1 - lags] * (squares[-1] - np.append(0, squares)[lags]) + EPSILON)
    return bool(np.any(1 - alike[scipy.signal.argrelmax(alike)] < _AS_WELL * misfit))


def _trouble(lineup: Lineup, rows: Samples) -> str | None:
    reference = lineup.tracker.reference
    rest, absent = _residuals(lineup, rows)
    variance = ndimage.uniform_filter1d(np.mean(rest**2, axis=0), _SMOOTH)
    # What is usual is taken from the better traces and samples, since most of either may be astray.
    best = np.argsort(np.sum(rest**2, axis=1) / (~absent).sum(axis=1).clip(1))[: -(-len(rows) // 4)]
    squares, counts = (
        ndimage.uniform_filter1d(each[best].sum(axis=0, dtype=np.float64), _SMOOTH)
        for each in (rest**2, ~absent)
    )
    usual = float(np.quantile(squares / counts.clip(1), _QUIET_QUANTILE))
    pattern = float(reference.var()) - usual / len(rows)
    if usual > _MOST_NOISE * pattern or absent.mean() > _MOST_ABSENT:
        return "they have too little in common to be aligned by"
    busy = _ASTRAY_NOISE * usual + _ASTRAY_PATTERN * pattern
    if len(astray := np.flatnonzero(variance > busy)):
        return f"they still differ at {counted(len(astray), 'sample')}, from sample {astray[0]:,} on"
    some = rows[:_TRIED_ROWS]
    if (
        np.mean([_skips_work(*each, busy) for each in zip(some, lineup.sources(some), strict=True)])
        > _MOST_BUSY
    ):
        return "some runs do work that others do not"
    if _is_ambiguous(lineup.tracker, some):
        return "their pattern repeats itself, so it does not show which offset is right"
    return None
