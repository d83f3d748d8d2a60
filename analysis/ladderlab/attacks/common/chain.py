"""Evidence about a secret number, and the order in which an attacker who has it would try the candidates.

The number is cut into bytes. Each byte has a table of log likelihoods, by its value and by the lowest bit of
the byte above it. That bit is all that a swap bit needs, since it is the xor of two neighbouring bits. So
evidence about bytes, about bits and about swap bits adds up in one set of tables, which form a chain.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ladderlab.attacks.common.rank import log2_rank
from ladderlab.core.arrays import Doubles, Indices, Mask

ENTRIES = 512
"""The entries of a table: 256 times the bit above, plus the byte."""
_NINE = (np.arange(ENTRIES)[:, None] >> np.arange(8, -1, -1) & 1).astype(np.bool_)
BITS, SWAPS = _NINE[:, 1:], _NINE[:, 1:] ^ _NINE[:, :-1]
"""The eight bits and the eight swap bits of each entry, the highest first."""


def entries_of(bits: Mask) -> Indices:
    """The table entry of each byte of numbers whose bits, the highest first, lie along the last axis."""
    padded = np.pad(bits, [*[(0, 0)] * (bits.ndim - 1), (-bits.shape[-1] % 8, 0)])
    values = np.packbits(padded, axis=-1).astype(np.intp)
    values[..., 1:] += (values[..., :-1] & 1) << 8
    return values


@dataclass(frozen=True)
class Chain:
    """The tables of a number of `length` bits, the highest byte first. Minus infinity rules a value out."""

    tables: Doubles
    length: int

    @classmethod
    def like(cls, examples: Mask) -> Chain:
        """No evidence, about a number that has each bit which all the `examples` share."""
        length = examples.shape[1]
        padded = np.pad(examples, ((0, 0), (-length % 8, 0))).reshape(len(examples), -1, 1, 8)
        is_fixed = (padded == padded[0]).all(axis=0)
        return cls(np.where((is_fixed & (padded[0] != BITS)).any(axis=2), -np.inf, 0.0), length)

    def plus(self, tables: Doubles) -> Chain:
        return Chain(self.tables + tables, self.length)

    def with_odds(self, swaps: Doubles, bits: Doubles) -> Chain:
        """This evidence, and the log odds of a 1 in each swap bit and in each bit."""
        by_byte = [np.pad(odds, (-self.length % 8, 0)).reshape(-1, 8) for odds in (swaps, bits)]
        return self.plus(by_byte[0] @ SWAPS.T + by_byte[1] @ BITS.T)

    def top(self, count: int) -> Chain:
        """The evidence about the highest bytes, which hold at most `count` bits."""
        spare = -self.length % 8
        kept = (count + spare) // 8
        return Chain(self.tables[:kept], 8 * kept - spare)

    @cached_property
    def free_bits(self) -> float:
        """The binary logarithm of the number of candidates."""
        return float(np.log2(np.isfinite(self.tables[:, :256]).sum(axis=1)).sum())

    def information(self, truth: Mask) -> float:
        """By how many bits the evidence makes the true number likelier than a guess does."""
        score = self.tables[np.arange(len(self.tables)), entries_of(truth)].sum()
        return float((score - self._below[0, 0]) / np.log(2) + self.free_bits)

    @property
    def least_doubt(self) -> float:
        """The bits that the likeliest candidate lacks to be certain. This needs no secret."""
        return float((self._below[0, 0] - self._best_below[0, 0]) / np.log(2))

    def log2_rank(self, truth: Mask) -> float:
        """The binary logarithm of the place at which the true number is tried."""
        tables = self.tables.reshape(-1, 2, 128, 2)
        return log2_rank(tables, entries_of(truth), np.ones_like(tables))

    def log_odds(self) -> tuple[Doubles, Doubles]:
        """The log odds of a 1 in each swap bit and in each bit, given all the evidence."""
        joint, above = np.empty_like(self.tables), np.array([0, -np.inf])
        for index, table in enumerate(self.tables.reshape(-1, 2, 128, 2)):
            reached = table + above[:, None, None]
            joint[index] = (reached + self._below[index + 1]).reshape(-1)
            above = np.logaddexp.reduce(reached.reshape(-1, 2))

        chances = np.exp(joint - joint.max(axis=1, keepdims=True))
        with np.errstate(divide="ignore"):
            swaps, bits = (np.log(chances @ ones) - np.log(chances @ ~ones) for ones in (SWAPS, BITS))
        return swaps.reshape(-1)[-self.length :], bits.reshape(-1)[-self.length :]

    def likeliest(self, count: int) -> list[int]:
        """The best `count` candidates, in order."""
        scores, values = np.zeros(1), [0]
        for table, below in zip(self.tables.reshape(-1, 2, 256), self._best_below[1:], strict=True):
            longer = scores[:, None] + table[[value & 1 for value in values]]
            # The best ending of each start is known exactly, so no start that is dropped could be needed.
            promise = (longer + np.tile(below, 128)).reshape(-1)
            kept = np.argpartition(-promise, min(count, len(promise)) - 1)[:count]
            kept = kept[np.argsort(-promise[kept], kind="stable")]
            kept = kept[np.isfinite(promise[kept])]
            scores, values = (
                longer.reshape(-1)[kept],
                [values[at >> 8] << 8 | at & 255 for at in kept.tolist()],
            )
        return values

    @cached_property
    def _below(self) -> Doubles:
        """For each byte and each bit above it, the log of the summed likelihoods of all bytes from it on."""
        return self._folded(np.logaddexp)

    @cached_property
    def _best_below(self) -> Doubles:
        return self._folded(np.maximum)

    def _folded(self, join: np.ufunc) -> Doubles:
        links = join.reduce(self.tables.reshape(-1, 2, 128, 2), axis=2)
        below = np.zeros((len(links) + 1, 2))
        for index in reversed(range(len(links))):
            below[index] = join.reduce(links[index] + below[index + 1], axis=1)
        return below
