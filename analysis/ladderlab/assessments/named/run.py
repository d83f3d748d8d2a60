"""One test of a named value from end to end: its sums, then its control or the places behind its peaks."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ladderlab.assessments.calibration.placing import alignment_for
from ladderlab.assessments.control import mismatch, twin_of, why_no_twin
from ladderlab.assessments.named.evidence import NamedEvidence
from ladderlab.assessments.named.labels import RANDOM_KEYS
from ladderlab.assessments.named.measure import Bivariate, Kind, Measured, Method, Pooled
from ladderlab.assessments.named.opening import chosen_setup, on_rig
from ladderlab.assessments.named.places import Placer
from ladderlab.assessments.named.result import NamedResult
from ladderlab.assessments.named.rows import CaptureRows, RowSource
from ladderlab.assessments.named.stepwise import StepTest
from ladderlab.assessments.named.values import NamedValue, Swap, named_value
from ladderlab.assessments.result import moving_call
from ladderlab.assessments.tvla.doubts import too_weak, with_dirt
from ladderlab.assessments.tvla.ours import may_hide
from ladderlab.assessments.tvla.run import Tvla, refuse_recording
from ladderlab.assessments.tvla.sums import TTest
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.arguments import refuse
from ladderlab.core.errors import InputError, warn
from ladderlab.core.wording import flag, option
from ladderlab.rigs.scopes import chosen_scope
from ladderlab.store import Capture
from ladderlab.store.alignment import Alignment

_PUBLIC_STEPS = 8
"""Clamping and the blinding's length fix the swap in a few steps at the ends, and in no more than this."""


class Assessed(NamedTuple):
    """Every test of one pass, and how its peaks were placed."""

    evidence: dict[Kind, NamedEvidence]
    exact_lines: bool
    calibrated_lines: bool
    aligned: str | None
    generator_samples: int = 0

    def result(self, order: int, *, by_step: bool = False) -> NamedResult:
        """The pooled tests, or those of single steps, up to this order."""
        orders = {kind.order: each for kind, each in self.evidence.items() if kind.by_step == by_step}
        return NamedResult(
            order,
            "native",
            self.exact_lines,
            dict(orders),
            self.calibrated_lines,
            self.aligned,
            self.generator_samples,
        )


