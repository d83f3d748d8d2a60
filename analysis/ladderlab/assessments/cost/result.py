"""What `ladderlab.bench` gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import computed_field

from ladderlab.assessments.cost.chart import draw
from ladderlab.assessments.cost.rows import CostTable
from ladderlab.assessments.cost.tables import as_csv, as_markdown
from ladderlab.assessments.result import WHOLE_RUN, Coverage, Outcome
from ladderlab.core.plotting import Drawable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class BenchResult(CostTable, Drawable):
    """What `cw bench` prints. `operations` is empty unless they were asked for."""

    @computed_field
    @property
    def outcome(self) -> Outcome:
        """A cost is neither good nor bad, so this is always "counted"."""
        return "counted"

    @computed_field
    @property
    def covered(self) -> Coverage:
        return Coverage(WHOLE_RUN, smallest_effect=1, effect_unit="cycles")

    def to_csv(self) -> str:
        """One line for each row and each operation. Numbers are plain, and what is unknown is empty."""
        return as_csv(self)

    def to_markdown(self) -> str:
        """The tables that `cw bench` prints."""
        return as_markdown(self)

    def figure(self) -> Figure:
        return draw(self)
