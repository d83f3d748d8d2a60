"""What all scopes do alike on USB: their identity, their serial port and access to their memory."""

from __future__ import annotations

import struct
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np
from chipwhisperer.hardware.firmware.open_fw import fwver

from ladderlab.core.errors import InputError
from ladderlab.rigs.chipwhisperer.models import ScopeModel
from ladderlab.rigs.virtual.adc import Acquisition, Adc, Run
from ladderlab.rigs.virtual.board import Board
from ladderlab.rigs.virtual.bootloaders.base import Line
from ladderlab.rigs.virtual.connector import Connector
from ladderlab.rigs.virtual.glitch import Pulse, Weakness
from ladderlab.rigs.virtual.stream import Stream
from ladderlab.rigs.virtual.supply import Supply

_READ_BULK, _WRITE_BULK, _READ_MEMORY, _WRITE_MEMORY = 0x10, 0x11, 0x12, 0x13
_VERSION, _UART_DATA, _UART_STATE, SYSTEM, _SERIAL_PORTS = 0x17, 0x1A, 0x1B, 0x22, 0x31
_UART_INIT, _UART_WAITING = 0x10, 0x14
_UART_BUFFER = 200
_PARITIES = ("none", "odd", "even", "mark", "space")
_ENTER_BOOTLOADER = 3
_HEADER = struct.Struct("<II")


def ignored(value: int, data: bytes) -> None:
    """Accept a request that changes nothing which is simulated."""


class Device(ABC):
    """A scope with a board on it. The board's whole answer is there as soon as a request has been sent."""

    def __init__(self, model: ScopeModel, board: Board, supply: Supply, random: np.random.Generator) -> None:
        self.model, self.board, self.serial = model, board, "virtual"
        self.kind = "cw1200" if model.name == "Pro" else f"cw{model.name.lower()}"
        """The package's name for the model's files."""
        self.is_plugged_in, self.is_armed = True, False
        self.holder: weakref.ref[object] | None = None
        self.connector, self.adc = Connector(board), Adc(supply, random)
        self.stream = Stream(lambda: self.is_open)
        self.received = bytearray()
        self.weakness = Weakness()
        self._random = random
        self._address, self._asked = 0, 0
        version = bytes(map(int, fwver(self.kind).split(".")))
        self.writes: dict[int, Callable[[int, bytes], None]] = {
            _READ_BULK: self._point_at,
            _READ_MEMORY: self._point_at,
            _WRITE_BULK: self._start_write,
            _WRITE_MEMORY: self._start_write,
            _UART_DATA: self._send,
            _UART_STATE: self._set_line,
            SYSTEM: self._system,
            _SERIAL_PORTS: ignored,
        }
        """The control requests to the scope, by number. Each is called with its value and its data."""
        self.reads: dict[int, Callable[[int, int], bytes]] = {
            _READ_MEMORY: lambda value, size: self.bulk_read(size) or b"",
            _VERSION: lambda value, size: version,
            _UART_DATA: self._receive,
            _UART_STATE: lambda value, size: bytes([len(self.received) * (value == _UART_WAITING), 0, 0, 0]),
            SYSTEM: lambda value, size: bytes(size),
            _SERIAL_PORTS: lambda value, size: bytes(size),
        }
        """The control requests for data, by number. Each is called with its value and the size asked for."""

    @property
    def is_open(self) -> bool:
        return self.holder is not None and self.holder() is not None

    def unplug(self) -> None:
        self.is_plugged_in, self.holder = False, None

    @abstractmethod
    def clock_hz(self) -> float:
        """The clock that reaches the target, or 0."""

    @abstractmethod
    def is_uart_routed(self) -> bool:
        """Whether the serial port listens on TIO1 and sends on TIO2."""

    @abstractmethod
    def acquisition(self) -> Acquisition: ...

    @abstractmethod
    def not_simulated(self) -> Iterator[str]:
        """The features that are switched on, and would be without effect."""

    @abstractmethod
    def pulse(self) -> Pulse | None:
        """The glitch that a trigger would fire now."""

    @abstractmethod
    def keep(self, run: Run) -> None:
        """Take in a run whose trigger came."""

    @abstractmethod
    def read_memory(self, address: int, size: int) -> bytes: ...

    @abstractmethod
    def write_memory(self, address: int, data: bytes) -> None: ...

    def arm(self) -> None:
        if features := " or ".join(self.not_simulated()):
            raise InputError(f"the virtual scope does not simulate {features}")
        self.is_armed = True

    def deliver(self, data: bytes) -> bytes:
        """What the board answers to these bytes."""
        if not self.is_uart_routed():
            return b""
        if self.connector.is_in_bootloader:
            return self.connector.to_bootloader(data)
        if not self.connector.suits_firmware(self.clock_hz()):
            return b""
        if not self.is_armed:
            return self.board.exchange(data, None)[0]
        pulse = self.pulse()
        if pulse and (effect := self.weakness.effect(pulse, self._random)):
            self.board.glitch = effect, pulse.cycle + self.weakness.latency
        run = self.adc.watch(self.board, data, self.acquisition())
        self.board.glitch = None
        if run.high:
            self.keep(run)
        return run.reply

    def bulk_read(self, size: int) -> bytes | None:
        """The memory that was asked for, or the stream. None stands for a time-out."""
        if self.stream.is_read_here:
            return (self.stream.read() or b"")[:size] or None
        asked, self._asked = self._asked, 0
        return self.read_memory(self._address, asked)[:size] if asked else None

    def bulk_write(self, data: bytes) -> None:
        self.write_memory(self._address, data)

    def _point_at(self, value: int, header: bytes) -> None:
        self._asked, self._address = _HEADER.unpack(header)

    def _start_write(self, value: int, data: bytes) -> None:
        """Short data follows its header at once, and long data comes in bulk."""
        _, self._address = _HEADER.unpack_from(data)
        if payload := data[_HEADER.size :]:
            self.bulk_write(payload)

    def _send(self, value: int, data: bytes) -> None:
        self.received += self.deliver(data)
        del self.received[_UART_BUFFER:]

    def _receive(self, value: int, size: int) -> bytes:
        taken = bytes(self.received[:size])
        del self.received[:size]
        return taken

    def _set_line(self, value: int, data: bytes) -> None:
        if value == _UART_INIT:
            baud, parity = struct.unpack("<IxBx", data)
            self.connector.line = Line(baud, _PARITIES[parity])

    def _system(self, value: int, data: bytes) -> None:
        if value == _ENTER_BOOTLOADER:
            # The package would go on to look for a real bootloader among the serial ports.
            raise InputError("the virtual scope has no firmware to upgrade")
