"""Measures a profile in runs of the clone that took no part in making it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ladderlab.attacks.common.chain import Chain
from ladderlab.attacks.common.words import Words
from ladderlab.core.arrays import Doubles, Mask

MOST_RUNS = 128
"""A trial has at most this many runs."""


@dataclass(frozen=True)
class Trial:
    """Sums over runs that each have a key of their own."""

    runs: int = 0
    information: float = 0.0
    """The bits by which the evidence made the true values likelier than guessing does."""
    bits: int = 0
    """How many swap bits were guessed."""
    right: float = 0.0

    @classmethod
    def of(cls, chains: Iterable[Chain | Words], truths: Mask, guessed: Mask | None = None) -> Trial:
        """The trial of a chain for each row of `truths`. The swap bits `guessed` are scored too."""
        information = right = 0.0
        for chain, truth in zip(chains, truths, strict=True):
            information += round(chain.information(truth), 9)  # No evidence must give exactly none.
            if guessed is not None and isinstance(chain, Chain):
                right += bits_right(chain.log_odds()[0][guessed], np.diff(truth, prepend=False)[guessed])
        return cls(
            len(truths), information, 0 if guessed is None else len(truths) * int(guessed.sum()), right
        )

    @property
    def per_run(self) -> float:
        return self.information / self.runs if self.runs else 0.0

    def beside(self, other: Trial) -> Trial:
        """This trial and one of other samples, as one trial of as many runs as the shorter has."""
        runs = min(self.runs, other.runs) or max(self.runs, other.runs)
        return Trial(runs, runs * (self.per_run + other.per_run))


def bits_right(log_odds: Doubles, truth: Mask) -> float:
    """How many bits these log odds get right. No guess counts half."""
    return float(np.sum(np.sign(np.round(log_odds, 9)) * (2.0 * truth - 1) + 1) / 2)
