"""What an assessment is, and how they are all found."""

from __future__ import annotations

import pkgutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from ladderlab.assessments.control import Twin, twin_of, why_no_twin
from ladderlab.assessments.effort import Effort
from ladderlab.assessments.result import Result
from ladderlab.campaign.capturing import temporary_capture
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.operation import Operation
from ladderlab.store import Capture

Group = Literal["Cost", "Tests", "Attacks", "Faults"]

FindControl = Callable[[], Capture | None]
"""Gives the twin of a capture, if there is one. It may have to record it, so ask only when in need."""


class Excuse(NamedTuple):
    """Why an assessment does not apply: a few words for a matrix, and the reason in full."""

    brief: str
    reason: str


class Assessment(ABC):
    """One column of the report."""

    name: str
    title: str
    group: Group = "Tests"
    rank: int = 100
    """Its place in its group, lowest first."""
    reads_power = False
    """Whether its result depends on the power model. It is then run under each."""
    needs_static_key = False
    """Whether what it finds takes many runs of one key to exploit, and so spares a key that is used once."""
    wants_whole_run = False
    """Whether finding nothing in a part of the run is too little for a firmware to pass."""
    takes_call = False
    """Whether it keeps to the call that a check's `during` names. The others look at what they always do."""

    @property
    def names(self) -> tuple[str, ...]:
        """What `only` and a waiver may call it: its own name first, and then those that it shares."""
        return (self.name, self.group.lower()) if self.group in ("Attacks", "Faults") else (self.name,)

    def concerns(self, operation: Operation) -> bool:
        """Whether it is meant for this kind of curve at all. If not, reports on that curve leave it out."""
        return True

    def why_not(self, base: Setup) -> Excuse | None:
        """Why it does not apply to the firmware and rig of `base`, if it does not."""
        return None

    def setup_at(self, base: Setup, effort: Effort) -> Setup:
        """The conditions that it wants at this effort, on the firmware, rig and seed of `base`."""
        return base

    @abstractmethod
    def run(self, setup: Setup, workers: Workers) -> Result:
        """Assess on the rig of `setup`."""


class TraceAssessment(Assessment):
    """An assessment of power traces, which it can also read from a capture."""

    reads_power = True

    def twin(self, setup: Setup) -> Twin:
        """The kind of control that it wants under these conditions."""
        return "frozen"

    def twin_given(self, setup: Setup, control: Setup) -> Twin:
        """The kind of control that it would take a stored capture for."""
        return "frozen"

    def recording(self, setup: Setup, effort: Effort) -> TraceAssessment:
        """This assessment where `run_on` may record further traces like those of `setup`, at this effort."""
        return self

    @abstractmethod
    def merit(self, capture: Capture) -> tuple[int, ...] | None:
        """How well `capture` suits it, the greatest being the best. It is None for one that will not do."""

    @abstractmethod
    def run_on(self, capture: Capture, control: FindControl, workers: Workers) -> Result:
        """Assess the traces of a capture."""

    @abstractmethod
    def command(self, setup: Setup) -> str:
        """The `cw` command that records and assesses such traces."""

    def refusal(self, setup: Setup) -> Result | None:
        """The result, if the firmware will not compute on the inputs of `setup`."""
        return None

    def capture_name(self, setup: Setup) -> str:
        """What a report calls its capture. Assessments that give one name share that capture."""
        return self.name

    def run(self, setup: Setup, workers: Workers) -> Result:
        with ExitStack() as stack:
            return self.refusal(setup) or self.run_on(
                *recorded(setup, workers, stack, self.twin(setup)), workers
            )


class SumsAssessment(TraceAssessment):
    """An assessment that needs only sums. Where the rig can repeat its traces, none of them is stored."""

    @abstractmethod
    def run(self, setup: Setup, workers: Workers, checkpoint: Path | None = None) -> Result:
        """Assess on the rig of `setup`. The file `checkpoint` keeps the sums, and gives those that it has."""


def recorded(
    setup: Setup, workers: Workers, stack: ExitStack, twin: Twin = "frozen"
) -> tuple[Capture, FindControl]:
    """A capture of `setup`, and the way to its control. Both are removed when `stack` closes."""

    @cache
    def control() -> Capture | None:
        return (
            None
            if why_no_twin(setup, twin)
            else stack.enter_context(temporary_capture(twin_of(setup, twin), workers))
        )

    return stack.enter_context(temporary_capture(setup, workers)), control


def all_assessments() -> list[Assessment]:
    """Those of every module in this package, in the order of the report."""
    found: list[Assessment] = []
    for module in pkgutil.iter_modules(sys.modules[__package__].__path__, f"{__package__}."):
        name = f"{module.name}.assessment" if module.ispkg else module.name
        if find_spec(name):
            found += getattr(import_module(name), "ASSESSMENTS", ())
    return sorted(found, key=lambda each: (get_args(Group).index(each.group), each.rank, each.name))


def judging_assessments() -> list[Assessment]:
    """All but the costs, which are neither good nor bad."""
    return [each for each in all_assessments() if each.group != "Cost"]
