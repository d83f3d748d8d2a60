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
from ladderlab.core.plotting import COLOURS, Drawable, literal, new_figure
from ladderlab.core.schema import Document, Hidden
from ladderlab.report.cell import Cell
from ladderlab.report.matrix import by_target, differences, models_of
from ladderlab.report.rows import Row

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MARKERS = "osD^vP<>"


@dataclass(frozen=True)
class Evaluation(Document, Drawable):
    """What `ladderlab.evaluate` found. It draws the cost of each row against what the row withstood."""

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

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "version": __version__,
            "assessments": list(dict.fromkeys(cell.assessment for cell in self.cells)),
            "cells": [cell.to_json() for cell in self.cells],
        }

    def figure(self) -> Figure:
        from matplotlib.ticker import MaxNLocator

        table = by_target(self.cells)
        across = min(len(table), 2)
        down = -(-len(table) // across)
        figure, panels = new_figure(
            "Cost against protection",
            self.origin,
            models=self.models,
            rows=down,
            columns=across,
            size=(10, 1 + 3.2 * down),
        )
        variants = list(dict.fromkeys(row.variant for row in self._rows))
        marks = {}
        for axes, (target, rows) in zip(panels, table.items(), strict=False):
            reach = 10.0
            for row, found in rows.items():
                if (overhead := found["overhead"].value) is None:
                    continue
                withstood = sum(cell.verdict in ("nothing found", "refused") for cell in found.values())
                index = variants.index(row.variant)
                colour, marker = COLOURS[index % len(COLOURS)], _MARKERS[index % len(_MARKERS)]
                face = "none" if row.validate else colour
                (marks[row.label],) = axes.plot(
                    overhead, withstood, marker, color=colour, mfc=face, ms=9, mew=2
                )
                reach = max(reach, overhead)
            judged = sum(column.group != "Cost" for column in self._columns)
            axes.set_xscale("symlog", linthresh=10)
            axes.set_xticks([0, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000])
            axes.set_xlim(min(-1, axes.get_xlim()[0]), 1.5 * reach)
            axes.set(
                ylim=(-0.6, judged + 0.4),
                xlabel="cycles above base",
                ylabel=f"withstood, of {judged} assessments",
            )
            axes.set_title(literal(target), loc="left", fontsize=10)
            axes.xaxis.set_major_formatter("{x:+,.0f}%")
            axes.minorticks_off()
            axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        for axes in panels[len(table) :]:
            axes.set_visible(False)
        labels = [literal(label) for label in marks]
        figure.legend(list(marks.values()), labels, loc="outside right center", frameon=False, fontsize=9)
        return figure
