"""Swap clustering (Nascimento and Chmielewski 2017): one trace, and nothing known but the public key.

The swap's mask, its masked differences and its stores differ between a step that swaps and one that does not,
whatever the coordinates are, so randomizing them does not help. Traces of one key are averaged first, which
makes this address-bit DPA (Itoh et al. 2002).

Without a public key, do not trust the result blindly: any two-valued signal can pass for the swap.
"""

from __future__ import annotations

import numpy as np

from ladderlab.assess.attacks.frame import clusters, mixture
from ladderlab.assess.attacks.frame.attack import Attack, Guess
from ladderlab.assess.attacks.frame.polarity import extra_power, oriented
from ladderlab.assess.attacks.frame.view import View

_ALTERNATIVES = 40

DRIFT = (
    "the steps fall into long runs of one group, as a random key's never do. Slow drift (temperature, "
    "supply, clock phase) looks the same, so these bits may not be the key's: check with a random key"
)


def run(view: View) -> Guess:
    view.require_steps(clusters.FEWEST_STEPS)
    residuals = view.steps.residuals(view.mean_rows())
    rows = clusters.standardized(residuals.copy())
    splits = clusters.find_splits(rows, from_start=view.window is not None)
    if not splits:
        return Guess(np.zeros(len(rows)), view.repeats, polarity_known=False, at_chance=True)
    best = splits[0]
    hint = extra_power(residuals[:, np.argsort(-np.abs(best.t))[: max(len(best.leaking), 16)]], best.labels)
    log_odds = mixture.log_odds(best.scores) * clusters.typicality(rows, best.labels)
    log_odds, sure = oriented(view, log_odds, hint)
    # Drift that is stronger than the answer may have shaped it too.
    rivals = [best, *(split for split in splits if split.bimodality > best.bimodality)]
    return Guess(
        log_odds,
        view.repeats,
        polarity_known=sure and best.is_distinct,
        alternatives=[mixture.log_odds(split.scores) for split in splits[1:_ALTERNATIVES]],
        at_chance=not best.is_distinct,
        evidence=np.abs(best.t),
        evidence_label="|t| between the groups",
        warnings=[DRIFT] * any(mixture.has_long_runs(split.labels) for split in rivals),
    )


ATTACK = Attack("horizontal", "Clusters the swaps of one trace.", run)
