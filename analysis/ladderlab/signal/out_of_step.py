"""Notices traces that are out of step, and tells real offsets from those that a search finds in noise."""

from __future__ import annotations

import numpy as np
from scipy import fft

from ladderlab.core.arrays import Floats, Indices
from ladderlab.signal.offsets import SHORTEST_CHUNK, Search, Tracker, tuned
from ladderlab.signal.usual import FEWEST_ROWS, Samples
from ladderlab.signal.warp import BLOCK

_NOTICING = (Search(128, 1024), Search(2048, 8192), Search(32, 24))
"""These are enough to tell that traces are out of step."""
_SUSPECTS = (0, 0.3, 0.6, 0.8, 0.9, 0.96, 0.98, 1)
"""They are tried on the traces at these quantiles of the distance from the average trace."""
_NOTICED_SAMPLES = 1 << 15
"""A long trace is tried in three windows of this many samples."""
_LAGS = (1, 4, 16)
"""Traces are compared by whether they rise or fall over so many samples. Signs are proof against spikes and
drift, and the longer lags suit smooth patterns."""
_FITS, _FITS_BETTER = 7.0, 4.5
"""A stretch has moved if it agrees with the reference by this many standard errors, and by this many more
than it does in its own place. The first allows for the choice among about 10^6 stretches and offsets."""
_MOSTLY_FITS, _MOSTLY_BETTER = 1.2, 2.5
"""A short trace cannot give so many. It is enough if half of the rows pass the most that chance usually
gives, sqrt(2 ln choices), by 1.2 standard errors, and fit better by 2.5."""
_FEWEST_LIKELY = 3
"""Fewer rows than this are no such majority."""
_PART, _MOST_PARTS, _IN_PLACE = 32, 48, 0.6
"""Tiny pieces are taken from the first 48 parts of 32 samples that correlate below 0.6 in their own place,
and are sought up to a part away."""
_LEAST_LEAD, _LEAD = 0.25, 4.5
"""The log of their misfit must lie below that of each decoy by 0.25, and by 4.5 standard errors."""
_MEMORY = 64
"""The signs of noise are taken to be independent at this distance."""
_TIGHT, _LOOSER = 0.97, 0.1
"""A wave has so few independent signs that they prove nothing. It has moved if half of the rows correlate
with it this well, and worse by this much in their own place."""
_SHORTEST_WAVE = 64
"""In shorter chunks, slow noise looks like a wave."""


def are_out_of_step(rows: Samples) -> bool:
    """Whether some part of some row fits another row far better at another place than at its own."""
    if len(rows) < FEWEST_ROWS // 2 or rows.shape[1] < 2 * SHORTEST_CHUNK:
        return False
    # The row that is most like the average is the reference. Those least like it are the suspects.
    rest = rows - rows.mean(axis=0, dtype=np.float32)
    order = np.argsort(np.abs(rest - rest.mean(axis=1, keepdims=True)).mean(axis=1))
    rows = rows[order[np.unique(np.rint(np.array(_SUSPECTS) * (len(rows) - 1)).astype(np.intp))]]
    return any(_stray(rows[:, start : start + _NOTICED_SAMPLES]) for start in _windows(rows))


def _windows(rows: Samples) -> list[int]:
    """Where to look in long rows: at both ends, and where they cease to fit each other in place."""
    last = rows.shape[1] - _NOTICED_SAMPLES
    if last <= 0:
        return [0]
    tracker = Tracker(rows[0].astype(np.float32), _NOTICING[1])
    fits = np.mean(
        [tracker.correlations(row[None], np.zeros((1, 1), np.intp))[0] for row in rows[1:]], axis=0
    )
    change = int(tracker.starts[np.cumsum(fits - fits.mean()).argmax()]) - _NOTICED_SAMPLES // 2
    return list(dict.fromkeys([0, last, min(max(change, 0), last)]))


def _stray(rows: Samples) -> bool:
    searches = dict.fromkeys(search.fitted(rows.shape[1]) for search in _NOTICING)
    moved = (_have_moved(*tuned(rows[0], search, rows[1:]), rows[1:]) for search in searches)
    return any(moved) or _wander(rows[0], rows[1:])


