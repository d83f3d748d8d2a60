"""A stretch of an image's machine code."""

from typing import NamedTuple

LONGEST_INSTRUCTION = 4
"""In 16-bit words, on any of the cores."""


class Code(NamedTuple):
    start: int
    data: bytes

    def holds(self, address: int) -> bool:
        return 0 <= address - self.start < len(self.data)

    def read(self, address: int, size: int) -> bytes:
        """The bytes from `address` on. What lies outside the stretch reads as zero."""
        offset = address - self.start
        return (self.data[offset : offset + size] if offset >= 0 else b"").ljust(size, b"\0")

    def words(self, address: int) -> tuple[int, ...]:
        """The 16-bit words from `address` on, as many as an instruction can have."""
        data = self.read(address, 2 * LONGEST_INSTRUCTION)
        return tuple(low | high << 8 for low, high in zip(data[::2], data[1::2], strict=True))
