"""The chip on a virtual scope: its flash, its reset, and what it answers on its UART."""

from __future__ import annotations

import copy

from ladderlab import _engine
from ladderlab.core.errors import InputError, warn
from ladderlab.firmware.catalog import Target
from ladderlab.rigs.sim.engine import Outcomes, Recording, Segments, load_image
from ladderlab.rigs.sim.simulator import BOOT_CYCLES


class Board:
    """A simulated chip that keeps its state between requests. It starts with `segments` in its flash."""

    def __init__(self, target: Target, segments: Segments) -> None:
        self.target = target
        self._flash = list(segments)
        self._booted: _engine.Simulator | None = None
        self._live: _engine.Live | None = None
        self.start()

    def erase(self) -> None:
        self._flash, self._booted = [], None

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
        self._live = None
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
        twin._live = self._live and self._live.snapshot()
        return twin

    def exchange(self, data: bytes, recording: Recording | None) -> tuple[bytes, int]:
        """What the firmware answers to `data`, and for how many cycles it held the trigger high."""
        if self._live is None:
            return b"", 0
        limit = self.target.core.cycle_limit
        outcome = Outcomes(*self._live.exchange(data, limit, recording))
        for _, address, message in outcome.failures.values():
            _warn_of_crash(f"at {address:#x}, {message}")
            self.stop()
        return outcome.replies[0, : outcome.lengths[0]].tobytes(), int(outcome.cycles[0])


def _warn_of_crash(reason: str) -> None:
    warn(f"the virtual board has crashed: {reason}")
