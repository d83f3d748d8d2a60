"""What one test of a named value found, and what follows from it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from ladderlab.assessments.named.pairs import PairTest
from ladderlab.assessments.named.stepwise import StepTest
from ladderlab.assessments.named.values import NamedValue
from ladderlab.assessments.result import T_TEST_UNIT, Coverage, Result
from ladderlab.assessments.tvla.doubts import QUIET_CONTROL
from ladderlab.assessments.tvla.drawing import size_text
from ladderlab.assessments.tvla.evidence import Evidence, smallest_effect
from ladderlab.core.wording import counted


@dataclass(frozen=True, kw_only=True)
class NamedEvidence(Evidence):
    value: NamedValue
    runs: int
    limit: str | None = None
    """What the test leaves out of its window."""
    is_blind: bool = False
    """Whether the value has no effect in the window."""

    @cached_property
    def result(self) -> Result:
        test = self.test
        effect = smallest_effect(test.weakest if isinstance(test, StepTest) else test)
        covered = Coverage.of_traces(self.setup, None if self.is_blind else effect, T_TEST_UNIT)
        return Result(
            self.setup,
            "leaks" if test.fires else None,
            f"{self.scope.capitalize()}, |t| reached {size_text(test.max_t)} in {self.amount}, "
            f"against a threshold of {size_text(test.threshold)}.",
            replace(covered, window=f"{covered.window}, {self.limit}") if self.limit else covered,
            counted(self.runs, "trace"),
            self.doubt,
            self.control.result if self.control else None,
            self.value.twin,
        )

    @property
    def scope(self) -> str:
        """Which test this is, as part of a sentence."""
        test = self.test
        if isinstance(test, PairTest):
            return f"over {test.pairs:,} pairs of samples"
        return f"at order {test.order}" + (
            f" in step {test.step} alone" if isinstance(test, StepTest) else ""
        )

    @property
    def pools_steps(self) -> bool:
        return self.value.by_step and not isinstance(self.test, StepTest)

    @property
    def amount(self) -> str:
        """How many rows were counted, in words."""
        if self.pools_steps:
            return (
                f"{counted(self.test.traces, 'step')} of {counted(self.runs, f'{self.setup.origin} trace')}"
            )
        return counted(self.test.traces, f"{self.setup.origin} trace")

    @property
    def finding(self) -> str:
        leaks = self.result.leaks
        where = f"{self.amount}, sorted by {self.value.words} {self.result.covered.phrase}"
        if leaks is None:
            why = self.doubt or QUIET_CONTROL
            return f"Inconclusive: nothing found in {where}, but {why}."
        leak = "leak"
        if self.test.order == 2:
            reach = "bivariate" if isinstance(self.test, PairTest) else "univariate"
            leak = f"{'second-order' if leaks else 'first- or second-order'} ({reach}) leak"
        return f"{'A' if leaks else 'No'} {leak} found in {where}."

    @property
    def left_out(self) -> str | None:
        window = self.setup.window
        if (
            isinstance(self.test, PairTest)
            or self.result.leaks is not False
            or not (self.value.by_step and window and window.stop - window.start > 1)
        ):
            return None
        return (
            "This test pools the steps, which thins a leak in only one: `cw check` also tests each by itself."
        )
