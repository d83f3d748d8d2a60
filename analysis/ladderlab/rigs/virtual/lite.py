"""The Lite, and the Pro, which is a Lite with a larger buffer and a stream."""

from __future__ import annotations

import numpy as np

from ladderlab.rigs.chipwhisperer.models import STREAM_BLOCK, SYNC_BYTE, ScopeModel
from ladderlab.rigs.virtual.adc import Codes
from ladderlab.rigs.virtual.board import Board
from ladderlab.rigs.virtual.fpga import SYSTEM_HZ, FpgaScope
from ladderlab.rigs.virtual.supply import Supply

# The package keeps this many samples of the buffer in reserve.
_RESERVE = 45
_HIGH_GAIN, _ADC_TIMES_1 = 0x02, 0x02


class Lite(FpgaScope):
    """The clock is the system's, multiplied and divided. The ADC runs at 1 or 4 times that."""

    def __init__(self, model: ScopeModel, board: Board, supply: Supply, random: np.random.Generator) -> None:
        super().__init__(model, board, supply, random)
        self.registers.on_read("RETSAMPLES", lambda: len(self._data or b""))
        # This is the state of the glitch module's reconfiguration, which never fails.
        self.registers.on_read("RECONFIG_REG", lambda: 0)

    def reset(self) -> None:
        super().reset()
        self.registers["SAMPLES"] = self.buffer + _RESERVE

    def generator_hz(self) -> float:
        times, over = (self.registers.byte("ADVCLOCK", index) + 1 for index in (1, 2))
        return SYSTEM_HZ * times / over

    def multiple(self) -> int:
        return 1 if self.registers["ADVCLOCK"] & _ADC_TIMES_1 else 4

    def decibels(self) -> float:
        volts = self.registers["GAIN"] * 3.3 / 256
        return 50 * volts + (5.5 if self.registers["SETTINGS"] & _HIGH_GAIN else -6.5)

    def pack(self, codes: Codes) -> bytes:
        """Big-endian words hold three samples, the first lowest. Each block starts with the sync byte."""
        threes = np.zeros((-(-len(codes) // 3), 3), np.uint32)
        threes.ravel()[: len(codes)] = codes
        words = (threes[:, 0] | threes[:, 1] << 10 | threes[:, 2] << 20).astype(">u4").tobytes()
        if not self.streams:
            return bytes([SYNC_BYTE]) + words
        if len(codes) < self.registers["SAMPLES"]:
            return b""
        size = STREAM_BLOCK - 1
        # One block more than the samples need covers the package's rounding.
        starts = range(0, len(words) + size, size)
        return b"".join(bytes([SYNC_BYTE]) + words[at : at + size].ljust(size, b"\0") for at in starts)

    def _start_stream(self, value: int, data: bytes) -> None:
        if samples := int.from_bytes(data, "little"):
            self.stream.start(samples)
