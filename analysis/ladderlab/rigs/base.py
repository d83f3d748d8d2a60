"""The one interface behind which a simulated and a measured rig look alike."""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from ladderlab._engine import Moments
    from ladderlab.firmware.image import Firmware

Rows = NDArray[np.uint8]

notes = logging.getLogger("ladderlab")
"""Which rig was taken, and how long it will take. `cw` prints these on stderr."""


@dataclass(frozen=True)
class Inputs:
    """What N runs are given. Each array is N x 32 bytes."""

    keys: Rows
    points: Rows
    seeds: Rows
    """For the target's random generator."""
    noise_seeds: Rows
    """For a simulator's noise and jitter. A board brings its own."""

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: slice | NDArray[np.intp] | NDArray[np.bool_]) -> Inputs:
        return Inputs(self.keys[rows], self.points[rows], self.seeds[rows], self.noise_seeds[rows])


def longest_inputs() -> Inputs:
    """Public inputs by which to size a window: a ladder that always swaps, and one that hardly ever does."""
    keys = np.repeat(np.array([[0x55], [0xFF]], np.uint8), 32, axis=1)
    points = np.zeros_like(keys)
    points[:, 0] = 9
    return Inputs(keys, points, keys, keys)


@dataclass(frozen=True)
class Window:
    """What to record: ladder steps, or cycles from the start of X25519. `stop` is excluded."""

    start: int
    stop: int
    unit: Literal["steps", "cycles"] = "steps"


@dataclass(frozen=True)
class Replies:
    """What N runs answered."""

    status: NDArray[np.uint8]
    """A `firmware.protocol.Status` for each run."""
    outputs: Rows
    """N x 32, all zero where `has_output` is false."""
    has_output: NDArray[np.bool_]
    """False for a run that was refused, or stopped at the end of its window."""
    cycles: NDArray[np.int64]
    """From `Rig.run`, the cycles that X25519 took. Otherwise, how long the trigger was high."""


class Rig(ABC):
    """Runs one firmware image. Use it as a context manager."""

    origin: Literal["simulated", "measured"]
    firmware: Firmware
    counts_cycles = True
    """False where `Replies.cycles` is always 0."""

    @property
    def retries(self) -> dict[str, int]:
        """How many runs were thrown away and made again so far, by cause."""
        return {}

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Everything that shapes the samples, as JSON. It has `samples_per_cycle` at least."""

    def settings_for(self, window: Window) -> dict[str, Any]:
        """`settings`, and how traces of `window` are taken. This is what a capture keeps."""
        return self.settings()

    def announce(self, window: Window, traces: int, *, finish: bool = False) -> None:  # noqa: B027
        """Say how long so many traces will take, if the rig is slow."""

    @abstractmethod
    def samples(self, window: Window) -> int:
        """The length of each trace of `window`. It does not depend on any secret."""

    @abstractmethod
    def run(self, inputs: Inputs) -> Replies:
        """Whole runs, with nothing recorded."""

    @abstractmethod
    def record(
        self, inputs: Inputs, window: Window, *, finish: bool = False
    ) -> tuple[NDArray[np.int16], Replies]:
        """One trace for each input. Runs stop at the end of the window unless `finish` is set."""

    def accumulate(
        self, inputs: Inputs, window: Window, sets: NDArray[np.uint8], moments: Moments
    ) -> Replies:
        """Add trace i to set `sets[i]` of `moments`, keeping no trace."""
        traces, replies = self.record(inputs, window)
        moments.update(traces, sets)
        return replies

    def close(self) -> None:  # noqa: B027 (a rig may hold nothing)
        """Release the hardware, if any."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
