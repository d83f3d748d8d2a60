"""Measures the length of a ladder step from the samples.

A step repeats itself in parts, since it is made of a few routines called several times, but only a shift
by whole steps makes all of it match. Autocorrelation proposes shifts. Jitter blurs its peak at a whole step
more than the nearer peaks, so each proposal is judged by short pieces that may each slip a little.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, ndimage

Samples = NDArray[Any]
Floats = NDArray[np.float32]

SHORTEST_STEP = 4
_MOST_STEPS = 2048
"""A shorter period is taken for a loop inside the step."""
_LONGEST_CORRELATED = 1 << 21
_MOST_PARTS = 140
_PIECES = 300
_LEAST_MATCH = 0.1
"""By how much pieces must match better a period away than at other distances."""


def without_trend(samples: Samples, width: int) -> Floats:
    """The samples less their moving average."""
    values = np.array(samples, np.float32)
    values -= ndimage.uniform_filter1d(values, max(width, 2), mode="reflect")
    return values


def _autocorrelation(trace: Samples, box: int, longest: int) -> Floats:
    """Of the means of `box` samples, for shifts of up to `longest` samples."""
    whole = len(trace) - len(trace) % box
    means = trace[:whole].reshape(-1, box).mean(axis=1, dtype=np.float32)
    start = max(0, len(means) - _LONGEST_CORRELATED) // 2
    values = without_trend(means[start : start + _LONGEST_CORRELATED], max(len(trace) // 500, 512) // box)
    size = fft.next_fast_len(2 * len(values), real=True)
    sums = fft.irfft(np.abs(fft.rfft(values, size)) ** 2, size)
    return sums[: min(longest // box, len(values) // 2) + 1]


def _proposals(trace: Samples, shortest: int, longest: int) -> set[int]:
    found = set()
    for box in (1, 4, 16, 64):
        if box > 1 and longest < 64 * box:
            break
        sums = _autocorrelation(trace, box, longest)
        peaks = np.flatnonzero(sums == ndimage.maximum_filter1d(sums, 9 if len(sums) > 4096 else 3))
        peaks = peaks[peaks >= max(shortest // box, 1 if box == 1 else 32)]
        found |= {int(peak) * box for peak in peaks[np.argsort(-sums[peaks])[:5]]}
    return found


def _matches(trace: Samples, shift: int, piece: int, slip: int, starts: NDArray[np.intp]) -> Floats:
    """For each piece, its best correlation with the trace `shift` samples on."""

    def unit(values: Floats) -> Floats:
        centred = values - values.mean(axis=-1, keepdims=True)
        return centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + np.float32(1e-9))

    here = trace[starts[:, None] + np.arange(piece)].astype(np.float32)
    there = trace[starts[:, None] + shift + np.arange(-slip, piece + slip)].astype(np.float32)
    return np.einsum("ps,pos->po", unit(here), unit(sliding_window_view(there, piece, axis=1))).max(axis=1)


def find_period(trace: Samples) -> int | None:
    """Roughly how many samples a step takes, or None if nothing in the trace repeats at least three times."""
    shortest, longest = max(SHORTEST_STEP, len(trace) // _MOST_STEPS), len(trace) // 3
    proposals = _proposals(trace, shortest, longest) if longest >= shortest else set()
    if not proposals:
        return None
    random = np.random.default_rng(0)
    piece = min(128, len(trace) // 8)
    starts = random.integers(0, len(trace) - longest - piece - min(64, longest // 64), _PIECES)

    def match(shift: int, slip: int) -> Floats:
        return _matches(trace, shift, piece, slip, starts)

    slip = min(64, min(proposals) // 64)
    best = max(sorted(proposals), key=lambda shift: match(shift, slip).mean())
    elsewhere = np.median([match(shift, slip).mean() for shift in random.integers(shortest, longest + 1, 9)])
    if match(best, slip).mean() < elsewhere + _LEAST_MATCH / (2 if slip else 1):
        return None
    # Several steps match as well as one, and better where something in the ladder alternates.
    for parts in range(2, _MOST_PARTS):
        if any(parts % factor == 0 for factor in range(2, parts)):
            continue
        while (shift := round(best / parts)) >= shortest:
            slip = min(64, shift // 64)
            whole = match(best, slip)
            loss = whole - match(shift, slip)
            if loss.mean() > 3 * loss.std() / np.sqrt(_PIECES) + 0.05 * whole.mean():
                break
            best = shift
    return best
