"""Finds the two shares of a bit that each step handles masked. No variant says that it has any.

Among runs with one seed, a step's mask is the same in all, so the masked share follows the bit itself, with a
sign that the mask decides. That shows in which samples to look. The masks are then sought in the generator's
stream, as the run of bits that gives those samples their signs under every seed.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import fft

from ladderlab.attacks.profiling.grid import Survey
from ladderlab.attacks.profiling.runs import Runs
from ladderlab.attacks.profiling.scan import chance_limit
from ladderlab.core.arrays import Doubles, Floats, Indices, Mask, as_rows
from ladderlab.signal.floors import TINY

_PLACES = 8192
"""The masks are sought among this many of the stream's bits, in each order."""
_WIDEST = 32
"""Code may take as little as one bit from each word of this many."""
_MOST_COLUMNS, _MOST_RUNS = 48, 64
"""The stream is compared with this many of the likeliest columns, in this many runs."""
_MOST_SIGMAS = 3.5
"""No step counts for more. Under one seed, the first steps have few states, which all samples show."""
_MARGIN = 1.0
"""A share, or a run of the stream, counts if it stands this many standard deviations above `chance_limit`."""
_ROUNDS, _MOST_VALUES = 6, 16_000_000
"""The leading directions of a covariance are found in so many rounds, on at most so many samples."""


@dataclass(frozen=True)
class Masked:
    """The columns that are likeliest to hold a masked share, the best first."""

    columns: Indices
    is_clear: bool
    """Whether the first of them stands out from chance."""

    @classmethod
    def among(cls, sigmas: Floats) -> Masked:
        """`sigmas` say how each column of each step follows the step's bit, among runs with one seed."""
        strength = energy(sigmas)
        columns = np.argsort(-strength)[:_MOST_COLUMNS]
        return cls(columns, bool(strength[columns[0]] > chance_limit(len(strength)) + _MARGIN))


def energy(sigmas: Floats) -> Floats:
    """How much each column follows the bits with either sign, in standard deviations of chance.

    `sigmas` are steps x columns, among runs with one seed. What has one sign in all steps is left out.
    """
    varying = sigmas[sigmas.any(axis=1)]
    if (count := len(varying) - 1) < 1:
        return np.zeros(sigmas.shape[1], np.float32)
    squares = np.minimum((varying - varying.mean(axis=0)) ** 2, _MOST_SIGMAS**2).sum(axis=0) / count
    # This is the cube root by which Wilson and Hilferty make a chi-squared variable normal.
    return (np.cbrt(squares) - 1 + 2 / (9 * count)) * (4.5 * count) ** 0.5


def _orders() -> Indices:
    """The usual orders in which code takes bits of the stream, as indices of bits with the lowest first."""
    bits, widths = np.arange(_PLACES), (8, 16, _WIDEST)
    whole = [bits, *(bits.reshape(-1, width)[:, ::-1].reshape(-1) for width in widths)]
    single = [bits * width + at for width in widths for at in (0, width - 1)]
    return np.stack([*whole, *(order[::-1] for order in whole), *single])


def masks_in_stream(survey: Survey, runs: Runs, bits: Mask, columns: Indices) -> Mask | None:
    """The mask of each run and step, if a run of the stream's bits masks `bits` in one of the `columns`."""
    streams = as_rows(runs.clone.stream(seed.tobytes(), _PLACES * _WIDEST // 8) for seed in runs.seeds)

    def bits_at(places: Indices, count: int | None = None) -> Mask:
        return np.asarray(streams[:count, places >> 3] >> (places & 7).astype(np.uint8) & 1, np.bool_)

    orders, steps = _orders(), bits.shape[1]
    signed = survey.centred(columns, _MOST_RUNS) * (2 * bits[:_MOST_RUNS, :, None].astype(np.float32) - 1)
    signed /= np.sqrt((signed**2).sum(axis=(0, 1))) + np.float32(TINY)
    signs = 2 * bits_at(orders, _MOST_RUNS).astype(np.float32) - 1
    # One product of spectra compares every offset of every order with every column, summed over the runs.
    ours = np.ascontiguousarray(fft.rfft(signed, _PLACES, axis=1).conj().transpose(1, 0, 2))
    theirs = np.ascontiguousarray(fft.rfft(signs).transpose(2, 1, 0))
    fits = np.abs(fft.irfft(theirs @ ours, axis=0)[: _PLACES - steps + 1])
    if fits.max() < chance_limit(fits.size) + _MARGIN:
        return None
    offset, order, _ = np.unravel_index(fits.argmax(), fits.shape)
    return bits_at(orders[order, offset : offset + steps])


def share_by_covariance(survey: Survey, bits: Mask) -> Doubles:
    """Weights of all columns, in their standard deviations, that make one share where no seed tells its mask.

    Shares that move the samples along a and b make the covariances of the two classes of steps differ by
    ab' + ba'. Its two leading directions span a and b. This needs a far stronger leak than a known mask does.
    """
    width, steps = survey.grid.width, bits.shape[1]
    runs = max(2, _MOST_VALUES // (width * steps))
    values = survey.centred(np.arange(width), runs).reshape(-1, width)
    values /= survey.spread + np.float32(TINY)
    signs = (2 * bits[:runs].astype(np.float32) - 1).reshape(-1, 1)
    signs -= signs.mean()
    basis = np.random.default_rng(0).standard_normal((width, 2), np.float32)
    for _ in range(_ROUNDS):
        basis = np.linalg.qr(values.T @ (signs * (values @ basis)))[0]
    scores = values @ basis
    _, turn = np.linalg.eigh(scores.T @ (signs * scores))
    return np.asarray(basis @ turn.sum(axis=1), np.float64)
