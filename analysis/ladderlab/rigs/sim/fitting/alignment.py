"""Finds the measured cycle of each slot, from how its counts and the samples vary together over the runs."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from ladderlab.core.arrays import Doubles, Floats, Indices
from ladderlab.rigs.sim.fitting.halves import Half, placed
from ladderlab.rigs.sim.fitting.path import REACH, Step, best_path
from ladderlab.rigs.sim.fitting.regression import OFFSETS, Covariances, solved

_MOST_SAVED, _MOST_ADDED = 2, 4
"""A slot may take this many cycles fewer, or more, than predicted."""
_WIDEST_CHANGE = 256
"""The most by which a whole stretch of slots without varying data may differ from its prediction."""
_SHORT_STRETCH = 8
"""Over more such slots than this, a change is to be expected, and costs less in proportion."""

_CHANGE_COST = 4.0
"""A cycle more or less than predicted must make the samples e^4 times likelier, so noise moves nothing."""
_RELATIVE_COST = 0.4
"""It also costs this share of a typical slot's score, since a model's errors do not average out over runs."""
_FIRST_COSTS = (0.06, 0.0)
"""The same for each run, before there are weights. The second is tried if the signal is faint.

These costs were chosen on the three measured sets and on simulated boards. Half of them does nearly as well.
"""
_FAINT = 0.2
"""The signal is faint if a path explains less than this share of the innovations."""
_COMPONENTS = 4
"""The first path looks at this many independent mixes of a slot's counts. Each further one adds noise."""
_SHRINKAGE = 0.01
"""Keeps the weights of nearly equal terms from growing large and opposite while the path is still wrong."""
_ROUNDS = 12
_SETTLED = 0.002
"""A path has settled when a round moves less than this share of the slots."""


class _Path(NamedTuple):
    cycles: Indices
    explained: float
    score: float


def align(half: Half, phase: int, predicted: Indices) -> Indices:
    """The measured cycle of each slot. It may lie outside the samples."""
    varies = np.flatnonzero(half.counts.any(axis=(1, 2)))
    samples, counts = _innovations(half.samples, phase), half.counts[varies]
    # The slots start near the first sample, unless their own origin puts them well inside the samples.
    origins = [predicted[0], 0] if REACH // 2 < predicted[0] < len(samples) else [predicted[0]]
    paths = []
    for cost, origin in product(_FIRST_COSTS, origins):
        aligner = _Aligner(samples, counts, predicted - origin, varies)
        paths.append(aligner.settled(aligner.first_path(cost)))
        if paths[-1].explained >= _FAINT and origin == origins[-1]:
            break
    return _with_constant_slots(predicted, varies, max(paths, key=lambda path: path.score).cycles)


