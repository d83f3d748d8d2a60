"""Finds the measured cycle of each slot, from how its counts and the samples vary together over the runs."""

from collections.abc import Callable

import numpy as np

from ladderlab.core.arrays import Doubles, Floats, Indices
from ladderlab.rigs.sim.fitting.halves import Half, placed
from ladderlab.rigs.sim.fitting.path import Step, best_path
from ladderlab.rigs.sim.fitting.regression import OFFSETS, Covariances, solved

_MOST_SAVED = 2
_MOST_ADDED = 4
"""A slot may take this many cycles fewer, or more, than predicted."""
_WIDEST_CHANGE = 64
"""The most by which a whole stretch of slots without varying data may differ from its prediction."""
_CHANGE_COST = 4.0
_RELATIVE_COST = 0.1
_COMPONENTS = 4
_ROUNDS = 8
_SETTLED = 0.002


def innovations(samples: Doubles, phase: int) -> Floats:
    """The part of each cycle's sample that earlier samples do not predict, as cycles x runs of variance 1.

    That takes away most of the response's tail and of the slow noise, which blur one cycle into the next.
    """
    cycles, phases, runs = samples.shape
    series = np.concatenate(
        [np.zeros((2 * phases, runs)), (samples - samples.mean(axis=(0, 1))).reshape(-1, runs)]
    )
    # The samples just before the peak may be part of its rise, so the nearest is a quarter of a cycle away.
    lags = sorted({0, -(-phases // 4), phases})
    now, *earlier = (series[2 * phases + phase - lag :: phases][:cycles].ravel() for lag in lags)
    past = np.stack(earlier)
    new = now - solved(past @ past.T, past @ now) @ past
    return (new / (new.std() or 1)).reshape(cycles, runs).astype(np.float32)


def align(half: Half, phase: int, predicted: Indices) -> Indices:
    """The measured cycle of each slot. It may lie outside the samples."""
    varies = np.flatnonzero(half.counts.any(axis=(1, 2)))
    aligner = _Aligner(innovations(half.samples, phase), half.counts[varies], predicted, varies)
    cycles = aligner.settled(aligner.first_path())
    return _with_constant_slots(predicted, varies, cycles)


def _with_constant_slots(predicted: Indices, varies: Indices, cycles: Indices) -> Indices:
    """Slots whose data never varies cannot be seen, so they share the change between their neighbours."""
    shifts = np.interp(predicted, predicted[varies], cycles - predicted[varies])
    return predicted + np.floor(shifts + 0.5).astype(np.intp)


class _Aligner:
    """Aligns the slots whose data varies. A path's score is a log-likelihood."""

    def __init__(self, samples: Floats, counts: Floats, predicted: Indices, varies: Indices) -> None:
        self.samples, self.counts, self.predicted = samples, counts, predicted[varies]
        self.gaps, slots = (
            np.diff(self.predicted, prepend=self.predicted[0]),
            np.diff(varies, prepend=varies[0]),
        )
        # Where a slot is an instruction, each takes a cycle at least. Where it is a cycle, the chip may skip it.
        shortest = slots if np.diff(predicted).max() > 1 else 1
        saved = np.minimum(_MOST_SAVED * slots, np.maximum(self.gaps - shortest, 0))
        self.changes = [
            np.arange(-min(fewer, _WIDEST_CHANGE), min(more, _WIDEST_CHANGE) + 1)
            for fewer, more in zip(saved, _MOST_ADDED * slots, strict=True)
        ]

    def first_path(self) -> Indices:
        """A path that needs no weights: a slot fits where any mix of its counts explains the sample."""
        runs = self.samples.shape[1]
        sizes, directions = np.linalg.eigh(self.counts.transpose(0, 2, 1) @ self.counts)
        sizes, directions = sizes[:, -_COMPONENTS:], directions[:, :, -_COMPONENTS:]
        real = sizes > 1e-3 * sizes[:, -1:]
        mixes = self.counts @ directions / np.sqrt(np.where(real, sizes, np.inf))[:, None]
        lengths = np.linalg.norm(self.samples, axis=1, keepdims=True)
        unit = self.samples / np.where(lengths > 0, lengths, 1)

        def scores(slots: slice, cycles: range) -> Floats:
            near = _rows(unit, cycles)
            by_chance = real[slots].sum(axis=1, keepdims=True) * near.any(axis=1)
            return (runs * np.sum(_products(mixes[slots], near) ** 2, axis=1) - by_chance) / 2

        return self._path(scores, _CHANGE_COST + runs * _FIRST, np.zeros((len(self.counts), 1)))

    def settled(self, cycles: Indices) -> Indices:
        """Fits weights to the path and a path to the weights, until few slots move."""
        for _ in range(_ROUNDS):
            before, cycles = cycles, self._next_path(*self._weights(cycles))
            if np.mean(before != cycles) < _SETTLED:
                break
        return cycles

    def _weights(self, cycles: Indices) -> tuple[Doubles, float]:
        """Every term's weight at every offset, and the variance that they explain."""
        window = range(cycles[0] + OFFSETS[0], cycles[-1] + OFFSETS[-1] + 1)
        covariances = Covariances(
            placed(self.counts, cycles, window), _rows(self.samples, window).astype(np.float64), taps=1
        )
        matrix, right = covariances.weight_equations(np.ones(1))
        weights = solved(matrix + _SHRINK * np.diag(np.diag(matrix)), right)
        return weights.reshape(len(OFFSETS), -1), float(weights @ right)

    def _next_path(self, weights: Doubles, explained: float) -> Indices:
        reach = len(OFFSETS)
        shapes = self.counts @ weights.T.astype(np.float32)

        def scores(slots: slice, cycles: range) -> Floats:
            near = _rows(self.samples, range(cycles.start + OFFSETS[0], cycles.stop + OFFSETS[-1]))
            products = _products(shapes[slots], near)
            return np.sum([products[:, i, i : i + len(cycles)] for i in range(reach)], axis=0)

        # Neighbours often carry copies of one value, and must not both be credited with the same sample.
        pairs = np.roll(shapes, 1, axis=0).transpose(0, 2, 1) @ shapes
        overlaps = np.stack([np.trace(pairs, -gap, 1, 2) for gap in range(reach + 1)], axis=1)
        typical = float(np.mean(np.sum(shapes**2, axis=(1, 2)))) / 2
        return self._path(scores, _CHANGE_COST + _RELATIVE_COST * typical, overlaps)

    def _path(self, scores: Callable[[slice, range], Floats], cost: float, overlaps: Doubles) -> Indices:
        steps = [
            Step(changes[0], -cost * np.sqrt(np.abs(changes)) - overlap.take(gap + changes, mode="clip"))
            for changes, gap, overlap in zip(self.changes, self.gaps, overlaps, strict=True)
        ]
        return best_path(self.predicted, steps, scores)


_FIRST = 0.03
_SHRINK = 0.01


def _rows(samples: Floats, cycles: range) -> Floats:
    """The samples of these cycles, with zeros for those that were not recorded."""
    wanted = np.arange(cycles.start, cycles.stop)
    rows = samples.take(wanted, axis=0, mode="clip")
    rows[(wanted < 0) | (wanted >= len(samples))] = 0
    return rows


def _products(shapes: Floats, samples: Floats) -> Floats:
    """Slots x runs x parts, times cycles x runs, summed over the runs: slots x parts x cycles."""
    slots, runs, parts = shapes.shape
    return (shapes.transpose(0, 2, 1).reshape(-1, runs) @ samples.T).reshape(slots, parts, -1)
