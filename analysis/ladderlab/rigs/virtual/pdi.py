"""The XMEGA programmer in a scope's microcontroller, with the chip's side of PDI."""

from __future__ import annotations

import struct

from ladderlab.rigs.virtual.connector import Connector

_ENTER, _LEAVE, _ERASE, _WRITE, _READ, _STATUS, _SET_BUFFER = 1, 2, 3, 4, 5, 0x20, 0x22
_FLASH, _SIGNATURE = 0x0800000, 0x1000090


class Pdi:
    """A request's value holds the command in its low byte, and a place in the buffer in its high byte."""

    def __init__(self, connector: Connector) -> None:
        self._connector, self._board = connector, connector.board
        self._buffer, self._status = bytearray(256), bytes(3)

    def write(self, value: int, data: bytes) -> None:
        at, command = divmod(value, 256)
        is_xmega = self._board.target.chipwhisperer.get("programmer") == "xmega"
        has_failed = not is_xmega and command in (_ENTER, _ERASE, _WRITE, _READ)
        self._status = bytes([command, has_failed, has_failed])
        if command == _ENTER:
            # PDIC carries the clock of PDI, which holds an XMEGA in reset.
            self._connector.drive(pdic=True)
            self._connector.drive(pdic=False)
        elif command == _LEAVE:
            self._connector.drive(pdic=None)
        elif command == _SET_BUFFER:
            self._buffer[at : at + len(data)] = data
        elif is_xmega:
            self._access(command, data)

    def read(self, value: int, size: int) -> bytes:
        at, command = divmod(value, 256)
        return self._status if command == _STATUS else bytes(self._buffer[at:])

    def _access(self, command: int, data: bytes) -> None:
        if command == _ERASE:
            self._board.erase()
        elif command == _WRITE:
            address, size = struct.unpack("<2xIH", data)
            self._board.write_flash(address - _FLASH, bytes(self._buffer[:size]))
        elif command == _READ:
            address, size = struct.unpack("<xIH", data)
            if address == _SIGNATURE:
                self._buffer[:3] = self._board.target.chipwhisperer["chip_id"].to_bytes(3, "big")
            else:
                self._buffer[:size] = self._board.read_flash(address - _FLASH, size)
