"""Finds the ladder steps in a trace from its samples.

The step's length comes from the trace's repeats. One stretch of that length is then matched along the trace,
the matches are averaged, and the average is matched again. If the steps turn out not to be equally long,
the samples inside each are aligned too.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ladderlab.core.arrays import Floats
from ladderlab.core.errors import InputError
from ladderlab.signal.period import SHORTEST_STEP, Samples, find_period
from ladderlab.signal.steps import LONG_STEP, Positions, Steps, excerpt, match, outline, track

MOST_SAMPLES = 100_000_000
"""In one trace. An attack needs about 40 bytes of memory for each."""
MOST_STEPS = 4096

_WIDEST_MARGIN = 60
_PIECE = 32
_BLUR = 5


def find_steps(trace: Samples, *, count: int | None = None, step_samples: int | None = None) -> Steps:
    """The steps of `trace`.

    `count` is how many steps the trigger was asked to span, if it was. With that or with `step_samples`, the
    first step starts near the first sample. With neither, other code may come before and after the ladder.
    """
    if step_samples is not None and not SHORTEST_STEP <= step_samples <= len(trace):
        raise InputError(f"--step-samples must be from {SHORTEST_STEP} to the trace's {len(trace):,} samples")
    if np.ptp(trace) == 0:
        raise InputError("the trace is flat: check the probe, the gain and the trigger")
    period = step_samples or (len(trace) // count if count else find_period(trace))
    if period is None or period < SHORTEST_STEP:
        raise InputError(
            "found no ladder steps: nothing in the trace repeats three times or more. "
            "If the trace starts with a step and you know its length, give --step-samples N"
        )
    if len(trace) // period > MOST_STEPS:
        raise InputError(
            f"steps of {period} samples make more than {MOST_STEPS:,} steps: is that the length?"
        )
    start = 0
    if period < LONG_STEP:
        return _rigid(trace, start, period, min(count or MOST_STEPS, len(trace) // period))
    if count is None and step_samples is None:
        start, period, count = _ladder_extent(trace, period)
    return _aligned(trace, start, period, count)


def _near(period: int) -> int:
    """How far from where it is expected a step is first sought."""
    return min(max(period // 64, 64), period // 8)


def _rigid(trace: Samples, start: int, period: int, count: int) -> Steps:
    flat = np.zeros(period, np.float32)
    return Steps(flat, flat, start + period * np.arange(count)).averaged(trace)


def _tracked(trace: Samples, start: int, nominal: int, count: int | None, reach: int) -> Steps:
    """Each step sought within `reach` of where the one before suggests."""
    most, period = count or (len(trace) - start) // (nominal - reach) + 1, nominal
    # The first shape is blurred, so that jitter inside the steps does not spoil the match.
    shape = ndimage.uniform_filter1d(outline(excerpt(trace, start, start + period)), _BLUR)
    for _ in range(2):
        starts, _ = track(trace, shape, start, period, reach, most)
        starts = starts[: count or max(1, int(np.sum(starts + period // 2 < len(trace))))]
        period = max(int(np.median(np.diff(starts))), nominal - reach) if len(starts) > 1 else period
        steps = replace(_rigid(trace, start, period, 1), starts=starts, reach=reach).averaged(trace)
        shape = outline(steps.mean)
    return steps


def _aligned(trace: Samples, start: int, period: int, count: int | None) -> Steps:
    """From a first step at `start`, of about `period` samples."""
    steps = _tracked(trace, start, period, count, _near(period))
    # A match can be led astray by noise or by unusual data, so equal steps are believed if they fit as well.
    rigid = _rigid(trace, start, steps.length, len(steps))
    if np.sum(np.diff(steps.starts) != steps.length) > len(steps) // 10:
        # Steps that differ by a branch need a wider search, which may mistake one routine for the next.
        wide = _tracked(trace, start, period, count, period // 8)
        steps = wide if wide.variance.mean() < 0.95 * steps.variance.mean() else steps
    if rigid.variance.mean() <= 1.02 * steps.variance.mean():
        return rigid
    period, reach = steps.length, steps.reach
    gaps = np.diff(steps.starts)
    jitter = np.quantile(np.abs(np.diff(gaps)), 0.4) if len(gaps) > 1 else 4
    margin = int(min(4 + 4 * jitter, _WIDEST_MARGIN, period // 16))
    steps = replace(steps, reach=min(reach, int(2 * np.abs(gaps - period).max()) + 2 * margin), margin=margin)
    # Jitter has blurred the average, so the first alignment is to one step, which is noisy but sharp.
    middle, whole = len(steps) // 2, replace(steps, margin=0)
    steps = replace(steps, mean=steps.cut(trace, middle, middle + 1)[0])
    for _ in range(2):
        steps = steps.warped(trace).averaged(trace)
    # Where steps only start early or late, shifts inside them would merely chase the data.
    if steps.variance.mean() > 0.9 * whole.variance.mean():
        return whole
    return steps.warped(trace).averaged(trace)


def _ladder_extent(trace: Samples, period: int) -> tuple[int, int, int]:
    """The start of the ladder, the length of its steps and their number."""
    reach = _near(period)

    def shape_at(start: int) -> Floats:
        return ndimage.uniform_filter1d(outline(excerpt(trace, start, start + period)), _BLUR)

    # Of the places that repeat well, the middle one is the likeliest to lie in the ladder.
    places = np.linspace(0, len(trace) - 2 * period, 33).astype(int)
    repeats = np.array([match(trace, shape_at(place), place + period, reach)[1] for place in places])
    good = places[repeats >= min(0.8 * np.quantile(repeats, 0.85), repeats.max())]
    anchor = int(good[len(good) // 2])

    shape = shape_at(anchor)
    near, wide = (track(trace, shape, anchor, period, each, 12)[1].mean() for each in (reach, period // 8))
    reach = period // 8 if wide > 1.05 * near else reach
    for _ in range(2):
        starts = _run_around(trace, shape, anchor, period, reach)
        period = int(np.median(np.diff(starts))) if len(starts) > 1 else period
        shape = outline(replace(_rigid(trace, 0, period, 1), starts=starts).averaged(trace).mean)
    begin = _edge(trace, shape, int(starts[0]) - period, rising=True)
    end = _edge(trace, shape, int(starts[-1]), rising=False)
    spanned = len(starts) + (starts[0] - begin + end - starts[-1] - period) / period
    return begin, period, max(1, round(spanned))


def _run_around(trace: Samples, shape: Floats, anchor: int, period: int, reach: int) -> Positions:
    """The starts of the unbroken run of matches that `anchor` lies in."""
    sides = [
        track(trace, shape, anchor + stride, stride, reach, room // (period - reach) + 2)
        for stride, room in ((-period, anchor), (period, len(trace) - anchor))
    ]
    typical = max(np.median(scores[:9]) for _, scores in sides)
    kept = []
    for starts, scores in sides:
        # The run ends where the matches from there on are, on balance, poor.
        balance = np.cumsum(np.concatenate([[0], scores - 0.65 * typical]))
        kept.append(starts[: int(balance.argmax())])
    return np.concatenate([kept[0][::-1], [anchor], kept[1]])


def _edge(trace: Samples, shape: Floats, start: int, *, rising: bool) -> int:
    """Where, in the two steps from `start`, the trace begins (or ceases) to follow `shape`."""
    period = len(shape)
    piece = max(_PIECE, period // 128)
    slip = min(_PIECE, period // 64)

    def scores(origin: int) -> Floats:
        offsets = range(0, 2 * period, piece)
        twice = np.concatenate([shape, shape, shape[:piece]])
        return np.array(
            [match(trace, outline(twice[at : at + piece]), origin + at, slip)[1] for at in offsets]
        )

    inside = scores(start + (2 * period if rising else -2 * period))
    balance = np.cumsum(np.concatenate([[0], scores(start) - 0.8 * inside]))
    if not rising:
        return min(len(trace), start + piece * int(balance.argmax()))
    # A little early, so that a swap at the very start of the step is not cut in two.
    edge = start + piece * (int(balance.argmin()) - 1)
    return 0 if edge < period // 8 else edge
