"""What an attack is, and what it hands back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ladderlab.attacks.common.view import View
from ladderlab.core.arrays import Doubles, Mask

LogOdds = Doubles

PATIENCE = 32
"""An attack that goes from step to step gives up after this many at chance. The size is not derived."""

_CHANCE_MEAN, _CHANCE_SPREAD = 0.56, 0.83
"""The larger of two standard normals has the mean 1 / sqrt(π) and the standard deviation sqrt(1 - 1 / π)."""
_CHANCE_MARGIN = 4
"""A mean fit counts as chance up to this many standard errors above what chance gives."""


@dataclass(frozen=True)
class Guess:
    """An attack's answer, before the search and the scoring."""

    log_odds: LogOdds
    """The log odds of a 1 in each swap bit, from the first recorded step. 0 is no guess. It may end early."""
    traces: int = 1
    """How many traces were used, from the view's first."""
    polarity_known: bool = True
    """This is false if all bits may just as well be inverted."""
    alternatives: Sequence[LogOdds] = ()
    """Other answers to try against the public key, best first. Their polarity is open."""
    at_chance: bool = False
    """The samples told the attack nothing."""
    gave_up: bool = False
    proven: bool = False
    """The samples fit the predictions far beyond chance: a leak, even with nothing to score by."""
    evidence: NDArray[np.floating[Any]] | None = None
    """What the plot shows of each sample of the step. NaN shows nothing."""
    evidence_label: str = ""
    left_out: Mask | None = None
    """The samples of the step that the attack kept away from."""
    warnings: Sequence[str] = ()
    alternatives_evidence: Sequence[Sequence[NDArray[np.floating[Any]]]] = ()
    """For each alternative that has its own `evidence`, the arrays whose largest size at each
    sample it is."""
    trust: float = 1.0
    """The probability that `log_odds` are of the swap bits at all, and not of some other signal."""

    def settled(self, answer: int, log_odds: LogOdds) -> Guess:
        """This guess, once an answer is known to be of the swap bits: 0 for its own, 1 for the next."""
        evidence = self.evidence
        if 0 < answer <= len(self.alternatives_evidence):
            evidence = np.abs(self.alternatives_evidence[answer - 1]).max(axis=0)
        return replace(self, log_odds=log_odds, evidence=evidence, trust=1.0, at_chance=False)


@dataclass(frozen=True)
class Attack:
    """An attack, and the capture that suits it."""

    name: str
    summary: str
    run: Callable[[View], Guess]
    inputs: str = "fixed"
    traces: int = 1
    special_point: str | None = None
    """The kind of point that it needs, as a name in `Ladder.special_points`. None is any ordinary point."""
    instead: str | None = None
    """The attack that takes its place on a curve without that kind of point."""
    needs_points: bool = False
    needs_clone: bool = False
    from_first_step: bool = False
    """Whether it needs every earlier bit to guess the next."""
    predicts_values: bool = False
    """Whether it computes a step's values itself, and so needs a model of the firmware's countermeasures."""
    control: Literal["frozen", "plain swap", "unprotected"] = "frozen"
    """The twin on which it must succeed. Frozen randomness helps only an attack that predicts values."""
    reads_values: bool = True
    """Whether its evidence is of the values that a step handles, and not of what the swap bit changes."""
    title: str = ""
    """Its heading in a report. By default that is its name, with a capital."""
    rank: int = 100
    """Its place among the attacks of a report, lowest first."""
    on_outside_code: bool = False
    """Whether a report runs it on code that is not one of our variants."""
    place_steps: Callable[[View], View] | None = None
    """Gives the view with its steps, for an attack that finds them in a way of its own."""
    takes_slices: bool = False
    """Whether the same slice of each step is enough for it."""
    ranks: bool = False
    """Whether it reads the whole run, and gives every key a likelihood, by which the judge ranks them."""


def stays_at_chance(support: Sequence[float]) -> bool:
    """Whether to give up, given how well each step so far fitted its guess.

    `support` is in standard deviations of what a wrong key would give, for the better of two guesses.
    """
    limit = _CHANCE_MEAN + _CHANCE_MARGIN * _CHANCE_SPREAD / PATIENCE**0.5
    return len(support) >= PATIENCE and float(np.mean(support[-PATIENCE:])) < limit
