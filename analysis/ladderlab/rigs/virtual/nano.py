"""The Nano, which has no FPGA: each of its settings is a request of its own."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from functools import partial

import numpy as np

from ladderlab.rigs.chipwhisperer.models import ScopeModel
from ladderlab.rigs.virtual.adc import Acquisition, Run
from ladderlab.rigs.virtual.board import Board
from ladderlab.rigs.virtual.device import Device
from ladderlab.rigs.virtual.glitch import Pulse
from ladderlab.rigs.virtual.supply import Supply

_PINS, _TARGET_CLOCK, _ADC_CLOCK, _ARM, _SAMPLES, _GLITCH = 0x25, 0x27, 0x28, 0x29, 0x2A, 0x2C
_SOURCE_HZ = 240e6
# A glitch is timed in steps of 8.3 ns, and comes up to 200 ns late.
_GLITCH_HZ, _GLITCH_JITTER = 120e6, 24
_RESET_CLOCKS = 0xF0
_INPUT, _LOW, _HIGH, _PERIPHERAL = 2, 3, 4, 5
_LEVELS = {_INPUT: None, _LOW: False, _HIGH: True}
_PIN_MASKS = {0x10: "pdic", 0x20: "pdid", 0x40: "nrst"}
_TIO1, _TIO2 = 0x01, 0x02


class Nano(Device):
    """Both clocks are divided from one source."""

    def __init__(self, model: ScopeModel, board: Board, supply: Supply, random: np.random.Generator) -> None:
        super().__init__(model, board, supply, random)
        self.stored = {_TARGET_CLOCK: bytes(3), _ADC_CLOCK: bytes(5), _SAMPLES: bytes(4), _GLITCH: bytes(8)}
        """The settings that read back as they were written, by their request."""
        self.phases = [(0.0, 1.0)]
        """The level and the gain of `Acquisition` at each phase between the clocks."""
        self.phase = 0
        self._modes: dict[int, int] = {}
        self._data: bytes | None = None
        for request in self.stored:
            self.writes[request] = partial(self._store, request)
            self.reads[request] = partial(self._recall, request)
        self.writes |= {_PINS: self._set_pin, _ARM: self._arm}
        self.reads |= {_ARM: lambda value, size: bytes([self.is_done()])}

    def is_done(self) -> bool:
        return self._data is not None

    def clock_hz(self) -> float:
        divider = self.stored[_TARGET_CLOCK][0]
        return _SOURCE_HZ / divider if divider else 0

    def is_uart_routed(self) -> bool:
        return self._modes.get(_TIO1) == self._modes.get(_TIO2) == _PERIPHERAL

    def acquisition(self) -> Acquisition:
        multiple = self.stored[_TARGET_CLOCK][0] // self.stored[_ADC_CLOCK][0]
        samples = min(int.from_bytes(self.stored[_SAMPLES], "little"), self.model.buffer)
        level, gain = self.phases[self.phase]
        return Acquisition(multiple, samples, self.model.bits, gain=gain, level=level)

    def not_simulated(self) -> Iterator[str]:
        if not 0 < self.stored[_ADC_CLOCK][0] <= self.stored[_TARGET_CLOCK][0]:
            yield "an ADC that is slower than the target"

    def pulse(self) -> Pulse | None:
        start, width = struct.unpack("<II", self.stored[_GLITCH])
        if not width:
            return None
        steps, jitter = _GLITCH_HZ / self.clock_hz(), int(self._random.integers(_GLITCH_JITTER))
        return Pulse("voltage", int((start + jitter) / steps), width / steps, None)

    def keep(self, run: Run) -> None:
        self.is_armed, self._data = False, run.codes.astype(np.uint8).tobytes()

    def read_memory(self, address: int, size: int) -> bytes:
        return self._data or b""

    def write_memory(self, address: int, data: bytes) -> None:
        """The host has no memory to write on a Nano."""

    def _store(self, request: int, value: int, data: bytes) -> None:
        self.stored[request] = data
        if request in (_TARGET_CLOCK, _ADC_CLOCK):
            self._draw_phase()

    def _recall(self, request: int, value: int, size: int) -> bytes:
        return self.stored[request]

    def _arm(self, value: int, data: bytes) -> None:
        self._data = None
        self.arm()

    def _set_pin(self, mode: int, data: bytes) -> None:
        self._modes[data[0]] = mode
        if data[0] in _PIN_MASKS and mode in _LEVELS:
            self.connector.drive(**{_PIN_MASKS[data[0]]: _LEVELS[mode]})

    def _system(self, value: int, data: bytes) -> None:
        super()._system(value, data)
        if value == _RESET_CLOCKS:
            self._draw_phase()

    def _draw_phase(self) -> None:
        if len(self.phases) > 1:
            self.phase = int(self._random.integers(len(self.phases)))
