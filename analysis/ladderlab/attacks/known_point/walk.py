"""Extend and prune: guesses one swap bit after the other, and keeps the few prefixes that fit best.

A wrong bit spoils every later prediction, so a prefix that still fits a few steps on is right.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ladderlab.attacks.common.attack import PATIENCE, LogOdds, stays_at_chance
from ladderlab.attacks.common.view import View
from ladderlab.core.ladder import KeyFinder

T = TypeVar("T")

# A size with no derivation here was chosen by trial or by judgement, and no measurement of it is recorded.
BEAM = 4
"""The most prefixes that are kept."""
OFF_TRACK = 0.01
"""Where the predictions do not fit, each standard deviation of lead gives only these log odds."""

_HOPELESS = 5.0
"""A prefix that is this many standard deviations behind the best is dropped."""
_PROOF = 6.0
"""A fit is proof if it is this many standard deviations beyond what the luckiest prefix may reach."""
_LEAST_LEVEL, _LEVEL_ROUNDS = 1.5, 2
"""Steps hold while they fit by 1.5 standard deviations on balance, which is well above the 0.56 of chance.

The second round raises that level to half of the mean fit, which lies midway between right and wrong.
"""
_LAST_STEPS, _BEARABLE_SHORTFALL = PATIENCE // 8, 2
"""Under 4 weak steps at the end are no sign of a mistake, unless they lack 2 standard deviations in all."""
_LEAST_LEAD = 1e-3
"""A bit whose rival tied or led keeps this much lead, since log odds of 0 would mean no guess."""


@dataclass(frozen=True)
class Prefix(Generic[T]):
    swaps: str
    fits: tuple[float, ...]
    """How well each step fits its prediction, in standard deviations of what unrelated values give."""
    state: T


Judge = Callable[[int, Sequence[tuple[str, T]]], Iterable[tuple[float, T]]]
"""A judge takes a step and some guesses, each with its state so far, and gives their fits and next states."""


@dataclass(frozen=True)
class Walk:
    log_odds: LogOdds
    held: int
    """How many steps, from the first, fit their predictions beyond doubt."""
    gave_up: bool


def steps_to_walk(view: View) -> int:
    return min(len(view.steps), view.ladder.steps)


def walk(view: View, keys: KeyFinder, start: T, judge: Judge[T]) -> Walk:
    """Guess the swap bits from step 0 on, until the steps end, stay at chance, or `keys` has none."""
    count = steps_to_walk(view)
    beam = [Prefix("", (), start)]
    dropped: list[tuple[str, float]] = []
    gave_up = False
    for step in range(count):
        tried = [
            (old, old.swaps + bit) for old in beam for bit in "01" if keys.starting_with(old.swaps + bit)
        ]
        if not tried:
            break
        judged = judge(step, [(swaps, old.state) for old, swaps in tried])
        ranked = sorted(
            (
                Prefix(swaps, (*old.fits, float(fit)), state)
                for (old, swaps), (fit, state) in zip(tried, judged, strict=True)
            ),
            key=lambda prefix: -sum(prefix.fits),
        )
        beam = [each for each in ranked[:BEAM] if sum(each.fits) >= sum(ranked[0].fits) - _HOPELESS]
        dropped += [(each.swaps, sum(each.fits)) for each in ranked[len(beam) :]]
        view.progress("Guessing swap bits", step + 1, count)
        # Step 0 of X25519 works on a zero however the ladder is randomized, so its fit shows nothing.
        if gave_up := stays_at_chance(beam[0].fits[1:]):
            break

    best = beam[0]
    leads = np.full(len(best.swaps), np.inf)
    for swaps, fit in dropped + [(each.swaps, sum(each.fits)) for each in beam[1:]]:
        fork = next(step for step, bit in enumerate(swaps) if bit != best.swaps[step])
        leads[fork] = min(leads[fork], sum(best.fits[: len(swaps)]) - fit)
    held = _held(np.array(best.fits[1:]))
    signs = np.array([1 if bit == "1" else -1 for bit in best.swaps])
    return Walk(signs * _certainty(leads, np.array(best.fits[1:held])), held, gave_up)


def _held(fits: LogOdds) -> int:
    """Where the predictions cease to fit. `fits` starts at step 1."""
    lengths = np.arange(1, len(fits) + 1)
    # Among 2^n prefixes of n steps, the luckiest hardly passes sqrt(2 n ln 2) standard deviations.
    if not np.any(np.cumsum(fits) / np.sqrt(lengths) > np.sqrt(2 * np.log(2) * lengths) + _PROOF):
        return 0
    level = _LEAST_LEVEL
    for _ in range(_LEVEL_ROUNDS):
        length = int(np.cumsum(fits - level).argmax()) + 1
        level = max(level, float(fits[:length].mean()) / 2)
    near_end = len(fits) - length < _LAST_STEPS and np.sum(fits[length:] - level) > -_BEARABLE_SHORTFALL
    return 1 + (len(fits) if near_end else length)


def _certainty(leads: LogOdds, fits: LogOdds) -> LogOdds:
    """The size of each bit's log odds, from its lead over its best rival.

    `fits` are those of the held steps, from step 1.
    """
    forced = np.isinf(leads)
    certainty = np.where(forced, 0, np.maximum(leads, _LEAST_LEAD))
    held = len(fits) and len(fits) + 1
    certainty[held:] *= OFF_TRACK
    if held:
        # The likelihood ratio of a matched filter, for fits that are normal around their mean.
        certainty[:held] *= fits.mean() / max(1, fits.var())
        # A bit that no key can have otherwise is as sure as the one before it.
        for step in np.flatnonzero(forced[:held]):
            certainty[step] = certainty[step - 1] if step else max(certainty.max(), fits.mean())
    return certainty
