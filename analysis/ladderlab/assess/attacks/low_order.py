"""A point of low order (Genkin, Valenta and Yarom 2017): one trace of u = 1.

One of the ladder's two points is then always (λ : λ), so X - Z is zero for the doubled point exactly when the
step swaps, and for the other point when it does not. Whole multiplications run on zero, whatever λ is. The
swap itself is left out, so the result holds for a protected swap too. Point validation stops the attack.
"""

from __future__ import annotations

import numpy as np

from ladderlab import curve
from ladderlab.assess.attacks.frame import clusters, mixture
from ladderlab.assess.attacks.frame.attack import Attack, Guess
from ladderlab.assess.attacks.frame.polarity import extra_power, oriented
from ladderlab.assess.attacks.frame.view import View

_COMPONENTS = 4


def _has_order_four(point: bytes) -> bool:
    return curve.decode_point(point) % curve.P in (1, curve.P - 1)


def run(view: View) -> Guess:
    if view.points is not None and not _has_order_four(view.points[0].tobytes()):
        view.unsuitable("low-order needs a trace of the point u = 1 or u = p - 1, and the capture has none")
    view.require_steps(clusters.FEWEST_STEPS)
    length = view.steps.length
    # No unprotected swap takes an eighth of a step, and the zeros fill the rest of it.
    keep = np.arange(length) >= length // 8
    keep[length - length // 64 :] = False
    steps = view.steps.levelled(view.mean_rows(), keep)
    rows = clusters.standardized(steps * keep)
    starts = clusters.components(rows, min(_COMPONENTS, len(rows) - 1)).T
    splits = [split for start in starts if (split := clusters.refine(rows, mixture.halves(start)))]
    if not splits:
        return Guess(np.zeros(len(rows)), view.repeats, polarity_known=False, at_chance=True)
    # The bit of the step before shapes a step too, but the step's own bit moves the most samples.
    splits.sort(key=lambda split: -len(split.leaking) * mixture.unpredictability(split.labels) ** 2)
    best = splits[0]
    # The swap serves only to suggest which group is which, where no fixed bit says so.
    hint = extra_power(steps[:, : min(length // 8, 200 * view.samples_per_cycle)], best.labels)
    log_odds = mixture.log_odds(best.scores) * clusters.typicality(rows, best.labels)
    log_odds, sure = oriented(view, log_odds, hint)
    return Guess(
        log_odds,
        view.repeats,
        polarity_known=sure and best.is_distinct,
        alternatives=[mixture.log_odds(split.scores) for split in splits[1:]],
        at_chance=not best.is_distinct,
        evidence=np.abs(best.t),
        evidence_label="|t| between the groups",
        left_out=~keep,
    )


ATTACK = Attack(
    "low-order",
    "Watches multiplications by zero in one trace of u = 1.",
    run,
    point=curve.encode(1),
    accepts=_has_order_four,
)
