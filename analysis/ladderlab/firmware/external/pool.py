"""The host's view of the pool of random bytes in targets/common/own/generator.c."""

import struct
from typing import NamedTuple

import numpy as np

from ladderlab.core.arrays import Rows, as_rows
from ladderlab.firmware.calling import POOL_BLOCK, PREFIX
from ladderlab.firmware.image import Firmware
from ladderlab.operations.generator import stream

_SYMBOL = PREFIX + "pool"
_HEADER = struct.Struct("<II")
"""How many blocks were made, and how many bytes are left."""


class Pool(NamedTuple):
    header: range
    """The addresses of its counters."""
    content: range

    @classmethod
    def of(cls, firmware: Firmware) -> "Pool | None":
        """Our variants have none, and nor has an image that release 0.1.0 built."""
        program = firmware.program
        if not (firmware.own and program.has(_SYMBOL)):
            return None
        whole = range(program.symbol(_SYMBOL), program.symbol(_SYMBOL) + program.size(_SYMBOL))
        return cls(whole[: _HEADER.size], whole[_HEADER.size :])

    @property
    def addresses(self) -> range:
        return range(self.header.start, self.content.stop)

    def filled(self, seeds: Rows) -> Rows:
        """For each seed, the bytes that the main loop leaves at `addresses` before the trigger rises."""
        size, (distinct, rows) = len(self.content), np.unique(seeds, axis=0, return_inverse=True)
        header = _HEADER.pack(size // POOL_BLOCK, size)
        return as_rows(header + stream(seed.tobytes(), size) for seed in distinct)[rows]

    @staticmethod
    def drawn(header: bytes) -> int:
        """How many bytes were served, by the bytes at `header`."""
        blocks, left = _HEADER.unpack(header)
        return int(blocks * POOL_BLOCK - left)


def seeded(firmware: Firmware, seeds: Rows) -> dict[int, Rows]:
    """What to write, by address, so that a call without the main loop draws from these seeds."""
    program, rows = firmware.program, {}
    if program.has(seed := firmware.harness_symbol("random_seed")):
        rows[program.symbol(seed)] = seeds
    if len(seeds) and (pool := Pool.of(firmware)):
        rows[pool.header.start] = pool.filled(seeds)
    return rows
