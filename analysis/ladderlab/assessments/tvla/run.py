"""One t-test from end to end: the sums, then its control or the places behind its peaks."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ladderlab.assessments.assessment import FindControl
from ladderlab.assessments.calibration.placing import alignment_for
from ladderlab.assessments.cause import Listing
from ladderlab.assessments.cause.aligned import AlignedListing
from ladderlab.assessments.control import check_control, how_to_get_control, mismatch, probe_doubt
from ladderlab.assessments.effort import MAX_TRACES
from ladderlab.assessments.tvla import by_samples, doubts, in_step
from ladderlab.assessments.tvla.accumulate import check_order
from ladderlab.assessments.tvla.checkpoint import Checkpoint
from ladderlab.assessments.tvla.evidence import Evidence
from ladderlab.assessments.tvla.explaining import Explainer
from ladderlab.assessments.tvla.libraries import library_t
from ladderlab.assessments.tvla.ours import may_hide, our_samples
from ladderlab.assessments.tvla.peaks import Peak, find_peaks, listing_or_warning
from ladderlab.assessments.tvla.public import public_samples
from ladderlab.assessments.tvla.result import TvlaResult
from ladderlab.assessments.tvla.screening import StoredTraces, screened
from ladderlab.assessments.tvla.sources import CaptureSource, RigSource
from ladderlab.assessments.tvla.sums import RunningSums, TTest
from ladderlab.assessments.waivers import Waiver, reasons
from ladderlab.campaign.choose import SHORTCUTS
from ladderlab.campaign.plan import Plan, readable_plan
from ladderlab.campaign.recording import DEFAULT_TRACES
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.arguments import given, one_of, refuse, whole_number
from ladderlab.core.arrays import Mask
from ladderlab.core.errors import InputError, advising, warn
from ladderlab.core.libraries import ENGINES, import_library
from ladderlab.core.wording import option
from ladderlab.firmware.leakage import Cycles
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.scopes import chosen_scope
from ladderlab.rigs.settings import RigSettings
from ladderlab.rigs.sim.aligned import Lineup
from ladderlab.store import Capture
from ladderlab.store.alignment import Alignment

_RECORDING = (*SHORTCUTS, "traces", "inputs", "steps", "cycles", "during", "slice", "key", "point", "seed")

_Source = CaptureSource | RigSource
_OpenControl = Callable[[tuple[int, int]], tuple[Setup, _Source, int] | str]
"""Takes a test's group sizes. Gives its control's setup, source and trace count, or why there is none."""


@dataclass(frozen=True)
class Tvla:
    """The choices of a t-test that hold wherever its traces come from."""

    order: int = 1
    waivers: Sequence[Waiver] = ()
    engine: str = "native"
    cycles: Cycles | None = None
    """How the board's cycles follow the simulator's, by its calibration."""
    sets_public_aside: bool = False
    """Whether a simulated whole run's leaks of the point alone are listed apart, and count for no verdict."""

    def __post_init__(self) -> None:
        check_order(self.order)
        one_of("engine", self.engine, ENGINES)

    def assess(
        self,
        capture: Capture | None,
        control: Capture | None,
        checkpoint: Path | None,
        options: Mapping[str, Any],
        workers: Workers,
    ) -> TvlaResult:
        """Test a capture, or else the traces that the keywords of `ladderlab.tvla` ask for."""
        scope = chosen_scope(options["scope"])
        if capture is None:
            if options["keep_ram"]:
                why = f"holds sums and no RAM, so it cannot resume a test with {option('keep_ram')}"
                refuse({"checkpoint": checkpoint}, why)
            saved = None if checkpoint is None else Checkpoint(checkpoint)
            seed = saved.seed if saved and options["seed"] is None else options["seed"]
            setup = Setup.choose({**options, "seed": seed})
            if saved and options["model"] is None:
                setup = setup.under(saved.model)
            return self.on_rig(setup, workers, saved, control)
        refuse_recording(options)
        if control is not None:
            check_control(Setup.of(capture), control, capture)
            CaptureSource(control, workers.threads)
        return self.on_capture(
            capture, lambda: control, workers, on_board=options["scope"] == scope == "hardware"
        )

    def on_rig(
        self,
        setup: Setup,
        workers: Workers,
        checkpoint: Checkpoint | None = None,
        control: Capture | None = None,
    ) -> TvlaResult:
        """Record and accumulate in one pass. Without a capture as `control`, the rig records that too."""
        other_engine = None if self.engine == "native" else self.engine
        refuse(
            {"engine": other_engine},
            f"{self.engine} reads stored traces: make a capture first (cw capture), and name its folder",
        )
        if not setup.plan.has_two_groups:
            raise InputError(
                f"{option('inputs', setup.plan.kind)} has one group: "
                "use fixed-vs-random-point or fixed-vs-random-key"
            )
        alignment = alignment_for(setup, self.cycles)
        traces = whole_number("traces", setup.traces or DEFAULT_TRACES, 1, MAX_TRACES)
        with setup.open_rig(workers.threads) as rig, ExitStack() as stack:
            setup = replace(setup.on(rig), traces=traces)
            if control is not None:
                check_control(setup, control)
                CaptureSource(control, workers.threads)
            steady = in_step.steadiness(
                setup, None if checkpoint and checkpoint.is_unaligned else rig, setup.plan
            )
            source = in_step.on_rig(setup, rig, steady.lineup, workers.threads)
            public = public_samples(source.rig, setup) if self.sets_public_aside else None
            ours = our_samples(setup, _first_fixed(setup.plan), source.samples, steady.lineup, alignment)
            sums = RunningSums(source.samples, self.order, workers.threads, public, ours=ours)
            rows = screened(source, setup, workers.progress)
            if checkpoint is not None:
                checkpoint.resume(sums, setup, rows, aligned=steady.lineup is not None)
                stack.enter_context(advising(checkpoint.advice))
            rig.announce(source.window, traces - sums.done)
            workers.progress(rig.abilities.activity, sums.done, traces)
            for done in sums.advance(rows, traces, workers.cluster):
                if checkpoint is not None:
                    (checkpoint.save if done == traces else checkpoint.save_if_due)(sums)
                workers.progress(rig.abilities.activity, done, traces)
            tests = sums.tests(rows)
            del sums  # the control needs the memory
            tests, steady = by_samples.settle(tests, rows, steady, traces, workers, ours)

            def open_control(sizes: tuple[int, int]) -> tuple[Setup, _Source, int]:
                if control is not None:
                    return _stored_control(control, sizes, workers)
                twin = setup.frozen()
                return twin, in_step.on_rig(twin, rig, steady.lineup, workers.threads), sum(sizes)

            return self._conclude(
                setup, setup.plan, tests, open_control, workers, alignment, steady, ours, public
            )

    def on_capture(
        self, capture: Capture, control: FindControl, workers: Workers, *, on_board: bool = False
    ) -> TvlaResult:
        """Test stored traces. `on_board` lets the attached board record the control of a measured capture."""
        if self.engine != "native":
            import_library(self.engine)
        source, setup = CaptureSource(capture, workers.threads), Setup.of(capture)
        alignment = alignment_for(setup, self.cycles, capture)
        if not capture.complete:
            warn(
                f"{capture.path} is unfinished: it has {len(capture):,} of {capture.planned_traces:,} traces"
            )
        doubts.warn_of_groups(source.groups, self.order)
        rows = StoredTraces(source, workers.progress)
        if self.engine == "native":
            lined_up, steady = in_step.on_capture(source, setup, workers.threads)
            if lined_up is not source:
                rows.lined_up_as(lined_up)
        else:
            steady = in_step.steadiness(setup, None, None)
        plan = readable_plan(capture)
        ours = our_samples(setup, _first_fixed(plan or setup.plan), rows.samples, steady.lineup, alignment)
        sums = RunningSums(rows.samples, self.order, workers.threads, is_uneven=rows.is_uneven, ours=ours)
        for done in sums.advance(rows, len(capture), workers.cluster):
            workers.progress("Reading", done, len(capture))
        tests = sums.tests(rows)
        if self.engine != "native" and min(sums.sizes) >= 2:
            for at, test in enumerate(tests):
                t = library_t(self.engine, capture.traces, rows.kept_groups, test.order, workers.progress)
                tests[at] = replace(sums.test(test.order, t), flaws=test.flaws)
        del sums
        tests, steady = by_samples.settle(tests, rows, steady, len(capture), workers, ours)

        def open_control(sizes: tuple[int, int]) -> tuple[Setup, _Source, int] | str:
            if (found := control()) is not None:
                return probe_doubt(setup, capture, found) or _stored_control(found, sizes, workers)
            if (
                setup.firmware is None
                or setup.window is None
                or not (setup.sees_inside or (on_board and setup.rig))
            ):
                return f"there is no control: {how_to_get_control(setup)}"
            rig = stack.enter_context(setup.open_rig(workers.threads))
            twin = setup.frozen().on(rig)
            if why := mismatch(setup, twin):
                raise InputError(f"this rig cannot record the control of {capture.path}: {why}")
            return twin, RigSource.of(rig, twin, workers.threads), sum(sizes)

        with ExitStack() as stack:
            return self._conclude(setup, plan, tests, open_control, workers, alignment, steady, ours)

    def _conclude(
        self,
        setup: Setup,
        plan: Plan | None,
        tests: list[TTest],
        open_control: _OpenControl,
        workers: Workers,
        alignment: Alignment | None,
        steady: in_step.Steadiness,
        ours: Mask | None,
        public: Mask | None = None,
    ) -> TvlaResult:
        """`plan` gives the very runs that were tested, if they are known. Terms are learnt from them."""
        blind, leaking = doubts.misses_key(setup), [test for test in tests if test.fires]
        if blind and leaking:
            warn(f"this leak is not of the key: {blind}")
        if not leaking:
            blind = blind or doubts.misses_input(setup)
        is_placed = setup.sees_inside and not (setup.reported.get("jitter") or steady.by_samples)
        doubt = {
            test.order: blind
            or doubts.too_weak(test, setup)
            or steady.doubt
            or may_hide(test, is_exact=is_placed and not setup.keeps_ram)
            for test in tests
        }
        controls: dict[int, Evidence] = {}
        if quiet := [test.order for test in tests if not test.fires and doubt[test.order] is None]:
            opened = open_control(tests[0].sizes)
            if isinstance(opened, str):
                doubt |= dict.fromkeys(quiet, opened)
            else:
                controls = _run_control(*opened, quiet, workers, public, ours, steady.by_samples)
        for test in tests:
            vouching = controls[test.order].test if test.order in controls else None
            doubt[test.order] = doubts.with_dirt(doubt[test.order], test, vouching)
        tested = replace(setup, plan=plan or setup.plan)
        aside = [test.public for test in tests if test.public and test.public.fires]
        find_listing = partial(_listing, tested, alignment, steady.lineup)
        listing = listing_or_warning(find_listing) if leaking or aside else None
        exact = is_placed and not setup.keeps_ram and (listing is None or listing.same_for_all_keys)
        explained = Explainer(tested, listing if plan else None, workers.progress).with_terms
        peaks = self.waived({it.order: explained(find_peaks(it, listing, setup.window), it) for it in tests})
        if self.waivers and listing is not None and not exact:
            warn("the waivers were matched against source lines that may be some samples off")
        orders = {
            test.order: Evidence(
                setup,
                test,
                peaks[test.order],
                doubt[test.order],
                controls.get(test.order),
                tuple(find_peaks(test.public, listing, setup.window) if test.public else ()),
                find_listing,
            )
            for test in tests
        }
        calibrated = listing is not None and listing.placement is not None
        return TvlaResult(
            int(self.order),
            self.engine,
            exact,
            orders,
            calibrated,
            steady.aligned,
            generator_samples=0 if ours is None else int(ours.sum()),
        )

    def waived(self, peaks: dict[int, list[Peak]]) -> dict[int, tuple[Peak, ...]]:
        why = iter(
            reasons(list(self.waivers), (peak.place(order) for order in peaks for peak in peaks[order]))
        )
        return {order: tuple(replace(peak, waived=next(why)) for peak in peaks[order]) for order in peaks}


