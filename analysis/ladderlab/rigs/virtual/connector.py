"""The 20-pin connector: what the scope's pins and serial port do to the board."""

from __future__ import annotations

from ladderlab.rigs.virtual.board import Board
from ladderlab.rigs.virtual.bootloaders import BOOTLOADERS
from ladderlab.rigs.virtual.bootloaders.base import Bootloader, Levels, Line

_CYCLES_FOR_EACH_BIT = 32
_BAUD_ERROR = 0.03


class Connector:
    """The chip is in reset, in its bootloader, or runs what is in its flash."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self.levels: Levels = dict.fromkeys(("nrst", "pdic", "pdid"))
        self.line = Line(115_200, "none")
        self.is_in_bootloader = False
        self._is_held = False
        programmer = board.target.chipwhisperer.get("programmer")
        self._reset_pin = "pdic" if programmer == "xmega" else "nrst"
        self._bootloader: Bootloader | None = None
        if programmer in BOOTLOADERS:
            self._bootloader = BOOTLOADERS[programmer](board)

    def drive(self, **levels: bool | None) -> None:
        """Set the levels of these pins. None lets go of one."""
        self.levels = self.levels | levels
        if self._bootloader is not None:
            self._bootloader.watch(self.levels)
        was_held, self._is_held = self._is_held, self.levels[self._reset_pin] is False
        if self._is_held:
            self.board.stop()
            self.is_in_bootloader = False
        elif was_held and self._bootloader is not None and self._bootloader.is_entered(self.levels):
            self._bootloader.start()
            self.is_in_bootloader = True
        elif was_held:
            self.board.start()

    def to_bootloader(self, data: bytes) -> bytes:
        assert self._bootloader is not None
        return self._bootloader.exchange(data, self.line)

    def suits_firmware(self, clock_hz: float) -> bool:
        """Whether the firmware, on this clock, understands the serial port."""
        error = abs(self.line.baud * _CYCLES_FOR_EACH_BIT - clock_hz)
        return self.line.parity == "none" and error <= _BAUD_ERROR * clock_hz