def _innovations(samples: Doubles, phase: int) -> Floats:
    """The part of each cycle's sample that earlier samples do not predict, as cycles x runs of variance 1.

    That takes away most of the response's tail and of the slow noise, which blur one cycle into the next.
    """
    cycles, phases, runs = samples.shape
    series = np.pad((samples - samples.mean(axis=(0, 1))).reshape(-1, runs), ((phases, 0), (0, 0)))
    # The samples just before the peak may be part of its rise, so the nearest is a quarter of a cycle away.
    lags = sorted({0, -(-phases // 4), phases})
    now, *earlier = (series[phases + phase - lag :: phases][:cycles].ravel() for lag in lags)
    past = np.stack(earlier)
    new = now - solved(past @ past.T, past @ now) @ past
    return (new / (new.std() or 1)).reshape(cycles, runs).astype(np.float32)


def _with_constant_slots(predicted: Indices, varies: Indices, cycles: Indices) -> Indices:
    """Slots whose data never varies cannot be seen, so they share the change between their neighbours."""
    shifts = np.interp(np.arange(len(predicted)), varies, cycles - predicted[varies])
    earliest = _earliest(predicted)
    slack = predicted + np.floor(shifts + 0.5).astype(np.intp) - earliest
    # Each stays before the next slot that can be seen, and after the one before it.
    limits = np.append(slack[varies], slack.max())[np.searchsorted(varies, np.arange(len(predicted)))]
    return earliest + np.maximum.accumulate(np.minimum(slack, limits))


def _earliest(predicted: Indices) -> Indices:
    """Each slot's cycle on the fastest possible chip, counted from the first slot.

    A slot that is an instruction takes a cycle at least. Where each cycle is a slot, a chip may skip some.
    """
    gaps = np.diff(predicted, prepend=predicted[0])
    return np.cumsum(np.minimum(gaps, 1 if gaps.max() > 1 else 0))


class _Aligner:
    """Aligns the slots whose data varies. A path's score is a log-likelihood."""

    def __init__(self, samples: Floats, counts: Floats, predicted: Indices, varies: Indices) -> None:
        self.samples, self.counts, self.predicted = samples, counts, predicted[varies]
        self.gaps = np.diff(self.predicted, prepend=self.predicted[0])
        slots = np.diff(varies, prepend=varies[0])
        self.discounts = np.maximum(slots / _SHORT_STRETCH, 1)
        shortest = np.maximum(np.diff(_earliest(predicted)[varies], prepend=0), 1)
        saved = np.minimum(_MOST_SAVED * slots, np.maximum(self.gaps - shortest, 0))
        self.changes = [
            np.arange(-min(fewer, _WIDEST_CHANGE), min(more, _WIDEST_CHANGE) + 1)
            for fewer, more in zip(saved, _MOST_ADDED * slots, strict=True)
        ]

    def first_path(self, cost_each_run: float) -> Indices:
        """A path that needs no weights: a slot fits where any mix of its counts explains a sample."""
        runs = self.samples.shape[1]
        sizes, directions = np.linalg.eigh(self.counts.transpose(0, 2, 1) @ self.counts)
        sizes, directions = sizes[:, -_COMPONENTS:], directions[:, :, -_COMPONENTS:]
        above_rounding = sizes > 1e-3 * sizes[:, -1:]
        mixes = self.counts @ directions / np.sqrt(np.where(above_rounding, sizes, np.inf))[:, None]
        lengths = np.linalg.norm(self.samples, axis=1, keepdims=True)
        unit = self.samples / np.where(lengths > 0, lengths, 1)

        def scores(slots: slice, cycles: range) -> Floats:
            near = _rows(unit, cycles)
            by_chance = above_rounding[slots].sum(axis=1, keepdims=True) * near.any(axis=1)
            return ((runs - 1) * np.sum(_products(mixes[slots], near) ** 2, axis=1) - by_chance) / 2

        return self._path(scores, _CHANGE_COST + runs * cost_each_run, np.zeros((len(self.counts), 1)))

    def settled(self, cycles: Indices) -> _Path:
        """Fits weights to the path and a path to the weights, until few slots move."""
        for _ in range(_ROUNDS):
            weights, explained = self._weights(cycles)
            before, cycles = cycles, self._next_path(weights)
            if np.mean(before != cycles) < _SETTLED:
                break
        changes = np.sum(np.abs(np.diff(cycles - self.predicted)) / self.discounts[1:])
        return _Path(cycles, explained, explained * self.samples.size / 2 - _CHANGE_COST * changes)

    def _weights(self, cycles: Indices) -> tuple[Doubles, float]:
        """Every term's weight at every offset, and the share of the whole variance that they explain."""
        window = range(cycles[0] + OFFSETS[0], cycles[-1] + OFFSETS[-1] + 1)
        samples = _rows(self.samples, window).astype(np.float64)
        # A slot that was not recorded says nothing about the weights.
        recorded = np.where((cycles >= 0) & (cycles < len(self.samples)), cycles, window.stop)
        covariances = Covariances(placed(self.counts, recorded, window), samples, taps=1)
        matrix, right = covariances.weight_equations(np.ones(1))
        weights = solved(matrix + _SHRINKAGE * np.diag(np.diag(matrix)), right)
        return weights.reshape(len(OFFSETS), -1), float(weights @ right) * len(window) / len(self.samples)

    def _next_path(self, weights: Doubles) -> Indices:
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
        """`overlaps` is what each slot shares with the one before, by gap. Wider gaps take the last."""
        slots = zip(self.changes, self.gaps, cost / self.discounts, overlaps, strict=True)
        steps = [
            Step(int(changes[0]), -each * np.abs(changes) - overlap.take(gap + changes, mode="clip"))
            for changes, gap, each, overlap in slots
        ]
        return best_path(self.predicted, steps, scores)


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
