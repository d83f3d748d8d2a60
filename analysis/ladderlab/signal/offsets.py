"""Finds how far each part of a trace lies from the same part of a reference, by Viterbi's algorithm.

The reference is cut into chunks. Each chunk is correlated with the trace at every offset within reach, and
the best path through those scores may jump, at a cost, but never goes back in the trace. `warp` does the
like for shifts of a few samples inside one step. This follows pauses of a thousand, and their sum.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, ndimage

from ladderlab.core.arrays import Floats, Indices, Mask

_SCORES_AT_ONCE = 1 << 22
"""The scores of as many traces as fit this many are held together, in 20 MB."""
_BEST_CORRELATION = 0.9999
"""This keeps the score of a perfect fit finite."""
_JUMP_SHARE, _DEAREST_JUMP = 0.7, 2.0
"""A jump costs this share of a good chunk's score, and at most this much. So it takes a chunk or two that
fit better to pay for one. Both were chosen by trial."""
_TILT = 1e-3
"""Of two offsets that fit equally well the nearer wins, by up to this much."""
_STEADY = 3
"""The search is centred anew on an offset that was the best for this many chunks."""
_LONGEST_WAIT = 64
"""A path may pass over this many chunks that the trace lacks."""
_FAINTEST = 0.25
"""Samples are whole numbers, so no chunk's variance counts as less than this."""
SHORTEST_CHUNK = 16
"""Fewer samples than this fit anywhere by chance."""
GOOD_QUANTILE = 0.75
"""This quantile of the chunks' correlations is that of a good fit. The others may lie in pauses."""
_NEAR, _ENOUGH = np.arange(1, 17), 20
"""A fit is good enough once it leaves a twentieth of the misfit that the best of these shifts would. To ask
for more would draw a chunk to another pass of a loop, where the data happen to be more alike."""
_POOREST = 0.01
"""This keeps the cost of a jump above zero."""


