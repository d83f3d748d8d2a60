"""What the Lite, the Pro and the Huskies share: an FPGA with the pins, the trigger and the buffer."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from ladderlab.rigs.chipwhisperer.models import ScopeModel
from ladderlab.rigs.virtual.adc import Acquisition, Codes, Run
from ladderlab.rigs.virtual.board import Board
from ladderlab.rigs.virtual.device import Device
from ladderlab.rigs.virtual.glitch import GlitchModule, Pulse
from ladderlab.rigs.virtual.pdi import Pdi
from ladderlab.rigs.virtual.registers import Registers
from ladderlab.rigs.virtual.supply import Supply

SYSTEM_HZ = 96_000_000
STREAM = 0x14
_FPGA_STATE, _PDI = 0x15, 0x20
_HARDWARE_TYPES = {"Lite": 8, "Pro": 9, "Husky": 10, "HuskyPlus": 11}
# The bits of SETTINGS.
_RESET, _RISING_EDGE, _ARM, _STREAMS, _TRIGGER_NOW = 0x01, 0x24, 0x08, 0x10, 0x40
# ADVCLOCK always reads as present, locked and loaded.
_CLOCKS_READY = 0x020000E0
_TIO4 = 0x20
_UART_ROUTE = 0x0102
_HS2_CLOCK, _HS2_GLITCH = 2, 3
# At this gain, the nearest to the default of 25 dB that a Husky has, the codes span the supply's swing.
_FULL_SCALE_DB = 25.1
# A read of samples that ends early still ends with a whole word, whichever the model packs.
_WHOLE_WORDS = 6


class FpgaScope(Device):
    """A subclass adds its clocks, its amplifier and the packing of its samples."""

    def __init__(self, model: ScopeModel, board: Board, supply: Supply, random: np.random.Generator) -> None:
        super().__init__(model, board, supply, random)
        self.buffer, self.has_overflowed = model.buffer, False
        self._data: bytes | None = None
        self._settings = 0
        pdi = Pdi(self.connector)
        self.writes |= {_PDI: pdi.write, STREAM: self._start_stream}
        self.reads |= {_PDI: pdi.read, _FPGA_STATE: lambda value, size: b"\1\0\0\0"}
        registers = self.registers = Registers(self.kind)
        self.glitch = GlitchModule(registers, model.is_husky)
        registers["VERSION"] = _HARDWARE_TYPES[model.name] << 11
        registers["SYSTEMCLK"] = SYSTEM_HZ
        registers.on_read("ADVCLOCK", lambda: registers["ADVCLOCK"] | _CLOCKS_READY)
        registers.on_read("ADCFREQ", lambda: round(self.generator_hz() * self.multiple() * 2**23 / SYSTEM_HZ))
        registers.on_read("STATUS", self._status)
        registers.on_read("ADCREAD", lambda: self._data or bytes(3))
        registers.on_write("SETTINGS", self._settings_changed)
        registers.on_write("CW_IOROUTE", self._pins_changed)

    @abstractmethod
    def generator_hz(self) -> float:
        """The clock that HS2 can give the target."""

    @abstractmethod
    def multiple(self) -> int: ...

    @abstractmethod
    def decibels(self) -> float: ...

    @abstractmethod
    def pack(self, codes: Codes) -> bytes:
        """The bytes in which the host gets these samples."""

    @abstractmethod
    def _start_stream(self, value: int, data: bytes) -> None: ...

    def bits(self) -> int:
        return self.model.bits

    def stream_rate(self) -> float:
        return self.model.stream_rate

    def reset(self) -> None:
        self.is_armed, self._data = False, None
        self.registers["SETTINGS"] = self._settings = self._settings & ~_ARM

    @property
    def streams(self) -> bool:
        return bool(self.registers["SETTINGS"] & _STREAMS)

    def clock_hz(self) -> float:
        return self.generator_hz() if self._hs2() in (_HS2_CLOCK, _HS2_GLITCH) else 0

    def is_uart_routed(self) -> bool:
        return self.registers["CW_IOROUTE"] & 0xFFFF == _UART_ROUTE

    def acquisition(self) -> Acquisition:
        registers, gain = self.registers, 10 ** ((self.decibels() - _FULL_SCALE_DB) / 20)
        step = registers["DECIMATE"] + 1
        return Acquisition(
            self.multiple(), registers["SAMPLES"], self.bits(), registers["OFFSET"], step, gain
        )

    def not_simulated(self) -> Iterator[str]:
        registers = self.registers
        if registers["PRESAMPLES"]:
            yield "presamples"
        is_edge = registers["SETTINGS"] & _RISING_EDGE == _RISING_EDGE
        if not is_edge or registers["CW_TRIGSRC"] != _TIO4 or registers["CW_TRIGMOD"] & 7:
            yield "any trigger but a rising edge on TIO4"
        yield from self.glitch.not_simulated()

    def phase_steps(self) -> int:
        """Into how many steps the glitch module divides a cycle."""
        return 256

    def pulse(self) -> Pulse | None:
        return self.glitch.pulse(self.phase_steps())

    def keep(self, run: Run) -> None:
        self.is_armed, codes = False, run.codes
        self.registers["TRIGGER_DUR"] = run.high
        self.glitch.is_armed = False
        if self.streams:
            rate = self.generator_hz() * self.multiple() / self.acquisition().step
            self.has_overflowed |= rate > self.stream_rate()
            if self.stream.is_started:
                self.stream.send(b"" if rate > self.stream_rate() else self.pack(codes))
            return
        if len(codes) < self.registers["SAMPLES"] or len(codes) > self.buffer:
            codes = codes[: min(len(codes), self.buffer) // _WHOLE_WORDS * _WHOLE_WORDS]
        self._data = self.pack(codes)

    def read_memory(self, address: int, size: int) -> bytes:
        return self.registers.read(address, size)

    def write_memory(self, address: int, data: bytes) -> None:
        self.registers.write(address, data)

    def _hs2(self) -> int:
        return self.registers["CW_EXTCLK"] >> 5 & 3

    def _status(self) -> int:
        return self.is_armed | (self._data is not None) << 1 | self.has_overflowed << 7

    def _settings_changed(self) -> None:
        settings = self.registers["SETTINGS"]
        risen, self._settings = settings & ~self._settings, settings
        if risen & _RESET:
            self.reset()
        if not settings & _ARM:
            self.is_armed = False
        elif risen & _ARM:
            self._data, self.has_overflowed, self.registers["TRIGGER_DUR"] = None, False, 0
            self.arm()
        if risen & _TRIGGER_NOW and self.is_armed:
            idle = np.full(self.registers["SAMPLES"], 1 << self.bits() - 1, np.uint16)
            FpgaScope.keep(self, Run(b"", 0, idle))

    def _pins_changed(self) -> None:
        """Each pin has a bit that drives it, and above that one for its level."""
        bits = self.registers.byte("CW_IOROUTE", 6)
        fields = {"nrst": bits, "pdid": bits >> 2, "pdic": bits >> 4}
        self.connector.drive(**{pin: bool(each & 2) if each & 1 else None for pin, each in fields.items()})
