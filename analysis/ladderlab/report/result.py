"""A finished evaluation."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, computed_field

from ladderlab import __version__
from ladderlab.assessments.assessment import Assessment, all_assessments, judging_assessments
from ladderlab.assessments.review import Standing, unwaived_leaks
from ladderlab.core.plotting import Drawable
from ladderlab.core.schema import Document, Hidden
from ladderlab.report.cell import Cell
from ladderlab.report.chart import CostChart
from ladderlab.report.choice import concerning
from ladderlab.report.conclusion import Conclusion, conclude
from ladderlab.report.matrix import differences, models_of
from ladderlab.report.rows import Row, operations_of
from ladderlab.report.scorecard import Scorecard, scorecards

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Evaluation(Document, Drawable):
    """What `ladderlab.evaluate` found. It draws each row's cost against the effort of taking its key."""

    report: Path
    """The page. report.json is beside it."""
    _rows: Annotated[tuple[Row, ...], Field(serialization_alias="rows")] = field(repr=False)
    cells: Hidden[tuple[Cell, ...]] = field(repr=False)
    settings: dict[str, Any] = field(repr=False)
    resumed_cells: int = field(repr=False)
    """How many cells were finished by an earlier attempt at this run."""

    @computed_field
    @property
    def origin(self) -> str:
        """The origin of the traces."""
        traced = [cell for cell in self.cells if cell.settings] or self.cells
        return " and ".join(dict.fromkeys(cell.origin for cell in traced if cell.origin)) or "simulated"

    @computed_field
    @property
    def models(self) -> list[str]:
        """The power models behind the simulated traces."""
        return models_of(self.cells)

    @computed_field
    @property
    def warnings(self) -> list[str]:
        """The settings in which rows differ, so that they cannot be compared as equals."""
        return differences(self.cells)

    @computed_field
    @property
    def unwaived_leaks(self) -> bool | None:
        """True if any row fails, and None if any is inconclusive, by the rules of `ladderlab.check`."""
        standings: dict[Row, list[Standing]] = defaultdict(list)
        judging = {each.name for each in judging_assessments()}
        for cell in self.cells:
            if cell.assessment in judging:
                found_something = cell.verdict in ("leaks", "key recovered")
                standings[cell.row].append(cell.standing or ("fails" if found_something else "inconclusive"))
        return min(map(unwaived_leaks, standings.values()), key=(True, None, False).index, default=None)

    @computed_field
    @property
    def conclusion(self) -> Conclusion:
        """What each row costs and stops, what breaks it, and the cheapest row that held, in sentences."""
        return conclude(self._scorecards, quick=bool(self.settings.get("quick")))

    @property
    def subject(self) -> str:
        """The curve of the firmware, for a title. Imports alone name none."""
        titles = dict.fromkeys(
            row.firmware.operation.title for row in self._rows if row.firmware and row.firmware.curve
        )
        return " and ".join(titles) or "Side-channel"

    @property
    def _columns(self) -> list[Assessment]:
        names = {cell.assessment for cell in self.cells}
        return [each for each in all_assessments() if each.name in names]

    @property
    def _scorecards(self) -> dict[str, list[Scorecard]]:
        named = [cell.assessment for cell in self.cells]
        expected = concerning(judging_assessments(), operations_of(self._rows), named)
        return scorecards(self.cells, self._rows, expected)

    @property
    def _chart(self) -> CostChart:
        return CostChart(self._scorecards, self.origin, self.models)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "version": __version__,
            "assessments": list(dict.fromkeys(cell.assessment for cell in self.cells)),
            "cells": [cell.to_json() for cell in self.cells],
        }

    def figure(self) -> Figure:
        return self._chart.figure()
