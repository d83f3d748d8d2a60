"""Finds a landmark of a loop: a stretch of the trace that comes back once in each step.

A landmark counts the steps however much they differ in length, and whatever pauses lie between them. It is a
chain of short pieces, each of which may slip against the one before. Stretches of one step are each sought
along the trace. Some lie in a routine that the step calls many times, some come once in a step, and some come
more seldom, such as the refill of a generator.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal

from ladderlab.core.arrays import Floats, Indices
from ladderlab.signal.period import Samples, units

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
_POINTS, _PIECES = 32, 64
"""The trace is smoothed and thinned until a step has about 64 pieces of 32 points, which bounds the work."""
_SMOOTHING = 0.8
"""A Gaussian of this many points keeps a match from depending on where the points happen to fall."""
_CHAINS = (48, 16, 4)
"""Chains of so many pieces are tried. Long ones tell like routines apart, and short ones fit
between pauses."""
_SLIP, _SLIP_COST = 8, 0.3
"""A piece may slip by 8 points, which costs this much of its correlation. One point, for rounding,
is free."""
_OFFERED, _SCREENED_STEPS = 96, 32
"""The chains are cut from 96 pieces in the middle of the trace, and tried on 32 steps around them."""
_FEWEST, _MOST_IN_A_STEP = 6, 4
"""A chain must come back 6 times to show a rhythm. One that comes over 4 times in a step is not followed."""
_POLISHED, _ROUNDS = 2, 2
"""The best 2 chains of each length are replaced by the average of their returns, twice."""
_STRAYS = 0.1
"""This share of a chain's returns may match poorly, and as many other places may match well."""
_LEAST_CONTRAST = 0.02
"""The returns of a landmark correlate by this much better than any other place does."""
_LOOSE, _TIGHT, _REGULAR = 0.25, 0.015, 0.85
"""A rhythm is regular if 85% of its gaps are within a quarter of the usual gap, or, strictly, within 1.5%."""
_SAME_RHYTHM = 1.5
"""Two chains whose numbers of returns differ by less than this factor have the same rhythm."""
_MOST_ROOM = 2.5
"""A trace may have room for this many times the expected steps, since other code surrounds the loop."""
_CLOSEST, _FURTHEST = 0.7, 6
"""Returns are at least 0.7 usual gaps apart. The loop has ended where there is none for 6 gaps."""
_WHOLE, _FAINT = 0.08, 0.8
"""A gap of whole steps, to 8% of one, hides a return whose place matches 80% as well as others do."""


@dataclass(frozen=True, eq=False)
class Landmark:
    """A chain that comes back regularly."""

    pieces: Floats
    """A row for each piece, thinned, with mean 0 and length 1."""
    stride: int
    """The samples between two points of a piece."""
    gap: int
    """The usual number of samples from one return to the next."""
    gaps: Indices
    """The gaps in the stretch on which it was tried."""
    own: float
    """The correlation that nearly all of its returns reach."""
    other: float
    """The correlation that hardly any other place reaches."""

    @property
    def contrast(self) -> float:
        return self.own - self.other

    def is_regular(self, tolerance: float, lengths: int) -> bool:
        """Whether nearly all gaps are within `tolerance` of one of so many `lengths`."""
        rest = self.gaps
        for _ in range(lengths):
            near = np.abs(rest[:, None] - rest) <= tolerance * self.gap
            rest = rest[~near[near.sum(axis=1).argmax()]] if len(rest) else rest
        return len(rest) <= (1 - _REGULAR) * len(self.gaps)

    def places(self, trace: Samples) -> Indices:
        """The samples at which it starts, in the longest unbroken run of its returns."""
        fit = _totals(self.pieces @ _windows(trace, self.stride).T)[0] / len(self.pieces)
        closest = max(int(_CLOSEST * self.gap / self.stride), 1)
        peaks = signal.find_peaks(fit, (self.own + self.other) / 2, distance=closest)[0]
        runs = np.split(peaks, np.flatnonzero(np.diff(peaks) * self.stride > _FURTHEST * self.gap) + 1)
        found = max(runs, key=len).tolist()
        gaps, usual = list(pairwise(found)), self.gap / self.stride
        while gaps:
            before, after = gaps.pop()
            # A gap of some whole steps has hidden returns. Any other gap is a pause.
            steps = (after - before) / usual
            if round(steps) < 2 or abs(steps - round(steps)) > _WHOLE:
                continue
            low = before + int((1 - _WHOLE) * usual)
            room = fit[low : low + int(2 * _WHOLE * usual) + 1]
            if room.max() > _FAINT * self.other:
                found.append(low + int(room.argmax()))
                gaps += [(before, found[-1]), (found[-1], after)]
        return np.sort(np.array(found, np.intp)) * self.stride


def _windows(trace: Samples, stride: int) -> Floats:
    """A piece for each point of the smoothed and thinned trace. Those past its end fade out."""
    whole = len(trace) - len(trace) % stride
    means = trace[:whole].reshape(-1, stride).mean(axis=1, dtype=np.float32)
    points = means if stride == 1 else ndimage.gaussian_filter1d(means, _SMOOTHING)
    return units(sliding_window_view(np.pad(points, (0, _POINTS), "edge"), _POINTS))


