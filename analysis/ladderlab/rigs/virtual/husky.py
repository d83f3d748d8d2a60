"""The Husky and the Husky Plus, whose clocks come from a PLL chip."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from ladderlab.rigs.chipwhisperer.models import ScopeModel
from ladderlab.rigs.virtual.adc import Acquisition, Codes, Run
from ladderlab.rigs.virtual.board import Board
from ladderlab.rigs.virtual.device import ignored
from ladderlab.rigs.virtual.fpga import FpgaScope
from ladderlab.rigs.virtual.supply import Supply

_BUS_SPEED, _PLL = 0x27, 0x29
_CRYSTAL_HZ = 12e6
# The registers of the PLL, a CDCI6214.
_STATE, _INPUT_DIVIDER, _FEEDBACK, _PRESCALERS, _TARGET_DIVIDER, _ADC_DIVIDER = 7, 27, 29, 30, 37, 49
_LOCKED, _DIVIDER_BITS = 1 << 11, 0x3FFF
_SLOW_FIFO_OVERFLOW, _SEGMENTING_ERROR = 0x02, 0x80
# So many ADC clocks must pass between one segment's end and the next one's start.
_SEGMENT_GAP = 10
_MANAGER_FEEDBACK = 0x14


class Husky(FpgaScope):
    """The target's clock and the ADC's are two divisions of the PLL's."""

    def __init__(self, model: ScopeModel, board: Board, supply: Supply, random: np.random.Generator) -> None:
        super().__init__(model, board, supply, random)
        self.pll: defaultdict[int, int] = defaultdict(int)
        self._pll_address, self.has_segmenting_error = 0, False
        self.writes |= {_PLL: self._to_pll, _BUS_SPEED: ignored}
        self.reads |= {_PLL: self._from_pll}
        registers = self.registers
        registers["NUM_SEGMENTS"], registers["SAD_REF_SAMPLES"], registers["SAD_BITS_PER_SAMPLE"] = 1, 192, 8
        registers.on_read("MAX_SAMPLES", lambda: self.buffer)
        registers.on_read("MAX_SEGMENT_SAMPLES", lambda: self.buffer)
        registers.on_read("CAPTURE_DONE", lambda: int(not self.is_armed))
        registers.on_read("FIFO_STAT", self._errors)
        registers.on_write("FIFO_STAT", self._clear_errors)
        self._managers: defaultdict[tuple[str, int], int] = defaultdict(int)
        for name in ("CG1", "CG2", "LA"):
            registers.on_write(f"{name}_DRP", partial(self._access_manager, name))

    def generator_hz(self) -> float:
        pll = self.pll
        if not (divider := pll[_TARGET_DIVIDER] & _DIVIDER_BITS):
            return 0
        feedback = (pll[_FEEDBACK] & _DIVIDER_BITS) * (4 + (pll[_FEEDBACK] >> 14))
        prescaler = 4 + (pll[_PRESCALERS] >> 2 & 3)
        return _CRYSTAL_HZ / (pll[_INPUT_DIVIDER] & 0xFF or 0.5) * feedback / prescaler / divider

    def multiple(self) -> int:
        target, adc = (self.pll[each] & _DIVIDER_BITS for each in (_TARGET_DIVIDER, _ADC_DIVIDER))
        return max(target // adc, 1) if adc else 1

    def decibels(self) -> float:
        return 50 * self.registers["GAIN"] / 109 + (15 if self.registers["CW_VMAG_CTRL"] else -15)

    def bits(self) -> int:
        return 8 if self.registers["ADC_LOW_RES"] & 1 else 12

    def phase_steps(self) -> int:
        """The glitch's clock manager has 56 steps in each period of its oscillator."""
        feedback = self._managers["CG1", _MANAGER_FEEDBACK]
        return 56 * max((feedback & 0x3F) + (feedback >> 6 & 0x3F), 1)

    def stream_rate(self) -> float:
        return self.model.stream_rate * 8 / self.bits()

    def not_simulated(self) -> Iterator[str]:
        yield from super().not_simulated()
        if self.registers["NUM_SEGMENTS"] > 1 and not self.registers["SEGMENT_CYCLE_COUNTER_EN"]:
            yield "segments that each wait for a trigger"
        if self.registers["NUM_SEGMENTS"] > 1 and self.streams:
            yield "segments in a stream"

    def acquisition(self) -> Acquisition:
        segments, spacing = self.registers["NUM_SEGMENTS"], self.registers["SEGMENT_CYCLES"]
        return super().acquisition()._replace(segments=max(segments, 1), spacing=spacing)

    def keep(self, run: Run) -> None:
        wanted = self.acquisition()
        self.has_segmenting_error |= wanted.segments > 1 and wanted.spacing < wanted.samples + _SEGMENT_GAP
        super().keep(run)

    def pack(self, codes: Codes) -> bytes:
        """Three bytes hold three samples of 8 bits, or two of 12 with the high bits first."""
        if self.bits() == 8:
            is_whole = len(codes) == self.registers["SAMPLES"] * self.acquisition().segments
            return codes.astype(np.uint8).tobytes() + bytes(-len(codes) % 3 * is_whole)
        first, second = np.append(codes, np.zeros(len(codes) % 2, np.uint16)).reshape(-1, 2).T
        return np.stack([first >> 4, first << 4 | second >> 8, second], 1).astype(np.uint8).tobytes()

    def _start_stream(self, value: int, data: bytes) -> None:
        self.stream.start(*struct.unpack("<8xI", data))

    def _errors(self) -> int:
        return _SLOW_FIFO_OVERFLOW * self.has_overflowed | _SEGMENTING_ERROR * self.has_segmenting_error

    def _clear_errors(self) -> None:
        self.has_overflowed = self.has_segmenting_error = False

    def _access_manager(self, name: str) -> None:
        """The clock managers of the glitch module and the logic analyser each have a port to their memory."""
        is_write, address = divmod(self.registers[f"{name}_DRP"], 0x80)
        if is_write:
            self._managers[name, address] = self.registers[f"{name}_DRP_DATA"]
        self.registers[f"{name}_DRP_DATA"] = self._managers[name, address]

    def _to_pll(self, value: int, data: bytes) -> None:
        is_write, self._pll_address, word = struct.unpack("<BBxH", data)
        if is_write:
            self.pll[self._pll_address] = word

    def _from_pll(self, value: int, size: int) -> bytes:
        return struct.pack("<BH", 2, _LOCKED if self._pll_address == _STATE else self.pll[self._pll_address])
