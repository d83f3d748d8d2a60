"""What the traces of one experiment usually look like, learnt from a few of them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Floats, Indices, Mask

Samples = NDArray[np.int16]
Groups = NDArray[np.uint8]

FEWEST_ROWS = 8
"""Fewer traces than this show no spread to judge another by."""
BLOCK = 8
"""Flat stretches are sought in blocks of this many pairs of neighbours, whose flags make one 64-bit word."""
ALL_EQUAL = np.ones(BLOCK, np.uint8).view(np.uint64)[0]

_FENCE = 12.0
"""A sample is outlying this many standard deviations from its median. Normal noise never gets there."""
_LOUD_QUANTILES, _LOUD_FENCES = (0.9, 0.99, 0.999), np.array([_FENCE, 4, 4])
"""It must also be so many of the deviations at these quantiles of all samples, since a quiet sample may carry
a rare value that the program computed, such as a carry, or the mask of a last subtraction."""
_WIDEST_FENCE = 100
"""Where the noise is real, nothing that a program computes is this many of a sample's deviations."""
_QUARTILES_APART = 1.349
"""The quartiles of a normal distribution are this many standard deviations apart."""
_LIVELY = 0.4
"""Where neighbours are equal more often than this, samples are too coarse for a flat stretch to be odd."""
_RAREST_TIE = 0.02
"""Neighbours are taken to be equal at least this often, since a few traces cannot show a smaller share."""
_COMPARED_ROWS, _COMPARED_SAMPLES = 48, 512
"""The chance of a repeat is judged from all pairs of so many traces, on so many of their samples."""
_QUIET_SHARE = 0.01
"""Traces have no noise if this share of their samples never varies, while others vary widely."""
_WIDE = 8
"""A sample varies widely if its quartiles are this many levels apart."""
_NARROW = 4
"""A sample is narrow if it spans at most this many levels."""
_STILL_SHARE, _FEWEST_STILL = 0.02, 3
"""Traces are coarse if this share of their samples have equal quartiles. One or two such may be clipped."""


@dataclass(frozen=True)
class Usual:
    """The bounds within which a trace is like the others."""

    low: Samples
    high: Samples
    """A sample outside `low` and `high` is outlying."""
    tie: float
    """How often a sample equals the one before it."""
    surprise: Floats
    """For each block, minus the log of the chance of such a tie there. It is 0 where ties are usual."""
    often_flat: Mask
    """The blocks that are flat in a quarter of the traces or more."""
    repeat: float
    """A bound on the chance that two traces are equal."""
    noise_free: bool
    """Whether equal inputs give equal traces."""
    coarse: bool
    """Whether the noise is so small that a sample may keep one value in most traces."""

    def outlying(self, rows: Samples) -> Mask:
        return np.asarray(((rows < self.low) | (rows > self.high)).any(axis=1))

    @classmethod
    def of(cls, rows: Samples, groups: Groups | None, noise: float | None) -> Usual:
        """Learn from `rows`. A trace is like the others if it is like those of either group.

        `noise` is the simulator's setting, for simulated traces.
        """
        chosen = _distinct(rows)
        rows, groups = rows[chosen], None if groups is None else groups[chosen]
        samples, limits = rows.shape[1], np.iinfo(np.int16)
        low, high = np.full(samples, limits.min, np.int16), np.full(samples, limits.max, np.int16)
        blocks = (samples - 1) // BLOCK
        if not len(rows):
            return cls(low, high, 0.0, np.zeros(blocks, np.float32), np.zeros(blocks, bool), 0.0, False, True)

        lowest, highest = rows.min(axis=0), rows.max(axis=0)
        step = max(int(np.gcd.reduce(rows[:FEWEST_ROWS].astype(np.int32) - rows[0, 0], axis=None)), 1)
        quartiles = [_quartiles(each) for each in _by_group(rows, groups)]
        spreads = np.array([upper - lower for lower, _, upper in quartiles])
        inside = (highest < highest.max()) & (lowest > lowest.min())
        # A stretch that is padded has one value, and the samples of a noise-free program have many.
        still = inside & (lowest == highest) & (np.diff(rows[0], prepend=rows[0, 0]) != 0)
        noise_free = noise == 0 or bool(still.mean() >= _QUIET_SHARE and spreads.max() >= _WIDE * step)
        narrow = highest.astype(np.int32) - lowest <= _NARROW * step
        steady = (spreads == 0).any(axis=0) & (inside | narrow)
        # A sample at the end of the range may be steady because it is clipped.
        steady = steady[inside] if inside.mean() >= 1 / 2 else steady
        coarse = noise_free or steady.sum() >= max(
            _STILL_SHARE * len(steady), min(_FEWEST_STILL, len(steady) / 4)
        )
        if len(rows) >= FEWEST_ROWS and not noise_free:
            deviation = spreads.max(axis=0) / _QUARTILES_APART
            deviation = np.maximum(deviation, step)
            reach = np.maximum(
                _FENCE * deviation, max(_LOUD_FENCES * np.quantile(deviation, _LOUD_QUANTILES))
            )
            if noise is None and not coarse:
                reach = np.minimum(reach, _WIDEST_FENCE * deviation)
            medians = np.array([median for _, median, _ in quartiles])
            low = (medians.min(axis=0) - reach).clip(limits.min, limits.max).astype(np.int16)
            high = (medians.max(axis=0) + reach).clip(limits.min, limits.max).astype(np.int16)
        ties = rows[:, 1:] == rows[:, :-1]
        return cls(low, high, float(ties.mean()), *_blocks(ties), _repeat(rows), noise_free, bool(coarse))


