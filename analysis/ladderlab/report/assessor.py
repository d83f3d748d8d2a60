"""Runs one assessment on one row. Where the traces come from is left to a subclass."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ladderlab.assessments.assessment import Assessment, TraceAssessment
from ladderlab.assessments.effort import Effort
from ladderlab.assessments.result import Result
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.errors import InputError, RigError
from ladderlab.report.cell import Cell, cell_of
from ladderlab.report.rows import Row


@dataclass
class Assessor(ABC):
    bases: Mapping[Row, Setup]
    """Each row's firmware, on the report's rig and with its seed."""
    kept: Mapping[Row, Path]
    """The folder for each row's captures and sums."""
    effort: Callable[[Setup], Effort]
    workers: Workers

    def cell(self, row: Row, assessment: Assessment) -> Cell:
        began, base = time.monotonic(), self.bases[row]
        try:
            if row.problem:
                result = Result.not_run(base, "does not build", row.problem)
            elif isinstance(assessment, TraceAssessment):
                result = self.on_traces(row, assessment)
            else:
                result = self.excuse(row, assessment) or assessment.run(
                    self.setup(row, assessment), self.workers
                )
        except InputError as error:
            if isinstance(error.__cause__, OSError):
                raise
            result = Result.not_run(base, "does not apply", str(error))
        except RigError as error:
            # A board or a cluster may work when the run is repeated. The simulator would fail alike.
            if not base.repeatable or self.workers.cluster or isinstance(error.__cause__, OSError):
                raise
            result = Result.not_run(base, "the firmware failed", str(error))
        return cell_of(row, assessment.name, result, time.monotonic() - began)

    @abstractmethod
    def on_traces(self, row: Row, assessment: TraceAssessment) -> Result: ...

    def excuse(self, row: Row, assessment: Assessment) -> Result | None:
        """The result, if the assessment cannot be run on this row's firmware and rig."""
        base = self.bases[row]
        if base.firmware is None:
            return Result.not_run(base, "no firmware", "imported traces do not come with their firmware")
        excuse = assessment.why_not(base)
        return excuse and Result.not_run(base, *excuse)

    def setup(self, row: Row, assessment: Assessment) -> Setup:
        return assessment.setup_at(self.bases[row], self.effort(self.bases[row]))
