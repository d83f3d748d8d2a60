"""All that one t-test found at one order, and what follows from it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import sqrt

from ladderlab.assessments.result import T_TEST_UNIT, Coverage, Result
from ladderlab.assessments.tvla.doubts import QUIET_CONTROL
from ladderlab.assessments.tvla.peaks import FindListing, Peak
from ladderlab.assessments.tvla.sums import Snapshot, TTest
from ladderlab.campaign.setup import Setup
from ladderlab.core.arrays import Doubles
from ladderlab.core.schema import Hidden
from ladderlab.core.wording import counted
from ladderlab.signal.flaws import Flaw

_POWER = 0.84
"""An effect whose expected t is this far above the threshold is found in 80% of tests."""


def smallest_effect(test: TTest) -> float | None:
    """The difference between the groups, in standard deviations, that the test finds four times in five."""
    return (test.threshold + _POWER) * sqrt(sum(1 / size for size in test.sizes)) if test.decidable else None


@dataclass(frozen=True)
class Control:
    """The same test with the randomness held constant. It stops as soon as it finds a leak."""

    leaks: bool
    max_t: float
    threshold: float
    traces: int
    flaws: tuple[Flaw, ...] = field(default=(), kw_only=True)
    t: Hidden[Doubles] = field(repr=False, compare=False)
    growth: Hidden[tuple[Snapshot, ...]] = field(repr=False)


@dataclass(frozen=True)
class Evidence:
    setup: Setup
    test: TTest
    peaks: tuple[Peak, ...] = ()
    doubt: str | None = None
    """Why finding nothing would mean nothing, whatever the control says."""
    control: "Evidence | None" = None
    public: tuple[Peak, ...] = ()
    """The places that leak nothing but the public point, where those are set aside."""
    listing: FindListing | None = field(default=None, compare=False)

    @cached_property
    def result(self) -> Result:
        test = self.test
        covered = Coverage.of_traces(self.setup, smallest_effect(test), T_TEST_UNIT)
        return Result(
            self.setup,
            "leaks" if test.fires else None,
            f"At order {test.order}, |t| reached {test.max_t:,.1f} in {counted(test.traces, 'trace')}, "
            f"against a threshold of {test.threshold:.2f}.",
            # An import does not say what its groups differ in.
            covered if self.setup.inputs.kind else replace(covered, varied=("group",)),
            counted(test.traces, "trace"),
            self.doubt,
            self.control.result if self.control else None,
        )

    @property
    def finding(self) -> str:
        """The verdict, in one sentence."""
        leaks, covered = self.result.leaks, self.result.covered.phrase
        traces = f"{self.test.traces:,} {self.setup.origin} traces"
        if leaks is None:
            why = self.doubt or QUIET_CONTROL
            return f"Inconclusive: nothing found in {traces} {covered}, but {why}."
        leak = "leak" if self.test.order == 1 else "second-order (univariate) leak"
        window = self.setup.window
        where = f" of {window}" if window and window.unit == "cycles" and not self.setup.spans_run else ""
        if window and window.slice:
            where = " of a slice of each step"
        if self.test.order == 2 and not leaks:
            where += ", nor one of first order"
        return f"{'A' if leaks else 'No'} {leak} found in {traces}{where} {covered}."

    @property
    def left_out(self) -> str | None:
        """A sentence for a test that leaves out a part of the run."""
        setup, limits = self.setup, []
        if setup.firmware is None or setup.window is None:
            return None
        if setup.spans_run:
            return None
        if "key" not in self.result.covered.varied:
            limits.append("leaves the key fixed")
        if setup.window.steps is not None:
            steps = f"{len(setup.window.steps)} of {setup.firmware.variant.steps} steps"
            if setup.window.slice:
                steps = f"only {counted(len(setup.window.slice), 'cycle')} each of {steps}"
            limits.append(f"covers {steps}, without the set-up and the inversion")
        else:
            limits.append("covers a part of the run")
        return (
            f"This test {' and '.join(limits)}: `cw check` varies the key and the point over the whole run."
        )
