"""Builds the firmware that the options name."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ladderlab.api.build import build
from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import BuildError
from ladderlab.core.progress import Progress
from ladderlab.firmware.catalog import load_target, variant_names
from ladderlab.firmware.image import Firmware
from ladderlab.report.matrix import Row

BOARDS = ("stm32f4", "stm32f0", "xmega", "msp430")

_QUICK = (("base", False), ("rand", False), ("rand", True))
_ALSO_VALIDATED = ("base", "rand")


def row_of(firmware: Firmware) -> Row:
    return Row(
        firmware.target.name, firmware.variant.name, firmware.validate, firmware, tuple(firmware.flags)
    )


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
    targets: Sequence[str],
    variants: Sequence[PathLike],
    own: Sequence[Firmware],
    *,
    validate: bool,
    quick: bool,
    progress: Progress,
) -> list[Row]:
    """One of our own variants that does not fit a kit's chip gets a row that says so."""
    if variants:
        wanted = [
            (os.fspath(name), checked) for name in variants for checked in (False, True)[: 1 + validate]
        ]
    elif quick and not validate:
        wanted = list(_QUICK)
    else:
        names = _ALSO_VALIDATED if quick else variant_names()
        wanted = [
            (name, checked)
            for name in names
            for checked in (False, True)[: 1 + (validate or name in _ALSO_VALIDATED)]
        ]
    rows: list[Row] = []
    for target in [load_target(name).name for name in targets]:
        for name, checked in wanted:
            progress("Building", len(rows), len(targets) * len(wanted))
            try:
                rows.append(row_of(build(target=target, variant=name, validate=checked)))
            except BuildError as error:
                if variants or target in BOARDS:
                    raise
                rows.append(Row(target, name, checked, problem=str(error)))
    return distinct(rows + [row_of(firmware) for firmware in own])
