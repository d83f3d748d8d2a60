"""Each fault attack as an assessment."""

from ladderlab.assessments.assessment import Assessment, Excuse
from ladderlab.assessments.effort import Effort
from ladderlab.assessments.fault_attacks.judge import assess
from ladderlab.assessments.key_recovery.live import FULL_TRACES
from ladderlab.assessments.result import Result
from ladderlab.attacks.glitch.bench import QUICK_BITS
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers


class FaultAttack(Assessment):
    group = "Faults"
    needs_static_key = True

    def __init__(self, name: str, title: str, rank: int) -> None:
        self.name, self.title, self.rank = name, title, rank

    def why_not(self, base: Setup) -> Excuse | None:
        if not base.sees_inside:
            return Excuse(
                "needs the simulator",
                f"a report glitches no board: see `cw attack {self.name} --scope hardware`",
            )
        if base.image.ladder is None:
            return Excuse("no ladder", f"it does not apply, since {base.image.function} is no key agreement")
        if base.image.own:
            return Excuse("needs our ladder", f"a report does not run {self.name} on outside code")
        return None

    def setup_at(self, base: Setup, effort: Effort) -> Setup:
        """A limit on the runs stands for the quick attack."""
        is_quick = effort.is_less_than(FULL_TRACES)
        return base.changed(inputs="fixed", traces=QUICK_BITS if is_quick else None)

    def run(self, setup: Setup, workers: Workers) -> Result:
        quick = setup.traces is not None
        found = assess(self.name, setup, workers, quick=quick)
        return found._for_report(
            setup.command(f"attack {self.name}", only=("seed", "timing"), quick=quick),
            f"{found.refusals} of {found._effort}" if found.outcome == "refused" else "",
        )


ASSESSMENTS = (FaultAttack("dfa", "DFA", 110), FaultAttack("safe-error", "Safe error", 120))
