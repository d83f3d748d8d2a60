"""The two t-tests of a check: one varies the point, and one the key. Each covers orders 1 and 2.

On the simulator they cover the whole run. A board would take hours for that, and gets a few steps.
"""

from dataclasses import replace
from pathlib import Path

from ladderlab.assessments.assessment import Excuse, FindControl, SumsAssessment
from ladderlab.assessments.combine import combined
from ladderlab.assessments.effort import Effort
from ladderlab.assessments.place import Sighting
from ladderlab.assessments.result import Result
from ladderlab.assessments.tvla.checkpoint import Checkpoint
from ladderlab.assessments.tvla.drawing import cell_text, size_text
from ladderlab.assessments.tvla.evidence import Evidence
from ladderlab.assessments.tvla.in_step import is_out_of_step
from ladderlab.assessments.tvla.result import TvlaResult
from ladderlab.assessments.tvla.run import Tvla
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.errors import InputError
from ladderlab.core.wording import command, flag, sentences
from ladderlab.store import Capture

_BOTH_ORDERS = Tvla(order=2, sets_public_aside=True)
_LONGEST_RUN = 50_000_000
"""The sums and the t of a run of so many cycles take about 8 GB."""


class FixedVersusRandom(SumsAssessment):
    wants_whole_run = takes_call = True

    def __init__(self, varied: str, rank: int) -> None:
        self.name, self.title, self.rank = f"tvla-{varied}", f"TVLA, {varied}", rank
        self._inputs = f"fixed-vs-random-{varied}"
        # What the point test finds is the lever of DPA. The key test sees the shared secret too.
        self.needs_static_key = varied == "point"

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, "tvla")

    def why_not(self, base: Setup) -> Excuse | None:
        if self.needs_static_key and not base.image.operation.size("public"):
            return Excuse("no public input", "the function has no public input to vary")
        return None

    def setup_at(self, base: Setup, effort: Effort) -> Setup:
        if not base.repeatable:
            steps = None if base.image.own else effort.tvla_steps
            return base.changed(inputs=self._inputs, traces=effort.tvla_traces, steps=steps)
        if base.during and base.window:
            setup, cycles = base.changed(inputs=self._inputs), base.window.stop
            if cycles - base.window.start > _LONGEST_RUN:
                raise InputError(
                    f"a t-test holds at most {_LONGEST_RUN:,} cycles in memory, and {base.window} is longer"
                )
            return replace(setup, traces=effort.whole_run_traces(cycles, in_step=not is_out_of_step(setup)))
        if base.run_cycles > _LONGEST_RUN:
            raise InputError(
                f"a t-test of the whole run holds at most {_LONGEST_RUN:,} cycles in memory, and this run "
                f"takes {base.run_cycles:,}: test its parts with `cw tvla {flag('cycles')} A:B`"
            )
        setup = base.changed(inputs=self._inputs, cycles="all")
        traces = effort.whole_run_traces(setup.run_cycles, in_step=not is_out_of_step(setup))
        return replace(setup, traces=traces)

    def merit(self, capture: Capture) -> tuple[int, ...] | None:
        # An import does not say what its groups differ in, and is taken for the usual test.
        kind = capture.inputs_kind or "fixed-vs-random-point"
        is_whole = not (capture.window and capture.window.slice)
        return (is_whole, len(capture)) if kind == self._inputs and capture.groups is not None else None

    def command(self, setup: Setup) -> str:
        if not ((setup.spans_run or setup.during) and setup.repeatable):
            return setup.command("tvla", order=2)
        return (
            setup.command("check", only=("traces", "during", "seed", "timing", "model", "noise"))
            + f" --only {self.name}"
        )

    def run(self, setup: Setup, workers: Workers, checkpoint: Path | None = None) -> Result:
        found = _BOTH_ORDERS.on_rig(setup, workers, Checkpoint(checkpoint) if checkpoint else None)
        return replace(_summary(found), command=self.command(setup))

    def run_on(self, capture: Capture, control: FindControl, workers: Workers) -> Result:
        found = _BOTH_ORDERS.on_capture(capture, control, workers)
        used = control() if any(evidence.control for evidence in found._orders.values()) else None
        return replace(
            _summary(found),
            command=command("tvla", capture.path, order=2, control=used.path if used else None),
        )


def _summary(both: TvlaResult) -> Result:
    """Both orders as one result. It shows the first order that leaks, or else both."""
    orders = [both.at_order(1), both]
    shown = next(([each] for each in orders if each.leaks), orders)
    first = shown[0]
    result = combined([each._evidence.result for each in orders])
    controls = [each._evidence.control.result.reason for each in shown if each._evidence.control]
    sizes = [
        f"At order {it.order} the largest |t| is {size_text(it.max_t)}, against {it.threshold:.2f}."
        for it in shown
    ]
    deciding = first if first.leaks else both
    return replace(
        result,
        reason=sentences(deciding.verdict.replace(deciding.covered.phrase, result.covered.phrase), *sizes),
        control=replace(result.control, reason=sentences(*controls)) if result.control else None,
        places=[sighting for each in orders for sighting in _sightings(each._evidence)],
        detail=cell_text(first._evidence.test) if first.leaks else "",
        plots=[
            (sentences(f"Welch's t at order {each.order}", *(f"({it})" for it in each.covered.models)), each)
            for each in shown
        ],
    )


def _sightings(evidence: Evidence) -> list[Sighting]:
    order = evidence.test.order
    at_order = ", at order 2" if order == 2 else ""
    return [
        Sighting(peak.place(order), f"|t| = {size_text(abs(peak.t))}{at_order}", peak.cause, harmless)
        for peaks, harmless in ((evidence.peaks, None), (evidence.public, "public"))
        for peak in peaks
    ]


ASSESSMENTS = (FixedVersusRandom("point", rank=20), FixedVersusRandom("key", rank=30))
