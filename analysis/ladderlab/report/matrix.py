"""Lays the cells out as a matrix, and finds the rows that were not tested alike."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from ladderlab.assessments.assessment import all_assessments
from ladderlab.firmware.leakage import CLASSIC
from ladderlab.firmware.power_model import split_reference
from ladderlab.report.cell import Cell
from ladderlab.report.rows import Row
from ladderlab.store.kept_model import unnamed_model

_T = TypeVar("_T")


def by_target(cells: Iterable[Cell]) -> dict[str, dict[Row, dict[str, Cell]]]:
    """The cells by their target, their row and their assessment."""
    table: dict[str, dict[Row, dict[str, Cell]]] = {}
    for cell in cells:
        table.setdefault(cell.target, {}).setdefault(cell.row, {})[cell.assessment] = cell
    return table


def side_by_side(rows: Sequence[_T], most: int) -> list[Sequence[_T]]:
    """The rows in as few groups of at most `most` as there can be, of about equal size."""
    size = -(-len(rows) // -(-len(rows) // most))
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def models_of(cells: Iterable[Cell]) -> list[str]:
    """The labels of the power models behind these cells."""
    return list(dict.fromkeys(model for cell in cells if cell.covered for model in cell.covered.models))


def _setting(cell: Cell, name: str) -> str:
    """Release 0.1.0 names no power model, and its `classic` is the same as the one that has a hash."""
    if name == "model" and (unnamed := unnamed_model(cell.origin)):
        reference = str(cell.settings.get(name, unnamed))
        return CLASSIC if split_reference(reference)[0] == CLASSIC else reference
    return str(cell.settings.get(name, "not set"))


def differences(cells: Iterable[Cell]) -> list[str]:
    """A sentence for each setting in which the rows of one target differ."""
    titles = {column.name: column.title for column in all_assessments()}
    groups: dict[tuple[str, str], list[Cell]] = defaultdict(list)
    for cell in cells:
        if cell.settings:
            groups[cell.target, cell.assessment].append(cell)
    affected: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for (target, assessment), group in groups.items():
        for name in dict.fromkeys(name for cell in group for name in cell.settings):
            users: dict[str, list[str]] = defaultdict(list)
            for cell in group:
                users[_setting(cell, name)].append(cell.row.label)
            if len(users) > 1:
                values = "; ".join(f"{value} for {', '.join(labels)}" for value, labels in users.items())
                affected[target, name, values].append(titles[assessment])
    return [
        f"{target}, {' / '.join(where)}: the rows differ in {name.replace('_', ' ')} ({values})."
        for (target, name, values), where in affected.items()
    ]
