"""The chip on a virtual scope: its flash, its reset, and what it answers on its UART."""

from __future__ import annotations

import copy

from ladderlab import _engine
from ladderlab.core.errors import InputError, warn
from ladderlab.firmware.catalog import Target
from ladderlab.rigs.sim.engine import Outcomes, Recording, Segments, load_image
from ladderlab.rigs.sim.simulator import BOOT_CYCLES

_HANG_FACTOR, _REPLY_CYCLES = 3, 1_000_000
"""A glitched run has hung after so many times the longest healthy one, and so many cycles more."""


class Board:
    """A simulated chip that keeps its state between requests. It starts with `segments` in its flash."""

    def __init__(self, target: Target, segments: Segments) -> None:
        self.target = target
        self._flash = list(segments)
        self._booted: _engine.Simulator | None = None
        self._live: _engine.Live | None = None
        self.glitch: tuple[str, int] | None = None
        """What the next run suffers, "skip" or "crash", and how many cycles after its trigger."""
        self._longest, self._is_hurt = 0, False
        self.start()

    def erase(self) -> None:
        self._flash, self._booted, self._longest = [], None, 0

    def write_flash(self, address: int, data: bytes) -> None:
        self._flash.append((address, data))
        self._booted = None

    def read_flash(self, address: int, size: int) -> bytes:
        found = bytearray(b"\xff" * size)
        for start, data in self._flash:
            low, high = max(start, address), min(start + len(data), address + size)
            if low < high:
                found[low - address : high - address] = data[low - start : high - start]
        return bytes(found)

    def stop(self) -> None:
        self._live = None

    def start(self) -> None:
        """Leave reset. A blank chip stays silent, and so does one whose firmware crashes."""
        self._live, self._is_hurt = None, False
        if self._flash and self._booted is None:
            try:
                engine = load_image(self.target.chip, self._flash)
                engine.boot(BOOT_CYCLES)
            except (InputError, _engine.Failure) as failure:
                _warn_of_crash(str(failure.args[-1]))
                return
            self._booted = engine
        if self._booted is not None:
            self._live = self._booted.live()

    def copy(self) -> Board:
        """A board in the same state, which runs without changing this one."""
        twin = copy.copy(self)
        twin._live, twin.glitch = self._live and self._live.snapshot(), None
        return twin

    def exchange(self, data: bytes, recording: Recording | None) -> tuple[bytes, int]:
        """What the firmware answers to `data`, and for how many cycles it held the trigger high."""
        if self._live is None:
            return b"", 0
        limit, (effect, cycle) = self.target.core.cycle_limit, self.glitch or (None, 0)
        if effect and self._longest:
            limit = _HANG_FACTOR * self._longest + _REPLY_CYCLES
        before = self.copy() if effect else None
        outcome = Outcomes(*self._live.exchange(data, limit, recording, cycle if effect == "skip" else None))
        high = int(outcome.cycles[0])
        if before and not high and before.exchange(data, None)[1]:
            high = cycle + 1  # the skip has left the trigger high
        if effect and (outcome.failures or cycle < high):
            self._is_hurt = True
            if effect == "crash" or outcome.failures:
                self.stop()
                return b"", cycle + 1
        if not self._is_hurt:
            self._longest = max(self._longest, high)
        for _, address, message in outcome.failures.values():
            if not self._is_hurt:
                _warn_of_crash(f"at {address:#x}, {message}")
            self.stop()
        return outcome.replies[0, : outcome.lengths[0]].tobytes(), high


def _warn_of_crash(reason: str) -> None:
    warn(f"the virtual board has crashed: {reason}")
