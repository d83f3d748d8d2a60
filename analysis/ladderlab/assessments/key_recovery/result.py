"""What an attack found."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from ladderlab.attacks.common.attack import PATIENCE, Guess
from ladderlab.core.plotting import Drawable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Verdict = Literal["key recovered", "leaks", "nothing found", "inconclusive", "refused"]

_LEAKS = {
    "key recovered": True,
    "leaks": True,
    "nothing found": False,
    "refused": False,
    "inconclusive": None,
}


@dataclass(frozen=True)
class AttackResult(Drawable):
    """The outcome of `ladderlab.attack`."""

    attack: str
    origin: str
    verdict: Verdict
    reason: str
    """The verdict's grounds, in a sentence or two."""
    subject: str = ""
    """The firmware in words, if it is known."""
    key: bytes | None = field(default=None, repr=False)
    """Clamped. None unless it matches the public key."""
    swap_bits: str = field(default="", repr=False)
    """From `first_step` on. With a key they are the corrected bits."""
    first_step: int | None = None
    """None where the capture does not say, and no key shows it."""
    confidence: tuple[float, ...] = field(default=(), repr=False)
    """For each bit, the attack's own estimate that it was right: from 0.5, no guess, to 1."""
    polarity_known: bool = True
    """False if all of `swap_bits` may be inverted."""
    bits_right: float | None = None
    """The share of guessed bits that were right before the search. It needs `secret/`, or the key."""
    bits_scored: int = 0
    p_value: float | None = None
    """How often guessing does as well."""
    wrong_steps: tuple[int, ...] = field(default=(), repr=False)
    """Indices into `swap_bits`."""
    gave_up: bool = False
    traces: int = 0
    step_samples: int | None = None
    warnings: tuple[str, ...] = ()
    stitched: int | None = None
    """How many runs make each trace, if they are several."""
    _guess: Guess | None = field(default=None, repr=False, compare=False)
    _mean_step: NDArray[np.float32] | None = field(default=None, repr=False, compare=False)

    @property
    def leaks(self) -> bool | None:
        """True for a key or for bits better than chance; None if the attack proves nothing either way."""
        return _LEAKS[self.verdict]

    def to_json(self) -> dict[str, Any]:
        plain = ("attack", "origin", "subject", "verdict", "reason", "leaks", "swap_bits", "first_step")
        counts = (
            "polarity_known",
            "bits_right",
            "bits_scored",
            "p_value",
            "gave_up",
            "traces",
            "step_samples",
        )
        return {
            **{name: getattr(self, name) for name in plain},
            "key": None if self.key is None else self.key.hex(),
            **{name: getattr(self, name) for name in counts},
            "confidence": [round(value, 6) for value in self.confidence],
            "wrong_steps": list(self.wrong_steps),
            "stitched": self.stitched,
            "warnings": list(self.warnings),
        }

    def figure(self) -> Figure:
        """The average step, where in it the attack found its evidence, and each bit's log odds."""
        from ladderlab.assessments.key_recovery.drawing import draw

        return draw(self, self._guess, self._mean_step)


def failure(guess: Guess) -> str:
    """How an attack without a key ended, in a sentence, or nothing if it ran to the end with some signal."""
    if guess.gave_up:
        return f"Gave up after {PATIENCE} steps at chance. "
    return "Nothing in the samples stood out from chance. " if guess.at_chance else ""
