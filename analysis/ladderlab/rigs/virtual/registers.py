"""An FPGA's registers, under the names that the package's own list gives them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable

from chipwhisperer.hardware.firmware.open_fw import registers


class Registers:
    """A register is plain memory that starts as zeros, unless it has a reader. Numbers are little-endian."""

    def __init__(self, kind: str) -> None:
        listing = re.findall(r"`define\s+(\w+)\s+(\d+)\s", registers(kind).read().decode())
        self._addresses = {name.removesuffix("_ADDR"): int(address) for name, address in listing}
        self._memory: defaultdict[int, bytearray] = defaultdict(bytearray)
        self._readers: dict[int, Callable[[], int | bytes]] = {}
        self._watchers: dict[int, Callable[[], None]] = {}

    def __getitem__(self, name: str) -> int:
        """What was last written to a register."""
        return int.from_bytes(self._memory[self._addresses[name]], "little")

    def __setitem__(self, name: str, value: int) -> None:
        self._memory[self._addresses[name]] = bytearray(value.to_bytes(8, "little"))

    def byte(self, name: str, index: int) -> int:
        return self[name] >> 8 * index & 0xFF

    def on_read(self, name: str, reader: Callable[[], int | bytes]) -> None:
        """The host reads what `reader` gives: a number, or bytes that may be fewer than it asked for."""
        self._readers[self._addresses[name]] = reader

    def on_write(self, name: str, watcher: Callable[[], None]) -> None:
        """Call `watcher` after each write of the host."""
        self._watchers[self._addresses[name]] = watcher

    def read(self, address: int, size: int) -> bytes:
        if address not in self._readers:
            return bytes(self._memory[address].ljust(size, b"\0"))
        value = self._readers[address]()
        return value if isinstance(value, bytes) else value.to_bytes(max(size, 8), "little")

    def write(self, address: int, data: bytes) -> None:
        self._memory[address][: len(data)] = data
        if address in self._watchers:
            self._watchers[address]()
