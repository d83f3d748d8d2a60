"""Flashing as a job of its own. A rig flashes its board by itself when that is needed."""

from dataclasses import dataclass
from typing import Any

from ladderlab.firmware.image import Firmware
from ladderlab.rigs.chipwhisperer.station import Station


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


def flash_board(firmware: Firmware, serial: str | None) -> FlashResult:
    """Write `firmware` to the attached board, even if the board already reports this build."""
    with Station(serial) as station:
        station.install(firmware, force=True)
    return FlashResult(firmware, station.scope.model.name, station.scope.device.serial)
