"""`cw flash`."""

from ladderlab.campaign.setup import Setup
from ladderlab.core.arguments import PathLike
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.recipe import Recipe
from ladderlab.rigs.chipwhisperer.flash import FlashResult, flash_board
from ladderlab.rigs.scopes import require_hardware


def flash(
    *,
    firmware: Firmware | None = None,
    target: PathLike | None = None,
    curve: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
    scope: str = "auto",
    serial: str | None = None,
) -> FlashResult:
    """Write firmware to the attached board, whatever it runs now. A board without ours needs `target`."""
    # What no board can run is refused first, since attaching one would not help.
    if isinstance(firmware, Firmware):
        firmware.require_flashable()
    elif isinstance(firmware, Recipe) and firmware.settled().elf:
        firmware.build().require_flashable()
    require_hardware(scope, "there is nothing to flash on the simulator")
    return flash_board(Setup.choose({**locals(), "scope": "hardware"}).image, serial)
