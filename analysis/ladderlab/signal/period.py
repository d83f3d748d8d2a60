"""Measures the length of a step, which is the part of a trace that repeats.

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

from ladderlab.core.arrays import Floats, Indices
from ladderlab.signal.floors import EPSILON

Samples = NDArray[Any]

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
SHORTEST_STEP = 4
"""Fewer samples have too little shape to be recognized."""
_FEWEST_REPEATS, _MOST_REPEATS = 3, 2048
"""A period must repeat 3 times. One that repeats over 2,048 times is taken for a loop inside the step."""

_LONGEST_CORRELATED = 1 << 21
"""Only this many values from the middle of a trace are autocorrelated, which bounds time and memory."""
_TREND_PARTS, _NARROWEST_TREND = 500, 512
"""Drift matches at every shift, so a moving average is removed: over a 500th of the trace, or 512 samples."""
_BOXES = (1, 4, 16, 64)
"""Means of this many samples are autocorrelated in turn. Wider boxes see further, and hide more jitter."""
_FEWEST_LAGS, _FIRST_LAG = 64, 32
"""Boxes are coarse, so they serve only if the longest shift spans 64 of them, and propose none below 32."""
_PEAK_WIDTH, _WIDE_PEAK_WIDTH, _MANY_LAGS = 3, 9, 4096
"""A peak is the highest of 3 neighbours; or of 9 among many lags, so that a broad peak counts once."""
_PEAKS = 5
"""Each size of box proposes this many shifts."""

_PIECES, _PIECE, _PIECE_PARTS = 300, 128, 8
"""A shift is judged on 300 pieces. Each has 128 samples, or an eighth of the trace if that is less."""
_MOST_SLIP, _SLIP_PARTS, _SHORT_SLIP_PARTS = 64, 64, 4
"""A piece may slip by the least of 64 samples, a 64th of the longer shift and a quarter of the shorter."""
_MOST_SHARPENING, _SHARPENING_PARTS = 32, 32
"""A proposal may move by half the widest box, but by no more than a 32nd of itself."""
_PRIMES = [number for number in range(2, 140) if all(number % factor for factor in range(2, number))]
"""The best shift may span several steps, so it is divided by each of these while it still matches."""
_STANDARD_ERRORS, _BEARABLE_LOSS, _EXPECTED_LOSS = 3, 0.05, 0.15
"""A shorter shift wins if it loses no more than 3 standard errors and 5% of the match.

