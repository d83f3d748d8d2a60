"""What the cells of one row add up to: which attacks took its key, and what held."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ladderlab.assessments.assessment import Assessment
from ladderlab.assessments.fault_attacks.assessment import FaultAttack
from ladderlab.assessments.review import KeyUse
from ladderlab.report.cell import Cell
from ladderlab.report.matrix import by_target
from ladderlab.report.rows import Row

State = Literal["key", "leaks", "waived", "inconclusive", "partly", "not run", "left out", "held"]
"""How one assessment ended. It is `partly` where nothing was found in less than the whole."""


def is_attack(assessment: Assessment) -> bool:
    """Whether it goes for the key. The others only look for leaks."""
    return assessment.group == "Attacks" or isinstance(assessment, FaultAttack)


def state_of(cell: Cell | None) -> State:
    if cell is None:
        return "left out"
    if cell.verdict == "key recovered":
        return "key"
    if cell.verdict == "leaks":
        return "waived" if cell.standing == "waived" and cell.complete else "leaks"
    if cell.verdict in ("nothing found", "refused"):
        return "held" if cell.complete and cell.standing == "passes" else "partly"
    return "not run" if cell.verdict == "not run" else "inconclusive"


def effort_of(cell: Cell) -> str:
    """A cell that release 0.1.0 left in an unfinished report has its effort only in its words."""
    older = re.search(r"(?:from|nothing found in) ([\d,]+ \w+)", f"{cell.text} {cell.detail}")
    return cell.effort or (older[1] if older else "")


def runs_of(cell: Cell) -> int:
    """How many runs of the victim its effort stands for. Every trace, query or fault is one."""
    number = re.match(r"[\d,]+", effort_of(cell))
    return max(int(number[0].replace(",", "")), 1) if number else 1


@dataclass(frozen=True)
class Scorecard:
    row: Row
    cells: Mapping[str, Cell]
    expected: Sequence[Assessment]
    """Every assessment that a full report would have judged it by."""

    @property
    def cycles(self) -> float | None:
        return self.cells["cycles"].value if "cycles" in self.cells else None

    @property
    def overhead(self) -> float | None:
        return self.cells["overhead"].value if "overhead" in self.cells else None

    @property
    def attacks(self) -> list[Assessment]:
        return list(filter(is_attack, self.expected))

    def state(self, assessment: Assessment) -> State:
        return state_of(self.cells.get(assessment.name))

    def having(self, *states: State, among: Iterable[Assessment] | None = None) -> list[Assessment]:
        return [each for each in (self.expected if among is None else among) if self.state(each) in states]

    def concerning(self, use: KeyUse) -> list[Assessment]:
        """What needs many runs of one key spares an ephemeral key, unless it took the key from one."""
        return [
            each
            for each in self.expected
            if use == "static"
            or not each.needs_static_key
            or (self.state(each) == "key" and runs_of(self.cells[each.name]) == 1)
        ]

    def held(self, use: KeyUse) -> bool:
        """Whether every assessment for this use covered the whole, and found at most waived leaks."""
        concerning = self.concerning(use)
        return bool(concerning) and self.having("held", "waived", among=concerning) == concerning

    def cut_short(self, among: Iterable[Assessment] | None = None) -> list[Assessment]:
        """The attacks that succeeded on a part of the ladder, and were not given the rest."""
        leaking = self.having("leaks", among=among)
        return [each for each in leaking if is_attack(each) and not self.cells[each.name].complete]

    def kept_key(self, use: KeyUse) -> bool:
        """Whether an attack ran to its end without the key, and none took it or was on its way there."""
        among = self.concerning(use)
        has_run = self.having("held", "waived", "leaks", among=filter(is_attack, among))
        return bool(has_run) and not (self.having("key", among=among) or self.cut_short(among))

    def breaks(self) -> dict[str, list[Assessment]]:
        """The attacks that took the key by their effort, the cheapest first."""
        found: dict[str, list[Assessment]] = {}
        for each in sorted(self.having("key"), key=lambda each: runs_of(self.cells[each.name])):
            found.setdefault(effort_of(self.cells[each.name]), []).append(each)
        return found


def scorecards(
    cells: Iterable[Cell], rows: Iterable[Row], expected: Sequence[Assessment]
) -> dict[str, list[Scorecard]]:
    """Those of each target. `rows` have the firmware, which the cells lack."""
    described = {row: row for row in rows}
    return {
        target: [Scorecard(described.get(row, row), found, expected) for row, found in table.items()]
        for target, table in by_target(cells).items()
    }
