"""Turns two groups of steps into swap bits, by deciding which group swapped."""

from __future__ import annotations

import numpy as np

from ladderlab.attacks.common.attack import Guess, LogOdds
from ladderlab.attacks.common.view import View
from ladderlab.core.arrays import Floats, Mask
from ladderlab.signal import clusters, mixture

_SURE = 4.0
"""The fixed bits settle the polarity once their log odds sum to this: odds of 55 to 1."""

AT_CHANCE = 0.02
"""The log odds of groups that chance explains are scaled by this, so that they claim no confidence.

Their order still guides the search. The size is not derived.
"""


def extra_power(rows: Floats, labels: Mask) -> float:
    """How much more the upper group draws in these samples: a step that swaps flips more bits."""
    if labels.all() or not labels.any():
        return 0.0
    return float((np.median(rows[labels], axis=0) - np.median(rows[~labels], axis=0)).sum())


def oriented(view: View, log_odds: LogOdds, hint: float = 0) -> tuple[LogOdds, bool]:
    """`log_odds` or its negative, and whether the choice is sure.

    The fixed bits decide. Where the capture lacks them, the sign of `hint` does: the attack's own reason to
    keep the polarity.
    """
    signs = {step: 1 if bit else -1 for step, bit in view.fixed_bits.items()}
    vote = sum(signs.get(step, 0) * value for step, value in zip(view.window or (), log_odds, strict=False))
    sure = bool(abs(vote) > _SURE)
    return (log_odds if (vote if sure or not hint else hint) >= 0 else -log_odds), sure


def guess_from_splits(view: View, rows: Floats, splits: list[clusters.Split], hint: float = 0) -> Guess:
    """The guess from these splits of `rows`, best first. Steps before the first row get no guess."""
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