def _have_moved(tracker: Tracker, offsets: Indices, rows: Samples) -> bool:
    """Whether any of these offsets is beyond what chance gives."""
    if not offsets.any():
        return False
    if tracker.search.chunk >= min(max(rows.shape[1] // 2, _SHORTEST_WAVE), 2048):
        there, here = (tracker.correlations(rows, each).mean(axis=1) for each in (offsets, 0 * offsets))
        if np.mean((there > _TIGHT) & (here < there - _LOOSER)) >= 1 / 2:
            return True
    return any(_has_moved(tracker, offsets, rows, lag) for lag in _LAGS)


def _wander(reference: Samples, rows: Samples) -> bool:
    """Whether tiny pieces of the reference recur nearby in the rows, better than pieces of two decoys do.

    Where pauses come every few samples, no stretch is long enough to prove anything. One decoy is each piece
    mirrored, and the other is the reference from out of reach. Parts that fit in place are passed over.
    """
    tracker = Tracker(reference.astype(np.float32), Search(_PART, 0))
    in_place = tracker.correlations(rows, np.zeros((len(rows), 1), np.intp)).mean(axis=0)
    parts = tracker.starts[in_place < _IN_PLACE][:_MOST_PARTS]
    if not len(parts):
        return False
    places = (parts[:, None] + np.arange(_PART)).reshape(-1, BLOCK)
    shifts = np.delete(np.arange(-_PART, _PART + 1), _PART)
    centred = rows - rows.mean(axis=1, keepdims=True, dtype=np.float32)
    nearby = centred.take(places.T[..., None] + shifts, axis=1, mode="clip")
    real, *decoys = (
        np.log1p(np.square(nearby - pieces.T[..., None]).sum(axis=1).min(axis=2))
        for each in (places, places[:, ::-1], places + 4 * _PART)
        for pieces in [tracker.reference.take(each, mode="wrap") - tracker.reference.mean()]
    )
    leads = [(decoy - real).mean(axis=0) for decoy in decoys]
    return all(lead.mean() > max(_LEAST_LEAD, _LEAD * lead.std() / np.sqrt(lead.size)) for lead in leads)


def _slopes(values: Floats, lag: int) -> Floats:
    signs = np.zeros(values.shape, np.float32)
    signs[..., lag:] = np.sign(values[..., lag:] - values[..., :-lag])
    return signs - signs.mean(axis=-1, keepdims=True)


def _inflation(signs: Floats) -> float:
    """By how much neighbouring signs that depend on each other raise the variance of a sum (Bartlett)."""
    lags = fft.irfft(np.abs(fft.rfft(signs, 2 * len(signs))) ** 2)[: min(_MEMORY, len(signs) // 4)]
    return 1 + 2 * float(np.sum((lags[1:] / lags[0]) ** 2)) if lags[0] else 1.0


def _has_moved(tracker: Tracker, offsets: Indices, rows: Samples, lag: int) -> bool:
    wanted, chunk, samples = _slopes(tracker.reference, lag), tracker.search.chunk, rows.shape[1]
    inflation, likely = _inflation(wanted), 0
    by_chance = np.sqrt(2 * np.log((2 * tracker.search.reach + 1) * offsets.shape[1] ** 2))
    for row, path in zip(rows, offsets, strict=True):
        if not path.any():
            continue
        signs = _slopes(row.astype(np.float32), lag)
        sources = np.arange(samples) + np.repeat(path, chunk)[:samples]
        inside = (sources >= 0) & (sources < samples)
        there = wanted * signs.take(sources, mode="clip") * inside
        stretches = chunk * np.flatnonzero(np.diff(path, prepend=path[0] - 1))
        terms = np.array([there, there - wanted * signs * inside])
        sums, squares = np.add.reduceat([terms, terms**2], stretches, axis=2)
        fits, better = sums / np.sqrt(inflation * squares.clip(1))
        if np.any((fits > _FITS) & (better > _FITS_BETTER)):
            return True
        likely += bool(np.any((fits > by_chance + _MOSTLY_FITS) & (better > _MOSTLY_BETTER)))
    return likely >= max(len(rows) / 2, _FEWEST_LIKELY)
