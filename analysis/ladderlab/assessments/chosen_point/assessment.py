"""Each attack on chosen points as an assessment."""

from ladderlab.assessments.assessment import Assessment, Excuse
from ladderlab.assessments.chosen_point import twist, zero_value
from ladderlab.assessments.effort import Effort
from ladderlab.assessments.key_recovery.live import FULL_TRACES
from ladderlab.assessments.result import Result
from ladderlab.attacks.glitch.bench import QUICK_BITS
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.operation import Operation

_OF_A_RUN = ("seed", "timing", "scope", "serial")
"""The options that `twist` takes, of those that a report has."""


def _no_key_agreement(name: str, base: Setup) -> Excuse:
    return Excuse("no ladder", f"{name} does not apply, since {base.image.function} is no key agreement")


class ZeroValue(Assessment):
    name, title, group, rank = zero_value.NAME, "Zero value", "Attacks", 62
    reads_power = needs_static_key = True

    def concerns(self, operation: Operation) -> bool:
        return bool(operation.ladder and operation.ladder.zero_points)

    def why_not_sent(self, base: Setup) -> Excuse | None:
        """Why it makes no sense to ask for this attack on this firmware."""
        title = base.image.operation.title
        if not base.image.operation.is_checked:
            return _no_key_agreement(self.name, base)
        if not self.concerns(base.image.operation):
            hint = ": low-order is its attack on zeros" if base.image.ladder else ""
            return Excuse(
                "other curves", f"{self.name} is for the Weierstrass curves, and not for {title}{hint}"
            )
        if base.image.own:
            return Excuse(
                "needs our ladder", f"{self.name} needs our ladder's steps, which outside code lacks"
            )
        return None

    def why_not(self, base: Setup) -> Excuse | None:
        points = base.image.ladder and base.image.ladder.zero_points
        lacking = points.lacking if points else None
        return self.why_not_sent(base) or (Excuse("no such point", lacking) if lacking else None)

    def setup_at(self, base: Setup, effort: Effort) -> Setup:
        steps = (0, QUICK_BITS) if effort.is_less_than(FULL_TRACES) else effort.guessed_steps
        return base.changed(inputs="fixed", traces=None, steps=steps)

    def run(self, setup: Setup, workers: Workers) -> Result:
        return zero_value.assess(setup, workers)._for_report(
            setup.command(f"attack {self.name}", inputs=None)
        )


class TwistAttack(Assessment):
    name, title, group, rank = twist.NAME, "Twist", "Attacks", 64

    def concerns(self, operation: Operation) -> bool:
        return bool(operation.ladder and operation.ladder.twist)

    def why_not(self, base: Setup) -> Excuse | None:
        if self.concerns(base.image.operation):
            return None
        if not base.image.operation.is_checked:
            return _no_key_agreement(self.name, base)
        title = base.image.operation.title
        hint = ": its twist is as strong as its curve, and low-order is its attack on a bad point"
        reason = f"{self.name} is for the Weierstrass curves, and not for {title}"
        return Excuse("other curves", reason + (hint if base.image.ladder else ""))

    def setup_at(self, base: Setup, effort: Effort) -> Setup:
        return base.changed(inputs="fixed", traces=None)

    def run(self, setup: Setup, workers: Workers) -> Result:
        found = twist.assess(setup, workers)
        return found._for_report(
            setup.command(f"attack {self.name}", only=_OF_A_RUN),
            f"{found.bits_learnt:.1f} bits from {found._effort}" if found.leaks else "",
        )


ZERO_VALUE, TWIST = ASSESSMENTS = (ZeroValue(), TwistAttack())
