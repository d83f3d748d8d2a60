"""What came of the aimed skips."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from pydantic import computed_field

from ladderlab.assessments.cause import own_place, place_of
from ladderlab.assessments.faults.trial import Trial, count_outcomes
from ladderlab.assessments.place import Cause, Sighting
from ladderlab.core.schema import Document, Hidden
from ladderlab.core.wording import counted, listed

Reach = Literal["every instruction", "each instruction of each call", "some instructions"]
"""Every execution was skipped; or a loop's instructions only once in each call; or not even that."""

_Key = TypeVar("_Key")
_NO_LOOP = "no instruction was skipped by aim, since no loop lasts for most of the run"


@dataclass(frozen=True)
class AimedEscape(Document):
    """A line outside ladderlab's library at which, or in whose calls, a skip released a wrong output."""

    function: str | None
    file: str | None
    line: int | None
    wrong_output: int
    cause: Cause
    """The first of those instructions."""


@dataclass(frozen=True)
class AimedSkips(Document):
    """One run for each skipped instruction of a step that swaps, and of a step that does not."""

    unit: Literal["step", "round", "call"]
    """Outside code has rounds of its main loop in place of steps. `during` names a call."""
    steps: tuple[int, ...]
    reach: Reach
    executed: int
    """How many executions of instructions there were to skip."""
    trials: Hidden[tuple[Trial, ...]]
    causes: Hidden[tuple[Cause, ...]]
    """The instruction behind each wrong output."""

    @computed_field
    @property
    def skips(self) -> int:
        return len(self.trials)

    @computed_field
    @property
    def wrong_output(self) -> int:
        return len(self.causes)

    @computed_field
    @property
    def counts(self) -> dict[str, int]:
        return count_outcomes(self.trials)

    @computed_field
    @property
    def escapes(self) -> tuple[AimedEscape, ...]:
        """The line with the most wrong outputs comes first."""
        lines = _by(self.causes, lambda cause: own_place(cause)._replace(caller=None))
        return tuple(AimedEscape(*place[:3], count, cause) for place, count, cause in lines)

    @property
    def scope(self) -> str:
        """What was skipped, in a few words."""
        if not self.steps:
            return "no aimed skips"
        unit = self.unit if len(self.steps) == 1 else f"{self.unit}s"
        return f"{self.reach} of {unit} {listed(map(str, self.steps))} skipped"

    @property
    def sentence(self) -> str:
        if not self.steps:
            return f"{_NO_LOOP.capitalize()}."
        skips = counted(self.skips, "aimed skip")
        start = f"{self.wrong_output:,}" if self.wrong_output else "None"
        return f"{start} of {skips} released a wrong output."

    @property
    def doubt(self) -> str | None:
        """Why an aimed skip that escapes could have been missed."""
        if not self.steps:
            return _NO_LOOP
        if self.reach == "some instructions":
            return (
                f"the aimed skips stopped at {self.skips:,} of {self.executed:,}, as a wrong output was known"
            )
        return None


def sightings(causes: Sequence[Cause], kind: str) -> list[Sighting]:
    """The wrong outputs of aimed or of random faults, by line and call: a waiver can be that narrow."""
    return [
        Sighting(place_of(cause, kind), f"{counted(count, 'wrong output')} from {kind} faults", cause)
        for _, count, cause in _by(causes, lambda cause: (place_of(cause), own_place(cause)))
    ]


def _by(causes: Sequence[Cause], key: Callable[[Cause], _Key]) -> list[tuple[_Key, int, Cause]]:
    """Each distinct key with its number of causes, the most first, and the first of those."""
    keys = list(map(key, causes))
    firsts = dict(zip(reversed(keys), reversed(causes), strict=True))
    return [(each, count, firsts[each]) for each, count in Counter(keys).most_common()]
