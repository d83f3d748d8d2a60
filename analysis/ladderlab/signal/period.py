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
_PRIMES = [number for number in range(2, 140) if all(number % factor for factor in range(2, number))]
_PIECES = 300
_LEAST_MATCH = 0.05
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
    """For each piece, its correlations with the trace from `shift - slip` to `shift + slip` samples on."""

    def unit(values: Floats) -> Floats:
        centred = values - values.mean(axis=-1, keepdims=True)
        return centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + np.float32(1e-9))

    here = trace[starts[:, None] + np.arange(piece)].astype(np.float32)
    there = trace[starts[:, None] + shift + np.arange(-slip, piece + slip)].astype(np.float32)
    return np.einsum("ps,pos->po", unit(here), unit(sliding_window_view(there, piece, axis=1)))


def _slip(shortest: int, longest: int) -> int:
    """How far pieces may slip when shifts of these lengths are compared."""
    return min(64, longest // 64, shortest // 4)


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
        return _matches(trace, shift, piece, slip, starts).max(axis=1)

    def sharpened(shift: int) -> int:
        slip = min(32, shift // 32)
        return min(
            longest, shift - slip + int(_matches(trace, shift, piece, slip, starts).mean(axis=0).argmax())
        )

    def serves_as_well(shift: int, best: int) -> bool:
        slip = _slip(shift, best)
        whole = match(best, slip)
        loss = whole - match(shift, slip)
        # A length that makes about a whole ladder of the trace gets the benefit of the doubt.
        bearable = 0.15 if len(trace) // best < 200 <= len(trace) // shift <= 300 else 0.05
        return bool(loss.mean() <= 3 * loss.std() / np.sqrt(_PIECES) + bearable * whole.mean())

    shifts = sorted(set(map(sharpened, proposals)))
    best = max(shifts, key=lambda shift: match(shift, _slip(shifts[0], shifts[-1])).mean())
    # Several steps match as well as one, and better where something in the ladder alternates.
    best = next(shift for shift in shifts if best % shift == 0 and serves_as_well(shift, best))
    for parts in _PRIMES:
        while (shift := round(best / parts)) >= shortest and serves_as_well(shift, best):
            best = sharpened(shift)
    slip = _slip(best, best)
    elsewhere = np.median([match(shift, slip).mean() for shift in random.integers(shortest, longest + 1, 9)])
    return best if match(best, slip).mean() > elsewhere + _LEAST_MATCH else None
