"""The steps of a fit, in order: check, split, align, regress and score."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ladderlab.core.arguments import whole_number
from ladderlab.core.arrays import Indices
from ladderlab.core.errors import InputError
from ladderlab.core.wording import option
from ladderlab.firmware.leakage import Term
from ladderlab.rigs.sim.fitting import inputs, scoring
from ladderlab.rigs.sim.fitting.alignment import align
from ladderlab.rigs.sim.fitting.halves import Half, placed, split
from ladderlab.rigs.sim.fitting.regression import OFFSETS, Covariances, sparse_fit
from ladderlab.rigs.sim.fitting.result import LeakageFit


def fit_counts(
    samples: ArrayLike, counts: Mapping[str, ArrayLike], cycles: ArrayLike, *, first_scored_cycle: int = 0
) -> LeakageFit:
    """Align the slots and fit a model on the first half of the runs, and score it on the second.

    `samples` is runs x cycles x phases, `counts` maps a term's name to runs x slots counts of bits, and
    `cycles` is each slot's predicted cycle, from any origin. The first slot must lie within 500 cycles of
    the first sample. Samples that do not follow the counts give a fit that explains 0, and no error.
    """
    measured, predicted = inputs.checked_samples(samples), inputs.checked_cycles(cycles)
    tables = inputs.checked_tables("counts", counts, measured, predicted)
    length = measured.shape[1]
    start = whole_number("first_scored_cycle", first_scored_cycle, 0, length - inputs.FEWEST_CYCLES)
    first, second = split(measured, list(tables.values()))
    if not first.counts.any():
        raise InputError("no bus varies within the first half of the runs: give each run random data")
    if not np.ptp(first.samples, axis=0).any():
        raise InputError(
            f"{option('samples')} are the same in each run of the first half: check the recording"
        )

    phase = int((first.samples - first.samples.mean(axis=0)).var(axis=(0, 2)).argmax())
    aligned = align(first, phase, predicted - predicted[0])
    window = range(max(aligned[0], start), min(aligned[-1] + 1, length))
    if len(window) < inputs.FEWEST_CYCLES:
        window = range(start, length)
    fitted, held_out = (_aligned(half, phase, aligned, window) for half in (first, second))

    weights, (response,), _ = sparse_fit(Covariances(*fitted))
    found = [
        (column, int(OFFSETS[row]), float(weights[row, column])) for column, row in np.argwhere(weights.T)
    ]
    prediction = scoring.predicted(held_out.level(found), response)
    noise, correlation = scoring.noise_of(held_out.samples - prediction, scoring.quietest(fitted.samples))
    names = tuple(tables)
    return LeakageFit(
        explained=scoring.share(
            held_out.samples, prediction, scoring.noise_floor(held_out.samples, prediction)
        ),
        cycles=aligned,
        scored=window,
        phase=phase,
        terms=[Term(names[column], offset, weight) for column, offset, weight in found],
        response=response.tolist(),
        pulse_decay=scoring.pulse_decay(second.samples[window.start : window.stop], phase, prediction),
        noise=noise,
        noise_correlation=correlation,
        names=names,
        first_half=fitted,
        second_half=held_out,
    )


def _aligned(half: Half, phase: int, cycles: Indices, window: range) -> scoring.Aligned:
    counts, samples = placed(half.counts, cycles, window), half.samples[window.start : window.stop, phase]
    counts -= counts.mean(axis=0)
    return scoring.Aligned(counts, samples - samples.mean(axis=0))
