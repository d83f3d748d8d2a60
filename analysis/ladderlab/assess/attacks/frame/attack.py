"""What an attack is, and what it hands back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from ladderlab.assess.attacks.frame.view import View

LogOdds = NDArray[np.float64]

PATIENCE = 32
"""An attack that goes from step to step gives up after this many at chance."""


@dataclass(frozen=True)
class Guess:
    """An attack's answer, before the search and the scoring."""

    log_odds: LogOdds
    """That the swap bit is 1, for each step from the capture's first. 0 is no guess. It may end early."""
    traces: int = 1
    """How many were used, from the view's first."""
    polarity_known: bool = True
    """False if all bits may just as well be inverted."""
    alternatives: Sequence[LogOdds] = ()
    """Other answers to try against the public key, best first."""
    at_chance: bool = False
    """The samples told the attack nothing."""
    gave_up: bool = False
    proven: bool = False
    """The samples fit the predictions far beyond chance: a leak, even with nothing to score by."""
    evidence: NDArray[np.floating[Any]] | None = None
    """For the plot: a value for each sample of the step, or NaN."""
    evidence_label: str = ""
    left_out: NDArray[np.bool_] | None = None
    """The samples of the step that the attack kept away from."""
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Attack:
    """An attack, and the capture that suits it."""

    name: str
    summary: str
    run: Callable[[View], Guess]
    inputs: str = "fixed"
    traces: int = 1
    point: bytes | None = None
    """The point to capture with, if it needs a special one."""
    accepts: Callable[[bytes], bool] = lambda point: True
    """Whether a trace of this point will do."""
    needs_points: bool = False
    needs_clone: bool = False
    from_first_step: bool = False
    """Whether it needs every earlier bit to guess the next."""

    def capture_options(self) -> dict[str, Any]:
        """Keyword arguments for `ladderlab.capture`."""
        point = {} if self.point is None else {"point": self.point.hex()}
        return {"inputs": self.inputs, **point, "traces": self.traces, "steps": "all"}


def stays_at_chance(support: Sequence[float]) -> bool:
    """Whether to give up, given how well each step so far fitted its guess.

    `support` is in standard deviations of what a wrong key would give, for the better of two guesses.
    The larger of two standard normals has mean 0.56 and standard deviation 0.83.
    """
    return len(support) >= PATIENCE and float(np.mean(support[-PATIENCE:])) < 0.56 + 4 * 0.83 / PATIENCE**0.5
