"""The rows, columns and cells of the matrix."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ladderlab.attacks import attack_names

if TYPE_CHECKING:
    from ladderlab.firmware.image import Firmware

Verdict = Literal["key recovered", "leaks", "nothing found", "inconclusive", "refused", "not run", "counted"]

TVLA_INPUTS = {"tvla-point": "fixed-vs-random-point", "tvla-key": "fixed-vs-random-key"}

# Those that need the point come first. An attack that is not listed goes last.
_ATTACK_ORDER = ("cpa", "template", "correlation", "horizontal", "collision", "low-order")


class Column(NamedTuple):
    name: str
    title: str
    group: Literal["Cost", "Tests", "Attacks", "Faults"]


def columns() -> list[Column]:
    attacks = dict.fromkeys([*_ATTACK_ORDER, *attack_names()])
    return [
        Column("cycles", "Cycles", "Cost"),
        Column("overhead", "Overhead", "Cost"),
        Column("timing", "Timing", "Tests"),
        Column("tvla-point", "TVLA, point", "Tests"),
        Column("tvla-key", "TVLA, key", "Tests"),
        *(Column(name, "CPA" if name == "cpa" else name.capitalize(), "Attacks") for name in attacks),
        Column("fault", "Faults", "Faults"),
    ]


@dataclass(frozen=True)
class Row:
    """A firmware under test."""

    target: str
    variant: str
    validate: bool = False
    firmware: Firmware | None = field(default=None, compare=False)
    flags: tuple[str, ...] = field(default=(), compare=False)
    """What names it on the command line."""
    problem: str = field(default="", compare=False)
    """Why it has no firmware."""

    @property
    def label(self) -> str:
        return self.variant + " + validation" * self.validate

    def to_json(self) -> dict[str, Any]:
        described = self.firmware and self.firmware.describe()
        return {
            "target": self.target,
            "variant": self.variant,
            "validate": self.validate,
            "firmware": described,
        }


def row_names(rows: Iterable[Row]) -> dict[Row, str]:
    """A name for each row that is safe in a path and in a link, whatever the user called its variant."""
    return {
        row: f"{number}-" + re.sub(r"[^A-Za-z0-9]+", "-", f"{row.target} {row.label}")[:48].strip("-")
        for number, row in enumerate(rows, 1)
    }


@dataclass(frozen=True)
class Cell:
    """One assessment of one firmware."""

    target: str
    variant: str
    validate: bool
    assessment: str
    verdict: Verdict
    """`counted` for cycles and overhead."""
    text: str
    """What the matrix shows."""
    detail: str = ""
    """A few more words for the matrix."""
    reason: str = ""
    value: float | None = None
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
    """A caption, and a PNG in Base64."""
    seconds: float = 0.0

    @property
    def row(self) -> Row:
        return Row(self.target, self.variant, self.validate)

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "plots"}


def differences(cells: Iterable[Cell]) -> list[str]:
    """A sentence for each setting in which the rows of one target differ."""
    titles = {column.name: column.title for column in columns()}
    groups: dict[tuple[str, str], list[Cell]] = defaultdict(list)
    for cell in cells:
        if cell.settings:
            groups[cell.target, cell.assessment].append(cell)
    affected: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for (target, assessment), group in groups.items():
        for name in dict.fromkeys(name for cell in group for name in cell.settings):
            users: dict[str, list[str]] = defaultdict(list)
            for cell in group:
                users[str(cell.settings.get(name, "not set"))].append(cell.row.label)
            if len(users) > 1:
                values = "; ".join(f"{value} for {', '.join(labels)}" for value, labels in users.items())
                affected[target, name, values].append(titles[assessment])
    return [
        f"{target}, {' / '.join(where)}: the rows differ in {name.replace('_', ' ')} ({values})."
        for (target, name, values), where in affected.items()
    ]
