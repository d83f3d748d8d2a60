"""Where each family's C calling convention puts numbers and pointers, and where it leaves a result."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple


class Value(NamedTuple):
    """An argument, and the bytes of its type."""

    number: int
    size: int

    def extended(self, multiple: int) -> bytes:
        size = -(-self.size // multiple) * multiple
        return (self.number % (1 << 8 * size)).to_bytes(size, "little")

    def words(self, size: int) -> list[int]:
        """Its words of `size` bytes, the lowest first."""
        data = self.extended(size)
        return [int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size)]


class Passed(NamedTuple):
    words: list[int]
    """A word for each argument register, in the order in which the convention takes them."""
    stack: bytes
    """What lies on the stack before the call, from its lowest address on."""


class Convention(ABC):
    pointer_bytes = 2
    """An int is as large."""

    @abstractmethod
    def passed(self, values: Sequence[Value]) -> Passed: ...

    @abstractmethod
    def result_registers(self, size: int) -> list[str]:
        """The registers that hold a result of so many bytes, the lowest part first."""


class Aapcs(Convention):
    """Arm's: r0 to r3, and a 64-bit number starts at an even register or a multiple of 8 bytes."""

    pointer_bytes = 4

    def passed(self, values: Sequence[Value]) -> Passed:
        words: list[int] = []
        for value in values:
            if value.size == 8 and len(words) % 2:
                words.append(0)
            words += value.words(4)
        return Passed(words[:4], b"".join(word.to_bytes(4, "little") for word in words[4:]))

    def result_registers(self, size: int) -> list[str]:
        return ["r0", "r1"][: -(-size // 4)]


class AvrGcc(Convention):
    """The pairs from r24 down to r8. The first argument that does not fit goes on the stack with the rest."""

    def passed(self, values: Sequence[Value]) -> Passed:
        words: list[int] = []
        stack = b""
        for value in values:
            if stack or len(words) + len(value.words(2)) > 9:
                stack += value.extended(1)
            else:
                words += reversed(value.words(2))
        return Passed(words, stack)

    def result_registers(self, size: int) -> list[str]:
        return [f"r{26 - max(size, 2) + byte}" for byte in range(size)]


class Msp430Eabi(Convention):
    """r12 to r15. A long may straddle r15 and the stack, and later arguments fill what is left free."""

    def passed(self, values: Sequence[Value]) -> Passed:
        words: list[int] = []
        stack = b""
        for value in values:
            parts, free = value.words(2), 4 - len(words)
            if len(parts) <= free:
                words += parts
            elif len(parts) == 2 and free == 1 and not stack:
                words.append(parts[0])
                stack = value.extended(2)[2:]
            else:
                stack += value.extended(2)
        return Passed(words, stack)

    def result_registers(self, size: int) -> list[str]:
        return [f"r{12 + word}" for word in range(-(-size // 2))]
