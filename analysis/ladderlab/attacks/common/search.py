"""Searches for the key: tries a guess's least confident bits both ways until the public key matches."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import special

from ladderlab.attacks.common.attack import Guess, LogOdds
from ladderlab.core.arrays import Doubles, Mask
from ladderlab.core.ladder import Ladder
from ladderlab.core.progress import Progress, no_progress

Bits = Mask

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
DEPTH = 32
"""The most doubtful bits that are searched: 2^16 on each side of a meeting in the middle.

Steps that the capture lacks count among them.
"""

_ROUNDS = ((2500, 0), (160, 10), (8, 22), (2, DEPTH))
"""Each round tries this many of the best readings, and this many of their bits. The cheap rounds go first."""
_CHEAP_DEPTH = 10
"""Beyond this many bits, a reading is worth only what the further bits add to its chance."""
_LEAST_CHANCE = 0.02
"""This is added to every reading's chance, since odds are only estimates. So the first readings come next."""
_CONTRADICTION = 2.5
"""Each fixed bit that a reading contradicts makes it up to e^2.5 times less likely. First steps
are often odd."""
_UNREADABLE = 0.1
"""This share of guesses that are of the swap give no key even with few errors, as when a step is
miscounted."""
_UNGUESSED = 2
"""Even a round that searches no bits tries a reading in which this many steps have no guess."""
_SLIDE = 2
"""Outside code may have this many steps more or fewer at either end."""


@dataclass(frozen=True)
class Found:
    key: bytes
    log_odds: LogOdds
    """The guess that led to it, with the right polarity."""
    bits: Bits
    """The bits of that guess, corrected."""
    first_step: int
    are_key_bits: bool
    """Whether the traces showed key bits rather than swap bits."""
    answer: int = 0
    """Which of the guess's answers it was: 0 for its own, and 1 for the first alternative."""


@dataclass(frozen=True)
class _Reading:
    """One way to lay a guess on the ladder."""

    guess: LogOdds
    first_step: int
    are_key_bits: bool
    ladder: Ladder
    answer: int
    slide: int
    """The rank of `first_step` among those that are possible."""

    def _laid(self) -> LogOdds:
        whole = np.zeros(self.ladder.steps)
        inside = self.guess[max(-self.first_step, 0) : max(len(whole) - self.first_step, 0)]
        whole[max(self.first_step, 0) :][: len(inside)] = inside
        return whole

    def log_odds(self) -> LogOdds:
        """The log odds of every step of the ladder, with the bits that all keys have."""
        whole = self._laid()
        for step, bit in self.ladder.fixed_bits(key_bits=self.are_key_bits).items():
            whole[step] = np.inf if bit else -np.inf
        return whole

    def chances(self) -> Doubles:
        """For each round, the probability that all wrong bits are searched, if this reading is the
        right one."""
        right = special.expit(np.sort(np.abs(self.log_odds())))
        return np.array([right[depth:].prod() for _, depth in _ROUNDS])

    def weight(self) -> float:
        """How likely it is to be the right one, beside others: by its ranks, and by the fixed bits."""
        laid, fixed = self._laid(), self.ladder.fixed_bits(key_bits=self.are_key_bits)
        against = (-laid[step] if bit else laid[step] for step, bit in fixed.items())
        doubt = sum(min(max(each, 0), _CONTRADICTION) for each in against)
        return float(np.exp(-doubt)) / (1 + self.answer) / (1 + self.slide)

    def scalar(self, bits: Bits) -> int:
        return int(as_text(bits if self.are_key_bits else np.logical_xor.accumulate(bits)), 2)

    def flips(self, doubtful: list[int]) -> list[list[int]]:
        """Sets of bits to flip, whose effects on the scalar simply add."""
        if self.are_key_bits or not doubtful:
            return [[step] for step in doubtful]
        return [*map(list, pairwise(doubtful)), doubtful[-1:]]


