"""The rows of the matrix: the firmware that the options name."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from ladderlab.campaign.choose import built
from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import BuildError
from ladderlab.core.operation import Operation
from ladderlab.core.progress import Progress
from ladderlab.core.schema import Document, Hidden
from ladderlab.firmware.catalog import load_target, variant_names
from ladderlab.firmware.cores import main_targets
from ladderlab.firmware.documents import Described
from ladderlab.firmware.image import Firmware, label_text
from ladderlab.firmware.recipe import Recipe
from ladderlab.operations.catalog import load_operation

IMPORTED = "imported"
"""The target of a row that has only imported traces."""

_QUICK = (("base", False), ("rand", False), ("rand", True))
_QUICK_VARIANTS = ("base", "rand")
_ALSO_VALIDATED = (*_QUICK_VARIANTS, "lean", "hardened")


@dataclass(frozen=True)
class Row(Document):
    """A firmware under test."""

    target: str
    variant: str
    validate: bool = False
    firmware: Described | None = field(default=None, compare=False)
    problem: Hidden[str] = field(default="", compare=False)
    """Why it has no firmware, if it is not an import."""

    @property
    def flags(self) -> tuple[str, ...]:
        """What names its firmware on the command line."""
        return tuple(self.firmware.flags) if self.firmware else ()

    @property
    def label(self) -> str:
        return label_text(self.variant, self.validate)


def row_of(firmware: Firmware) -> Row:
    return Row(firmware.target.name, firmware.variant.name, firmware.validate, firmware)


def operations_of(rows: Iterable[Row]) -> list[Operation]:
    """What the rows compute. Imports alone are taken to be of the default curve."""
    return [row.firmware.operation for row in rows if row.firmware] or [load_operation(None)]


def row_names(rows: Iterable[Row]) -> dict[Row, str]:
    """A name for each row that is safe in a path and in a link, whatever the user called its variant.

    An unfinished report finds its cells again by these names.
    """
    words = ((row, f"{row.target} {row.variant} {'validation' if row.validate else ''}") for row in rows)
    return {
        row: f"{number}-" + re.sub(r"[^A-Za-z0-9]+", "-", text)[:48].strip("-")
        for number, (row, text) in enumerate(words, 1)
    }


def own_first(rows: Iterable[Row]) -> list[Row]:
    """The rows in the order in which they are assessed and shown. Outside code is what the user waits for."""
    return sorted(rows, key=lambda row: not (row.firmware and row.firmware.own))


def distinct(rows: Sequence[Row]) -> list[Row]:
    """Each image once, with its hash added to a name that another image has too."""
    unique = list({(row, row.firmware and row.firmware.build_hash): row for row in rows}.values())
    uses = Counter(unique)
    return [
        replace(row, variant=f"{row.variant} ({row.firmware.build_hash[:8]})")
        if uses[row] > 1 and row.firmware
        else row
        for row in unique
    ]


def choose_rows(
    targets: Sequence[PathLike],
    operation: Operation,
    variants: Sequence[PathLike],
    own: Sequence[Firmware],
    *,
    validate: bool,
    quick: bool,
    progress: Progress,
) -> list[Row]:
    """The variants on each target, then `own`.

    One of our variants that does not fit a chip gets a row that says so.
    """
    if quick and not (variants or validate):
        wanted = list(_QUICK)
    else:
        names = [os.fspath(name) for name in variants] or (
            _QUICK_VARIANTS if quick else variant_names(operation)
        )
        also = names if validate else () if variants else _ALSO_VALIDATED
        wanted = [
            (name, checked) for name in names for checked in (False, True) if not checked or name in also
        ]
    rows: list[Row] = []
    for target in map(load_target, targets):
        for name, checked in wanted:
            progress("Building", len(rows), len(targets) * len(wanted))
            try:
                recipe = Recipe(target=target, curve=operation.name, variant=name, validate=checked)
                rows.append(row_of(built(recipe)))
            except BuildError as error:
                if variants or target.name in main_targets():
                    raise
                rows.append(Row(target.name, name, checked, problem=str(error)))
    return distinct(rows + [row_of(firmware) for firmware in own])