It may lose 15% if it gives about the expected number of steps and the longer one gives too few. That
allowance is there because the short steps of measured traces were mistaken for a multiple.
"""
_ABOUT = (0.785, 1.177)
"""These shares of the expected number of steps count as about that many. For 255 they give 200 to 300."""
_LEAST_MATCH, _OTHER_SHIFTS = 0.05, 9
"""Pieces must correlate better by 0.05 a period away than at the median of 9 random shifts."""
_CHANCE_MARGIN = 2
"""In n samples of white noise, the best of k shifts correlates by about sqrt(2 ln k / n), which is above 0.05
in a short trace. To be beyond chance, a period must pass that by this many standard errors of 1 / sqrt(n)."""


def is_about(count: float, expected: int) -> bool:
    """Whether a trace with room for `count` steps may be taken for one of `expected` steps."""
    return round(_ABOUT[0] * expected) <= count <= round(_ABOUT[1] * expected)


def without_trend(samples: Samples, width: int) -> Floats:
    """The samples less their moving average."""
    values = np.array(samples, np.float32)
    values -= ndimage.uniform_filter1d(values, max(width, 2), mode="reflect")
    return values


def units(pieces: Floats) -> Floats:
    """The pieces with mean 0 and length 1 along the last axis, so that their products are correlations."""
    centred = pieces - pieces.mean(axis=-1, keepdims=True)
    return centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + np.float32(EPSILON))


def _autocorrelation(trace: Samples, box: int, longest: int) -> Floats:
    """The autocorrelation of the means of `box` samples, for shifts of up to `longest` samples."""
    whole = len(trace) - len(trace) % box
    means = trace[:whole].reshape(-1, box).mean(axis=1, dtype=np.float32)
    start = max(0, len(means) - _LONGEST_CORRELATED) // 2
    trend = max(len(trace) // _TREND_PARTS, _NARROWEST_TREND) // box
    values = without_trend(means[start : start + _LONGEST_CORRELATED], trend)
    size = fft.next_fast_len(2 * len(values), real=True)
    sums = fft.irfft(np.abs(fft.rfft(values, size)) ** 2, size)
    return sums[: min(longest // box, len(values) // 2) + 1]


def _proposals(trace: Samples, shortest: int, longest: int) -> set[int]:
    """The shifts at which the autocorrelation has its highest peaks."""
    found = set()
    for box in _BOXES:
        if box > 1 and longest < _FEWEST_LAGS * box:
            break
        sums = _autocorrelation(trace, box, longest)
        width = _WIDE_PEAK_WIDTH if len(sums) > _MANY_LAGS else _PEAK_WIDTH
        peaks = np.flatnonzero(sums == ndimage.maximum_filter1d(sums, width))
        peaks = peaks[peaks >= max(shortest // box, 1 if box == 1 else _FIRST_LAG)]
        found |= {int(peak) * box for peak in peaks[np.argsort(-sums[peaks])[:_PEAKS]]}
    return found


def _matches(trace: Samples, shift: int, piece: int, slip: int, starts: Indices) -> Floats:
    """For each piece, its correlations with the trace from `shift - slip` to `shift + slip` samples on."""
    here = trace[starts[:, None] + np.arange(piece)].astype(np.float32)
    places = starts[:, None] + shift + np.arange(-slip, piece + slip)
    there = trace[np.minimum(places, len(trace) - 1)].astype(np.float32)
    return np.einsum("ps,pos->po", units(here), units(sliding_window_view(there, piece, axis=1)))


def _slip(shortest: int, longest: int) -> int:
    """How far pieces may slip when shifts of these lengths are compared."""
    return min(_MOST_SLIP, longest // _SLIP_PARTS, shortest // _SHORT_SLIP_PARTS)


def estimate_period(
    trace: Samples, expected_steps: int | None = None, *, beyond_chance: bool = False
) -> int | None:
    """Roughly how many samples a step takes, or None if nothing in the trace repeats at least three times.

    `beyond_chance` asks more of a short trace. It suits a caller who does not know that the trace has steps.
    """
    shortest, longest = max(SHORTEST_STEP, len(trace) // _MOST_REPEATS), len(trace) // _FEWEST_REPEATS
    proposals = _proposals(trace, shortest, longest) if longest >= shortest else set()
    if not proposals:
        return None
    random = np.random.default_rng(0)
    piece = min(_PIECE, len(trace) // _PIECE_PARTS)
    starts = random.integers(
        0, len(trace) - longest - piece - min(_MOST_SLIP, longest // _SLIP_PARTS), _PIECES
    )

    def match(shift: int, slip: int) -> Floats:
        return _matches(trace, shift, piece, slip, starts).max(axis=1)

    def sharpened(shift: int) -> int:
        slip = min(_MOST_SHARPENING, shift // _SHARPENING_PARTS)
        return min(
            longest, shift - slip + int(_matches(trace, shift, piece, slip, starts).mean(axis=0).argmax())
        )

    def serves_as_well(shift: int, best: int) -> bool:
        slip = _slip(shift, best)
        whole = match(best, slip)
        loss = whole - match(shift, slip)
        bearable = _BEARABLE_LOSS
        if expected_steps is not None and is_about(len(trace) // shift, expected_steps):
            bearable = bearable if is_about(len(trace) // best, expected_steps) else _EXPECTED_LOSS
        return bool(loss.mean() <= _STANDARD_ERRORS * loss.std() / np.sqrt(_PIECES) + bearable * whole.mean())

    shifts = sorted(set(map(sharpened, proposals)))
    best = max(shifts, key=lambda shift: match(shift, _slip(shifts[0], shifts[-1])).mean())
    # Several steps match as well as one, and better where something alternates from step to step.
    best = next((shift for shift in shifts if best % shift == 0 and serves_as_well(shift, best)), best)
    for parts in _PRIMES:
        while (shift := round(best / parts)) >= shortest and serves_as_well(shift, best):
            best = sharpened(shift)
    slip = _slip(best, best)
    others = random.integers(shortest, longest + 1, _OTHER_SHIFTS)
    elsewhere = np.median([match(shift, slip).mean() for shift in others])
    chance = (np.sqrt(2 * np.log(longest)) + _CHANCE_MARGIN) / np.sqrt(len(trace) - longest)
    least = max(_LEAST_MATCH, chance) if beyond_chance else _LEAST_MATCH
    return best if match(best, slip).mean() > elsewhere + least else None
