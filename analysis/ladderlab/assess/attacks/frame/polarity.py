"""From two groups of steps to swap bits: which group is the one that swapped?"""

from __future__ import annotations

import numpy as np

from ladderlab.assess.attacks.frame import clusters, mixture
from ladderlab.assess.attacks.frame.attack import Guess, LogOdds
from ladderlab.assess.attacks.frame.mixture import Labels
from ladderlab.assess.attacks.frame.period import Floats
from ladderlab.assess.attacks.frame.view import Ladder, View

_SURE = 4.0

AT_CHANCE = 0.02
"""What is left of the log odds of groups that chance explains. Their order still guides the search."""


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
    vote = sum(signs.get(step, 0) * value for step, value in zip(view.window or (), log_odds, strict=False))
    sure = bool(abs(vote) > _SURE)
    return (log_odds if (vote if sure or not hint else hint) >= 0 else -log_odds), sure


def guess_from_splits(view: View, rows: Floats, splits: list[clusters.Split], hint: float = 0) -> Guess:
    """From the splits of `rows`, best first. Steps before the first row get no guess."""
    none = np.zeros(len(view.steps) - len(rows))
    if not splits:
        return Guess(np.zeros(len(view.steps)), view.repeats, polarity_known=False, at_chance=True)
    best = splits[0]
    trust = clusters.typicality(rows, best.labels) * (1 if best.is_distinct else AT_CHANCE)
    log_odds, sure = oriented(view, np.append(none, mixture.log_odds(best.scores) * trust), hint)
    return Guess(
        log_odds,
        view.repeats,
        polarity_known=sure,
        alternatives=[np.append(none, mixture.log_odds(split.scores)) for split in splits[1:]],
        at_chance=not best.is_distinct,
        evidence=np.abs(best.t),
        evidence_label="|t| between the groups",
    )
