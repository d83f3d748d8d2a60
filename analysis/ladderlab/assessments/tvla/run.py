"""One assessment from end to end: the test, then its control or the places behind its peaks."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

import numpy as np

from ladderlab import __version__
from ladderlab.assessments.tvla.checkpoint import Checkpoint
from ladderlab.assessments.tvla.control import Conditions, check_control, look_alike, run_control
from ladderlab.assessments.tvla.libraries import library_t
from ladderlab.assessments.tvla.peaks import Listing, find_peaks
from ladderlab.assessments.tvla.result import Evidence, TvlaResult
from ladderlab.assessments.tvla.sources import CaptureSource, RigSource, Source
from ladderlab.assessments.tvla.sums import Outcome, RunningSums
from ladderlab.assessments.waivers import Waiver, reasons
from ladderlab.campaign.cluster import Cluster
from ladderlab.campaign.plan import DEFAULT_KIND, Plan
from ladderlab.core.errors import InputError, LadderlabError, LadderlabWarning
from ladderlab.core.window import Window
from ladderlab.rigs import reopen_rig
from ladderlab.rigs.base import Rig
from ladderlab.rigs.sim.preflight import keeps_in_step, uses_key
from ladderlab.rigs.sim.rig import SimulatedRig
from ladderlab.store import Capture


@dataclass(frozen=True)
class Request:
    """What holds whichever way the traces come."""

    order: int
    control: Capture | None
    waivers: list[Waiver]
    jobs: int
    cluster: Cluster | None
    progress: Callable[[str, int, int], None]
    engine: str = "native"


def _warn(text: str) -> None:
    warnings.warn(text, LadderlabWarning, stacklevel=2)


def _frozen(plan: Plan) -> Plan:
    return Plan(plan.kind, plan.seed, plan.key, plan.point, frozen_rng=True)


def assess_rig(
    rig: Rig, plan: Plan, window: Window, traces: int, checkpoint: Checkpoint | None, request: Request
) -> TvlaResult:
    """Record and accumulate in one pass."""
    source = RigSource(rig, plan, window, request.jobs)
    conditions = Conditions(
        rig.origin, source.samples, rig.firmware, rig.settings_for(window), window, plan.kind, plan.frozen_rng
    )
    _check_control(request, conditions)
    tally = RunningSums(source.samples, request.order, request.jobs)
    if checkpoint is not None:
        job = {
            "version of ladderlab": __version__,
            **conditions.shared_with_control(),
            "--order": request.order,
            "--frozen-rng": plan.frozen_rng,
            "--key": plan.public_key.hex(),
            "--point": plan.point.hex(),
        }
        checkpoint.resume(tally, job, plan.seed, traces)
    label = "Simulating" if rig.origin == "simulated" else "Measuring"
    rig.announce(window, traces - tally.done)
    request.progress(label, tally.done, traces)
    for done in tally.advance(source, traces, request.cluster):
        if checkpoint is not None:
            (checkpoint.save if done == traces else checkpoint.save_if_due)(tally)
        request.progress(label, done, traces)
    outcomes = [tally.outcome(order) for order in tally.growth]
    del tally  # the control needs the memory
    return _conclude(
        outcomes, conditions, plan, lambda: RigSource(rig, _frozen(plan), window, request.jobs), request
    )


def assess_capture(capture: Capture, on_board: bool, request: Request) -> TvlaResult:
    """Test stored traces. `on_board` lets the control of a measured capture run on the attached board."""
    source, conditions = CaptureSource(capture, request.jobs), Conditions.of(capture)
    if request.control is not None and request.control.path.resolve() == capture.path.resolve():
        raise InputError(f"{capture.path} cannot be its own control")
    _check_control(request, conditions)
    if not capture.complete:
        _warn(f"{capture.path} is unfinished: it has {len(capture):,} of {capture.planned_traces:,} traces")
    _warn_of_groups(source, request.order)
    tally = RunningSums(source.samples, request.order, request.jobs)
    for done in tally.advance(source, len(capture), request.cluster):
        request.progress("Reading", done, len(capture))
    outcomes = []
    for order in tally.growth:
        t = None
        if request.engine != "native" and min(tally.sizes) >= 2:
            t = library_t(request.engine, capture.traces, source.groups, order, request.progress)
        outcomes.append(tally.outcome(order, t))
    del tally

    firmware, window, plan = conditions.firmware, conditions.window, _public_plan(capture, source)
    doubt = None
    measured = capture.origin == "measured" and len(capture)
    if (
        measured
        and request.control is not None
        and len(request.control)
        and not look_alike(capture, request.control)
    ):
        doubt = "they do not look like the control's traces: check the probe and the trigger"
    if firmware is None or window is None or capture.origin != ("measured" if on_board else "simulated"):
        return _conclude(outcomes, conditions, plan, None, request, doubt)
    with ExitStack() as stack:

        def own_control() -> Source:
            rig = stack.enter_context(reopen_rig(firmware, capture.origin, capture.settings, request.jobs))
            if rig.settings_for(window) != capture.settings or rig.samples(window) != conditions.samples:
                raise InputError(
                    f"the control needs the rig of {capture.path}, but this one has other settings: "
                    f"{conditions.how_to_get_control()}"
                )
            return RigSource(rig, _frozen(plan), window, request.jobs)

        return _conclude(outcomes, conditions, plan, own_control, request, doubt)


def _check_control(request: Request, conditions: Conditions) -> None:
    if request.control is not None:
        check_control(request.control, conditions)
        CaptureSource(request.control, request.jobs)


def _warn_of_groups(source: CaptureSource, order: int) -> None:
    """Other tools' captures may break the test's assumptions, which ours meet by design."""
    groups = source.groups
    smaller, larger = sorted(np.bincount(groups, minlength=2)[:2])
    if smaller >= 20 and np.count_nonzero(groups[1:] != groups[:-1]) < smaller // 10:
        _warn("the groups were recorded in blocks, not interleaved: drift will look like a leak")
    if order == 2 and smaller >= 20 and larger > 3 * smaller:
        _warn("the groups are of very different sizes, which raises false alarms at order 2")


def _public_plan(capture: Capture, source: CaptureSource) -> Plan:
    """Inputs like the capture's, without its secrets: the same fixed point, and another key."""
    seed = int.from_bytes(hashlib.sha256(capture.public_key or b"").digest(), "big")
    fixed = np.flatnonzero(source.groups == 0)
    point = capture.points[fixed[0]].tobytes() if capture.points is not None and len(fixed) else None
    return Plan(capture.inputs_kind or DEFAULT_KIND, seed, None, point, capture.frozen_rng)


