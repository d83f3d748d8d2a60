"""The two tests of a check that sort every step of the ladder by the swap that it executed."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import replace

from ladderlab.assessments.assessment import Assessment, Excuse
from ladderlab.assessments.cause import own_place
from ladderlab.assessments.combine import combined
from ladderlab.assessments.effort import Effort
from ladderlab.assessments.named.evidence import NamedEvidence
from ladderlab.assessments.named.labels import RANDOM_KEYS
from ladderlab.assessments.named.measure import Bivariate, Kind, Method, StepByStep
from ladderlab.assessments.named.places import PairPeak
from ladderlab.assessments.named.run import Assessed, NamedTest
from ladderlab.assessments.named.stepwise import StepTest
from ladderlab.assessments.named.values import ScalarBit, Swap
from ladderlab.assessments.place import Sighting
from ladderlab.assessments.result import NOTHING, Result
from ladderlab.assessments.tvla.drawing import cell_text, size_text
from ladderlab.assessments.tvla.in_step import is_out_of_step
from ladderlab.assessments.tvla.sums import TTest
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.errors import InputError
from ladderlab.core.window import Window
from ladderlab.core.wording import sentences
from ladderlab.rigs.base import SIMULATOR
from ladderlab.rigs.sim.preflight import run_cycles
from ladderlab.rigs.sim.swaps import executed_swaps

_LANES = SIMULATOR.lanes
_FULL_EFFORT = 5
"""A check that is not quick takes this many times the runs."""

_QUICK_RUNS, _QUICK_CYCLES = 288, 640_000_000
"""A quick test of the swap takes so many runs, or as many as have so many cycles.

With fewer than about 260, some steps' groups are too small for order 2.
"""
_FEWEST_QUICK_RUNS, _FEWEST_RUNS = 64, 128
"""With fewer than about 50 runs, a step by itself can give no verdict."""
_OUT_OF_STEP_SHARE = 8
"""Runs that are out of step are simulated one by one, so a test takes this many times fewer of them."""
_PROBED_STEPS = Window(4, 8)
"""These show whether runs are out of step. The first steps' swaps are the same in most runs."""

_PAIRED_SAMPLES = 3_072
"""A check pairs so many samples of a step, since it holds several assessments in memory at once."""
_TRACES_FOR_A_PAIRED_RUN = 16
"""Pairing the steps of one run costs about as much as so many traces of a t-test."""


class _BySwap(Assessment):
    reads_power = True
    method: Method
    usual_order = 1
    """A cell names the order of its |t| if it is not this one."""

    def why_not(self, base: Setup) -> Excuse | None:
        if base.image.own:
            return Excuse("no steps", "outside code does not say where its steps are")
        if not base.repeatable:
            return Excuse(
                "simulator only", "a board would take hours for every step: see `cw tvla --partition`"
            )
        return None

    def setup_at(self, base: Setup, effort: Effort) -> Setup:
        setup = base.changed(inputs=RANDOM_KEYS, steps="all")
        return replace(setup, traces=self._runs(setup, effort))

    @abstractmethod
    def _runs(self, setup: Setup, effort: Effort) -> int: ...

    @abstractmethod
    def _command(self, setup: Setup, deciding: NamedEvidence) -> str: ...

    def run(self, setup: Setup, workers: Workers) -> Result:
        try:
            executed_swaps(setup.image, setup.plan.inputs(0, _LANES)[0])
        except InputError as error:
            return Result(setup, None, f"Inconclusive: {error}.", doubt=str(error))
        return self._test(Swap(), setup, workers)

    def _test(self, value: Swap, setup: Setup, workers: Workers) -> Result:
        assessed = NamedTest(value, self.method).on_rig(setup, workers)
        evidence = assessed.evidence
        results = [replace(each.result, places=_sightings(each)) for each in evidence.values()]
        leaking = [kind for kind, each in evidence.items() if each.test.fires]
        open_ = [kind for kind, each in evidence.items() if each.result.leaks is None]
        deciding = evidence[(leaking or open_ or [Kind(2)])[0]]
        result = combined(results)
        covered = replace(result.covered, window=self._window(assessed))
        controls = sentences(*(each.control.reason for each in results if each.control))
        shown = [kind for kind in evidence if not kind.by_step]
        if leaking:
            # Cells are compared by their |t|, and the deciding test may be a weaker one of a single step.
            alike = (kind for kind in leaking if kind.order == leaking[0].order)
            shown = list(dict.fromkeys([leaking[0], max(alike, key=lambda kind: evidence[kind].test.max_t)]))
        return replace(
            result,
            reason=sentences(
                deciding.finding.replace(deciding.result.covered.phrase, covered.phrase),
                assessed.aligned
                and f"The steps take different paths, and were aligned by {assessed.aligned}.",
                *(each.reason for each in results),
            ),
            covered=covered,
            control=replace(result.control, reason=controls) if result.control else None,
            detail=self._size(evidence[shown[-1]].test) if leaking else "",
            plots=[
                (
                    f"Welch's t {evidence[kind].scope} ({', '.join(setup.models)})",
                    assessed.result(kind.order, by_step=kind.by_step),
                )
                for kind in shown
            ],
            command=self._command(setup, deciding),
        )

    def _size(self, test: TTest) -> str:
        step = f", step {test.step}" if isinstance(test, StepTest) else ""
        return cell_text(test, self.usual_order) + step

    def _window(self, assessed: Assessed) -> str:
        return assessed.evidence[Kind(2)].result.covered.window