@dataclass(frozen=True)
class NamedTest:
    """The choices of a test that hold wherever its traces come from."""

    value: NamedValue
    method: Method
    plain: Tvla = field(default_factory=Tvla)
    """The t-test whose waivers and calibration apply."""

    def on_rig(self, setup: Setup, workers: Workers, control: Capture | None = None) -> Assessed:
        """Record and sum in one pass. Without a capture as `control`, the rig records that too."""
        alignment = alignment_for(setup, self.plain.cycles)
        with on_rig(setup, self.value, workers.threads) as (setup, source):
            stored = self._stored_control(setup, control, workers)
            measured = self._measure(setup, source, workers, alignment)
        # The rig is closed, since a board must be flashed again for the plain swap.
        return self._conclude(setup, source, measured, stored, workers, alignment)

    def on_capture(
        self, capture: Capture, control: Capture | None, workers: Workers, *, on_board: bool = False
    ) -> Assessed:
        """Test stored traces. `on_board` lets the attached board record the control of a measured capture."""
        source, setup = CaptureRows.of(capture, self.value, workers.progress), Setup.of(capture)
        alignment = alignment_for(setup, self.plain.cycles, capture)
        stored: CaptureRows | str | None = self._stored_control(setup, control, workers)
        if stored is None and not (setup.repeatable or on_board):
            stored = (
                f"there is no control: attach the board and add {flag('scope')} hardware, "
                f"or give a capture of the twin as {flag('control')} DIR"
            )
        return self._conclude(
            setup, source, self._measure(setup, source, workers, alignment), stored, workers, alignment
        )

    def _stored_control(self, setup: Setup, control: Capture | None, workers: Workers) -> CaptureRows | None:
        if control is None:
            return None
        twin = self.value.twin
        if why := why_no_twin(setup, twin) or mismatch(setup, Setup.of(control), twin):
            raise InputError(f"{control.path} cannot be the control: {why}")
        return CaptureRows.of(control, self.value, workers.progress)

    def _measure(
        self, setup: Setup, source: RowSource, workers: Workers, alignment: Alignment | None
    ) -> Measured:
        source.set_ours_aside(setup, alignment)
        # With the same swaps in every run, more runs would only show which steps the key happens to pick.
        runs = 1 if source.labels.are_fixed else source.runs
        return self.method.measure(setup, source, runs, workers).of(source)

    def _conclude(
        self,
        setup: Setup,
        source: RowSource,
        measured: Measured,
        stored: CaptureRows | str | None,
        workers: Workers,
        alignment: Alignment | None,
    ) -> Assessed:
        value, tests = self.value, measured.tests
        stored = value.no_control or stored
        leaks = any(test.fires for test in tests.values())
        blind = None if leaks else value.why_no_effect(setup) or moving_call(setup)
        is_placed = setup.repeatable and not setup.reported.get("jitter")
        shared = blind or _unsorted(source) or source.doubt
        doubts = {
            kind: shared or self._too_weak(test, setup) or may_hide(test, is_exact=is_placed)
            for kind, test in tests.items()
        }
        controls: dict[Kind, NamedEvidence] = {}
        if quiet := [kind for kind, test in tests.items() if not test.fires and doubts[kind] is None]:
            if isinstance(stored, str):
                doubts |= dict.fromkeys(quiet, stored)
            else:
                controls = self._control(setup, stored, measured.runs, quiet, workers, alignment)
        for kind, test in tests.items():
            doubts[kind] = with_dirt(doubts[kind], test, controls[kind].test if kind in controls else None)

        placer = Placer(setup, source, alignment, workers.progress)
        # Finding terms takes long, and the other tests mostly show the first one's leak again.
        first = next((kind for kind, test in tests.items() if test.fires), None)
        peaks = {kind: placer.peaks(test, with_terms=kind == first) for kind, test in tests.items()}
        pooled = self.plain.waived({kind.order: peaks[kind] for kind in tests if not kind.by_step})
        exact = setup.sees_inside and not setup.reported.get("jitter") and source.doubt is None
        if self.plain.waivers and leaks and not exact:
            warn("the waivers were matched against source lines that may be some samples off")
        evidence = {
            kind: NamedEvidence(
                setup,
                test,
                tuple(peaks[kind]) if kind.by_step else pooled[kind.order],
                doubts[kind],
                controls.get(kind),
                listing=placer.find_listing,
                value=value,
                runs=measured.runs,
                limit=measured.limit if kind.order == 2 else None,
                is_blind=blind is not None,
            )
            for kind, test in tests.items()
        }
        calibrated = leaks and placer.listing is not None and placer.listing.placement is not None
        ours = 0 if source.ours is None else int(source.ours.sum())
        return Assessed(
            evidence, exact, calibrated, "program counter" if source.cutter.lineup else None, ours
        )

    def _too_weak(self, test: TTest, setup: Setup) -> str | None:
        rows = "steps" if self.value.by_step and not isinstance(test, StepTest) else "traces"
        return too_weak(
            test, setup, self.value.twin, f"groups of {test.sizes[0]:,} and {test.sizes[1]:,} {rows}"
        )

    def _control(
        self,
        setup: Setup,
        stored: CaptureRows | None,
        runs: int,
        kinds: list[Kind],
        workers: Workers,
        alignment: Alignment | None,
    ) -> dict[Kind, NamedEvidence]:
        """The same test on the twin, with no more runs, and only until it fires in each of `kinds`."""
        twin = twin_of(setup, self.value.twin)
        opened: AbstractContextManager[tuple[Setup, RowSource]]
        if stored is not None:
            twin = Setup.of(stored.capture)
            opened = nullcontext((twin, stored))
        else:
            assert twin.rig is not None
            # A board keeps the gain and the phase that the test had.
            rig = replace(twin.rig, gain=setup.reported.get("gain"), phase=setup.reported.get("phase"))
            opened = on_rig(replace(twin, rig=rig, traces=runs), self.value, workers.threads)

        def enough(found: Measured) -> bool:
            return all(kind in found.tests and found.tests[kind].fires for kind in kinds)

        with opened as (recorded, source):
            source.set_ours_aside(recorded, alignment)
            found = self.method.measure(recorded, source, min(runs, source.runs), workers, enough).of(source)
        return {
            kind: NamedEvidence(twin, found.tests[kind], value=self.value, runs=found.runs)
            for kind in kinds
            if kind in found.tests
        }


def _unsorted(source: RowSource) -> str | None:
    """Why the runs cannot show a leak of the value in all of the window."""
    if source.labels.are_fixed:
        return (
            "every run has the same swaps, so only one run can count: "
            f"record with {flag('inputs')} {RANDOM_KEYS}"
        )
    varying = source.labels.varying()
    if not source.value.by_step or varying.all():
        return None
    if not varying.any():
        return f"the swap is the same in every run in {source.window}: choose other {flag('steps')}"
    fixed = int((~varying).sum())
    return f"the swap is the same in every run in {fixed:,} of the steps" if fixed > _PUBLIC_STEPS else None


def _value(partition: object) -> NamedValue:
    return Swap() if partition is None else named_value(partition)


def waived_checks(partition: object, bivariate: bool) -> tuple[str, ...]:
    """The checks whose waivers apply: the t-test, and the assessment that does what these keywords ask."""
    if not _value(partition).by_step:
        return ("tvla",)
    return ("tvla", "bivariate" if bivariate else "swap")


def assess(
    plain: Tvla,
    capture: Capture | None,
    control: Capture | None,
    options: Mapping[str, Any],
    workers: Workers,
) -> NamedResult:
    """Test by the value that the keywords of `ladderlab.tvla` name. `plain` has their other choices."""
    value, bivariate = _value(options["partition"]), bool(options["bivariate"])
    given_as = option("bivariate" if bivariate else "partition")
    refuse(
        {"engine": plain.engine != "native", "checkpoint": options["checkpoint"]},
        f"is for the fixed-against-random test, and cannot go with {given_as}",
    )
    method = Bivariate() if bivariate else Pooled(plain.order)
    if capture is None:
        setup, value = chosen_setup(value, options)
        assessed = NamedTest(value, method, plain).on_rig(setup, workers, control)
    else:
        refuse_recording(options)
        test = NamedTest(value.within(capture.operation), method, plain)
        on_board = options["scope"] == chosen_scope(options["scope"]) == "hardware"
        assessed = test.on_capture(capture, control, workers, on_board=on_board)
    return assessed.result(2 if bivariate else int(plain.order))
