"""What a glitch does to a virtual board, and how an FPGA's registers shape one.

The figures are invented. They give a sweep something to find, and say nothing about any real chip.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ladderlab.rigs.virtual.registers import Registers

SETTINGS = "CLOCKGLITCH_SETTINGS"
_LOAD_OFFSET, _LOAD_WIDTH, _LOAD_BITS = 0x01 << 16, 0x02 << 16, 0x07 << 16
_LOCKED_AND_DONE, _RESET, _ARM = 0x01E0 << 32, 0x02 << 40, 0x80 << 40
_CLOCK_XOR, _GLITCH_ONLY = 0, 2
_SINGLE_TRIGGER = 3
_HS2_GLITCH = 3


class Pulse(NamedTuple):
    """A glitch as it reaches the board. Its width and its offset are shares of a cycle."""

    kind: str
    cycle: int
    width: float
    offset: float | None
    """It is None for a pulse that is not tied to the clock."""


@dataclass(frozen=True)
class Weakness:
    """A narrower pulse than `widths` does nothing, and a wider one crashes the chip."""

    widths: tuple[float, float] = (0.14, 0.30)
    offsets: tuple[float, float] = (0.60, 0.90)
    """Where in the cycle a clock glitch has any effect. For a voltage glitch it is half a cycle later."""
    skips: float = 0.7
    crashes: float = 0.05
    """How often a pulse within both ranges skips an instruction, and how often it crashes the chip."""
    latency: int = 3
    """The cycles from the scope's count to the instruction that is lost."""

    def effect(self, pulse: Pulse, random: np.random.Generator) -> str | None:
        """It is "skip", "crash" or None."""
        first, last = self.offsets
        phase = first if pulse.offset is None else (pulse.offset + 0.5 * (pulse.kind == "voltage")) % 1
        if pulse.width < self.widths[0] or not first <= phase <= last:
            return None
        draw = random.random()
        if pulse.width > self.widths[1] or draw < self.crashes:
            return "crash"
        return "skip" if draw < self.crashes + self.skips else None


class GlitchModule:
    """The glitch module of a Lite, a Pro or a Husky. It fires once for each time that it is armed."""

    def __init__(self, registers: Registers, is_husky: bool) -> None:
        self._registers, self._is_husky = registers, is_husky
        self.is_armed = False
        self._width = self._offset = 0
        registers.on_read(SETTINGS, lambda: registers[SETTINGS] | _LOCKED_AND_DONE)
        registers.on_write(SETTINGS, self._changed)

    @property
    def outputs(self) -> list[str]:
        """The kinds of glitch that are routed to the board."""
        is_clock = self._registers["CW_EXTCLK"] >> 5 & 3 == _HS2_GLITCH
        return ["clock"] * is_clock + ["voltage"] * bool(self._registers.byte("CW_IOROUTE", 4) & 3)

    def not_simulated(self) -> Iterator[str]:
        mode, wanted = self._registers.byte(SETTINGS, 5), {"clock": _CLOCK_XOR, "voltage": _GLITCH_ONLY}
        if any((mode >> 4 & 7, mode >> 2 & 3) != (wanted[kind], _SINGLE_TRIGGER) for kind in self.outputs):
            yield "glitches other than those of cglitch_setup() and vglitch_setup()"
        elif self.outputs and self._is_husky and self._registers["CLOCKGLITCH_NUM_GLITCHES"]:
            yield "several glitches for one trigger"

    def pulse(self, steps: int) -> Pulse | None:
        """What a trigger would fire, if a cycle has so many phase `steps`."""
        registers, source = self._registers, 2 if self._is_husky else 1
        is_running = registers.byte(SETTINGS, 7) & 3 == source and not (
            self._is_husky and registers["CLOCKGLITCH_POWERDOWN"]
        )
        if not (self.is_armed and self.outputs and is_running):
            return None
        offset, width = self._offset, self._width
        if not self._is_husky:
            # The phases are in a piece of bitstream. The package writes a copy of them here.
            offset, width = struct.unpack("<hh4x", registers["GLITCH_RECONFIG_RB"].to_bytes(8, "little"))
        repeat = 1 + registers.byte(SETTINGS, 6) + (registers.byte(SETTINGS, 7) >> 2 << 8)
        share, cycle = width / steps % 1, registers["CLOCKGLITCH_OFFSET"] & 0xFFFFFFFF
        # A negative width is a pulse in the other half of the cycle.
        return Pulse(
            self.outputs[0], cycle, min(share, 1 - share) * repeat, offset / steps + (share > 0.5) / 2
        )

    def _changed(self) -> None:
        settings = self._registers[SETTINGS]
        (phase,) = struct.unpack_from("<h", settings.to_bytes(8, "little"))
        self._width = 0 if settings & _RESET else phase if settings & _LOAD_WIDTH else self._width
        self._offset = 0 if settings & _RESET else phase if settings & _LOAD_OFFSET else self._offset
        self.is_armed |= bool(settings & _ARM)
        self._registers[SETTINGS] = settings & ~_LOAD_BITS
