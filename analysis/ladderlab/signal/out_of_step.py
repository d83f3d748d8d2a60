"""Tells offsets that are real from those that a search finds in noise."""

from __future__ import annotations

import numpy as np
from scipy import fft

from ladderlab.core.arrays import Floats, Indices
from ladderlab.signal.offsets import Tracker
from ladderlab.signal.usual import Samples

_LAGS = (1, 4, 16)
"""Traces are compared by whether they rise or fall over so many samples. Signs are proof against spikes and
drift, and the longer lags suit smooth patterns."""
_FITS, _FITS_BETTER = 7.0, 4.5
"""A stretch has moved if it agrees with the reference by this many standard errors, and by this many more
than it does in its own place. The first allows for the choice among about 10^6 stretches and offsets."""
_MEMORY = 64
"""The signs of noise are taken to be independent at this distance."""
_TIGHT, _LOOSER = 0.97, 0.1
"""A wave has so few independent signs that they prove nothing. It has moved if half of the rows correlate
with it this well, and worse by this much in their own place."""
_SHORTEST_WAVE = 64
"""In shorter chunks, slow noise looks like a wave."""


def moved_rows(tracker: Tracker, offsets: Indices, rows: Samples) -> bool:
    """Whether any of these offsets is beyond what chance gives."""
    if not offsets.any():
        return False
    if tracker.search.chunk >= min(max(rows.shape[1] // 2, _SHORTEST_WAVE), 2048):
        there, here = (tracker.correlations(rows, each).mean(axis=1) for each in (offsets, 0 * offsets))
        if np.mean((there > _TIGHT) & (here < there - _LOOSER)) >= 1 / 2:
            return True
    return any(_has_moved(tracker, offsets, rows, lag) for lag in _LAGS)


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
    inflation = _inflation(wanted)
    for row, path in zip(rows, offsets, strict=True):
        if not path.any():
            continue
        signs = _slopes(row.astype(np.float32), lag)
        sources = np.arange(samples) + np.repeat(path, chunk)[:samples]
        inside = (sources >= 0) & (sources < samples)
        there = wanted * signs.take(sources, mode="clip") * inside
        stretches = chunk * np.flatnonzero(np.diff(path, prepend=path[0] - 1))
        beyond = np.ones(len(stretches), np.bool_)
        for terms, bound in ((there, _FITS), (there - wanted * signs * inside, _FITS_BETTER)):
            sums, squares = np.add.reduceat([terms, terms**2], stretches, axis=1)
            beyond &= sums > bound * np.sqrt(inflation * squares)
        if beyond.any():
            return True
    return False
