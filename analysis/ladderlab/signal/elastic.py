"""Cuts steps whose parts differ in length, as they do where code branches or pauses.

A landmark says where each step is. The stretch from one landmark to the next is then put onto the samples of
a short one, as `lineup` does with whole traces. What a step has beyond that is left out of its row.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ladderlab.core.arrays import Floats, Indices, Mask
from ladderlab.signal.landmarks import Landmark
from ladderlab.signal.lineup import Lineup, lineup_to
from ladderlab.signal.offsets import Search
from ladderlab.signal.period import Samples, units
from ladderlab.signal.steps import Steps, Trace, excerpt

Sources = NDArray[np.int32]

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
_ABSENT = -1
_SHORTEST_CHUNK, _CHUNKS_IN_A_JUMP, _FEWEST_CHUNKS = 32, 4, 8
"""A chunk has 32 samples, or a quarter of the longest jump, which bounds the work. A step has at least 8."""
_LEAST_REACH, _ROOM = 32, 1.1
"""The longest jump is 32 samples, the spread of the steps' lengths, or a tenth more than their range."""
_OVERLAP = 64
"""A stretch reaches this many samples past the next landmark, whose place is only rough."""
_ABSENT_MISFIT = 0.2
"""In choosing between searches, a sample that is left out counts as this share of the pattern's variance."""
_SMOOTH, _ASTRAY_NOISE, _ASTRAY_PATTERN = 7, 3, 0.15
"""A sample is of other code if the squared misfit of 7 passes 3 times the usual and 15% of the pattern's."""
_ODD_PARTS, _TUNED = 8, 2
"""The first eighth of the steps may be odd, and is not averaged. Two steps show how well a step can fit."""
_SHORT_QUANTILE, _AVERAGED = 0.02, 32
"""The reference is one of the shortest steps, though not the very shortest, averaged with 32 others."""
_BEYOND = 3
"""This many steps are tried before the first landmark and after the last, since odd data can hide one."""
_PIECE, _PIECE_PARTS = 32, 256
"""The loop's edges are found in pieces of 32 samples, or of a 256th of a step."""
_POOR_QUANTILE, _POOR_SHARE, _POOR_COST = 0.1, 0.8, 6
"""A piece is poor if it fits less than 80% as well as nine in ten do inside the loop. It outweighs 6 others,
since the code around a loop often calls the same routines."""
_NEARLY_WHOLE = 0.75
"""Three quarters of a step at the end of the loop count as a step."""


@dataclass(frozen=True, kw_only=True)
class ElasticSteps(Steps):
    """Steps in which every sample has a place of its own."""

    sources: Sources
    """For each step and column, the sample of the trace. It is negative where the step lacks the column."""
    landmark: Landmark
    lineup: Lineup
    """It aligns stretches that start at a landmark."""
    origin: int
    """The column of such a stretch at which a step starts."""

    def cut(self, trace: Trace, first: int = 0, stop: int | None = None) -> Floats:
        sources = self.sources[first:stop]
        rows = np.tile(self.mean, (len(sources), 1))
        for row, places in zip(rows, sources, strict=True):
            if len(there := np.flatnonzero(places >= 0)):
                low = int(places[there].min())
                values = trace[low : int(places.max()) + 1][places[there] - low]
                row += (values - row[there]).mean()
                row[there] = values
        return rows

    def samples_of(self, step: int, columns: Indices) -> Indices:
        return np.maximum(np.maximum.accumulate(self.sources[step])[columns], self.starts[step])

    def follow(self, trace: Trace, count: int | None = None, *, jitters: bool = False) -> Steps:
        samples = trace[:]
        places = self.landmark.places(samples)
        if not len(places):
            places = np.array([(0 if count else self.starts[0]) + self.length - self.origin])
        sources, fits = _stretches(samples, places, self.lineup)
        begin, _ = _extent(fits, self.length)
        first = max(round((begin - self.origin) / self.length), 0) * self.length + self.origin
        return replace(self, **_rows(sources, first, count or len(self)))  # type: ignore[arg-type]

    def delays(self, parts: int) -> Floats:
        """For each step, how many samples each of its `parts` takes. A branch on a secret shows there."""
        borders = np.linspace(0, self.length - 1, parts + 1).astype(np.intp)
        places = np.array([self.samples_of(step, borders) for step in range(len(self))])
        places[:-1, -1] = places[1:, 0] - 1
        return np.diff(places).astype(np.float32)


