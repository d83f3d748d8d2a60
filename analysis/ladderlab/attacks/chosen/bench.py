"""What an attack on chosen points is given. A simulator or a board may stand behind it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Mask, Rows
from ladderlab.core.ladder import Ladder
from ladderlab.core.operation import Operation
from ladderlab.core.progress import Progress

Traces = NDArray[np.int16]


class Victim(Protocol):
    """A device with an unknown key. It draws new randomness in each run."""

    def traces(self, points: Rows, step: int) -> tuple[Traces, Mask]:
        """A trace of one step for each point, and whether the device accepted that point."""

    def output(self, point: bytes) -> bytes | None:
        """The output of a whole run. It is None if the device refuses."""


class Clone(Protocol):
    """A device with the same firmware, whose keys and seeds the attacker chooses."""

    def traces(self, keys: Rows, points: Rows, seeds: Rows, step: int) -> Traces:
        """A trace of one step for each row."""

    def outputs(self, keys: Rows, points: Rows, seeds: Rows) -> list[bytes | None]:
        """The output of each run, or None for a refusal."""

    def swaps(self, keys: Rows, seeds: Rows) -> Mask:
        """The swap bits of these runs, which follow from the firmware, the key and the seed."""


@dataclass(frozen=True)
class Bench:
    """What is public about the firmware, and a clone that runs it."""

    operation: Operation
    ladder: Ladder
    clone: Clone
    progress: Progress
    public_seed: bytes | None = None
    """The seed of every run of the victim, if its generator is frozen."""
