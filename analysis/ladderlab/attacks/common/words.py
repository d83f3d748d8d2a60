"""Evidence about the Hamming weights of a key's words.

A word that is moved whole shows the weight of all its bits together. Its bytes, each taken alone, would tell
only a fraction of that.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from ladderlab.attacks.common.chain import Chain
from ladderlab.attacks.common.rank import log2_rank
from ladderlab.core.arrays import Doubles, Indices, Mask


class Cut(NamedTuple):
    """A way to cut a number, or its swap bits, into words from the lowest bit up."""

    width: int
    of_swaps: bool

    def sums(self, bits: Mask) -> Indices:
        """The sum of each word of the last axis, the highest first."""
        padded = np.pad(bits, [*[(0, 0)] * (bits.ndim - 1), (-bits.shape[-1] % self.width, 0)])
        return np.asarray(padded.reshape(*bits.shape[:-1], -1, self.width).sum(axis=-1), np.intp)

    def weights(self, bits: Mask) -> Indices:
        """The weight of each word of the numbers with these bits."""
        return self.sums(np.diff(bits, prepend=False) if self.of_swaps else bits)


CUTS = tuple(Cut(width, of_swaps) for width in (16, 32) for of_swaps in (False, True))


@dataclass(frozen=True)
class Words:
    """For each word and weight, its log likelihood and the number of values that have it."""

    cut: Cut
    tables: Doubles
    sizes: Doubles

    @classmethod
    def like(cls, prior: Chain, cut: Cut) -> Words:
        """No evidence, about the candidates of `prior`."""
        odds = prior.log_odds()[0 if cut.of_swaps else 1]
        free, ones = (cut.sums(each)[:, None] for each in (np.isfinite(odds), odds == np.inf))
        sizes = special.comb(free, np.arange(cut.width + 1) - ones)
        return cls(cut, np.where(sizes > 0, 0.0, -np.inf), sizes)

    def plus(self, tables: Doubles) -> Words:
        return replace(self, tables=self.tables + tables)

    def information(self, truth: Mask) -> float:
        """By how many bits the evidence makes the true number likelier than a guess does."""
        usual = special.logsumexp(self.tables, b=self.sizes / self.sizes.sum(axis=1, keepdims=True), axis=1)
        return float((self.tables[np.arange(len(usual)), self.cut.weights(truth)] - usual).sum() / np.log(2))

    def gain(self, truth: Mask) -> float:
        """By how many bits the evidence lowers the true number's rank from that of a guess."""
        rank = log2_rank(self.tables[:, None, :, None], self.cut.weights(truth), self.sizes[:, None, :, None])
        return float(np.log2(self.sizes.sum(axis=1)).sum()) - 1 - rank
