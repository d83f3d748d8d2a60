"""A ChipWhisperer for those who have none."""

from ladderlab.campaign.choose import choose_firmware
from ladderlab.core.arguments import PathLike
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.virtual.scope import VirtualScope


def virtual_scope(
    target: PathLike | None = None,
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
    return VirtualScope(choose_firmware(locals()), model, noise, seed)
