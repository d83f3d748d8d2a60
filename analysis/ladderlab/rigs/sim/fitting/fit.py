"""The steps of a fit, in order: check, split, align, regress and score."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ladderlab.core.arguments import whole_number
from ladderlab.core.arrays import Indices
from ladderlab.core.errors import InputError
from ladderlab.core.wording import option
from ladderlab.rigs.sim.fitting import inputs, scoring
from ladderlab.rigs.sim.fitting.alignment import align
from ladderlab.rigs.sim.fitting.halves import Half, placed, split
from ladderlab.rigs.sim.fitting.regression import Covariances, sparse_fit, terms_of
from ladderlab.rigs.sim.fitting.result import LeakageFit


def fit_counts(
    samples: ArrayLike,
    counts: Mapping[str, ArrayLike],
    cycles: ArrayLike,
    *,
    first_scored_cycle: int = 0,
    realign: bool = True,
) -> LeakageFit:
    """Align the slots and fit a model on the first half of the runs, and score it on the second.

    `samples` is runs x cycles x phases, `counts` maps a term's name to runs x slots counts of bits, and
    `cycles` is each slot's predicted cycle, from any origin. The first slot must lie within 500 cycles of
    the first sample, or of its predicted cycle. Without `realign`, `cycles` are the measured cycles already.

    Samples that do not follow the counts give a fit that explains 0, and no error.
    """
    measured, predicted = inputs.checked_samples(samples), inputs.checked_cycles(cycles)
    tables = inputs.checked_tables("counts", counts, measured, predicted)
    length, names = measured.shape[1], tuple(tables)
    # A number in an .npz file is an array without axes.
    given = np.asarray(first_scored_cycle)[()]
    start = whole_number("first_scored_cycle", given, 0, length - inputs.FEWEST_CYCLES)
    first, second = split(measured, list(tables.values()))
    if not first.counts.any():
        raise InputError("no bus varies within the first half of the runs: give each run random data")
    variances = (first.samples - first.samples.mean(axis=0)).var(axis=(0, 2))
    if not np.ptp(first.samples, axis=0).any():
        raise InputError(f"{option('samples')} are the same in most of the first half of the runs")

    phase = int(variances.argmax())
    aligned = align(first, phase, predicted) if realign else predicted
    window = range(max(aligned[0], start), min(aligned[-1] + 1, length))
    if len(window) < inputs.FEWEST_CYCLES:
        window = range(start, length)
    fitted, held_out = (_aligned(half, names, phase, aligned, window) for half in (first, second))

    weights, (response,), _ = sparse_fit(Covariances(fitted.counts, fitted.samples))
    terms = terms_of(weights, names)
    prediction = scoring.predicted(held_out.level(terms), response)
    quiet = scoring.quietest(fitted.samples - scoring.predicted(fitted.level(terms), response))
    noise, correlation = scoring.noise_of(held_out.samples - prediction, quiet)
    return LeakageFit(
        explained=scoring.share(held_out.samples, prediction, noise),
        cycles=aligned,
        scored=window,
        phase=phase,
        terms=terms,
        response=response.tolist(),
        pulse_decay=scoring.pulse_decay(second.samples[window.start : window.stop], phase, prediction),
        noise=noise,
        noise_correlation=correlation,
        first_half=fitted,
        second_half=held_out,
    )


def fit_words(
    samples: ArrayLike, buses: Mapping[str, ArrayLike], cycles: ArrayLike, first_scored_cycle: int
) -> LeakageFit:
    """`fit_counts` of the set bits in each bus's words."""
    measured, predicted = inputs.checked_samples(samples), inputs.checked_cycles(cycles)
    words = inputs.checked_tables("buses", buses, measured, predicted)
    counts = {name: inputs.set_bits(name, table) for name, table in words.items()}
    return fit_counts(measured, counts, predicted, first_scored_cycle=first_scored_cycle)


def _aligned(
    half: Half, names: tuple[str, ...], phase: int, cycles: Indices, window: range
) -> scoring.Aligned:
    counts, samples = placed(half.counts, cycles, window), half.samples[window.start : window.stop, phase]
    counts -= counts.mean(axis=0)
    return scoring.Aligned(names, counts, samples - samples.mean(axis=0))