def _totals(fits: Floats) -> Floats:
    """Given each piece's correlation at each place, the best sum of a chain from that piece and place on."""
    totals = fits.copy()
    for row, later in zip(totals[-2::-1], totals[:0:-1], strict=True):
        best = ndimage.maximum_filter1d(later, 2 * _SLIP + 1) - np.float32(_SLIP_COST)
        onward = best[_POINTS:-1]
        for move in (-1, 0, 1):
            np.maximum(onward, later[_POINTS + move :][: len(onward)], out=onward)
        row[: len(onward)] += onward
    return totals


def _averaged(windows: Floats, totals: Floats, places: Indices) -> Floats:
    """The average of the chains that start at `places`. It has less noise than one, and no data of
    its own."""
    moves, pieces = np.arange(-_SLIP, _SLIP + 1), [windows[places].mean(axis=0)]
    for row in totals[1:]:
        choices = (places[:, None] + _POINTS + moves).clip(max=len(row) - 1)
        best = (row[choices] - _SLIP_COST * (np.abs(moves) > 1)).argmax(axis=1)
        places = choices[np.arange(len(places)), best]
        pieces.append(windows[places].mean(axis=0))
    return units(np.array(pieces))


def _returns(totals: Floats) -> tuple[Indices, float, float]:
    """The places at which a chain stands clearest above the rest, and the levels of both kinds of place."""
    fit = totals[0] / len(totals)
    peaks = signal.find_peaks(fit, distance=2 * _POINTS)[0]
    peaks = peaks[np.argsort(-fit[peaks])]
    counts = np.arange(_FEWEST, min(_MOST_IN_A_STEP * _SCREENED_STEPS, int((len(peaks) - 1) / (1 + _STRAYS))))
    if not len(counts):
        return peaks[:0], 0, 0
    heights, strays = fit[peaks], (_STRAYS * counts).astype(int)
    own, other = heights[counts - 1 - strays], heights[counts + strays]
    # The few best of many places lie far apart by chance, so a contrast counts for more if more places have
    # it.
    best = int(((own - other) * np.sqrt(np.minimum(counts, _SCREENED_STEPS))).argmax())
    count = np.sum(heights >= (own[best] + other[best]) / 2)
    return np.sort(peaks[:count]), float(own[best]), float(other[best])


def _candidates(trace: Samples, step: int) -> Iterator[Landmark]:
    """The chains that come back clearly, for steps of very roughly `step` samples."""
    first, stride = max(len(trace) - _SCREENED_STEPS * step, 0) // 2, max(step // (_PIECES * _POINTS), 1)
    windows = _windows(trace[first : first + _SCREENED_STEPS * step], stride)
    pieces = min(step // (stride * _POINTS), _PIECES)
    offered = windows[len(windows) // 2 :: _POINTS][: _OFFERED * pieces // _PIECES]
    fits = offered @ windows.T
    for length in sorted({max(each * pieces // _PIECES, 1) for each in _CHAINS}):
        tried = []
        for at in range(0, len(offered) - length + 1, max(length, _SLIP) // 2):
            totals = _totals(fits[at : at + length])
            places, own, other = _returns(totals)
            if len(places) >= _FEWEST:
                # A chain that comes as often as steps should goes before a clearer one that does not.
                distance = abs(np.log(len(places) * step / (len(windows) * stride))) // np.log(_SAME_RHYTHM)
                tried.append((distance, other - own, at, _averaged(windows, totals, places)))
        for *_, chain in sorted(tried)[:_POLISHED]:
            for done in range(_ROUNDS):
                totals = _totals(chain @ windows.T)
                places, own, other = _returns(totals)
                if len(places) and done + 1 < _ROUNDS:
                    chain = _averaged(windows, totals, places)
            if own - other > _LEAST_CONTRAST and len(places) >= _FEWEST:
                gaps = np.diff(places) * stride
                yield Landmark(chain, stride, int(np.median(gaps)), gaps, own, other)


def find_landmark(trace: Samples, rough_steps: int, expected: int | None, *, strict: bool) -> Landmark | None:
    """The clearest landmark of the rhythm that is nearest the `expected` steps, or else of the slowest.

    The trace has very roughly `rough_steps`. `strict` is for a trace that is known to repeat exactly at some
    longer period: only the expected number of equal steps, some with the same pause, may then replace that.
    """

    def steps(landmark: Landmark) -> float:
        return len(trace) / float(landmark.gaps.mean())

    def is_expected(landmark: Landmark) -> bool:
        return expected is not None and 1 / _SAME_RHYTHM < steps(landmark) / expected < _MOST_ROOM

    found = list(_candidates(trace, len(trace) // rough_steps))
    regular = [each for each in found if is_expected(each) and each.is_regular(_TIGHT, 2)]
    if not strict:
        regular += [each for each in found if each.is_regular(_LOOSE, 2 if is_expected(each) else 1)]
    if not regular:
        return None
    rhythm = steps(min(regular, key=lambda each: abs(np.log(steps(each) / (expected or 1)))))
    alike = [each for each in regular if 1 / _SAME_RHYTHM < steps(each) / rhythm < _SAME_RHYTHM]
    best = max(alike, key=lambda each: each.contrast)
    # Where half of the steps have a pause, the median may lie among those.
    return replace(best, gap=int(np.quantile(best.gaps, 0.25)))
