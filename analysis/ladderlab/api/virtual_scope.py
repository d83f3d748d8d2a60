"""A ChipWhisperer for those who have none."""

from __future__ import annotations

from numbers import Integral, Real
from typing import TYPE_CHECKING

from ladderlab.api._arguments import choose_firmware
from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import InputError
from ladderlab.rigs.chipwhisperer.models import MODELS
from ladderlab.rigs.virtual.scope import VirtualScope

if TYPE_CHECKING:
    from ladderlab.firmware.image import Firmware


def virtual_scope(
    target: str | None = None,
    variant: PathLike | None = None,
    *,
    validate: bool = False,
    firmware: Firmware | None = None,
    model: str = "Husky",
    noise: float = 1.0,
    seed: int | None = None,
) -> VirtualScope:
    """What `chipwhisperer.scope()` gives, but on a simulated board that already runs this firmware.

    Connect with `chipwhisperer.target(scope, chipwhisperer.targets.SimpleSerial2)`. `model` is Nano, Lite,
    Pro, Husky or HuskyPlus, and brings that scope's limits. `seed` makes the noise repeatable.
    """
    limits = {name.lower(): each for name, each in MODELS.items()}.get(str(model).strip().lower())
    if limits is None:
        raise InputError(f"unknown model {model!r}: choose from {', '.join(MODELS)}")
    if not (isinstance(noise, Real) and 0 <= float(noise) <= 1000):
        raise InputError(f"noise must be a number from 0 to 1,000, not {noise}")
    if seed is not None and not (isinstance(seed, Integral) and int(seed) >= 0):
        raise InputError(f"seed must be a whole number of 0 or more, not {seed}")
    return VirtualScope(choose_firmware(firmware, target, variant, validate), limits, float(noise), seed)
