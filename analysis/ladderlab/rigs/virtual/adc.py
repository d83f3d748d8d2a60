"""A virtual scope's input: which samples of a run it takes, and their codes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import InputError
from ladderlab.core.operation import SEED_BYTES
from ladderlab.rigs.virtual.board import Board
from ladderlab.rigs.virtual.supply import Supply

Codes = NDArray[np.uint16]

_MAX_CLOCKS = 1 << 28


class Acquisition(NamedTuple):
    """What an armed scope is set to take. `offset` and `step` are in ADC clocks."""

    multiple: int
    """How many ADC clocks there are in each clock cycle of the target."""
    samples: int
    bits: int
    offset: int = 0
    step: int = 1
    gain: float = 1
    """At 1, the codes span the supply's swing."""
    level: float = 0
    """Where the mean power lies, from -1 at the lowest code to 1 at the highest."""
    segments: int = 1
    """How many times it takes `samples`."""
    spacing: int = 0
    """The ADC clocks from one segment's start to the next."""


class Run(NamedTuple):
    """One request to the board, as an armed scope saw it."""

    reply: bytes
    high: int
    """For how many ADC clocks the trigger was high. If that is 0, there are no codes."""
    codes: Codes


class Adc:
    """The codes are AC-coupled and inverted, as behind a shunt."""

    def __init__(self, supply: Supply, random: np.random.Generator) -> None:
        self._supply, self._random = supply, random

    def watch(self, board: Board, data: bytes, wanted: Acquisition) -> Run:
        """Send `data` to the board, and sample what follows its trigger."""
        skip, first = divmod(wanted.offset, wanted.multiple)
        starts = first + wanted.spacing * np.arange(wanted.segments)
        cycles = -(-(int(starts[-1]) + wanted.samples * wanted.step) // wanted.multiple)
        if cycles * wanted.multiple > _MAX_CLOCKS:
            raise InputError(f"the virtual scope takes at most {_MAX_CLOCKS:,} ADC clocks at once")
        seed = self._random.integers(0, 256, (1, SEED_BYTES), np.uint8)
        window = range(skip, skip + cycles)
        reply, high, power = self._supply.watch(board, data, window, wanted.multiple, seed)
        taken = np.concatenate([power[at :: wanted.step][: wanted.samples if high else 0] for at in starts])
        return Run(reply, high * wanted.multiple, self.digitize(taken, wanted))

    def digitize(self, power: NDArray[np.int16], wanted: Acquisition) -> Codes:
        half = 1 << wanted.bits - 1
        signal = self._supply.mean(wanted.multiple) - power.astype(np.float32)
        codes = half * (1 + wanted.level) + signal * (wanted.gain * half / self._supply.swing)
        return np.rint(codes).clip(0, 2 * half - 1).astype(np.uint16)
