"""A SAM4S's ERASE pin, and the commands of its ROM monitor, SAM-BA, that ChipWhisperer's programmer uses."""

from __future__ import annotations

import binascii
import re
import struct

from ladderlab.rigs.virtual.board import Board
from ladderlab.rigs.virtual.bootloaders.base import Bootloader, Dialogue, Levels, Line

_FLASH, _PAGE = 0x00400000, 512
_RAM, _RAM_SIZE = 0x20000000, 0x10000
_CHIP_ID, _FLASH_COMMAND, _FLASH_STATUS, _FLASH_RESULT = 0x400E0740, 0x400E0A04, 0x400E0A08, 0x400E0A0C
_KEY, _READY = 0x5A, 1
_WRITE_PAGE, _ERASE_ALL, _SET_BIT, _BOOT_BIT = 0x01, 0x05, 0x0B, 1
# The programmer's applet copies words. Its arguments follow the vectors that `G` is given.
_APPLET = struct.Struct("<8xIII")
# XMODEM
_START, _BLOCK, _END, _ACK, _NAK = b"C", b"\x01", b"\x04", b"\x06", b"\x15"
_BLOCK_SIZE = 128


class SamBa(Bootloader):
    """ERASE is on PDIC, and any high level there wipes the chip. It then boots into the ROM."""

    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self._boots_from_flash, self._is_erasing = True, False
        self._ram, self._latched = bytearray(_RAM_SIZE), b""

    def watch(self, levels: Levels) -> None:
        was_erasing, self._is_erasing = self._is_erasing, levels["pdic"] is True
        if self._is_erasing and not was_erasing:
            self._board.erase()
            self._board.stop()
            self._boots_from_flash = False

    def is_entered(self, levels: Levels) -> bool:
        return not self._boots_from_flash

    def understands(self, line: Line) -> bool:
        return line == (115_200, "none")

    def _serve(self) -> Dialogue:
        while True:
            text = b""
            while (byte := (yield 1)) != b"#":
                text += byte
            match = re.fullmatch(rb"([NwWSRG])([0-9A-F]*),?([0-9A-F]*)", text)
            if match is None:
                self._sent += b"\n\r>"
                continue
            command, address, value = match[1], int(match[2] or b"0", 16), int(match[3] or b"0", 16)
            if command == b"N":
                self._sent += b"\n\r"
            elif command == b"w":
                self._sent += self._read(address, 4)
            elif command == b"W":
                self._write(address, value.to_bytes(4, "little"))
            elif command == b"G":
                destination, source, words = _APPLET.unpack(self._read(address, _APPLET.size))
                self._write(destination, self._read(source, 4 * words))
            elif command == b"S":
                yield from self._receive_blocks(address, value)
            else:
                yield from self._send_blocks(self._read(address, value))

    def _receive_blocks(self, address: int, size: int) -> Dialogue:
        data = b""
        self._sent += _START
        while (yield 1) != _END:
            block = (yield _BLOCK_SIZE + 4)[2:]
            is_whole = binascii.crc_hqx(block, 0) == 0
            data += block[:_BLOCK_SIZE] * is_whole
            self._sent += _ACK if is_whole else _NAK
        self._sent += _ACK
        self._write(address, data[:size])

    def _send_blocks(self, data: bytes) -> Dialogue:
        yield 1
        for number, at in enumerate(range(0, len(data), _BLOCK_SIZE), 1):
            block = data[at : at + _BLOCK_SIZE].ljust(_BLOCK_SIZE, b"\0")
            check = binascii.crc_hqx(block, 0).to_bytes(2, "big")
            self._sent += _BLOCK + bytes([number & 0xFF, ~number & 0xFF]) + block + check
            yield 1
        self._sent += _END
        yield 1

    def _read(self, address: int, size: int) -> bytes:
        if _RAM <= address < _RAM + _RAM_SIZE:
            return bytes(self._ram[address - _RAM :][:size])
        if _FLASH <= address < _RAM:
            return self._board.read_flash(address, size)
        registers = {
            _CHIP_ID: self._board.target.chipwhisperer["chip_id"],
            _FLASH_STATUS: _READY,
            _FLASH_RESULT: self._boots_from_flash << _BOOT_BIT,
        }
        return registers.get(address, 0).to_bytes(size, "little")

    def _write(self, address: int, data: bytes) -> None:
        if _RAM <= address < _RAM + _RAM_SIZE:
            self._ram[address - _RAM : address - _RAM + len(data)] = data
        elif _FLASH <= address < _RAM:
            self._latched = data
        elif address == _FLASH_COMMAND:
            command, argument, key = struct.unpack("<BHB", data)
            if (key, command) == (_KEY, _ERASE_ALL):
                self._board.erase()
            elif (key, command) == (_KEY, _WRITE_PAGE):
                self._board.write_flash(_FLASH + argument * _PAGE, self._latched)
            elif (key, command, argument) == (_KEY, _SET_BIT, _BOOT_BIT):
                self._boots_from_flash = True