class ExecutedSwap(_BySwap):
    name, title, rank = "swap", "TVLA, swap", 32
    method = StepByStep()

    def run(self, setup: Setup, workers: Workers) -> Result:
        """A blinded scalar's own bits are tested too, since `tvla-key` cannot see them.

        The swap's control vouches for both tests: it shows that they would see one bit of a step.
        """
        by_swap = super().run(setup, workers)
        if setup.image.variant.scalar != "blinded" or by_swap.covered is NOTHING:
            return by_swap
        by_bit = self._test(ScalarBit(), setup, workers)
        if not by_bit.leaks:
            return replace(by_swap, reason=f"{by_swap.reason} Sorting by the scalar's bit showed no leak.")
        return combined([by_swap, replace(by_bit, doubt=None)])

    def _runs(self, setup: Setup, effort: Effort) -> int:
        if effort.traces is not None:
            return effort.traces
        runs = min(_QUICK_RUNS, _QUICK_CYCLES // run_cycles(setup.image, setup.timing))
        runs *= 1 if effort.quick else _FULL_EFFORT
        if is_out_of_step(replace(setup, window=_PROBED_STEPS)):
            runs //= _OUT_OF_STEP_SHARE
        return max(runs // _LANES * _LANES, _FEWEST_QUICK_RUNS if effort.quick else _FEWEST_RUNS)

    def _window(self, assessed: Assessed) -> str:
        window = super()._window(assessed)
        alone = {
            kind.order: each.test
            for kind, each in assessed.evidence.items()
            if isinstance(each.test, StepTest)
        }
        if not alone:
            return f"{window}, pooled only"
        counts = " and ".join(
            f"{test.tested:,} at order {order}" for order, test in alone.items() if isinstance(test, StepTest)
        )
        return f"{window}, pooled, and one by one {counts}"

    def _command(self, setup: Setup, deciding: NamedEvidence) -> str:
        test = deciding.test
        if isinstance(test, StepTest) and test.fires:
            setup = replace(setup, window=Window(test.step, test.step + 1))
        return setup.command("tvla", inputs=None, partition=deciding.value.name, order=2)


class SwapInPairs(_BySwap):
    name, title, rank = "bivariate", "TVLA, pairs", 34
    method, usual_order = Bivariate(_PAIRED_SAMPLES), 2

    def _runs(self, setup: Setup, effort: Effort) -> int:
        if effort.traces is not None:
            return max(effort.traces // _TRACES_FOR_A_PAIRED_RUN, min(effort.traces, _LANES))
        return _LANES * (1 if effort.quick else _FULL_EFFORT)

    def _command(self, setup: Setup, deciding: NamedEvidence) -> str:
        return setup.command("tvla", inputs=None, bivariate=True)


def _sightings(evidence: NamedEvidence) -> list[Sighting]:
    """A leak in the field arithmetic is listed at its call, which is where a variant can mend it."""
    test, found = evidence.test, []
    for peak in evidence.peaks:
        words = [f"|t| = {size_text(abs(peak.t))}"]
        if isinstance(peak, PairPeak):
            words.append(f"paired with {peak.partner}")
        elif test.order == 2:
            words.append("at order 2")
        if isinstance(test, StepTest):
            words.append(f"in step {peak.step}")
        if isinstance(evidence.value, ScalarBit):
            words.append(f"by {evidence.value.words}")
        place = peak.place(test.order)
        found.append(
            Sighting(own_place(peak.cause, place.kind) if peak.cause else place, ", ".join(words), peak.cause)
        )
    return found


ASSESSMENTS = (ExecutedSwap(), SwapInPairs())
