"""What finding a key, or a seed, for chosen swap bits has in common on every curve."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cache
from itertools import count

from ladderlab.core.ladder import Ladder
from ladderlab.core.operation import SEED_BYTES

_FIXED_SWAPS = "11"
"""The first two steps of a blinded ladder handle the bits 10, whatever is drawn."""
_STEERED_STEPS = 12
"""The steps after those that a choice of seeds steers. It takes about 36,000 seeds to find every prefix."""


def scalars_starting_with(swaps: str, steps: int) -> range:
    """The numbers of a bit for each step whose first swap bits are these."""
    # Each bit is the xor of the swap bits up to it.
    first = int(swaps, 2)
    for doubling in range(len(swaps).bit_length()):
        first ^= first >> 2**doubling
    rest = steps - len(swaps)
    return range(first << rest, first + 1 << rest)


@dataclass(frozen=True)
class SeedFinder(ABC):
    """Steers the first steps of a blinded ladder. They handle only the factor, which the seed gives."""

    ladder: Ladder
    point: bytes = field(compare=False)
    """The seeds are the same on every point."""

    @property
    @abstractmethod
    def drawn_bits(self) -> int:
        """How many of the scalar's bits, after the fixed ones, the seed decides."""

    @abstractmethod
    def first_bits(self, seed: bytes, count: int) -> int:
        """The bits that the first `count` steps handle under this seed."""

    def starting_with(self, swaps: str) -> bytes | None:
        if len(swaps) > self._length or not _FIXED_SWAPS.startswith(swaps[: len(_FIXED_SWAPS)]):
            return None
        return self.ladder.key_finder(self.point, self.seed_for(swaps)).starting_with(swaps)

    def seed_for(self, swaps: str) -> bytes:
        whole = (swaps + _FIXED_SWAPS[len(swaps) :]).ljust(self._length, "0")
        return _seeds(self, self._length)[scalars_starting_with(whole, self._length).start]

    @property
    def _length(self) -> int:
        return len(_FIXED_SWAPS) + min(_STEERED_STEPS, self.drawn_bits)


@cache
def _seeds(finder: SeedFinder, length: int) -> dict[int, bytes]:
    """A seed for each value of the first `length` bits."""
    wanted, found = scalars_starting_with(_FIXED_SWAPS, length), dict[int, bytes]()
    numbers = count()
    while len(found) < len(wanted):
        seed = next(numbers).to_bytes(SEED_BYTES, "little")
        if (bits := finder.first_bits(seed, length)) in wanted:
            found.setdefault(bits, seed)
    return found
