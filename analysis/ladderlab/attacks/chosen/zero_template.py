"""Learns on a clone how a step that doubles a zero differs from an ordinary one."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ladderlab.attacks.chosen.bench import Bench, Traces
from ladderlab.attacks.common.search import as_text
from ladderlab.attacks.glitch.bench import CannotAimError
from ladderlab.core.arrays import Doubles, Floats, Mask, Rows
from ladderlab.core.operation import SEED_BYTES
from ladderlab.signal.floors import EPSILON
from ladderlab.signal.steps import Steps

STEP = 8
"""The clone is watched in this step. It is quick to reach, and random keys already differ in its values."""

_FIRST_RUNS, _MOST_RUNS, _MOST_SAMPLES = 128, 4096, 2**25
"""The clone's runs are doubled up to these limits. The last keeps its traces within 64 MB."""
_AMPLE = 6.0
"""At this separation one trace is misread about once in a thousand times, and the learning stops."""
_LEAST_ERRORS = 4.0
"""The separation counts once it is so many of its own standard errors."""
_NEIGHBOURS = 64
"""A zero fills whole multiplications, so a sample is trusted by how much so many around it differ."""


@dataclass(frozen=True)
class Template:
    """A linear score of a step: on average 0 for an ordinary one, and 1 for one that doubles a zero."""

    ordinary: Steps
    zero: Floats
    """The average step that doubles a zero."""
    weights: Floats
    lines_up: bool
    """Whether each trace is first shifted onto the average step. The trigger alone does that if the code
    takes constant time and the clock is steady, and in much noise it does so better."""
    offset: float = 0.0
    separation: float = 0.0
    """How many standard deviations of the score lie between the two kinds, on traces that it has not seen."""
    runs: int = 0

    @property
    def evidence(self) -> Floats:
        """For each sample, how many of its standard deviations lie between the two kinds."""
        return np.asarray(np.abs(self.zero - self.ordinary.mean) / np.sqrt(self.ordinary.variance + EPSILON))

    def scores(self, traces: Traces) -> Doubles:
        rows = _rows(traces, self.ordinary, self.lines_up)
        return (self.ordinary.levelled(rows) @ self.weights).astype(np.float64) - self.offset


def doubled_multiple(start: int) -> int:
    """The multiple of the point that a step doubles, if the scalar's bits up to that step spell `start`."""
    return (start >> 1) + (start & 1)


def clone_runs(bench: Bench, count: int, random: np.random.Generator) -> tuple[Rows, Rows, Rows, Mask]:
    """The keys, points and seeds of runs of which every second one doubles a zero in `STEP`, and which do.

    Half of the others have the point of the wrong last bit, and half that of a guess that is far off.
    """
    assert bench.ladder.zero_points is not None
    operation = bench.operation
    keys = operation.draw("secret", random.integers(0, 256, (count, operation.size("secret")), np.uint8))
    seeds = random.integers(0, 256, (count, SEED_BYTES), np.uint8)
    bits = np.logical_xor.accumulate(bench.clone.swaps(keys, seeds)[:, : STEP + 1], axis=1)
    errors = np.resize([0, 1, 0, 1 << STEP // 2], count)
    starts = [int(f"1{as_text(row)}", 2) ^ int(error) for row, error in zip(bits, errors, strict=True)]
    return (
        keys,
        bench.ladder.zero_points.for_multiples(list(map(doubled_multiple, starts))),
        seeds,
        errors == 0,
    )


def learn(bench: Bench) -> Template:
    """The template, from as many runs of the clone as the noise calls for."""
    random, batches, kinds = np.random.default_rng(0), list[Traces](), list[Mask]()
    lines_up = False
    while True:
        done = sum(map(len, batches))
        bench.progress("Recording the clone", done, max(2 * done, _FIRST_RUNS))
        keys, points, seeds, is_zero = clone_runs(bench, done or _FIRST_RUNS, random)
        batches.append(bench.clone.traces(keys, points, seeds, STEP))
        kinds.append(is_zero)
        rows = np.vstack(batches)
        template = _fitted(rows, np.concatenate(kinds), lines_up)
        if not done and template.separation < _AMPLE:
            template = max(template, _fitted(rows, is_zero, True), key=lambda each: each.separation)
            lines_up = template.lines_up
        if template.separation >= _AMPLE or len(rows) >= _MOST_RUNS or 2 * rows.size > _MOST_SAMPLES:
            break
    # Two means of a quarter of the runs each are compared.
    if template.separation < _LEAST_ERRORS * np.sqrt(8 / template.runs):
        raise CannotAimError(f"{template.runs:,} traces of the clone do not tell a zero from another value")
    return template


def _rows(traces: Traces, like: Steps, lines_up: bool) -> Floats:
    """The traces on the columns of `like`. Those of another step may be a little longer or shorter."""
    return np.vstack(
        [(like.follow(each, 1, jitters=True) if lines_up else like).cut(each) for each in traces]
    )


def _average(rows: Traces | Floats) -> Steps:
    return Steps(
        rows.mean(axis=0, dtype=np.float32), rows.var(axis=0, dtype=np.float32), np.zeros(1, np.intp)
    )


def _fitted(traces: Traces, is_zero: Mask, lines_up: bool) -> Template:
    """The first half of the traces gives the weights, and the second half their scale and their worth."""
    half = len(traces) // 2
    rows = traces[:half].astype(np.float32)
    if lines_up:
        # The mean of traces that are out of step is a blur, so the first of them stands for it at first.
        rows = _rows(traces[:half], replace(_average(rows), mean=rows[0]), True)
        rows = _rows(traces[:half], _average(rows), True)
    zero, other = rows[is_zero[:half]], rows[~is_zero[:half]]
    ordinary = replace(_average(other), variance=(zero.var(axis=0) + other.var(axis=0)) / 2)
    zero_rest, other_rest = ordinary.levelled(zero), ordinary.levelled(other)
    gap = zero_rest.mean(axis=0) - other_rest.mean(axis=0)
    variance = (zero_rest.var(axis=0) + other_rest.var(axis=0)) / 2
    variance += np.median(variance) / 4 + EPSILON  # Without noise, some samples never vary.
    # Wiener's filter: where the gap is no larger than its own error, it counts for nothing.
    power = ndimage.uniform_filter1d(gap**2 / variance * half / 4, _NEIGHBOURS)
    weights = gap / variance * (1 - 1 / np.maximum(power, 1))
    rough = Template(ordinary, zero.mean(axis=0), weights.astype(np.float32), lines_up, runs=len(traces))
    scores = rough.scores(traces[half:])
    high, low = scores[is_zero[half:]], scores[~is_zero[half:]]
    if (scale := float(high.mean() - low.mean())) <= 0:
        return rough
    return replace(
        rough,
        weights=rough.weights / np.float32(scale),
        offset=float(low.mean()) / scale,
        separation=scale / float(max(high.std(ddof=1), low.std(ddof=1), EPSILON)),
    )
