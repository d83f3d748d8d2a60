"""What a fault attack is given, and what it hands back. A simulator or a glitcher may stand behind it.

Times are cycles from the rise of the trigger. A skip takes the first instruction that starts then or later.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from ladderlab.attacks.common.attack import LogOdds
from ladderlab.core.arrays import Indices, Mask, Rows
from ladderlab.core.ladder import Ladder
from ladderlab.core.operation import Operation

Reply = bytes | Literal["refused", "silent"]
"""An output, right or wrong; a refusal; or no readable answer at all."""

QUICK_BITS = 40
"""A quick attack stops at about so many bits. If 32 of them are right, chance is ruled out."""
SURE = 10.0
"""The log odds of a bit that a skip has shown. A fault has no noise, so this only ranks it for the search."""


class Victim(Protocol):
    """A device with an unknown key. It draws new randomness in each run."""

    def run(self, point: bytes, cycle: int) -> Reply:
        """Run once, with one instruction skipped."""

    def duration(self, point: bytes) -> int:
        """How long the trigger is high in a run without a fault."""


class Clone(Protocol):
    """A device with the same firmware, whose keys and seeds the attacker chooses."""

    def run(self, key: bytes, point: bytes, seed: bytes, cycles: Sequence[int]) -> list[Reply]:
        """Run once for each of `cycles`, with one instruction skipped."""

    def durations(self, keys: Rows, point: bytes, seeds: Rows) -> Indices:
        """How long the trigger is high in each of these runs."""

    def step_starts(self, key: bytes, point: bytes, seed: bytes) -> Indices:
        """When a scope sees each step start, and the last one end."""

    def swaps(self, keys: Rows, point: bytes, seeds: Rows) -> Mask:
        """The swap bits of these runs, which follow from the firmware, the key and the seed."""


class Board(Clone, Protocol):
    """A clone whose skips are glitches. Each may miss, crash the chip, or take a neighbouring instruction."""

    shift: int
    """The cycles that are added to the time of each glitch."""
    reach: int
    """How far from 0 the right shift may lie."""
    is_uneven: bool
    """Whether some of its instructions take other times than the simulator's."""


@dataclass(frozen=True)
class Bench:
    """What is public about the firmware, and a clone that runs it."""

    operation: Operation
    ladder: Ladder
    clone: Clone
    quick: bool = False
    """Whether to try fewer times on the clone, and to go for `QUICK_BITS` only."""
    tries: int = 1
    """How often a skip of the victim may have to be tried before it works."""


class Bit(NamedTuple):
    """A guess at one swap bit of one of the victim's runs, which are numbered from 0."""

    run: int
    step: int
    log_odds: float


@dataclass(frozen=True)
class Haul:
    """What an attack got from the victim."""

    bits: Sequence[Bit]
    log_odds: LogOdds
    """Its one guess at all steps, for the key search. 0 is no guess."""
    offset: int
    """When in a step the skips behind these bits struck, as a `Timetable` counts."""
    proven: bool = False
    """Whether a wrong output was predicted exactly, which chance cannot do."""
    scalar_changes: bool = False
    """Whether two runs were seen to work through different scalars."""


class CannotAimError(Exception):
    """The attack has no way to aim at this firmware. The message says why, as a clause."""
