"""`cw build`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ladderlab.api._arguments import PathLike

if TYPE_CHECKING:
    from ladderlab.firmware.image import Firmware

DEFAULT_TARGET = "stm32f4"
DEFAULT_VARIANT = "base"


def build(
    *,
    target: str = DEFAULT_TARGET,
    variant: PathLike = DEFAULT_VARIANT,
    validate: bool = False,
    field: str | None = None,
) -> Firmware:
    """Compile and link a variant (a name or a TOML file) for a target, or find it in the build cache.

    The result has the paths `.elf` and `.hex`, and is the `firmware` argument of the other functions.
    """
    from ladderlab.firmware.build import build_firmware
    from ladderlab.firmware.catalog import load_target, load_variant

    return build_firmware(
        load_target(target), load_variant(os.fspath(variant)), validate=validate, field=field
    )
