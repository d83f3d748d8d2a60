"""Flashes an MSP430FR5969 through its ROM bootloader, on the scope's own pins and serial port.

The package has no programmer for this chip. docs/msp430.md has the protocol, and where its facts come from.
"""

from __future__ import annotations

import binascii
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ladderlab.core.errors import RigError
from ladderlab.core.progress import notes
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.chipwhisperer.mspdebug import HOW_TO_CHOOSE
from ladderlab.rigs.chipwhisperer.scope import Scope

_Segments = Iterable[tuple[int, bytes]]

# Anything but 0xFF here can lock the chip's JTAG and bootloader for good.
_SIGNATURES = range(0xFF80, 0xFF8C)
_RESET_VECTOR = 0xFFFE
# The password is the content of the last 32 bytes of the vectors.
_BLANK_PASSWORD = b"\xff" * 32

_HEADER, _ACCEPTED = b"\x80", b"\x00"
_WRITE, _PASSWORD, _ERASE, _CRC = b"\x10", b"\x11", b"\x15", b"\x16"
_DATA, _DONE = b"\x3a", b"\x3b\x00"
_LONGEST_ANSWER = 3
# With this much data, a frame fits the 128-byte buffer of a scope with old firmware.
_BLOCK = 112

_TRIES = 3
_ANSWER_MILLISECONDS = 500
_START_SECONDS, _ERASE_SECONDS, _EDGE_SECONDS = 0.1, 0.5, 0.002
# The bootloader needs a moment after its answer before it listens again.
_TURN_SECONDS = 0.002
_CABLE = "Check the board's power and its 20-pin cable"


class _Failure(Exception):
    """The bootloader did not do as asked. To enter it again may help."""


def refuse_locking(segments: _Segments) -> None:
    written = (each for start, data in segments for each in enumerate(data, start))
    if any(byte != 0xFF and address in _SIGNATURES for address, byte in written):
        raise RigError("this image writes to 0xff80-0xff8b, which could lock the chip for good")


def program(scope: Scope, firmware: Firmware) -> None:
    """Erase, write, verify and reset. This drives PDIC high, so the board must be known or named."""
    with _serial_port(scope) as port:
        rom = _Bootloader(scope, port)
        rom.find()
        notes.info(f"Flashing {firmware.identity}")
        for _ in range(_TRIES):
            try:
                rom.erase_and_unlock()
                for address, data in _blocks(firmware.program.segments):
                    rom.write(address, data)
            except _Failure as failure:
                reason = str(failure)
            else:
                return
    raise RigError(f"flashing failed {_TRIES} times ({reason}), and the chip may now be blank. {_CABLE}")


def _blocks(segments: _Segments) -> list[tuple[int, bytes]]:
    """The reset vector comes last, so that an image which was cut short never starts."""
    blocks = [
        (start + at, bytes(data[at : at + _BLOCK]))
        for start, data in segments
        for at in range(0, len(data), _BLOCK)
    ]
    return sorted(blocks, key=lambda block: 0 <= _RESET_VECTOR - block[0] < len(block[1]))


@contextmanager
def _serial_port(scope: Scope) -> Iterator[Any]:
    """The port as the bootloader needs it. On every way out it is set back, and the chip is reset."""
    # The package's own programmers reach the port in this way too.
    port = scope.handle._get_usart()
    before = port._baud, port._stopbits, port._parity
    try:
        port.init(9600, 1, "even")
        yield port
    finally:
        scope.release_pins()
        with scope.in_reset("msp430"):
            port.init(*before)


def _crc(data: bytes) -> bytes:
    return binascii.crc_hqx(data, 0xFFFF).to_bytes(2, "little")


def _crc_request(address: int, size: int) -> bytes:
    return _CRC + address.to_bytes(3, "little") + size.to_bytes(2, "little")


class _Bootloader:
    """The host's side of the dialogue."""

    def __init__(self, scope: Scope, port: Any) -> None:
        self._scope, self._port = scope, port

    def find(self) -> None:
        """Make sure that the chip is an MSP430, by a request that changes nothing."""
        for _ in range(_TRIES):
            self._enter()
            try:
                self._exchange(_crc_request(_RESET_VECTOR, 2))
            except _Failure as failure:
                reason = str(failure)
            else:
                return
        raise RigError(
            f"no MSP430's bootloader answers ({reason}). {_CABLE}, that TEST is on PDIC, and that no probe "
            f"holds TEST or RST. {HOW_TO_CHOOSE}"
        )

    def erase_and_unlock(self) -> None:
        """A wrong password erases too. After either, the chip may restart without an answer."""
        self._enter()
        with suppress(_Failure):
            self._exchange(_ERASE)
        for _ in range(2):
            time.sleep(_ERASE_SECONDS)
            self._enter()
            with suppress(_Failure):
                if self._exchange(_PASSWORD + _BLANK_PASSWORD) == _DONE:
                    return
        raise _Failure("the bootloader does not take a blank chip's password")

    def write(self, address: int, data: bytes) -> None:
        if (answer := self._ask(_WRITE + address.to_bytes(3, "little") + data)) != _DONE:
            raise _Failure(f"the bootloader answers {answer.hex(' ')} to the write at {address:#x}")
        if self._ask(_crc_request(address, len(data))) != _DATA + _crc(data):
            raise _Failure(f"the block at {address:#x} does not verify")

    def _enter(self) -> None:
        """TEST, on PDIC, rises twice during a reset, and is still high as the reset ends."""
        pins = self._scope.handle.io
        # PDID is wired to RST too, and must not work against nRST.
        pins.pdid, pins.pdic, pins.nrst = "high_z", "low", "low"
        time.sleep(_START_SECONDS)
        for pin, level in (("pdic", "high"), ("pdic", "low"), ("pdic", "high"), ("nrst", "high")):
            setattr(pins, pin, level)
            time.sleep(_EDGE_SECONDS)
        pins.pdic = "low"
        time.sleep(_START_SECONDS)

    def _ask(self, request: bytes) -> bytes:
        """`_exchange` for a request that may be repeated, as it is after a damaged frame."""
        for _ in range(_TRIES - 1):
            with suppress(_Failure):
                return self._exchange(request)
            # The rest of a damaged answer may still be on its way.
            time.sleep(_START_SECONDS)
        return self._exchange(request)

    def _exchange(self, request: bytes) -> bytes:
        """Send one frame, and give the content of the frame that answers it."""
        time.sleep(_TURN_SECONDS)
        self._port.flush()
        self._port.write(bytearray(_HEADER + len(request).to_bytes(2, "little") + request + _crc(request)))
        if (acknowledgement := self._read(1)) != _ACCEPTED:
            raise _Failure(f"a frame was refused with 0x{acknowledgement.hex()}")
        header, size = self._read(1), int.from_bytes(self._read(2), "little")
        if header == _HEADER and 0 < size <= _LONGEST_ANSWER:
            answer = self._read(size)
            if self._read(2) == _crc(answer):
                return answer
        raise _Failure("an answer was damaged")

    def _read(self, size: int) -> bytes:
        if len(data := bytes(self._port.read(size, _ANSWER_MILLISECONDS))) < size:
            raise _Failure("time-out")
        return data
