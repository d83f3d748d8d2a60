"""`cw flash`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ladderlab.api._arguments import choose_firmware
from ladderlab.core.arguments import PathLike
from ladderlab.rigs import require_hardware, scope_of
from ladderlab.rigs.chipwhisperer.station import Station

if TYPE_CHECKING:
    from ladderlab.firmware.image import Firmware


@dataclass(frozen=True)
class FlashResult:
    """The board was written, and then reported this build."""

    firmware: Firmware
    scope: str
    serial: str

    def to_json(self) -> dict[str, Any]:
        return {
            "scope": self.scope,
            "serial": self.serial,
            "target": self.firmware.target.name,
            "variant": self.firmware.variant.name,
            "firmware": self.firmware.describe(),
        }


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
    with Station(serial) as station:
        station.install(chosen, force=True)
    return FlashResult(chosen, station.scope.model.name, station.scope.device.serial)
