"""The one interface behind which a simulated and a measured rig look alike."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ladderlab._engine import Moments
from ladderlab.core.arrays import Indices, Mask, Rows, as_rows
from ladderlab.core.operation import SEED_BYTES, Operation
from ladderlab.core.window import Window
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.power_model import PowerModel
from ladderlab.rigs.glitch import Dial, Glitch, GlitchRequest, Reply


@dataclass(frozen=True)
class Inputs:
    """What N runs are given. Each table has a row for each run."""

    keys: Rows
    points: Rows
    seeds: Rows
    """The seeds of the target's random generator."""
    noise_seeds: Rows
    """The seeds of a simulator's noise and jitter. A board brings its own noise."""

    @classmethod
    def extreme(cls, operation: Operation) -> Inputs:
        """Public inputs by which to size a window.

        The first is the slowest where the time depends on the key.
        """
        keys = as_rows(operation.extreme_keys)
        seeds = as_rows(key[:1] * SEED_BYTES for key in operation.extreme_keys)
        return cls(keys, as_rows([operation.base_point] * len(keys)), seeds, seeds)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: slice | Indices | Mask) -> Inputs:
        return Inputs(self.keys[rows], self.points[rows], self.seeds[rows], self.noise_seeds[rows])


@dataclass(frozen=True)
class Replies:
    """What N runs answered."""

    status: NDArray[np.uint8]
    """A `firmware.protocol.Status` for each run."""
    outputs: Rows
    """Each run's output. A row is zero where `has_output` is false."""
    has_output: Mask
    """False for a run that was refused, or stopped at the end of its window."""
    cycles: NDArray[np.int64]
    """From `Rig.run`, the cycles that the operation took. Otherwise, how long the trigger was high."""


class WholeRuns(NamedTuple):
    """Runs that stop after their window have no output to check, so some are also run whole."""

    runs: int
    interval: int
    """The first `runs` traces of each so many are those."""

    def among(self, rows: range) -> Mask:
        """Which of the traces with these numbers are also run whole."""
        return np.arange(rows.start, rows.stop) % self.interval < self.runs


@dataclass(frozen=True)
class Abilities:
    """What a kind of rig can do. Code downstream asks these, and never which rig it has."""

    origin: Literal["simulated", "measured"]
    """The label of everything that the rig makes."""
    activity: str
    """What a progress bar calls its work."""
    repeatable: bool
    """Whether equal inputs give equal samples and cycles, in any order and on any machine."""
    sees_inside: bool
    """Whether it knows the instruction of each cycle, and can inject a fault there."""
    lanes: int
    """How many runs it makes for the price of one."""
    shard_traces: int
    """The most traces in a shard of a capture."""
    stored_whole_runs: WholeRuns
    """The whole runs of a capture. Their outputs are stored, so this belongs to the capture format."""
    summed_whole_runs: WholeRuns
    """The whole runs of a test that keeps no trace."""
    glitches: bool = False
    """Whether it can disturb a run by its clock or its supply. Such a fault may miss, or crash the chip."""


SIMULATOR = Abilities(
    origin="simulated",
    activity="Simulating",
    repeatable=True,
    sees_inside=True,
    lanes=32,
    shard_traces=4096,
    stored_whole_runs=WholeRuns(32, 8192),
    summed_whole_runs=WholeRuns(8, 65536),
)
SIMULATOR_KEEPING_RAM = replace(SIMULATOR, repeatable=False, lanes=1, shard_traces=256)
"""A run depends on all before it, so runs are made one by one. A shard is then about a second's work."""
BOARD = Abilities(
    origin="measured",
    activity="Measuring",
    repeatable=False,
    sees_inside=False,
    lanes=1,
    shard_traces=64,
    stored_whole_runs=WholeRuns(2, 256),
    summed_whole_runs=WholeRuns(1, 256),
    glitches=True,
)


class Glitcher(ABC):
    """Fires one glitch in a run. Get it from `Rig.glitching`, which switches the glitch off afterwards."""

    widths: Dial
    offsets: Dial
    """A width or an offset that was asked for is the only coarse value of its dial."""
    serial: str
    """Which scope this is."""

    @abstractmethod
    def shaped(self, width: float, offset: float) -> Glitch:
        """The glitch that was asked for, with this width and offset."""

    @abstractmethod
    def strike(self, run: Inputs, glitch: Glitch, cycle: int) -> Reply:
        """Make one run, with a glitch so many cycles after the trigger. It is never made twice."""

    @abstractmethod
    def pace(self) -> Fraction:
        """How many cycles the board's ladder takes for each simulated one. It is 1 where that is unknown."""


class Rig(ABC):
    """Runs one firmware image. Use it as a context manager."""

    abilities: ClassVar[Abilities]
    firmware: Firmware
    model: PowerModel | None = None
    """The power model behind its samples. A board has none."""
    counts_cycles = True
    """False where `Replies.cycles` is always 0."""

    @property
    def origin(self) -> str:
        return self.abilities.origin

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
        """Make whole runs, and record nothing."""

    @abstractmethod
    def record(
        self, inputs: Inputs, window: Window, *, finish: bool = False
    ) -> tuple[NDArray[np.int16], Replies]:
        """Record one trace for each input. Runs stop at the end of the window unless `finish` is set."""

    def accumulate(
        self, inputs: Inputs, window: Window, sets: NDArray[np.uint8], moments: Moments
    ) -> Replies:
        """Add trace i to set `sets[i]` of `moments`, keeping no trace."""
        traces, replies = self.record(inputs, window)
        moments.update(traces, sets)
        return replies

    def glitching(self, asked: GlitchRequest) -> AbstractContextManager[Glitcher]:
        """A glitcher, if `abilities.glitches`. Make no other runs within this. Leaving it ends the glitch."""
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027 (a rig may hold nothing)
        """Release the hardware, if any."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
