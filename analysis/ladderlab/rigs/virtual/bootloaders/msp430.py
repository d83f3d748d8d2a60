"""An MSP430FR5969's ROM bootloader. It shares no code with the programmer that is tested on it."""

from __future__ import annotations

from ladderlab.rigs.virtual.board import Board
from ladderlab.rigs.virtual.bootloaders.base import Bootloader, Dialogue, Levels, Line

_HEADER, _BUFFER = 0x80, 260
_ACK, _BAD_HEADER, _BAD_CRC, _EMPTY, _TOO_LONG = b"\x00", b"\x51", b"\x52", b"\x53", b"\x54"
_WRITE, _PASSWORD, _ERASE, _CRC, _READ = 0x10, 0x11, 0x15, 0x16, 0x18
_DATA, _DONE, _LOCKED, _UNKNOWN = b"\x3a", b"\x3b\x00", b"\x3b\x04", b"\x3b\x07"
_VECTORS, _PASSWORD_SIZE = 0xFFE0, 32
_SIGNATURE, _DISABLED = 0xFF84, b"\x55" * 4


def _checksum(data: bytes) -> bytes:
    """CRC-16 with the polynomial x^16 + x^12 + x^5 + 1, from all ones. The low byte comes first."""
    state = 0xFFFF
    for byte in data:
        state ^= byte << 8
        for _ in range(8):
            state = state << 1 ^ (0x11021 if state & 0x8000 else 0)
    return state.to_bytes(2, "little")


class Msp430Bootloader(Bootloader):
    """TEST is on PDIC. An erasure gets no answer and ends the dialogue, as users report of this chip."""

    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self._test, self._edges, self._was_held = False, 0, False

    def watch(self, levels: Levels) -> None:
        # The board pulls TEST down.
        test, is_held = levels["pdic"] is True, levels["nrst"] is False
        if is_held:
            self._edges = self._edges * self._was_held + (test and not self._test)
        self._test, self._was_held = test, is_held

    def is_entered(self, levels: Levels) -> bool:
        return self._test and self._edges >= 2 and self._board.read_flash(_SIGNATURE, 4) != _DISABLED

    def understands(self, line: Line) -> bool:
        """The bootloader starts only once TEST has fallen again."""
        return line == (9600, "even") and not self._test

    def _serve(self) -> Dialogue:
        is_unlocked = False
        while True:
            if (yield 1)[0] != _HEADER:
                self._sent += _BAD_HEADER
                continue
            size = int.from_bytes((yield 2), "little")
            if not 0 < size <= _BUFFER:
                self._sent += _TOO_LONG if size else _EMPTY
                continue
            core = yield size
            if (yield 2) != _checksum(core):
                self._sent += _BAD_CRC
                continue
            self._sent += _ACK
            if core[0] == _PASSWORD and core[1:] == self._board.read_flash(_VECTORS, _PASSWORD_SIZE):
                is_unlocked, answer = True, _DONE
            elif core[0] in (_PASSWORD, _ERASE):
                break
            else:
                answer = self._access(core) if is_unlocked else _LOCKED
            self._sent += bytes([_HEADER]) + len(answer).to_bytes(2, "little") + answer + _checksum(answer)
        self._board.erase()
        while True:
            yield 1

    def _access(self, core: bytes) -> bytes:
        command, address, rest = core[0], int.from_bytes(core[1:4], "little"), core[4:]
        if command == _WRITE:
            self._board.write_flash(address, rest)
            return _DONE
        if command in (_READ, _CRC) and len(rest) == 2:
            data = self._board.read_flash(address, int.from_bytes(rest, "little"))
            return _DATA + (data if command == _READ else _checksum(data))
        return _UNKNOWN