def _listing(conditions: Conditions, plan: Plan) -> Listing | None:
    """None where the firmware is unknown. A leak is still a leak if the simulator cannot name its line."""
    if conditions.firmware is None or conditions.window is None:
        return None
    try:
        # A board's samples are mapped to cycles by their share of the window.
        settings = conditions.settings if conditions.origin == "simulated" else {}
        rig = reopen_rig(conditions.firmware, "simulated", settings, jobs=1)
        assert isinstance(rig, SimulatedRig)
        inputs, groups = plan.inputs(0, 64)
        return Listing(rig, inputs[np.argsort(groups, kind="stable")[:1]], conditions.window)
    except LadderlabError as error:
        _warn(f"the peaks have no source lines: {error}")
        return None


def _doubt(outcome: Outcome, conditions: Conditions) -> str | None:
    if not outcome.decidable:
        return f"{outcome.sizes[0]:,} fixed and {outcome.sizes[1]:,} random traces are too few at this order"
    if outcome.max_t == 0:
        return "the groups do not differ even by noise: check the probe"
    return conditions.why_no_control()


def _misses_key(conditions: Conditions) -> str | None:
    """A control may fire on the public point, in a window of cycles where the key is not even used."""
    firmware, window = conditions.firmware, conditions.window
    if firmware is None or window is None or window.unit != "cycles":
        return None
    with suppress(LadderlabError):  # a board can run code that the simulator cannot
        if not uses_key(firmware, window, conditions.settings.get("timing")):
            return f"nothing in cycles {window.start}:{window.stop} depends on the key: choose other --cycles"
    return None


def _out_of_step(conditions: Conditions, plan: Plan) -> str | None:
    """Timing that varies smears a leak over many samples, and the frozen control does not suffer from it."""
    firmware, window = conditions.firmware, conditions.window
    if firmware is None or window is None or window.unit != "cycles":
        return None
    with suppress(LadderlabError):
        if not keeps_in_step(firmware, plan.inputs(0, 8)[0], window, conditions.settings.get("timing")):
            return "the runs fall out of step, which can hide a leak from this test: see `cw timing`"
    return None


def _conclude(
    outcomes: list[Outcome],
    conditions: Conditions,
    plan: Plan,
    own_control: Callable[[], Source] | None,
    request: Request,
    doubt: str | None = None,
) -> TvlaResult:
    blind = _misses_key(conditions)
    if not (blind or all(outcome.fires for outcome in outcomes)):
        doubt = doubt or _out_of_step(conditions, plan)
    if blind and any(outcome.fires for outcome in outcomes):
        _warn(f"this leak is not of the key: {blind}")
    doubts = {outcome.order: blind or _doubt(outcome, conditions) or doubt for outcome in outcomes}
    quiet = [outcome.order for outcome in outcomes if not outcome.fires and doubts[outcome.order] is None]
    sizes, controls = outcomes[0].sizes, {}
    if quiet:
        rest = (quiet, request.jobs, request.cluster, request.progress)
        if request.control is not None:
            controls = run_control(
                CaptureSource(request.control, request.jobs, sizes), len(request.control), *rest
            )
        elif own_control is not None:
            controls = run_control(own_control(), sum(sizes), *rest)
        else:
            doubts |= dict.fromkeys(quiet, f"there is no control: {conditions.how_to_get_control()}")

    listing = _listing(conditions, plan) if any(outcome.fires for outcome in outcomes) else None
    in_step = conditions.origin == "simulated" and not conditions.settings.get("jitter")
    exact = in_step and (listing is None or listing.same_for_all_keys)
    peaks = {outcome.order: find_peaks(outcome, listing, conditions.window) for outcome in outcomes}
    if request.waivers:
        waived = iter(
            reasons(request.waivers, (peak.place(order) for order in peaks for peak in peaks[order]))
        )
        peaks = {order: [replace(peak, waived=next(waived)) for peak in peaks[order]] for order in peaks}
        if listing is not None and not exact:
            _warn("the waivers were matched against source lines that may be some samples off")
    evidence = {
        each.order: Evidence(each, tuple(peaks[each.order]), controls.get(each.order), doubts[each.order])
        for each in outcomes
    }
    return TvlaResult(request.order, request.engine, exact, conditions, evidence)
