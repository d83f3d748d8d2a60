"""Compares a model's predictions with the samples: the share explained, the noise and the pulse."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import convolve1d

from ladderlab.core.arrays import Doubles, Floats, Indices
from ladderlab.core.errors import InputError
from ladderlab.firmware.leakage import MAX_CORRELATION, Term

_LEAST_SIGNAL = 0.05
"""At least this share of the variance counts as explainable, so that mere noise is never divided by zero."""
_SIGNIFICANT = 3.0
"""A model explains nothing unless it lowers the error by this many standard errors, taken over the runs."""
_FAINTEST_PULSE = 0.1
"""The pulse's decay is fitted down to this share of its peak. Below it, the logarithm is mostly noise."""


class Aligned(NamedTuple):
    """Half of the runs over the scored cycles, without the mean trace and each run's own mean."""

    names: tuple[str, ...]
    counts: Floats
    """Cycles x runs x names."""
    samples: Doubles
    """Cycles x runs."""

    def level(self, terms: Sequence[Term]) -> Doubles:
        """The level that these weights give, as cycles x runs."""
        if missing := sorted({term.name for term in terms} - set(self.names)):
            raise InputError(f"the fit was given no counts for {', '.join(missing)}")
        level = np.zeros(self.samples.shape)
        for name, offset, weight in terms:
            level += weight * delayed(self.counts[:, :, self.names.index(name)], offset)
        return level


def delayed(table: Floats | Doubles, cycles: int) -> Doubles:
    """The table of cycles x runs, so many cycles later."""
    margin = abs(cycles)
    return np.pad(table, ((margin, margin), (0, 0)))[margin - cycles :][: len(table)].astype(np.float64)


def predicted(level: Doubles, taps: Sequence[float] | Doubles) -> Doubles:
    """The samples that these levels give, without each run's own mean."""
    samples = convolve1d(level, taps, axis=0, mode="constant", origin=-(len(taps) // 2))
    return samples - samples.mean(axis=0)


def quietest(samples: Doubles) -> Indices:
    """The tenth of the cycles that vary least."""
    return np.argsort(np.mean(samples**2, axis=1))[: max(len(samples) // 10, 1)]


def share(samples: Doubles, prediction: Doubles, noise: float) -> float:
    """(total - residual) / (total - noise²) of the variances, from 0 to 1."""
    total = np.mean(samples**2)
    gains = np.mean(samples**2 - (samples - prediction) ** 2, axis=0)
    if gains.mean() <= _SIGNIFICANT * gains.std() / np.sqrt(len(gains)):
        return 0.0
    return float(min(gains.mean() / max(total - noise**2, _LEAST_SIGNAL * total), 1))


def noise_of(residual: Doubles, quiet: Indices) -> tuple[float, float]:
    """The residual's standard deviation in the `quiet` cycles, and its correlation with the cycle before."""
    now, before = residual[quiet], delayed(residual, 1)[quiet]
    correlation = np.sum(now * before) / (np.linalg.norm(now) * np.linalg.norm(before) or 1)
    return float(np.sqrt(np.mean(now**2))), float(np.clip(correlation, 0, MAX_CORRELATION))


def pulse_decay(samples: Doubles, phase: int, prediction: Doubles) -> float | None:
    """The `d` with which the predicted part falls as exp(-d t), t cycles after its peak.

    `samples` is cycles x phases x runs. One sample a cycle does not show it, and the answer is then None.
    """
    cycles, phases, runs = samples.shape
    from_peak = samples.reshape(-1, runs)[phase:][: (cycles - 1) * phases].reshape(-1, phases, runs)
    heights = np.einsum("cpr,cr->p", from_peak, prediction[:-1])
    if phases == 1 or heights[0] <= 0:
        return None
    heights /= heights[0]
    seen = max(int(np.cumprod(heights > _FAINTEST_PULSE).sum()), 2)
    times, logarithms = np.arange(seen) / phases, np.log(np.maximum(heights[:seen], _FAINTEST_PULSE**2))
    return max(float(-(times @ logarithms) / (times @ times)), 0.0)
