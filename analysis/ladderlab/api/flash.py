"""`cw flash`."""

from ladderlab.api._arguments import choose_firmware
from ladderlab.core.arguments import PathLike
from ladderlab.firmware.image import Firmware
from ladderlab.rigs import require_hardware, scope_of
from ladderlab.rigs.chipwhisperer.flash import FlashResult, flash_board


def flash(
    *,
    firmware: Firmware | None = None,
    target: str | None = None,
    variant: PathLike | None = None,
    validate: bool = False,
    scope: str = "auto",
    serial: str | None = None,
) -> FlashResult:
    """Write firmware to the attached board, whatever it runs now. Its chip's ID is checked first."""
    require_hardware(scope, "there is nothing to flash on the simulator")
    chosen = choose_firmware(firmware, target, variant, validate, "hardware", serial)
    scope_of(chosen, "hardware")
    return flash_board(chosen, serial)
