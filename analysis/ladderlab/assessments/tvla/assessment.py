"""The two t-tests of a report: one varies the point, and one the key. Each covers orders 1 and 2."""

from dataclasses import replace
from pathlib import Path

from ladderlab.assessments.assessment import FindControl, SumsAssessment
from ladderlab.assessments.effort import Effort
from ladderlab.assessments.place import Sighting
from ladderlab.assessments.result import Result, worst
from ladderlab.assessments.tvla.checkpoint import Checkpoint
from ladderlab.assessments.tvla.result import TvlaResult
from ladderlab.assessments.tvla.run import Tvla
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.wording import command, sentences
from ladderlab.store import Capture

_BOTH_ORDERS = Tvla(order=2)


class FixedVersusRandom(SumsAssessment):
    def __init__(self, varied: str, rank: int) -> None:
        self.name, self.title, self.rank = f"tvla-{varied}", f"TVLA, {varied}", rank
        self._inputs = f"fixed-vs-random-{varied}"

    def setup_at(self, base: Setup, effort: Effort) -> Setup:
        steps = None if base.image.own else effort.tvla_steps
        return base.changed(inputs=self._inputs, traces=effort.tvla_traces, steps=steps)

    def merit(self, capture: Capture) -> tuple[int, ...] | None:
        # An import does not say what its groups differ in, and is taken for the usual test.
        kind = capture.inputs_kind or "fixed-vs-random-point"
        return (len(capture),) if kind == self._inputs and capture.groups is not None else None

    def command(self, setup: Setup) -> str:
        return setup.command("tvla", order=2)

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
    """The first order that leaks is shown. If neither does, both are."""
    orders = [both.at_order(1), both]
    shown = next(([each] for each in orders if each.leaks), orders)
    results, first = [each._evidence.result for each in shown], shown[0]
    result = worst(results)
    controls = sentences(*(each.control.reason if each.control else None for each in results))
    reasons = [f"{it.verdict} Largest |t| {it.max_t:,.1f}, threshold {it.threshold:.2f}." for it in shown]
    size = f"|t| = {first.max_t:,.0f}" + (", order 2" if first.order == 2 else "")
    return replace(
        result,
        reason=sentences(*reasons),
        control=replace(result.control, reason=controls) if result.control else None,
        places=[
            Sighting(it.place(first.order), f"|t| = {abs(it.t):,.1f} at sample {it.sample:,}")
            for it in first.peaks
        ],
        detail=size if first.leaks else "",
        plots=[(f"Welch's t at order {each.order}", each) for each in shown],
    )


ASSESSMENTS = (FixedVersusRandom("point", rank=20), FixedVersusRandom("key", rank=30))
