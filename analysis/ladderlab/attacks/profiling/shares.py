"""Finds the two shares of a bit that each step handles masked. No variant says that it has any.

Among runs with one seed, a step's mask is the same in all, so the masked share follows the bit itself, with a
sign that the mask decides. That shows the share's samples, and the mask of every step. Those masks are then
sought in the generator's stream, which tells them for every other seed.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import signal

from ladderlab.attacks.profiling.grid import Survey
from ladderlab.attacks.profiling.runs import Runs
from ladderlab.attacks.profiling.scan import chance_limit
from ladderlab.core.arrays import Doubles, Floats, Indices, Mask, as_rows
from ladderlab.signal.floors import TINY

_STREAM_BYTES = 4608
"""The masks are sought in this much of the stream: enough for a word in each of the longest ladder's steps."""
_MOST_COLUMNS = 64
"""The masks are read from this many of the columns in which the masked share is strongest."""
_MARGIN = 1.0
"""A share, or a run of the stream, counts if it stands this many standard deviations above `chance_limit`."""
_ROUNDS, _MOST_VALUES = 6, 16_000_000
"""The leading directions of a covariance are found in so many rounds, on at most so many samples."""


@dataclass(frozen=True)
class Masked:
    """A share that follows a step's bit under one seed."""

    columns: Indices
    weights: Doubles
    """The share is about this sum of the `columns`, each in its standard deviations."""
    masks: Doubles
    """For each step, a number whose sign is that of its mask under that seed."""


def energy(sigmas: Floats) -> Floats:
    """How much each column follows the bits with either sign, in standard deviations of chance.

    `sigmas` are steps x columns, among runs with one seed. What has one sign in all steps is left out.
    """
    count = max(len(sigmas) - 1, 1)
    # This is the cube root by which Wilson and Hilferty make a chi-squared variable normal.
    return (np.cbrt(sigmas.var(axis=0) * len(sigmas) / count) - 1 + 2 / (9 * count)) * (4.5 * count) ** 0.5


def masked_share(sigmas: Floats) -> Masked | None:
    """The masked share, if one shows in `sigmas`: steps x columns, among runs with one seed."""
    varies = sigmas.any(axis=1)
    if varies.sum() < 2:
        return None
    strength = energy(sigmas[varies])
    columns = np.argsort(-strength)[:_MOST_COLUMNS]
    if strength[columns[0]] < chance_limit(len(strength)) + _MARGIN:
        return None
    columns = columns[strength[columns] > chance_limit(len(strength))]
    chosen = (sigmas[:, columns] - sigmas[varies][:, columns].mean(axis=0)) * varies[:, None]
    masks, _, weights = np.linalg.svd(chosen.astype(np.float64), full_matrices=False)
    return Masked(columns, weights[0], masks[:, 0])


def _orders() -> Iterator[Indices]:
    """The usual orders in which code takes bits of the stream, as indices of bits with the lowest first."""
    bits = np.arange(8 * _STREAM_BYTES)
    whole = [bits, *(bits.reshape(-1, width)[:, ::-1].reshape(-1) for width in (8, 16, 32))]
    single = [bits[at::width] for width in (8, 16, 32) for at in (0, width - 1)]
    for order in (*whole, *single):
        yield from (order, order[::-1])


def stream_bits(runs: Runs) -> Mask:
    streams = as_rows(runs.clone.stream(seed.tobytes(), _STREAM_BYTES) for seed in runs.seeds)
    return np.unpackbits(streams, axis=1, bitorder="little").astype(np.bool_)


def places_in_stream(masks: Doubles, stream: Mask) -> Indices | None:
    """Which bit of the `stream` is each step's mask, if some run of its bits has the signs of `masks`."""
    best, places, tried = 0.0, None, 0
    for order in _orders():
        fits = np.abs(signal.correlate(2.0 * stream[order] - 1, masks / np.linalg.norm(masks), "valid"))
        tried += len(fits)
        if fits.max() > best:
            best, places = fits.max(), order[fits.argmax() :][: len(masks)]
    return places if best > chance_limit(tried) + _MARGIN else None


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
