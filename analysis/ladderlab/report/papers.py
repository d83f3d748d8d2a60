"""Sets the costs that a report has counted beside the published ones."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ladderlab.assessments.cost.published import Published, published_builds
from ladderlab.operations.catalog import DEFAULT_OPERATION
from ladderlab.report.cell import Cell


class Comparison(NamedTuple):
    variant: str
    theirs: Published
    ours: dict[str, Any] | None
    """The row of `cw bench` for the same build, if the report has it."""


def beside_papers(cells: Sequence[Cell]) -> dict[str, list[Comparison]]:
    """For each target of the report that a paper has measured, every build of that paper."""
    counted = {
        (cell.target, *(cell.figures.get(name) for name in ("variant", "field", "timing"))): cell.figures
        for cell in cells
        if cell.figures.get("published")
    }
    curves = {
        cell.target: cell.figures.get("curve", DEFAULT_OPERATION.name)
        for cell in cells
        if "generator_cycles" in cell.figures
    }
    return {
        target: [
            Comparison(variant, theirs, counted.get((target, variant, field, timing)))
            for variant, field, timing, theirs in builds
        ]
        for target, curve in curves.items()
        if (builds := published_builds(curve, target))
    }
