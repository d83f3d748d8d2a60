"""The fit of `cw calibrate`, for any samples whose bus values are known."""

from collections.abc import Mapping

from numpy.typing import ArrayLike

from ladderlab.rigs.sim.fitting import LeakageFit, fit_words


def fit_leakage(
    samples: ArrayLike, buses: Mapping[str, ArrayLike], cycles: ArrayLike, *, first_scored_cycle: int = 0
) -> LeakageFit:
    """Align predicted cycles to measured ones, fit a power model, and score it on runs that it has not seen.

    `samples` is runs x cycles x phases, or runs x cycles. `buses` maps any names to runs x slots 32-bit
    words, whose set bits are counted: give a bus's value, or its value xor the one before. A slot is an
    instruction, or one word of an instruction that moves several. `cycles` is each slot's predicted cycle.
    The first slot must lie within 500 cycles of the first sample, or of its predicted cycle. The delay,
    the phase and the sign are found. Cycles before `first_scored_cycle` are neither fitted nor scored.

    The model, of the samples without the mean trace and each trace's own mean, is

        level[c] = sum over terms of weight * (set bits of the term's bus in cycle c - offset)
        sample[c] = sum over k < 24 of response[k] * level[c - k]

    The first half of the runs gives the alignment and the model. On the second half, `.explained` is
    (total - residual) / (total - noise). Those are variances, and the noise is the residual in the quietest
    tenth of the cycles. `.cycles` has each slot's measured cycle. The weights are the linear regression of
    Schindler, Lemke and Paar's stochastic model (CHES 2005), and the alignment is Viterbi's algorithm.
    On three sets of STM32F3 traces it explains 60 to 70%: see docs/fitted-model.md.

    Do not trust it where the runs do not all execute the same slots in the same cycles, or where the second
    half repeats inputs of the first. It says nothing about the mean trace. Single weights are less certain
    than their sum, since buses carry copies of each other and an offset can be traded against the response.
    An aligned cycle may be off by one or two for the same reason, and by more where no data varies.

    >>> import numpy as np
    >>> random = np.random.default_rng(1)
    >>> words = random.integers(0, 2**32, (100, 60), np.uint32)
    >>> ones = np.unpackbits(words[..., None].view(np.uint8), axis=-1).sum(axis=-1)
    >>> samples = random.normal(size=(100, 200))
    >>> samples[:, 10:190:3] -= 0.5 * ones  # Each load takes three cycles, and two are predicted.
    >>> fit = fit_leakage(samples, {"load": words}, np.arange(0, 120, 2))
    >>> fit.cycles[:4].tolist(), fit.explained > 0.9
    ([10, 13, 16, 19], True)
    >>> [(name, offset, round(weight, 1)) for name, offset, weight in fit.terms]
    [('load', 0, -0.5)]
    """
    return fit_words(samples, buses, cycles, first_scored_cycle)
