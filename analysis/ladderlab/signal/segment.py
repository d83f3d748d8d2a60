"""Finds the steps in a trace from its samples.

The step's length comes from the trace's repeats. One stretch of that length is then matched along the trace,
the matches are averaged, and the average is matched again. If the steps turn out not to be equally long,
the samples inside each are aligned too. Steps that still do not fit their average, or that are far fewer than
expected, are sought by a landmark, which bears branches and pauses.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ladderlab.core.arrays import Floats, Indices
from ladderlab.core.errors import InputError
from ladderlab.core.wording import option
from ladderlab.signal.elastic import ElasticSteps, elastic_steps
from ladderlab.signal.fit import confidence, share_that_fits
from ladderlab.signal.landmarks import find_landmark
from ladderlab.signal.period import SHORTEST_STEP, Samples, estimate_period, is_about
from ladderlab.signal.steps import FAR_PARTS, LONG_STEP, Steps, excerpt, match, outline, track

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
MOST_SAMPLES = 100_000_000
"""The most samples of one trace. An attack needs about 40 bytes of memory for each."""
MOST_STEPS = 4096
"""The most steps of one trace. Clustering them takes time that grows with the cube of their number."""

_NEAR, _NEAR_PARTS = 64, 64
"""A step is first sought within 64 samples, or within a 64th of its length if that is more."""
_BLUR = 5
"""A first shape is averaged over this many samples, so that jitter inside steps does not spoil a match."""
_ROUNDS = 2
"""Matching and averaging alternate this often: first with one noisy step, and then with an average."""

_UNEVEN_PARTS = 10
"""The wide search is tried if more than a tenth of the steps differ from the usual length."""
_WIDE_VARIANCE, _RIGID_VARIANCE, _WARPED_VARIANCE = 0.95, 1.02, 0.9
"""A freer alignment also fits noise, so it must lower the variance among the steps to be believed.

The wide search must lower it by 5%, steps of unequal length by 2%, and shifts inside the steps by 10%.
"""
_JITTER_QUANTILE, _USUAL_JITTER = 0.4, 4
"""Jitter is a low quantile of the changes in length, which leaves out branches. For two steps it is 4."""
_LEAST_MARGIN, _JITTERS, _WIDEST_MARGIN, _MARGIN_PARTS = 4, 4, 60, 16
"""A sample may move by 4 and by 4 times the jitter, up to a 16th of the step. Twice 60 still fits an int8."""

_PLACES, _GOOD_QUANTILE, _GOOD_SHARE = 33, 0.85, 0.8
"""The loop is sought at 33 places. A good one repeats at least 80% as well as the 85th percentile of them."""
_TRIAL_STEPS, _WIDE_MATCH = 12, 1.05
"""The loop is followed with the wide search if that matches 5% better over 12 steps."""
_TYPICAL_STEPS, _POOR_STEP = 9, 0.65
"""A step is poor if it matches less than 65% as well as the median of the 9 next to the starting place."""
_PIECE, _PIECE_PARTS, _POOR_PIECE = 32, 128, 0.8
"""The loop's edge is found in pieces of 32 samples or a 128th of a step. A poor one matches less than 80% as
well as the same piece inside the loop."""

_GOOD_FIT, _BETTER_FIT = 0.9, 0.1
"""Steps are kept if 90% of their pieces fit. A landmark's steps replace poorer ones if 10% more of
theirs do."""
_LEAST_LOOP = 0.15
"""A landmark's steps must fill this share of the trace. A chain also matches the places next to its own."""
_ROUGH_COUNTS = (256, 64, 16)
"""A landmark is found if the number of steps is guessed within a factor of three. These guesses are tried."""


class NoStepsError(InputError):
    """Nothing in the trace repeats."""


