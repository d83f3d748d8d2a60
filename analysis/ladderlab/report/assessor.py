"""Runs one assessment on one row. Where the traces come from is left to a subclass."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ladderlab.assessments.assessment import Assessment, TraceAssessment
from ladderlab.assessments.effort import Effort
from ladderlab.assessments.result import Result
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.errors import InputError, RigError
from ladderlab.report.rows import Row
from ladderlab.rigs.sim.models import models_of_target


@dataclass
class Assessor(ABC):
    bases: Mapping[Row, Setup]
    """Each row's firmware, on the report's rig and with its seed."""
    kept: Mapping[Row, Path]
    """The folder for each row's captures and sums."""
    effort: Callable[[Setup], Effort]
    workers: Workers
    each_model: bool
    """Whether the target's other power models are used too, beside that of `bases`."""

    def under(self, row: Row, assessment: Assessment) -> list[Setup]:
        """The row's conditions under each model that this assessment is run under."""
        base = self.bases[row]
        if not (self.each_model and assessment.reads_power and base.model) or self.excuse(base, assessment):
            return [base]
        return [
            base,
            *(base.under(name) for name in models_of_target(base.image.target) if name != base.model.name),
        ]

    def result(self, row: Row, assessment: Assessment, base: Setup) -> Result:
        """The result under one of the conditions that `under` gives."""
        try:
            if row.problem:
                return Result.not_run(base, "does not build", row.problem)
            if isinstance(assessment, TraceAssessment):
                return self.on_traces(row, assessment, base)
            return self.excuse(base, assessment) or assessment.run(self.setup(base, assessment), self.workers)
        except InputError as error:
            if isinstance(error.__cause__, OSError):
                raise
            result = Result.not_run(base, "does not apply", str(error))
            # An attack that cannot even cut outside code into steps is one that no control could vouch for.
            is_lost = assessment.group == "Attacks" and base.firmware and base.firmware.own
            return replace(result, no_control=str(error)) if is_lost else result
        except RigError as error:
            # A board or a cluster may work when the run is repeated. The simulator would fail alike.
            if not base.repeatable or self.workers.cluster or isinstance(error.__cause__, OSError):
                raise
            return Result.not_run(base, "the firmware failed", str(error))

    @abstractmethod
    def on_traces(self, row: Row, assessment: TraceAssessment, base: Setup) -> Result: ...

    def tidy(self, row: Row) -> None:  # noqa: B027 (an assessor may leave nothing behind)
        """Clear up after a row's last assessment."""

    def excuse(self, base: Setup, assessment: Assessment) -> Result | None:
        """The result, if the assessment cannot be run on this firmware and rig.

        What only the rig rules out stays an open question. What the firmware rules out is not covered.
        """
        if base.firmware is None:
            return Result.not_run(base, "no firmware", "imported traces do not come with their firmware")
        if (excuse := assessment.why_not(base)) is None:
            return None
        return replace(Result.not_run(base, *excuse), no_control=excuse.reason if base.sees_inside else None)

    def setup(self, base: Setup, assessment: Assessment) -> Setup:
        if base.during and not assessment.takes_call:
            base = replace(base, window=None)
        return assessment.setup_at(base, self.effort(base))
