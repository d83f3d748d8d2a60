"""Decides which of two groups of steps is the one that swapped."""

from __future__ import annotations

import numpy as np

from ladderlab.assess.attacks.frame.attack import LogOdds
from ladderlab.assess.attacks.frame.mixture import Labels
from ladderlab.assess.attacks.frame.period import Floats
from ladderlab.assess.attacks.frame.view import Ladder, View

_SURE = 4.0


def fixed_bits(ladder: Ladder) -> dict[int, bool]:
    """By step, the swap bits that clamping fixes: the first step swaps, and the last two do not."""
    if ladder.variant is None or ladder.blinded:
        return {}
    return {0: True, ladder.steps - 2: False, ladder.steps - 1: False}


def extra_power(rows: Floats, labels: Labels) -> float:
    """How much more the upper group draws in these samples: a step that swaps flips more bits."""
    if labels.all() or not labels.any():
        return 0.0
    return float((np.median(rows[labels], axis=0) - np.median(rows[~labels], axis=0)).sum())


def oriented(view: View, log_odds: LogOdds, hint: float = 0) -> tuple[LogOdds, bool]:
    """`log_odds` or its negative, and whether the choice is sure.

    The fixed bits decide. Where the capture lacks them, the sign of `hint` does: the attack's own reason to
    keep the polarity.
    """
    signs = {step: 1 if bit else -1 for step, bit in fixed_bits(view.ladder).items()}
    if not view.ladder.randomized:
        # The first step then swaps zeros and ones, and looks like no other.
        signs.pop(0, None)
    vote = sum(signs.get(step, 0) * value for step, value in zip(view.window or (), log_odds, strict=False))
    sure = bool(abs(vote) > _SURE)
    return (log_odds if (vote if sure or not hint else hint) >= 0 else -log_odds), sure