def _taken(trace: Samples, starts: Indices, lengths: Indices, width: int) -> Floats:
    """Rows of `width`. Each is level past its length, so that nothing in the next step is matched."""
    rows = np.full((len(starts), width), np.nan, np.float32)
    for row, start, length in zip(rows, starts, np.minimum(lengths, width), strict=True):
        row[:length] = excerpt(trace, start, start + length)
    return np.nan_to_num(rows, copy=False, nan=float(trace.mean()))


def _aligned(lineup: Lineup, rows: Floats) -> tuple[Indices, Floats]:
    """The sources of each row, and its values there. It gets the reference's where it has none."""
    sources = np.array(lineup.sources(rows))
    return sources, np.where(sources < 0, lineup.tracker.reference, np.take_along_axis(rows, sources, axis=1))


def _lineup(trace: Samples, places: Indices) -> Lineup:
    """The lineup onto an average of the stretches from one landmark to the next."""
    gaps = np.diff(places)
    # A landmark that was found too early or too late makes one gap long and its neighbour too short.
    short = int(np.argsort(gaps + ndimage.maximum_filter1d(gaps, 3))[int(_SHORT_QUANTILE * len(gaps))])
    reference = excerpt(trace, places[short], places[short + 1])
    some = np.linspace(len(gaps) // _ODD_PARTS, len(gaps) - 1, min(_AVERAGED, len(gaps))).astype(int)
    # The lengths differ by one long pause, or by many short delays that add up.
    reaches = {max(int(each), _LEAST_REACH) for each in (gaps.std(), _ROOM * np.ptp(gaps))}
    rows = _taken(trace, places[some], gaps[some] + _OVERLAP, int(gaps.max()) + _OVERLAP)
    tried = []
    for reach in reaches:
        chunk = min(max(_SHORTEST_CHUNK, reach // _CHUNKS_IN_A_JUMP), len(reference) // _FEWEST_CHUNKS)
        sources, values = _aligned(lineup_to(reference, Search(chunk, reach), rows[:_TUNED])[0], rows)
        misfit = values.var(axis=0).mean() + np.mean(sources < 0) * reference.var() * _ABSENT_MISFIT
        tried.append((misfit, Search(chunk, reach), values.mean(axis=0)))
    _, search, average = min(tried, key=lambda each: each[0])
    return lineup_to(average, search, rows[:_TUNED])[0]


def _astray(sources: Indices, rest: Floats, lineup: Lineup) -> Mask:
    """The samples near a jump that are of other code than the reference's. They would pass for a signal."""
    reference, chunk = lineup.tracker.reference, lineup.tracker.search.chunk
    near = ndimage.maximum_filter1d(np.diff(sources, prepend=sources[:1] - 1) != 1, 2 * chunk + 1)
    misfit = ndimage.uniform_filter1d(np.square(rest - np.median(rest)), _SMOOTH)
    is_other = misfit > _ASTRAY_NOISE * np.median(misfit) + _ASTRAY_PATTERN * reference.var()
    return near & ndimage.maximum_filter1d(is_other, _SMOOTH)


def _stretches(trace: Samples, places: Indices, lineup: Lineup) -> tuple[Sources, Floats]:
    """The sources of the stretch from each landmark and of some beyond them, and how well each piece fits."""
    reference, length, gaps = lineup.tracker.reference, len(lineup.tracker.reference), np.diff(places)
    beyond = int(np.median(gaps) if len(gaps) else length) * np.arange(1, _BEYOND + 1)
    starts = np.concatenate([places[0] - beyond[::-1], places, places[-1] + beyond])
    width = int(gaps.max(initial=length)) + _OVERLAP
    lengths = np.append(np.diff(starts) + _OVERLAP, width)
    lengths[-_BEYOND - 1 :] = width
    inside, values = _aligned(lineup, _taken(trace, starts, lengths, width))
    sources = (inside + starts[:, None]).astype(np.int32)
    is_absent = (inside < 0) | (inside >= lengths[:, None]) | (sources < 0) | (sources >= len(trace))
    sources[is_absent], values[is_absent] = _ABSENT, reference.mean()
    for row, found, aligned in zip(sources, inside, values, strict=True):
        row[_astray(found, aligned - reference, lineup)] = _ABSENT

    piece = max(_PIECE, length // _PIECE_PARTS)
    shape = (-1, length // piece, piece)
    mine, theirs = (each[..., : shape[1] * piece].reshape(shape) for each in (values, reference))
    fits = np.einsum("spj,spj->sp", *np.broadcast_arrays(units(mine), units(theirs)))
    return sources, fits


def _extent(fits: Floats, length: int) -> tuple[int, int]:
    """Where the loop begins and ends, in columns of all stretches end to end."""
    inner = fits[_BEYOND : -_BEYOND - 1] if len(fits) > 2 * _BEYOND + 1 else fits[_BEYOND : _BEYOND + 1]
    is_poor = fits <= _POOR_SHARE * np.maximum(np.quantile(inner, _POOR_QUANTILE, axis=0), 0)
    votes, pieces = np.where(is_poor, -_POOR_COST, 1).ravel(), fits.shape[1]
    first, last = _BEYOND * pieces, (len(fits) - _BEYOND - 1) * pieces
    # The loop begins a piece early, so that a leak at the very start of the step is not cut in two.
    begin = max(first - int(np.append(0, np.cumsum(votes[:first][::-1])).argmax()) - 1, 0)
    end = last + int(np.append(0, np.cumsum(votes[last:])).argmax())
    return begin * length // pieces, end * length // pieces


def _rows(sources: Sources, first: int, count: int) -> dict[str, Sources | Indices]:
    """The fields of `count` steps that start at column `first` of all stretches end to end."""
    wanted = count * sources.shape[1]
    kept = sources.ravel()[first : first + wanted]
    rows = np.pad(kept, (0, wanted - len(kept)), constant_values=_ABSENT).reshape(count, -1)
    there = (rows >= 0).argmax(axis=1)
    starts = np.maximum.accumulate(rows[np.arange(count), there] - there)
    return {"sources": rows, "starts": starts.astype(np.intp)}


def elastic_steps(trace: Samples, landmark: Landmark, count: int | None) -> ElasticSteps | None:
    """The steps that `landmark` marks. With `count` the trace spans that many, or the landmark is
    a wrong one."""
    places = landmark.places(trace)
    if len(places) < 2 * _BEYOND or (count and abs(len(places) - count) > _BEYOND):
        return None
    lineup = _lineup(trace, places)
    reference = lineup.tracker.reference
    sources, fits = _stretches(trace, places, lineup)
    length = len(reference)
    begin, end = _extent(fits, length)
    found = int((end - begin) / length + 1 - _NEARLY_WHOLE)
    if count and found < count:
        # The first steps of a ladder may work on numbers so odd that they do not fit.
        begin = max(end - count * length, 0)
    if (count or found) < 2:
        return None
    steps = ElasticSteps(
        np.roll(reference, -begin),
        np.zeros(length, np.float32),
        reach=lineup.tracker.search.reach,
        landmark=landmark,
        lineup=lineup,
        origin=begin % length,
        **_rows(sources, begin, count or found),  # type: ignore[arg-type]
    )
    return steps.averaged(trace)
