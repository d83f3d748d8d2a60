"""Arguments that several public functions share."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ladderlab.core.errors import InputError

if TYPE_CHECKING:
    from ladderlab.firmware.image import Firmware

Progress = Callable[[str, int, int], None]
"""Called with a label, how much is done and how much there is."""

PathLike = str | os.PathLike[str]


def no_progress(label: str, done: int, total: int) -> None:
    """The `Progress` of a caller who gave none."""


def given(**options: object) -> dict[str, Any]:
    """The options that are not None."""
    return {name: value for name, value in options.items() if value is not None}


def choose_firmware(
    firmware: Firmware | None,
    target: str | None,
    variant: PathLike | None,
    validate: bool,
    scope: str = "sim",
    serial: str | None = None,
) -> Firmware:
    """`firmware`, or the one that the shortcuts name. On a scope, the default target is the attached one."""
    from ladderlab.api.build import DEFAULT_TARGET, DEFAULT_VARIANT, build
    from ladderlab.rigs import attached_target

    if firmware is None:
        return build(
            target=(attached_target(scope, serial) or DEFAULT_TARGET) if target is None else target,
            variant=DEFAULT_VARIANT if variant is None else variant,
            validate=validate,
        )
    if target is not None or variant is not None or validate:
        raise InputError("give either firmware, or target, variant and validate, not both")
    if isinstance(firmware, str | os.PathLike):
        raise InputError(f"firmware must come from ladderlab.build(); for a name, write variant={firmware!r}")
    return firmware