def _distinct(rows: Samples) -> Indices:
    """The first of each set of equal rows, but for rows of one value."""
    firsts: dict[bytes, int] = {}
    for index in np.flatnonzero(rows.min(axis=1) < rows.max(axis=1)):
        firsts.setdefault(rows[index].tobytes(), int(index))
    return np.array(list(firsts.values()), np.intp)


def _by_group(rows: Samples, groups: Groups | None) -> list[Samples]:
    """The groups are kept apart, or a strong leak would make the smaller one outlying."""
    if groups is None or np.bincount(groups, minlength=2).min() < FEWEST_ROWS // 2:
        return [rows]
    return [rows[groups == group] for group in (0, 1)]


def sorted_columns(rows: Samples) -> Samples:
    """`rows` with each column in rising order."""
    return np.sort(np.ascontiguousarray(rows.T), kind="stable").T


def _quartiles(rows: Samples) -> Floats:
    quarter = len(rows) // 4
    return sorted_columns(rows)[[quarter, len(rows) // 2, -1 - quarter]].astype(np.float32)


def _blocks(ties: Mask) -> tuple[Floats, Mask]:
    """`Usual.surprise` and `Usual.often_flat`, from the flags of the samples that equal their neighbour."""
    blocks = ties.shape[1] // BLOCK
    counts = ties[:, : blocks * BLOCK].reshape(len(ties), blocks, BLOCK).sum(axis=2, dtype=np.uint8)
    flat = counts == BLOCK
    live = (~flat).sum(axis=0)
    share = np.where(flat, 0, counts).sum(axis=0) / (BLOCK * live.clip(1))
    lively = (live > 0) & (share < _LIVELY)
    # A tail that no trace fills is judged like the rest, if ties are rare in all of that.
    filled = int(np.flatnonzero(live).max(initial=-1)) + 1
    if filled > 1 and lively[: filled - 1].all():
        share[filled:], lively[filled:] = share[: filled - 1].mean(), True
    surprise = np.where(lively, -np.log(share.clip(_RAREST_TIE)), 0)
    return surprise.astype(np.float32), flat.mean(axis=0) >= 1 / 4


def _repeat(rows: Samples) -> float:
    """Two traces that agree in a share q of n samples would agree in all with a chance of at most q^n."""
    if len(rows) == 1:
        # The only sign of its noise is how often its samples change.
        return float(np.mean(rows[0, 1:] == rows[0, :-1]) ** rows.shape[1])
    some = rows[:: -(-len(rows) // _COMPARED_ROWS), :: -(-rows.shape[1] // _COMPARED_SAMPLES)]
    shares = (some[:, None] == some).mean(axis=2)[np.triu_indices(len(some), 1)]
    return float(np.mean(shares ** rows.shape[1]))
