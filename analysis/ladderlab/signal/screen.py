"""Finds flat, clipped, repeated and outlying traces, in one pass over them."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from math import log

import numpy as np
import xxhash
from scipy.special import bdtr, pdtrc

from ladderlab.core.arrays import Indices, Mask
from ladderlab.signal.flaws import Flaw, Kind
from ladderlab.signal.out_of_step import are_out_of_step
from ladderlab.signal.rails import CHANCE, CONVERTER_ENDS, Rail
from ladderlab.signal.usual import ALL_EQUAL, BLOCK, FEWEST_ROWS, Groups, Samples, Usual

_AT_ONCE = 1 << 19
"""So many samples are looked at together. They stay in the processor's cache."""
_SURPRISE = 28.0
"""A flat stretch is named if its chance is below e^-28, or 10^-12, for each place at which it could start."""
_REMEMBERED = 1 << 23
"""The hashes of so many traces are kept, in 64 MiB. Later traces are compared with those."""
_MOST_OUTLYING = 1 / 4
"""If more traces than this share are outlying, too few would be left, so they are only named."""


class Screen:
    """Let it `learn` from a few traces, and `look` at all. Then ask for its `flaws`."""

    def __init__(self, rails: tuple[int, int] | None = None, noise: float | None = None) -> None:
        """`rails` are the converter's first and last codes, and `noise` is the simulator's setting."""
        self._noise = noise
        self._bottom, self._top = Rail(-1, rails and rails[0]), Rail(1, rails and rails[1])
        self._named: defaultdict[Kind, list[Indices]] = defaultdict(list)
        self._left_out: list[Indices] = []
        self._hashes = np.empty(0, np.uint64)
        self._seen = self._repeats = 0
        self.out_of_step = False
        """Whether traces that looked outlying turned out to be out of step."""

    def learn(self, rows: Samples, groups: Groups | None) -> None:
        self._usual = usual = Usual.of(rows, groups, self._noise)
        rows = rows[~self._flat(rows, rows.min(axis=1), rows.max(axis=1))[0]]
        rows = rows[np.unique(_hashes(rows), return_index=True)[1]]
        self.out_of_step = self.out_of_step or (bool(usual.outlying(rows).any()) and are_out_of_step(rows))
        if self.out_of_step:
            # Any part of the program may then fall on any sample.
            low, high = np.full_like(usual.low, usual.low.min()), np.full_like(usual.high, usual.high.max())
            self._usual = replace(usual, low=low, high=high)
        if not usual.coarse and len(rows) >= FEWEST_ROWS:
            self._bottom.learn(rows)
            self._top.learn(rows)

    def look(self, numbers: Indices, rows: Samples) -> tuple[Mask, Mask]:
        """Look at the traces with these numbers. It gives the useless ones, and the outlying ones."""
        useless, outlying = np.zeros((2, len(rows)), np.bool_)
        repeated = self._repeated(rows)
        step = max(_AT_ONCE // rows.shape[1], 1)
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            useless[part], outlying[part] = self._look(numbers[part], rows[part], repeated[part])
        return useless, outlying

    def leave_out(self, numbers: Indices, useless: Mask, outlying: Mask, groups: Groups | None) -> Mask:
        """Which of these traces a t-test is better without. The flaws will count them as left out."""
        left_out = useless | (outlying & are_strays(outlying, groups))
        self._left_out.append(numbers[left_out])
        return left_out

    def flaws(self) -> tuple[Flaw, ...]:
        """What was wrong with the traces so far."""
        if not self._seen:
            return ()
        named = {kind: [*rows] for kind, rows in self._named.items()}
        named.setdefault("clipped", []).extend(
            rail.clipped(self._usual.coarse) for rail in (self._bottom, self._top)
        )
        left_out = np.concatenate([np.empty(0, np.intp), *self._left_out])
        found = {kind: np.unique(np.concatenate(rows)) for kind, rows in named.items()}
        return tuple(
            Flaw.of(kind, rows, int(np.isin(rows, left_out).sum()))
            for kind, rows in found.items()
            if len(rows)
        )

    def _look(self, numbers: Indices, rows: Samples, repeated: Mask) -> tuple[Mask, Mask]:
        lowest, highest = rows.min(axis=1), rows.max(axis=1)
        flat, is_rare, values = self._flat(rows, lowest, highest)
        saturated = flat & np.isin(values, list(CONVERTER_ENDS))
        useless = (flat & is_rare) | repeated
        outlying = self._usual.outlying(rows) & ~flat & ~useless
        found: dict[Kind, Mask] = {
            "flat": flat & ~(saturated & (lowest < highest)),
            "clipped": saturated,
            "repeated": repeated & ~flat,
            "outlying": outlying,
        }
        for kind, which in found.items():
            if which.any():
                self._named[kind].append(numbers[which])
        # Padding would pile up like clipping, and so would the extremes of a trace that is repeated.
        counted = ~(useless | (flat & (values == 0)))
        if not counted.all():
            numbers, rows, lowest, highest = (each[counted] for each in (numbers, rows, lowest, highest))
        self._bottom.look(numbers, rows, lowest)
        self._top.look(numbers, rows, highest)
        return useless, outlying

    def _flat(self, rows: Samples, lowest: Samples, highest: Samples) -> tuple[Mask, Mask, Samples]:
        """Which rows are flat in whole or in part, whether few others are flat there, and at what value."""
        usual, samples = self._usual, rows.shape[1]
        flat = (lowest == highest) & (samples > BLOCK) & (usual.tie ** (samples - 1) < CHANCE)
        is_rare, values = flat.copy(), lowest.copy()
        if usual.noise_free or not usual.surprise.any():
            return flat, is_rare, values
        stop = len(usual.surprise) * BLOCK
        ties = np.equal(rows[:, 1 : stop + 1], rows[:, :stop], order="C")
        suspects = ((ties.view(np.uint64) == ALL_EQUAL) & (usual.surprise > 0)).any(axis=1)
        if not suspects.any():
            return flat, is_rare, values
        surprise = np.concatenate([[0], np.cumsum(np.repeat(usual.surprise, BLOCK), dtype=np.float64)])
        for row in np.flatnonzero(suspects & ~flat):
            edges = np.flatnonzero(np.diff(ties[row], prepend=False, append=False))
            sizes = surprise[edges[1::2]] - surprise[edges[::2]]
            if sizes.max() > _SURPRISE + log(samples):
                start, end = edges[2 * sizes.argmax() :][:2]
                flat[row], values[row] = True, rows[row, start]
                is_rare[row] = not usual.often_flat[(start + end) // 2 // BLOCK]
        return flat, is_rare, values

    def _repeated(self, rows: Samples) -> Mask:
        """Which rows equal an earlier one, if chance does not explain that many."""
        self._seen += len(rows)
        repeated = np.zeros(len(rows), np.bool_)
        if self._usual.noise_free:
            return repeated
        hashes, firsts = np.unique(_hashes(rows), return_index=True)
        places = np.searchsorted(self._hashes, hashes)
        new = places == np.searchsorted(self._hashes, hashes, "right")
        if len(self._hashes) < _REMEMBERED:
            self._hashes = np.insert(self._hashes, places[new], hashes[new])
        repeated[:] = True
        repeated[firsts[new]] = False
        # A row of one value is judged as flat, or not at all.
        repeated[repeated] = np.ptp(rows[repeated], axis=1) != 0
        self._repeats += int(repeated.sum())
        expected = self._usual.repeat * self._seen**2 / 2
        return repeated & (self._repeats > 0 and pdtrc(self._repeats - 1, expected) < CHANCE)


def _hashes(rows: Samples) -> np.typing.NDArray[np.uint64]:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, np.ascontiguousarray(rows)), np.uint64, len(rows))


def are_strays(outlying: Mask, groups: Groups | None) -> bool:
    """Whether the outlying traces are few, and fall into the groups as chance would have it.

    If they keep to one group, they are themselves a difference between the groups.
    """
    count = int(outlying.sum())
    if count > _MOST_OUTLYING * len(outlying):
        return False
    return groups is None or all(
        bdtr(np.count_nonzero(groups[outlying] == group), count, np.mean(groups == group)) > CHANCE
        for group in (0, 1)
    )
