"""Judges whether a trace was cut into its steps, or at some other length.

If the cut is right, the average of the other steps predicts any piece of a step at least as well as anything
nearby in the trace does. If it is wrong, that average is a blur, and the piece's true twin lies elsewhere.
"""

from __future__ import annotations

import numpy as np
from scipy import special

from ladderlab.core.arrays import Floats
from ladderlab.signal.period import Samples, units
from ladderlab.signal.steps import LONG_STEP, Steps, excerpt, match, outline

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
_PIECES, _PIECE_PARTS, _SHORTEST, _LONGEST = 64, 16, 128, 256
"""The cut is judged on 64 pieces. Each is a 16th of a step, but from 128 to 256 samples."""
_NEARBY_STEPS, _LEAST_NEARBY, _MOST_NEARBY = 3, 1024, 32_768
"""A piece's twin is sought in the next 3 steps, but in 1,024 to 32,768 samples."""
_CHANCE = 5
"""A correlation of n samples is beyond chance from 5 / sqrt(n) on."""
_SEARCH_GAIN = 4
"""Steps of n samples that were searched for correlate by up to 4 / sqrt(n), even in noise."""
_GOOD_QUANTILE, _ERRORS = 0.75, 3
"""A piece whose twin is hidden must come within 3 standard errors of the best quarter of the pieces."""
_MOST_SLIPS = 2
"""Jitter may move the samples of a piece this often."""
_LIKE_PIECES, _LIKE_QUANTILE = 8, 0.2
"""Parts are compared in 8 pieces, of which four in five must agree."""
_COLOUR_LAGS, _SLIP_PARTS = 8, 50
"""Noise is taken to be correlated over up to 8 samples, and like parts to slip by a 50th of the row."""
_AS_WELL, _MISFIT_RATIO, _MISFIT_FLOOR = 0.85, 3, 0.05
"""The average serves if it reaches 85% of the twin's correlation, with at most 3 times its misfit
and 0.05."""
_EVEN_SHARE, _SHARE_SCALE = 0.72, 0.06
"""A cut is as likely right as wrong if the average serves for 72% of the pieces. Each 6% more multiplies the
odds by e. Both suit the made-up traces of benchmarks/confidence.py."""
_PARTS, _SAME_PARTS, _IF_SEVERAL = (2, 3, 5, 7), 0.7, 0.05
"""If the halves, thirds, fifths or sevenths of the average correlate by 0.7, a row holds several steps 19
times in 20."""


def _correlation(first: Floats, second: Floats) -> float:
    return float(units(first) @ units(second))


def share_that_fits(trace: Samples, steps: Steps) -> float:
    """The share of the steps' pieces for which the average of the other steps serves."""
    count, length = len(steps), steps.length
    width = min(int(np.clip(length // _PIECE_PARTS, _SHORTEST, _LONGEST)), count * length // 2)
    if count < 2:
        return 0.0
    nearby = int(np.clip(_NEARBY_STEPS * length, _LEAST_NEARBY, _MOST_NEARBY))
    own, twin = np.empty((2, _PIECES))
    for index, at in enumerate(np.random.default_rng(0).integers(0, count * length - width, _PIECES)):
        step, column = divmod(int(at), length)
        rows = steps.cut(trace, step, (at + width - 1) // length + 1)
        piece, others = (
            outline(each.ravel()[column : column + width]) for each in (rows, count * steps.mean - rows)
        )
        # An alignment that went astray has torn the row, so the twin is sought for the trace's own samples.
        start = int(steps.samples_of(step, np.array([column]))[0])
        whole = outline(excerpt(trace, start, start + width))
        # Many shifts can make even noise resemble the average, so they earn nothing.
        places = steps.samples_of(step, np.arange(column, min(column + width, length)))
        is_torn = steps.margin and np.sum(np.diff(places) != 1) > _MOST_SLIPS
        own[index] = _correlation(whole if is_torn else piece, others)
        place, _ = match(trace, whole, start + 2 * width + nearby // 2, nearby // 2)
        twin[index] = _correlation(whole, outline(excerpt(trace, place, place + width)))
    serves = (own >= _AS_WELL * twin) & (1 - own <= _MISFIT_RATIO * (1 - twin) + _MISFIT_FLOOR)
    # Where noise hides the twin, only all pieces together can show that the steps have something in common.
    colour = _colour(steps.cut(trace, count // 2, count // 2 + 1)[0] - steps.mean)
    error = np.sqrt(colour / width)
    chance = _CHANCE * np.sqrt(colour / min(width * _PIECES, count * length))
    chance += _SEARCH_GAIN * np.sqrt(colour / (width if steps.margin else length)) if steps.reach else 0
    shows = (own.mean() > chance) & (own > np.quantile(own, _GOOD_QUANTILE) - _ERRORS * error)
    return float(np.mean(np.where(twin < _CHANCE * error, shows, serves & (own.mean() > chance))))


def _colour(noise: Floats) -> float:
    """How many samples of this noise tell as much as one independent sample does."""
    unit = units(outline(noise))
    lags = range(1, min(_COLOUR_LAGS, len(unit) // _PIECE_PARTS))
    return 1 + 2 * sum(float(unit[lag:] @ unit[:-lag]) ** 2 for lag in lags)


def _holds_several(steps: Steps) -> bool:
    """Whether the average step consists of like parts."""
    length, piece = steps.length, steps.length // _LIKE_PIECES
    if length < LONG_STEP:
        return False
    twice, slip = np.tile(steps.mean, 2), length // _SLIP_PARTS + 1
    pieces = {at: outline(twice[at : at + piece]) for at in range(0, piece * _LIKE_PIECES, piece)}
    fits = [
        [match(twice, each, at + length // parts, slip)[1] for at, each in pieces.items()] for parts in _PARTS
    ]
    return bool(np.quantile(fits, _LIKE_QUANTILE, axis=1).max() > _SAME_PARTS)


def confidence(steps: Steps, share: float, *, is_counted: bool) -> float:
    """The probability that each row is one step, given `share_that_fits`.

    `is_counted` says that their number is known, or is as expected, so that no row holds several.
    """
    holds_several = not is_counted and _holds_several(steps)
    return float(special.expit((share - _EVEN_SHARE) / _SHARE_SCALE)) * (_IF_SEVERAL if holds_several else 1)
