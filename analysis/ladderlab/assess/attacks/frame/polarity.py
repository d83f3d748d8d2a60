"""Decides which of two groups of steps is the one that swapped."""

from __future__ import annotations

from ladderlab.assess.attacks.frame.attack import LogOdds
from ladderlab.assess.attacks.frame.view import View

_SURE = 4.0


def oriented(view: View, log_odds: LogOdds, hint: float = 0) -> tuple[LogOdds, bool]:
    """`log_odds` or its negative, and whether the choice is sure.

    Clamping makes the first step swap and the last two not. Where the capture lacks those steps, the sign of
    `hint`, the attack's own reason to keep the polarity, decides.
    """
    vote = 0.0
    if view.window is not None and view.ladder.variant is not None and not view.ladder.blinded:
        last = view.ladder.steps - 1
        fixed = {0: 1, last - 1: -1, last: -1}
        vote = sum(fixed.get(step, 0) * value for step, value in zip(view.window, log_odds, strict=False))
    sure = bool(abs(vote) > _SURE)
    return (log_odds if (vote if sure or not hint else hint) >= 0 else -log_odds), sure
