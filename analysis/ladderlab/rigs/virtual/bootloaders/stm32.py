"""The commands of an STM32's ROM bootloader that ChipWhisperer's programmer uses."""

from __future__ import annotations

from ladderlab.rigs.virtual.bootloaders.base import Bootloader, Dialogue, Levels, Line

_ACK, _NACK = b"\x79", b"\x1f"
_SYNC, _GET, _GET_ID, _READ, _WRITE, _ERASE = 0x7F, 0x00, 0x02, 0x11, 0x31, 0x44


class Stm32Bootloader(Bootloader):
    """BOOT0 is on PDIC. The bootloader finds the baud rate by itself."""

    def is_entered(self, levels: Levels) -> bool:
        return levels["pdic"] is True

    def understands(self, line: Line) -> bool:
        return line.parity == "even"

    def _serve(self) -> Dialogue:
        while (yield 1)[0] != _SYNC:
            pass
        self._sent += _ACK
        while True:
            command, complement = yield 2
            if command ^ complement != 0xFF or command not in (_GET, _GET_ID, _READ, _WRITE, _ERASE):
                self._sent += _NACK
                continue
            self._sent += _ACK
            if command == _GET:
                self._sent += bytes([5, 0x31, _GET, _GET_ID, _READ, _WRITE, _ERASE]) + _ACK
            elif command == _GET_ID:
                self._sent += b"\1" + self._board.target.chipwhisperer["chip_id"].to_bytes(2, "big") + _ACK
            elif command == _ERASE:
                yield 3
                self._board.erase()
                self._sent += _ACK
            else:
                address = int.from_bytes((yield 5)[:4], "big")
                self._sent += _ACK
                size = (yield 1)[0] + 1
                if command == _READ:
                    yield 1
                    self._sent += _ACK + self._board.read_flash(address, size)
                else:
                    self._board.write_flash(address, (yield size + 1)[:-1])
                    self._sent += _ACK
