"""The ways into a virtual board's flash, so that ChipWhisperer's programmers work on it."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

from intelhex import IntelHex

from ladderlab.rigs.virtual.board import Board

_ACK, _NACK = b"\x79", b"\x1f"
_SYNC, _GET, _GET_ID, _READ, _WRITE, _ERASE = 0x7F, 0x00, 0x02, 0x11, 0x31, 0x44


class Bootloader:
    """The commands of an STM32's serial ROM bootloader that the programmer uses."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._received, self._sent = bytearray(), bytearray()
        self._session = self._serve()
        self._wanted = next(self._session)

    def exchange(self, data: bytes) -> bytes:
        self._received += data
        while len(self._received) >= self._wanted:
            taken, self._received = bytes(self._received[: self._wanted]), self._received[self._wanted :]
            self._wanted = self._session.send(taken)
        sent, self._sent = bytes(self._sent), bytearray()
        return sent

    def _serve(self) -> Generator[int, bytes, None]:
        """Answer commands for ever. Each `yield` asks for so many bytes."""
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


class Pdi:
    """This stands where the package keeps its XMEGA programmer, whose protocol runs inside a real scope."""

    def __init__(self, board: Board) -> None:
        self._board = board

    def find(self) -> tuple[bytearray, Any]:
        from chipwhisperer.hardware.naeusb.programmer_xmega import supported_xmega

        self.enablePDI(True)
        signature = bytearray(self._board.target.chipwhisperer["chip_id"].to_bytes(3, "big"))
        known: list[Any] = supported_xmega
        return signature, next((chip for chip in known if bytes(chip.signature) == signature), None)

    def enablePDI(self, status: bool) -> None:
        if self._board.target.chipwhisperer.get("programmer") == "xmega":
            (self._board.stop if status else self._board.start)()
        elif status:
            raise OSError("XMEGA Command 20 failed: err=1, timeout=1")

    def erase(self, memtype: str = "chip") -> None:
        self._board.erase()

    def program(self, filename: str, memtype: str = "flash", verify: bool = True) -> None:
        image = IntelHex(filename)
        self._board.write_flash(image.minaddr(), image.tobinstr())