def refuse_recording(options: Mapping[str, Any]) -> None:
    """Refuse the keywords that ask for new traces, beside a capture."""
    if options["firmware"] is not None:
        raise InputError("a capture has its own firmware: give either a capture, or firmware to run")
    recording = {name: options.get(name) for name in (*_RECORDING, "frozen_rng", "checkpoint")}
    for name in given(recording) | RigSettings.among(options):
        raise InputError(
            f"{option(name)} is for recording new traces: give either a capture, or {option(name)}"
        )


def _stored_control(control: Capture, sizes: tuple[int, int], workers: Workers) -> tuple[Setup, _Source, int]:
    return Setup.of(control), CaptureSource(control, workers.threads, sizes), len(control)


def _run_control(
    twin: Setup,
    source: _Source,
    total: int,
    orders: list[int],
    workers: Workers,
    public: Mask | None,
    ours: Mask | None,
    aligns: bool,
) -> dict[int, Evidence]:
    """The control at each of `orders`, taken as soon as it fires there.

    It gets no more traces than the test that it vouches for, so it also shows that those were enough to find
    the leak that the randomness should hide.
    """
    plain = screened(source, twin, workers.progress)
    rows = by_samples.aligned(plain) if aligns or twin.stored else plain
    sums = RunningSums(
        rows.samples, max(orders), workers.threads, public, is_uneven=rows.is_uneven, ours=ours
    )
    fired: dict[int, TTest] = {}
    for done in sums.advance(rows, total, workers.cluster if rows is plain else None):
        workers.progress("Control", done, total)
        looks = [sums.test(order) for order in orders if order not in fired and sums.has_fired(order)]
        fired |= {test.order: test for test in looks if test.fires}
        if len(fired) == len(orders):
            break
    flaws = rows.flaws()
    return {
        order: Evidence(twin, replace(fired.get(order) or sums.test(order), flaws=flaws)) for order in orders
    }


def _first_fixed(plan: Plan) -> Inputs:
    """The run by which samples are placed."""
    inputs, groups = plan.inputs(0, 64)
    return inputs[groups.argsort(kind="stable")[:1]]


def _listing(
    setup: Setup, alignment: Alignment | None, lineup: Lineup | None
) -> Listing | AlignedListing | None:
    """What ran at each sample, if the firmware is known."""
    if setup.firmware is None or setup.rig is None or setup.window is None:
        return None
    if lineup is not None:
        return AlignedListing(setup.rig.simulator(setup.firmware), lineup)
    return Listing.of(setup, _first_fixed(setup.plan), alignment)
