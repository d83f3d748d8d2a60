"""What `ladderlab.tvla` gives: a verdict with its evidence."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pydantic import computed_field

from ladderlab.assessments.result import Assessed, Result, worst
from ladderlab.assessments.tvla.drawing import Wording, draw
from ladderlab.assessments.tvla.evidence import Control, Evidence
from ladderlab.assessments.tvla.peaks import Peak
from ladderlab.assessments.tvla.sums import Snapshot
from ladderlab.assessments.tvla.threshold import ALPHA
from ladderlab.assessments.tvla.zoom import Zoom, zoom_of
from ladderlab.core.arrays import Doubles
from ladderlab.core.errors import InputError
from ladderlab.core.schema import Hidden, Named
from ladderlab.core.wording import sentences
from ladderlab.signal.flaws import Flaw, in_words
from ladderlab.store.stitching import stitching_note

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_JSON_PEAKS = 200
_NOTEBOOK_DPI = 76
"""JupyterLab shows the PNG until the pointer reaches it, and would cut a wider one off."""
_TITLE_LETTERS = 120


@dataclass(frozen=True, repr=False, eq=False)
class TvlaResult(Assessed):
    """What `ladderlab.tvla` found. It draws itself in Jupyter, where its t-trace can be zoomed.

    `leaks`, `verdict` and `outcome` also count a leak at a lower order. The figures are of this order alone.
    """

    order: int
    engine: str
    exact_lines: bool
    """False where the source lines of the peaks come from a run that may be some samples off."""
    _orders: Hidden[dict[int, Evidence]]
    calibrated_lines: bool = False
    """Whether the source lines of measured peaks were placed by what `cw calibrate` measured."""
    aligned: str | None = None
    """What the runs were aligned by, if they are out of step. A sample is then an aligned column."""
    generator_samples: int = 0
    """How many samples are our generator's, where it stands in for outside code's. Their t is set to 0."""

    def at_order(self, order: int) -> TvlaResult:
        """The result at another order. A test at order 2 holds order 1 too, from the same pass."""
        if order not in self._orders:
            raise InputError(f"this test was run at order {max(self._orders)}, and has no order {order!r}")
        return replace(self, order=order)

    @property
    def _evidence(self) -> Evidence:
        return self._orders[self.order]

    @property
    def _up_to_here(self) -> list[Evidence]:
        return [self._orders[order] for order in range(self.order, 0, -1)]

    @property
    def _result(self) -> Result:
        return worst([evidence.result for evidence in self._up_to_here])

    @property
    def _deciding(self) -> Evidence:
        """The order that the outcome comes from."""
        return next(evidence for evidence in self._up_to_here if evidence.result is self._result)

    @computed_field
    @property
    def leaks(self) -> bool | None:
        """True for a leak; False if none was found and the control found one; else None: inconclusive."""
        return self._result.leaks

    @computed_field
    @property
    def unwaived_leaks(self) -> bool | None:
        """Whether there is a leak at this order or below that no waiver covers.

        It decides the exit status.
        """
        if any(peak.waived is None for evidence in self._up_to_here for peak in evidence.peaks):
            return True
        is_open = any(evidence.result.leaks is None or evidence.doubt for evidence in self._up_to_here)
        return None if is_open else False

    @computed_field
    @property
    def origin(self) -> str:
        """Simulated, measured or imported."""
        return self._evidence.setup.origin

    @property
    def t(self) -> Doubles:
        """Welch's t of the fixed group against the random one, for each sample."""
        return self._evidence.test.t

    @computed_field
    @property
    def max_t(self) -> float:
        """The largest |t|."""
        return self._evidence.test.max_t

    @computed_field
    @property
    def threshold(self) -> float:
        return self._evidence.test.threshold

    @computed_field
    @property
    def traces(self) -> int:
        return self._evidence.test.traces

    @computed_field
    @property
    def samples(self) -> int:
        return len(self.t)

    @property
    def peaks(self) -> tuple[Peak, ...]:
        """Every place that leaks, strongest first."""
        return self._evidence.peaks

    @computed_field
    @property
    def confirmed(self) -> bool | None:
        """Whether both halves of the traces show a leak. It is None without a leak, or without the halves."""
        return None if self._evidence.test.confirmed is None else any(peak.confirmed for peak in self.peaks)

    @computed_field
    @property
    def growth(self) -> tuple[Named[Snapshot], ...]:
        """(traces, max_t, threshold) at each doubling of the traces, and at the end."""
        return self._evidence.test.growth

    @computed_field
    @property
    def flaws(self) -> tuple[Flaw, ...]:
        """The traces that are flat, clipped, repeated or outlying."""
        return self._evidence.test.flaws

    @computed_field
    @property
    def control(self) -> Control | None:
        """The control's figures. It is None where a leak made it needless, or where there was none to run."""
        if self._evidence.control is None:
            return None
        test = self._evidence.control.test
        return Control(
            test.fires, test.max_t, test.threshold, test.traces, test.t, test.growth, flaws=test.flaws
        )

    @property
    def subject(self) -> str:
        """What was tested, in a few words."""
        return self._evidence.setup.label

    @computed_field
    @property
    def stitched(self) -> int | None:
        """How many runs make each trace, if they are several."""
        return self._evidence.setup.stitched

    @computed_field
    @property
    def verdict(self) -> str:
        """The finding, and then how the traces were made and what the test leaves out."""
        evidence = self._evidence
        aligned = f"The runs are out of step, and were aligned by {self.aligned}." if self.aligned else None
        # Without a leak, the finding names the flaws itself.
        dirty = f"{in_words(self.flaws)}." if self.flaws and self.leaks else None
        stitched = stitching_note(evidence.setup.reported)
        return sentences(self.finding, stitched, dirty, aligned, evidence.left_out)

    @property
    def finding(self) -> str:
        """The verdict's first sentence."""
        return self._deciding.finding

    @property
    def wording(self) -> Wording:
        """What its plot and its command call its parts."""
        return Wording(f"TVLA: {self.subject}")

    def to_json(self) -> dict[str, Any]:
        """What `cw tvla --json` prints."""
        setup = self._evidence.setup
        # Waived peaks go last, so that the limit hides nothing that still needs review.
        peaks = sorted(self.peaks, key=lambda peak: peak.waived is not None)[:_JSON_PEAKS]
        return super().to_json() | {
            "alpha": ALPHA,
            "groups": list(self._evidence.test.sizes),
            "inputs": setup.inputs.kind,
            "window": setup.window and setup.window.to_json(),
            "frozen_rng": setup.plan.frozen_rng,
            "settings": dict(setup.reported),
            "leaking_samples": sum(peak.samples for peak in self.peaks),
            "leaking_places": len(self.peaks),
            "peaks": [peak.to_json() for peak in peaks],
            "order_1": self.at_order(1).to_json() if self.order == 2 else None,
        }

    def figure(self) -> Figure:
        """t over time, the control's where there is one, and the largest |t| against the trace count."""
        return draw(self._evidence, self.wording)

    def _zoom(self) -> Zoom:
        return zoom_of(self._evidence, self.wording, exact_lines=self.exact_lines)

    def _repr_mimebundle_(self, **_: object) -> dict[str, Any]:
        """Plotly's extension of Jupyter draws this. A front end without it shows the PNG."""
        verdict = textwrap.fill(self.finding, _TITLE_LETTERS)
        figure = self._zoom().for_notebook(f"{self.wording.title} ({self.origin})\n{verdict}")
        # Plotly would offer a button that uploads the figure, with the firmware's lines in it.
        config = {"displaylogo": False, "showSendToCloud": False}
        plot = figure | {"config": config}
        return {"application/vnd.plotly.v1+json": plot, "image/png": self._repr_png_(_NOTEBOOK_DPI)}

    def __repr__(self) -> str:
        return f"<TVLA of {self.subject}. {self.verdict} Largest |t| {self.max_t:.4g}>"