def as_text(bits: Bits) -> str:
    return (bits.astype(np.uint8) + ord("0")).tobytes().decode()


def _flipped(bits: Bits, steps: list[int]) -> Bits:
    changed = bits.copy()
    changed[steps] ^= True
    return changed


def possible_firsts(count: int, ladder: Ladder, first_step: int | None) -> list[int]:
    """Which step the first of `count` may be, the likeliest first."""
    if first_step is not None:
        return [first_step]
    spare = ladder.steps - count
    nearby = {end + slide for end in (0, spare) for slide in range(-_SLIDE, _SLIDE + 1)}
    return sorted(nearby, key=lambda first: (abs(first) + abs(first - spare), abs(first)))


def _readings(guess: Guess, ladder: Ladder, first_step: int | None) -> Iterator[_Reading]:
    for answer, log_odds in enumerate((guess.log_odds, *guess.alternatives)):
        for slide, first in enumerate(possible_firsts(len(log_odds), ladder, first_step)):
            for are_key_bits in (False, True) if ladder.may_show_key_bits else (False,):
                for sign in (1,) if guess.polarity_known and not answer else (1, -1):
                    yield _Reading(sign * log_odds, first, are_key_bits, ladder, answer, slide)


def _solve(reading: _Reading, depth: int, point: bytes | None, public_key: bytes) -> Found | None:
    log_odds = reading.log_odds()
    if np.sum(log_odds == 0) > max(depth, _UNGUESSED):
        return None
    bits = log_odds > 0
    doubtful = sorted(np.argsort(np.abs(log_odds), kind="stable")[:depth].tolist())
    flips, scalar = reading.flips(doubtful), reading.scalar(bits)
    changes = [reading.scalar(_flipped(bits, steps)) - scalar for steps in flips]
    for chosen, key in reading.ladder.keys_near(scalar, changes, point, public_key):
        for index in chosen:
            bits = _flipped(bits, flips[index])
        corrected = reading.guess > 0
        steps = np.arange(len(corrected)) + reading.first_step
        inside = (steps >= 0) & (steps < len(bits))
        corrected[inside] = bits[steps[inside]]
        return Found(key, reading.guess, corrected, reading.first_step, reading.are_key_bits, reading.answer)
    return None


def find_key(
    guess: Guess,
    ladder: Ladder,
    public_key: bytes,
    *,
    first_step: int | None = 0,
    point: bytes | None = None,
    progress: Progress = no_progress,
) -> Found | None:
    """The key, if some reading of `guess` is near enough to it.

    `first_step` is None where it is not known which step the guess starts with. `point` is the input point.
    """
    if len(guess.log_odds) + len(ladder.fixed_bits()) + DEPTH < ladder.steps:
        return None
    readings = list(_readings(guess, ladder, first_step))
    chances = np.array([each.chances() for each in readings])
    weights = np.array([each.weight() for each in readings])
    for done, (count, depth) in enumerate(_ROUNDS):
        gains = chances[:, done]
        if depth > _CHEAP_DEPTH:
            gains = gains - chances[:, done - 1]
        for index in np.argsort(-(gains + _LEAST_CHANCE) * weights, kind="stable")[:count]:
            progress("Searching for the key", done, len(_ROUNDS))
            if found := _solve(readings[index], depth, point, public_key):
                return found
    return None


def confidence(guess: Guess, ladder: Ladder, first_step: int | None, *, search_failed: bool) -> Doubles:
    """For each bit, the probability that it is right, up to a polarity that is open.

    Clear bits that give no key are the bits of something else, so a failed search lowers the trust in them.
    """
    trust = guess.trust
    if search_failed and trust < 1:
        missed = 1 - (1 - _UNREADABLE) * next(_readings(guess, ladder, first_step)).chances()[-1]
        trust = trust * missed / (trust * missed + 1 - trust)
    return np.asarray(0.5 + trust * (special.expit(np.abs(guess.log_odds)) - 0.5))