def locate_steps(
    trace: Samples,
    *,
    count: int | None = None,
    step_samples: int | None = None,
    expected_steps: int | None = None,
    beyond_chance: bool = False,
) -> Steps:
    """The steps of `trace`. The options are those of `find_steps` and of `estimate_period`."""
    if step_samples is not None and not SHORTEST_STEP <= step_samples <= len(trace):
        raise InputError(
            f"{option('step_samples')} must be from {SHORTEST_STEP} to the trace's {len(trace):,} samples"
        )
    _require_signal(trace)
    period = step_samples or (len(trace) // count if count else None)
    if period is None:
        period = estimate_period(trace, expected_steps, beyond_chance=beyond_chance)
    steps, share, is_ragged = None, 0.0, False
    if period is not None and period >= SHORTEST_STEP:
        steps = _even(trace, period, count, is_placed=bool(count or step_samples))
        # Undoing jitter takes long, and is of little use where the steps differ by more than it can move.
        is_ragged = len(steps) > 1 and bool(np.diff(steps.starts).std() > _WIDEST_MARGIN)
        steps = steps if is_ragged else _without_jitter(trace, steps)
        share = share_that_fits(trace, steps)
    expected = count or (len(trace) // step_samples if step_samples else expected_steps)
    is_few = bool(steps and expected and len(steps) < expected and not is_about(len(steps), expected))
    is_good = share >= _GOOD_FIT
    uneven = (
        _uneven(trace, count, expected, strict=is_good and not is_ragged) if is_few or not is_good else None
    )
    theirs = share_that_fits(trace, uneven) if uneven else 0
    if uneven and not (expected and is_about(len(uneven), expected)):
        # The calls of one routine fit each other too, and leave out what lies between them.
        theirs *= min(uneven.length / float(np.diff(uneven.starts).mean()), 1) ** 2
    if (
        uneven
        and steps
        and steps.margin
        and uneven.variance.mean() >= _WARPED_VARIANCE * steps.variance.mean()
    ):
        # Jitter that has been undone scores poorly, though its rows may be the better ones.
        theirs *= abs(len(uneven) - len(steps)) > 1
    if uneven and theirs >= min(_GOOD_FIT, share + _BETTER_FIT):
        steps, share = uneven, theirs
    elif steps and is_ragged:
        steps = _without_jitter(trace, steps)
        share = share_that_fits(trace, steps)
    if steps is None:
        raise NoStepsError(
            "found no steps: nothing in the trace repeats three times or more. "
            f"If the trace starts with a step and you know its length, give {option('step_samples')}"
        )
    is_counted = bool(count or (expected_steps and is_about(len(steps), expected_steps)))
    return replace(steps, confidence=confidence(steps, share, is_counted=is_counted))


def side_by_side(trace: Samples, count: int) -> Steps:
    """The steps of a trace that is known to be `count` equally long pieces, which nothing has moved."""
    _require_signal(trace)
    blank = np.zeros(len(trace) // count, np.float32)
    return Steps(blank, blank, len(blank) * np.arange(count)).averaged(trace)


def _require_signal(trace: Samples) -> None:
    if np.ptp(trace) == 0:
        raise InputError("the trace is flat: check the probe, the gain and the trigger")


def step_length(trace: Samples, expected_steps: int | None) -> int | None:
    """How many samples a step usually takes, or None if nothing in the trace repeats beyond chance."""
    if np.ptp(trace) == 0:
        return None
    try:
        steps = locate_steps(trace, expected_steps=expected_steps, beyond_chance=True)
    except NoStepsError:
        return None
    return int(np.median(np.diff(steps.starts))) if isinstance(steps, ElasticSteps) else steps.length


def _even(trace: Samples, period: int, count: int | None, *, is_placed: bool) -> Steps:
    """Steps that all have about `period` samples. `is_placed` says that the trace starts with one."""
    if len(trace) // period > MOST_STEPS:
        raise InputError(
            f"steps of {period} samples make more than {MOST_STEPS:,} steps: is that the length?"
        )
    start = 0
    if period < LONG_STEP:
        return _rigid(trace, start, period, min(count or MOST_STEPS, len(trace) // period))
    if not is_placed:
        start, period, count = _loop_extent(trace, period)
    return _aligned(trace, start, period, count)


def _uneven(trace: Samples, count: int | None, expected: int | None, *, strict: bool) -> Steps | None:
    """Steps of any lengths, if a landmark shows them. `strict` is that of `find_landmark`."""
    for rough in (
        _ROUGH_COUNTS if expected is None else (expected, *(() if count or strict else _ROUGH_COUNTS[1:]))
    ):
        if len(trace) // rough >= LONG_STEP and (
            landmark := find_landmark(trace, rough, expected, strict=strict)
        ):
            steps = elastic_steps(trace, landmark, count)
            if steps and len(steps) <= MOST_STEPS and len(steps) * steps.length > _LEAST_LOOP * len(trace):
                return None if strict and not is_about(len(steps), rough) else steps
    return None


def _near(period: int) -> int:
    """How far from where it is expected a step is first sought."""
    return min(max(period // _NEAR_PARTS, _NEAR), period // FAR_PARTS)


def _first_shape(trace: Samples, start: int, period: int) -> Floats:
    """What to search for until there is an average step: the blurred outline of the step at `start`."""
    return ndimage.uniform_filter1d(outline(excerpt(trace, start, start + period)), _BLUR)


def _rigid(trace: Samples, start: int, period: int, count: int) -> Steps:
    """Steps of equal length, which follow each other from `start`."""
    flat = np.zeros(period, np.float32)
    return Steps(flat, flat, start + period * np.arange(count)).averaged(trace)


def _tracked(trace: Samples, start: int, nominal: int, count: int | None, reach: int) -> Steps:
    """The steps, each sought within `reach` of where the one before suggests."""
    most, period = count or (len(trace) - start) // (nominal - reach) + 1, nominal
    shape = _first_shape(trace, start, period)
    for _ in range(_ROUNDS):
        starts, _ = track(trace, shape, start, period, reach, most)
        starts = starts[: count or max(1, int(np.sum(starts + period // 2 < len(trace))))]
        period = max(int(np.median(np.diff(starts))), nominal - reach) if len(starts) > 1 else period
        steps = replace(_rigid(trace, start, period, 1), starts=starts, reach=reach).averaged(trace)
        shape = outline(steps.mean)
    return steps


def _aligned(trace: Samples, start: int, period: int, count: int | None) -> Steps:
    """The steps from `start` on, of about `period` samples, equally long if that fits as well."""
    steps = _tracked(trace, start, period, count, _near(period))
    # A match can be led astray by noise or by unusual data, so equal steps are believed if they fit as well.
    rigid = _rigid(trace, start, steps.length, len(steps))
    if np.sum(np.diff(steps.starts) != steps.length) > len(steps) // _UNEVEN_PARTS:
        # Steps that differ by a branch need a wider search, which may mistake one routine for the next.
        wide = _tracked(trace, start, period, count, period // FAR_PARTS)
        steps = wide if wide.variance.mean() < _WIDE_VARIANCE * steps.variance.mean() else steps
    return rigid if rigid.variance.mean() <= _RIGID_VARIANCE * steps.variance.mean() else steps


def _without_jitter(trace: Samples, steps: Steps) -> Steps:
    """These steps with the samples inside them aligned too, if they differ in length and that fits better."""
    if not steps.reach:
        return steps
    period, reach = steps.length, steps.reach
    gaps = np.diff(steps.starts)
    jitter = np.quantile(np.abs(np.diff(gaps)), _JITTER_QUANTILE) if len(gaps) > 1 else _USUAL_JITTER
    margin = int(min(_LEAST_MARGIN + _JITTERS * jitter, _WIDEST_MARGIN, period // _MARGIN_PARTS))
    steps = replace(steps, reach=min(reach, int(2 * np.abs(gaps - period).max()) + 2 * margin), margin=margin)
    # Jitter has blurred the average, so the first alignment is to one step, which is noisy but sharp.
    middle, whole = len(steps) // 2, replace(steps, margin=0)
    steps = replace(steps, mean=steps.cut(trace, middle, middle + 1)[0])
    for _ in range(_ROUNDS):
        steps = steps.warped(trace).averaged(trace)
    # Where steps only start early or late, shifts inside them would merely chase the data.
    if steps.variance.mean() > _WARPED_VARIANCE * whole.variance.mean():
        return whole
    return steps.warped(trace).averaged(trace)


def _loop_extent(trace: Samples, period: int) -> tuple[int, int, int]:
    """The start of the loop, the length of its steps and their number."""
    reach = _near(period)
    # Of the places that repeat well, the middle one is the likeliest to lie in the loop.
    places = np.linspace(0, len(trace) - 2 * period, _PLACES).astype(int)
    repeats = np.array(
        [match(trace, _first_shape(trace, place, period), place + period, reach)[1] for place in places]
    )
    good = places[repeats >= min(_GOOD_SHARE * np.quantile(repeats, _GOOD_QUANTILE), repeats.max())]
    anchor = int(good[len(good) // 2])

    shape = _first_shape(trace, anchor, period)
    near, wide = (
        track(trace, shape, anchor, period, each, _TRIAL_STEPS)[1].mean()
        for each in (reach, period // FAR_PARTS)
    )
    reach = period // FAR_PARTS if wide > _WIDE_MATCH * near else reach
    for _ in range(_ROUNDS):
        starts = _run_around(trace, shape, anchor, period, reach)
        period = int(np.median(np.diff(starts))) if len(starts) > 1 else period
        shape = outline(replace(_rigid(trace, 0, period, 1), starts=starts).averaged(trace).mean)
    begin = _edge(trace, shape, int(starts[0]) - period, rising=True)
    end = _edge(trace, shape, int(starts[-1]), rising=False)
    spanned = len(starts) + (starts[0] - begin + end - starts[-1] - period) / period
    return begin, period, max(1, round(spanned))


def _run_around(trace: Samples, shape: Floats, anchor: int, period: int, reach: int) -> Indices:
    """The starts of the unbroken run of matches that `anchor` lies in."""
    sides = [
        track(trace, shape, anchor + stride, stride, reach, room // (period - reach) + 2)
        for stride, room in ((-period, anchor), (period, len(trace) - anchor))
    ]
    typical = max(np.median(scores[:_TYPICAL_STEPS]) for _, scores in sides)
    kept = []
    for starts, scores in sides:
        # The run ends where the matches from there on are, on balance, poor.
        balance = np.cumsum(np.concatenate([[0], scores - _POOR_STEP * typical]))
        kept.append(starts[: int(balance.argmax())])
    return np.concatenate([kept[0][::-1], [anchor], kept[1]])


def _edge(trace: Samples, shape: Floats, start: int, *, rising: bool) -> int:
    """Where, in the two steps from `start`, the trace begins (or ceases) to follow `shape`."""
    period = len(shape)
    piece = max(_PIECE, period // _PIECE_PARTS)
    slip = min(_PIECE, period // _NEAR_PARTS)

    def scores(origin: int) -> Floats:
        offsets = range(0, 2 * period, piece)
        twice = np.concatenate([shape, shape, shape[:piece]])
        return np.array(
            [match(trace, outline(twice[at : at + piece]), origin + at, slip)[1] for at in offsets]
        )

    inside = scores(start + (2 * period if rising else -2 * period))
    balance = np.cumsum(np.concatenate([[0], scores(start) - _POOR_PIECE * inside]))
    if not rising:
        return min(len(trace), start + piece * int(balance.argmax()))
    # The edge is put a little early, so that a leak at the very start of the step is not cut in two.
    edge = start + piece * (int(balance.argmin()) - 1)
    return 0 if edge < period // FAR_PARTS else edge
