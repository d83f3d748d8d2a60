"""Flashing as a job of its own. A rig flashes its board by itself when that is needed."""

from dataclasses import dataclass

from ladderlab.core.schema import Hidden
from ladderlab.firmware.documents import AboutFirmware
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.chipwhisperer.station import Station


@dataclass(frozen=True)
class FlashResult(AboutFirmware):
    """The board was written, and then reported this build."""

    firmware: Hidden[Firmware]
    scope: str
    serial: str

    @property
    def _firmware(self) -> Firmware:
        return self.firmware


def flash_board(firmware: Firmware, serial: str | None) -> FlashResult:
    """Write `firmware` to the attached board, even if the board already reports this build."""
    with Station(serial) as station:
        station.install(firmware, force=True)
    return FlashResult(firmware, station.scope.model.name, station.scope.device.serial)