class Search(NamedTuple):
    """How finely and how far to look."""

    chunk: int
    """So many samples share an offset."""
    reach: int
    """The longest single jump."""

    def fitted(self, samples: int, longer: int = 0) -> Search:
        """This search, cut down to a short trace. The finer it is, the more chunks it keeps.

        Rows that are `longer` than the reference have room for a longer jump.
        """
        parts = 1 if self.chunk > 512 else 2 if self.chunk > 128 else 4
        reach = min(self.reach, max(samples // 2, longer - samples))
        return Search(min(self.chunk, max(samples // parts, SHORTEST_CHUNK)), reach)


@dataclass(frozen=True, eq=False)
class Tracker:
    """A reference, and the way in which traces are compared with it."""

    reference: Floats
    search: Search
    good: float = _BEST_CORRELATION
    """The correlation of a chunk that fits. More earns nothing, or equal data would outvote the program."""

    @property
    def starts(self) -> Indices:
        """The first sample of each chunk. The last chunk overlaps the one before it."""
        samples, chunk = len(self.reference), self.search.chunk
        return np.minimum(np.arange(0, samples, chunk), samples - chunk)

    def offsets(self, rows: NDArray[Any]) -> Indices:
        """For each row and chunk, by how many samples the row is later than the reference."""
        step = max(_SCORES_AT_ONCE // (len(self.starts) * (2 * self.search.reach + 1)), 1)
        return np.concatenate([self._follow(rows[at : at + step]) for at in range(0, len(rows), step)])

    def correlations(self, rows: NDArray[Any], offsets: Indices) -> Floats:
        """How well each chunk of each row fits at these offsets, as far as the row has it."""
        places = (self.starts + offsets)[..., None] + np.arange(self.search.chunk)
        taken = np.take_along_axis(rows, places.reshape(len(rows), -1).clip(0, rows.shape[1] - 1), axis=1)
        inside = (places >= 0) & (places < rows.shape[1])
        mine, theirs = (_units(each, inside) for each in (self._chunks(), taken.reshape(places.shape)))
        return np.asarray((mine * theirs).sum(axis=2))

    def _chunks(self) -> Floats:
        return sliding_window_view(self.reference, self.search.chunk)[self.starts]

    def _follow(self, rows: NDArray[Any]) -> Indices:
        (chunk, reach), starts, everyone = self.search, self.starts, np.arange(len(rows))
        states, size = 2 * reach + 1, fft.next_fast_len(2 * reach + chunk, real=True)
        spectra = np.conj(fft.rfft(_units(self._chunks(), np.ones(chunk, np.bool_)), size))
        margin = size + chunk
        padded = np.pad(rows - rows.mean(axis=1, keepdims=True, dtype=np.float32), ((0, 0), (margin, margin)))
        stretches = sliding_window_view(padded, size, axis=1)
        scales = sliding_window_view(_inverse_norms(padded, chunk), states, axis=1)
        top = -np.log1p(-self.good)
        tilt = _TILT * np.abs(np.linspace(-1, 1, states, dtype=np.float32))
        cost = tilt + np.float32(min(_JUMP_SHARE * top, _DEAREST_JUMP))

        # State s of chunk k stands for the offset lows[k] + s.
        totals = np.empty((len(starts), len(rows), states), np.float32)
        jumped = np.empty(totals.shape, np.bool_)
        lows, bests = np.empty((2, len(starts), len(rows)), np.intp)
        low = np.full(len(rows), -reach)
        staying = np.tile(-tilt, (len(rows), 1))
        free = np.zeros_like(staying)  # the best total of any path that has not yet passed this place
        for index, start in enumerate(starts):
            first = (start + low + margin).clip(0, stretches.shape[1] - 1)
            spectrum = fft.rfft(stretches[everyone, first]) * spectra[index]
            fit = fft.irfft(spectrum, size)[:, :states] * scales[everyone, first]
            entering = free - cost
            np.greater(entering, staying, out=jumped[index])
            staying = np.maximum(staying, entering, out=totals[index])
            staying -= np.log(1 - fit.clip(0, np.float32(self.good)))
            lows[index], bests[index] = low, low + staying.argmax(axis=1)
            if index + 1 == len(starts):
                break
            passed = np.maximum(np.maximum.accumulate(staying, axis=1), free)
            free = _moved(passed, int(starts[index + 1] - start), passed[:, -1:])
            steady = (bests[max(index + 1 - _STEADY, 0) : index] == bests[index]).all(axis=0)
            moves = (bests[index] - low - reach) * steady * (index + 1 >= _STEADY)
            if len(movers := np.flatnonzero(moves)):
                staying, low = staying.copy(), low + moves
                for row in movers:
                    staying[row] = _moved(staying[row], moves[row], -np.inf)
                    free[row] = _moved(free[row], moves[row], free[row, -1 if moves[row] > 0 else 0])
        return np.stack([_back(totals[:, row], jumped[:, row], lows[:, row], starts) for row in everyone])


def tuned(reference: NDArray[Any], search: Search, rows: NDArray[Any]) -> tuple[Tracker, Indices]:
    """A tracker that knows how well these rows can fit, and their offsets."""
    tracker = Tracker(reference.astype(np.float32), search.fitted(len(reference), rows.shape[1]))
    offsets = tracker.offsets(rows[:2])
    good = np.quantile(tracker.correlations(rows[:2], offsets), GOOD_QUANTILE)
    near = tracker.correlations(np.tile(tracker.reference, (len(_NEAR), 1)), _NEAR[:, None])
    enough = 1 - (1 - np.median(near, axis=1).max()) / _ENOUGH
    tracker = replace(tracker, good=float(np.clip(min(good, enough), _POOREST, tracker.good)))
    return tracker, tracker.offsets(rows)


def _units(chunks: NDArray[Any], inside: Mask) -> Floats:
    """The samples of each chunk that are `inside`, less their mean, at a length of one."""
    sums = np.sum(chunks * inside, axis=-1, keepdims=True, dtype=np.float32)
    centred = (chunks - sums / inside.sum(axis=-1, keepdims=True, dtype=np.float32).clip(1)) * inside
    squares = np.square(centred).sum(axis=-1, keepdims=True)
    return np.asarray(centred / np.sqrt(np.maximum(squares, _FAINTEST * chunks.shape[-1])), np.float32)


def _inverse_norms(rows: Floats, chunk: int) -> Floats:
    """For each sample, what `_units` would multiply the chunk by that starts there."""
    mean, square = (ndimage.uniform_filter1d(each, chunk, origin=-(chunk // 2)) for each in (rows, rows**2))
    return np.asarray(1 / np.sqrt(chunk * np.maximum(square - mean**2, _FAINTEST)), np.float32)


def _moved(values: Floats, by: int, fill: Any) -> Floats:
    """The values from index `by` on, along the last axis, with `fill` where there are none."""
    moved, kept = np.empty_like(values), max(values.shape[-1] - abs(by), 0)
    moved[...] = fill
    moved[..., max(-by, 0) :][..., :kept] = values[..., max(by, 0) :][..., :kept]
    return moved


def _back(totals: Floats, jumped: NDArray[np.bool_], lows: Indices, starts: Indices) -> Indices:
    """The best path of one row. A chunk that it passes over takes the offset of the nearer side."""
    states = np.arange(totals.shape[1])
    path, end = np.empty(len(starts), np.intp), len(starts)
    offset = lows[-1] + totals[-1].argmax()
    last = end - 1
    while True:
        state = offset - lows[: last + 1]
        jumps = np.flatnonzero(jumped[np.arange(last + 1), state.clip(0, states[-1])])
        first = int(jumps[-1]) if len(jumps) else 0
        path[:end] = offset
        earliest = max(first - _LONGEST_WAIT, 0)
        furthest = starts[first] + offset - starts[earliest:first] - lows[earliest:first]
        # No chunk before the last one that leaves every state open can have a better total than that one.
        skipped = int(np.flatnonzero(furthest >= states[-1]).max(initial=0))
        before = np.where(states <= furthest[skipped:, None], totals[earliest + skipped : first], 0)
        if not before.any():
            return path
        chunk, best = np.unravel_index(before.argmax(), before.shape)
        last = earliest + skipped + int(chunk)
        offset, end = lows[last] + best, (last + first) // 2 + 1
