"""A verdict with its evidence."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.assessments.tvla.control import Conditions
from ladderlab.assessments.tvla.peaks import Peak
from ladderlab.assessments.tvla.sums import Outcome, Snapshot
from ladderlab.assessments.tvla.threshold import ALPHA
from ladderlab.core.errors import InputError
from ladderlab.core.plotting import Drawable
from ladderlab.rigs import stitched_runs, stitching_note

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_JSON_PEAKS = 200


@dataclass(frozen=True)
class Evidence:
    """All that is known at one order."""

    outcome: Outcome
    peaks: tuple[Peak, ...]
    control: Outcome | None
    doubt: str | None
    """Why finding nothing would mean nothing, whatever the control says."""

    @property
    def leaks(self) -> bool | None:
        if self.outcome.fires:
            return True
        return False if self.doubt is None and self.control is not None and self.control.fires else None


@dataclass(frozen=True)
class Control:
    """The same test with the randomness held constant. It stops as soon as it finds a leak."""

    leaks: bool
    max_t: float
    threshold: float
    traces: int
    t: NDArray[np.float64] = field(repr=False, compare=False)
    growth: tuple[Snapshot, ...] = field(repr=False)


@dataclass(frozen=True, repr=False, eq=False)
class TvlaResult(Drawable):
    """What `ladderlab.tvla` found. It draws itself in Jupyter."""

    order: int
    engine: str
    exact_lines: bool
    """False where the source lines of the peaks come from a run that may be some samples off."""
    _conditions: Conditions
    _evidence: dict[int, Evidence]

    @property
    def _outcome(self) -> Outcome:
        return self._evidence[self.order].outcome

    def at_order(self, order: int) -> TvlaResult:
        """The result at another order. A test at order 2 holds order 1 too, from the same pass."""
        if order not in self._evidence:
            raise InputError(f"this test was run at order {max(self._evidence)}, and has no order {order!r}")
        return replace(self, order=order)

    @property
    def leaks(self) -> bool | None:
        """True for a leak; False if none was found and the control found one; else None: inconclusive."""
        return self._evidence[self.order].leaks

    @property
    def unwaived_leaks(self) -> bool | None:
        """What `--fail-on-leak` goes by: a leak at this order or below that no waiver covers."""
        tested = [self._evidence[order] for order in range(1, self.order + 1)]
        if any(peak.waived is None for evidence in tested for peak in evidence.peaks):
            return True
        return None if any(evidence.leaks is None for evidence in tested) else False

    @property
    def origin(self) -> str:
        """Simulated, measured or imported."""
        return self._conditions.origin

    @property
    def t(self) -> NDArray[np.float64]:
        """Welch's t of the fixed group against the random one, for each sample."""
        return self._outcome.t

    @cached_property
    def max_t(self) -> float:
        """The largest |t|."""
        return self._outcome.max_t

    @property
    def threshold(self) -> float:
        return self._outcome.threshold

    @property
    def traces(self) -> int:
        return sum(self._outcome.sizes)

    @property
    def samples(self) -> int:
        return len(self.t)

    @property
    def peaks(self) -> tuple[Peak, ...]:
        """Every place that leaks, strongest first."""
        return self._evidence[self.order].peaks

    @property
    def confirmed(self) -> bool | None:
        """Whether both halves of the traces show a leak. None without a leak, or without the halves."""
        return None if self._outcome.confirmed is None else any(peak.confirmed for peak in self.peaks)

    @property
    def growth(self) -> tuple[Snapshot, ...]:
        """(traces, max_t, threshold) at each doubling of the traces, and at the end."""
        return self._outcome.growth

    @property
    def control(self) -> Control | None:
        """None where a leak made it needless, or where there was none to run."""
        found = self._evidence[self.order].control
        if found is None:
            return None
        return Control(found.fires, found.max_t, found.threshold, sum(found.sizes), found.t, found.growth)

    @property
    def subject(self) -> str:
        """What was tested, in a few words."""
        firmware, window = self._conditions.firmware, self._conditions.window
        parts = [
            firmware
            and f"{firmware.variant.name}{' --validate' * firmware.validate} on {firmware.target.name}"
            + firmware.toolchain_note,
            "frozen RNG" * self._conditions.frozen_rng,
            self._conditions.inputs or "fixed vs random",
            window and f"{window.unit} {window.start}:{window.stop}",
            self.stitched and f"stitched from {self.stitched:,} runs",
        ]
        return ", ".join(str(part) for part in parts if part)

    @property
    def stitched(self) -> int | None:
        """How many runs make each trace, if they are several."""
        return stitched_runs(self._conditions.settings)

    @property
    def verdict(self) -> str:
        """One sentence, and a second if the traces are stitched."""
        return " ".join(filter(None, [self.finding, stitching_note(self._conditions.settings)]))

    @property
    def finding(self) -> str:
        """The verdict's first sentence."""
        leak = "leak" if self.order == 1 else "second-order (univariate) leak"
        if self.leaks is not None:
            window = self._conditions.window
            where = f" of cycles {window.start}:{window.stop}" if window and window.unit == "cycles" else ""
            return (
                f"{'A' if self.leaks else 'No'} {leak} found in {self.traces:,} {self.origin} traces{where}."
            )
        why = (
            self._evidence[self.order].doubt
            or "the control found none either: take more traces, or check the rig"
        )
        return f"Inconclusive: nothing found in {self.traces:,} {self.origin} traces, but {why}."

    def to_json(self) -> dict[str, Any]:
        """What `cw tvla --json` prints."""
        conditions, control = self._conditions, self.control
        firmware, window = conditions.firmware, conditions.window
        fields = ("leaks", "max_t", "threshold", "traces")
        # Waived peaks go last, so that the limit hides nothing that still needs review.
        peaks = sorted(self.peaks, key=lambda peak: peak.waived is not None)[:_JSON_PEAKS]
        return {
            **{name: getattr(self, name) for name in (*fields, "samples", "order", "origin", "verdict")},
            "stitched": self.stitched,
            "confirmed": self.confirmed,
            "unwaived_leaks": self.unwaived_leaks,
            "alpha": ALPHA,
            "groups": list(self._outcome.sizes),
            "engine": self.engine,
            "target": firmware and firmware.target.name,
            "variant": firmware and firmware.variant.name,
            "firmware": firmware and firmware.describe(),
            "inputs": conditions.inputs,
            "window": window and {"start": window.start, "stop": window.stop, "unit": window.unit},
            "frozen_rng": conditions.frozen_rng,
            "settings": conditions.settings,
            "control": control and {name: getattr(control, name) for name in fields},
            "growth": [look._asdict() for look in self.growth],
            "leaking_samples": sum(peak.samples for peak in self.peaks),
            "leaking_places": len(self.peaks),
            "exact_lines": self.exact_lines,
            "peaks": [peak.to_json() for peak in peaks],
            "order_1": self.at_order(1).to_json() if self.order == 2 else None,
        }

    def figure(self) -> Figure:
        """t over time, the control's where there is one, and the largest |t| against the trace count."""
        from ladderlab.assessments.tvla.drawing import draw

        return draw(self, self._conditions.window)

    def __repr__(self) -> str:
        return f"<TVLA of {self.subject}. {self.verdict} Largest |t| {self.max_t:.4g}>"
