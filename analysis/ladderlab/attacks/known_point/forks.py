"""Times the ladder of outside code on a clone, which has no trigger for its steps.

Two runs of one point whose keys agree in their first n swap bits compute the same values until step n, and
different ones from there on. That moment is a fork. Two forks give the start of the ladder and the length of
a step, whatever the code's set-up, limbs and number of rounds are.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ladderlab.attacks.common.view import View
from ladderlab.attacks.known_point.profile import RUNS, seed_for
from ladderlab.core.arrays import Floats, Rows, as_rows
from ladderlab.core.errors import InputError
from ladderlab.core.wording import command
from ladderlab.signal.floors import EPSILON
from ladderlab.signal.period import Samples
from ladderlab.signal.steps import FAR_PARTS, LONG_STEP, Steps, match, outline

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
_EARLY, _LATE = 2, 6
"""The steps of the two forks. Steps 0 and 1 are avoided, since some code treats them apart."""
_SWAPS = "1011010010110110"
"""The swap bits of the key from which the others fork. No run of equal bits keeps two ladders alike."""
_STEPS_AFTER = 2
"""A fork is believed once the runs have stayed apart for this many steps."""
FEWEST_STEPS = _LATE + _STEPS_AFTER

_FIRST_PIECE, _LONGEST_PIECE, _MOST_CYCLES = 1 << 17, 1 << 21, 24_000_000
"""The clone is recorded in pieces that double, from about 8 quick steps up to 130 MB. The last bound is 10 of
the longest steps of which a capture can hold 40."""
_TRACES_FOR_A_BATCH, _MOST_BATCHES = 4, 16
"""A capture of many traces is a sign of noise, so the clone makes 32 runs for each 4 of them, up to 512."""
_MOST_SQUARE = 16
"""A sample's t² counts up to this, so that the few samples that show the key itself make no fork."""
_LEVEL_SHARE = 0.25
"""A fork is put where the difference reaches this share of its rise: early, so a step keeps its swap."""
_CLEAR = 10
"""The rise at a fork must be this many standard errors."""
_BLOCK, _SLIP, _NOISE_SHARE = 4096, 24, 0.1
"""Jittering runs are lined up in blocks of this many samples, in each of which they may slip by 24. Two runs
are taken to differ by a tenth of their variance."""


class Timing(NamedTuple):
    """Where the ladder lies in a run, in samples."""

    start: int
    """The start of step 0. It is negative for code that skips this step."""
    step: Floats
    """A step with little noise. Its length is about that of every step."""


def timing_of(view: View) -> Timing:
    """The timing of the clone's ladder."""
    means, squares = [], []
    for mean, square in _pieces(view):
        means.append(mean)
        squares.append(square)
        if timing := _timing(np.concatenate(means), np.hstack(squares)):
            return timing
    searched = sum(map(len, means)) // view.samples_per_cycle
    raise InputError(
        f"the clone shows no {FEWEST_STEPS} ladder steps in its first {searched:,} cycles. Its runs should "
        "stay alike for as long as their keys' top bits agree. The window may be too short or the noise too "
        "strong; or the code blinds its scalar, or is no ladder of one bit a step. "
        f"`{command('attack horizontal')}` needs no clone"
    )


def _keys(view: View, point: bytes) -> Rows:
    """The key of `_SWAPS`, and the two that fork from it."""
    finder = view.ladder.key_finder(point)
    forked = [f"{_SWAPS[:at]}{1 - int(_SWAPS[at])}{_SWAPS[at + 1 :]}" for at in (_EARLY, _LATE)]
    return as_rows(finder.starting_with(swaps) or b"" for swaps in (_SWAPS, *forked))


def _pieces(view: View) -> Iterator[tuple[Floats, Floats]]:
    """Piece by piece from the call on: the first key's mean trace, and its t² against each other key."""
    assert view.clone is not None
    size = view.operation.size("public")
    point = view.operation.draw("public", np.random.default_rng(0).integers(0, 256, (1, size), np.uint8))
    keys, seed = _keys(view, point[0].tobytes()), as_rows([seed_for(view)])
    groups = np.arange(RUNS) % len(keys)
    batches = min(-(-len(view) // _TRACES_FOR_A_BATCH), _MOST_BATCHES)
    counts = np.bincount(groups).astype(np.float32)[:, None] * batches
    start, end = 0, min(len(view.cycles or range(view.samples // view.samples_per_cycle)), _MOST_CYCLES)
    while start < end:
        view.progress("Timing the clone's steps", start, end)
        stop = min(start + int(np.clip(start, _FIRST_PIECE, _LONGEST_PIECE // view.samples_per_cycle)), end)
        first = None
        for _ in range(batches):
            traces = view.clone.record(keys[groups], point, start, stop, seed, "cycles")
            if first is None:
                first = traces[0].astype(np.float32)
                sums, energy = np.zeros((len(keys), len(first)), np.float32), np.zeros_like(first)
            lined_up = _lined_up(traces, first) if view.clone.jitters else traces
            for group, trace in zip(groups, lined_up, strict=True):
                rest = trace - first
                rest -= rest.mean()
                sums[group] += rest
                energy += rest * rest
        assert first is not None
        means = sums / counts
        noise = np.maximum(energy - (sums * means).sum(axis=0), 0) / (counts.sum() - len(keys))
        # Rounding leaves a 12th of a unit² in each sample, even where there is no noise.
        variance = (noise + np.float32(1 / 12)) * (1 / counts[0] + 1 / counts[1:])
        yield first + means[0], np.minimum((means[1:] - means[0]) ** 2 / variance, _MOST_SQUARE)
        start = stop


def _lined_up(traces: Samples, like: Floats) -> Floats:
    """The traces with their jitter taken out, so that each sample is the same moment as in `like`."""
    joined, starts, blocks = traces.ravel(), np.arange(len(traces)) * traces.shape[1], []
    for block in np.array_split(like, -(-len(like) // _BLOCK)):
        # Viterbi's algorithm takes each run for one step of a long trace.
        noise = np.full_like(block, _NOISE_SHARE * block.var())
        runs = Steps(block, noise, starts, margin=_SLIP).warped(joined)
        blocks.append(runs.cut(joined))
        last = np.array([len(block) - 1])
        starts = np.concatenate([runs.samples_of(run, last) for run in range(len(traces))]) + 1
    return np.hstack(blocks)


def _fork(squares: Floats) -> int | None:
    """The sample from which on two groups of runs differ, if there is one."""
    sums, count = np.cumsum(squares, dtype=np.float64), len(squares)
    before = np.arange(1, count)
    rises = (sums[-1] * before / count - sums[:-1]) / np.sqrt(before * (1 - before / count))
    if not len(rises) or rises.max() < _CLEAR * (squares.std() + EPSILON):
        return None
    at = int(rises.argmax()) + 1
    low, high = squares[:at].mean(), squares[at:].mean()
    return int((sums - np.arange(1, count + 1) * (low + _LEVEL_SHARE * (high - low))).argmin())


def _timing(mean: Floats, squares: Floats) -> Timing | None:
    early, late = map(_fork, squares)
    if early is None or late is None:
        return None
    length = (late - early) // (_LATE - _EARLY)
    if length < LONG_STEP or late + _STEPS_AFTER * length > len(mean):
        return None
    # A fork is only as sharp as the leak is strong, and the pattern of the instructions is exact.
    shape = outline(mean[early : early + length])
    length = match(mean, shape, early + length, length // FAR_PARTS)[0] - early
    return Timing(early - _EARLY * length, mean[early : early + length])
