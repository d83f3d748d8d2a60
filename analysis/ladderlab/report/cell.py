"""One cell of the matrix: a `Result` in the form that is kept on disk and shown."""

from __future__ import annotations

import base64
import io
import re
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import computed_field

from ladderlab.assessments.control import TWIN_WORDS
from ladderlab.assessments.result import NOTHING, WHOLE_RUN, Coverage, Outcome, Result
from ladderlab.assessments.review import Reviewed, SourceFinding, Standing
from ladderlab.assessments.tvla.result import TvlaResult
from ladderlab.assessments.tvla.zoom import Zoom
from ladderlab.core.plotting import Drawable
from ladderlab.core.schema import Document
from ladderlab.core.wording import sentences
from ladderlab.report.rows import Row

_MOST_LINES = 12
_PALETTE = 128


@dataclass(frozen=True)
class Cell(Document):
    """One assessment of one firmware."""

    target: str
    variant: str
    validate: bool
    assessment: str
    verdict: Outcome
    """The same word as `outcome`. It is `counted` for cycles and overhead."""
    text: str
    """What the matrix shows."""
    detail: str = ""
    """A few more words for the matrix."""
    reason: str = ""
    value: int | float | None = None
    """Cycles, or the overhead in percent."""
    origin: str | None = None
    control: str = ""
    """What the control run found, if one was needed."""
    lines: tuple[tuple[str, str], ...] = ()
    """Places in the source, each with what was found there."""
    command: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    """What must be equal for two rows to be compared."""
    plots: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    """Each plot's caption, and its PNG in Base64."""
    seconds: float = 0.0
    covered: Coverage | None = None
    """What was looked at. Only a cell that release 0.1.0 left in an unfinished report lacks this."""
    figures: dict[str, Any] = field(default_factory=dict, repr=False)
    """For a cost, the row of `cw bench`."""
    standing: Standing | None = None
    """What it means for the exit status. A cell that release 0.1.0 left in an unfinished report has none."""
    effort: str = ""
    """How much was looked at, such as "2,000 traces". For a key, it is what the attack used."""
    complete: bool = False
    """Whether the assessment had all of the run or of the ladder. An attack may have given up sooner."""
    zooms: tuple[Zoom | None, ...] = field(default=(), repr=False)
    """For each of `plots` that is a t-trace, the form of it that can be zoomed."""

    @computed_field
    @property
    def outcome(self) -> Outcome:
        return self.verdict

    @property
    def short_detail(self) -> str:
        """`detail`, unless it only names the window, which the matrix then gives with the scope."""
        shows_scope = self.verdict in ("nothing found", "inconclusive")
        return "" if shows_scope and self.covered and self.detail == self.covered.window else self.detail

    @property
    def notes(self) -> list[str]:
        """What a matrix says under the outcome. A "no" gives its effort and the part that it covered."""
        notes = [self.text.removeprefix("nothing found ")] if self.verdict == "nothing found" else []
        notes.append(self.short_detail)
        is_no = self.verdict in ("nothing found", "inconclusive", "refused")
        if is_no and self.covered and self.covered != NOTHING:
            notes.append(re.split(r", pooled,|: ", self.covered.window)[0])
        if self.standing in ("waived", "listed"):
            notes.append(self.standing)
        return list(dict.fromkeys(filter(None, notes)))

    @property
    def scope(self) -> str:
        """What a matrix says, under the outcome, of all that the cell covered."""
        is_judged = self.covered and self.verdict not in ("counted", "refused", "not run")
        return self.covered.phrase[1:-1] if self.covered and is_judged else ""

    @property
    def row(self) -> Row:
        return Row(self.target, self.variant, self.validate)

    def to_json(self) -> dict[str, Any]:
        bare = Document.to_json(replace(self, plots=(), zooms=()))
        return {name: value for name, value in bare.items() if name not in ("plots", "zooms")}


def cell_of(row: Row, reviewed: Reviewed, seconds: float) -> Cell:
    result = reviewed.result
    outcome, setup = result.outcome, result.setup
    texts = {"counted": result.effort, "nothing found": f"nothing found in {result.effort}"}
    return Cell(
        row.target,
        row.variant,
        row.validate,
        reviewed.assessment.name,
        outcome,
        texts.get(outcome, outcome),
        result.detail,
        result.reason,
        result.value,
        None if outcome == "not run" else setup.origin,
        control_text(result),
        tuple((str(each.place), _found_there(each)) for each in reviewed.findings[:_MOST_LINES]),
        result.command,
        _settings(result),
        tuple((caption, png(drawable)) for caption, drawable in result.plots),
        round(seconds, 1),
        result.covered,
        dict(result.figures),
        reviewed.standing,
        result.effort,
        _is_complete(reviewed),
        tuple(plot._zoom() if isinstance(plot, TvlaResult) else None for _, plot in result.plots),
    )


def _is_complete(reviewed: Reviewed) -> bool:
    result, setup = reviewed.result, reviewed.result.setup
    if result.covered.window == WHOLE_RUN or (result.outcome == "refused" and result.covered == NOTHING):
        return True
    if reviewed.assessment.wants_whole_run or result.outcome in ("not run", "counted"):
        return False
    if reviewed.assessment.group == "Faults":
        # A quick fault attack has a limit on its runs, and a campaign may keep to one call.
        return setup.traces is None and not setup.during
    # An attack's window ends where it gave up. A test's goes on to say what it left out of each step.
    limit = result.covered.window.removeprefix(str(setup.window))
    has_all = reviewed.assessment.group == "Attacks" or not limit or limit.startswith(", pooled,")
    return (setup.spans_ladder or setup.spans_run) and has_all


def _found_there(finding: SourceFinding) -> str:
    instruction = finding.instruction and f"at {finding.address:#x}, {finding.instruction}"
    excuse = finding.harmless or (finding.waived and f"waived: {finding.waived}")
    return "; ".join(filter(None, [finding.text, instruction, finding.explanation, excuse]))


def control_text(result: Result) -> str:
    """What the result's control found, if it needed one."""
    if (control := result.control) is None:
        return ""
    if result.twin == "itself":
        return control.reason
    twin = TWIN_WORDS.get(result.twin) or f"On {control.setup.image.subject}"
    return sentences(f"{twin}: {control.finding or 'no leak showed'}.", control.reason)


def _settings(result: Result) -> dict[str, Any]:
    setup = result.setup
    if setup.samples is None:
        return {}
    window = "all" if setup.spans_ladder or setup.spans_run or setup.window is None else str(setup.window)
    # A longer ladder is stitched from more runs, at the same settings.
    stitched = {"stitched": True} if setup.stitched else {}
    model = {"model": setup.rig.model.reference} if setup.rig and setup.rig.model else {}
    settings = {**setup.reported, **model, **stitched}
    return {"origin": setup.origin, "traces": setup.traces, "window": window, **settings}


def png(drawable: Drawable) -> str:
    """The plot as a PNG in Base64. A palette makes it a third of the size."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    # `savefig` would draw the figure twice.
    pixels, size = FigureCanvasAgg(drawable.figure()).print_to_buffer()
    image, small = Image.frombytes("RGBA", size, pixels).convert("RGB"), io.BytesIO()
    image.quantize(_PALETTE, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(small, "png")
    return base64.b64encode(small.getvalue()).decode()
