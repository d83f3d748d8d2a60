"""Records the traces that the cells need, and keeps them for a later report to reuse."""

import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

from ladderlab.assessments.assessment import SumsAssessment, TraceAssessment
from ladderlab.assessments.control import twin_of, why_no_twin
from ladderlab.assessments.result import Result
from ladderlab.campaign.capturing import capture_into
from ladderlab.campaign.setup import Setup
from ladderlab.report.assessor import Assessor
from ladderlab.report.kept_sums import keep_sums
from ladderlab.report.rows import Row
from ladderlab.store import Capture

KEPT_BYTES = 3_000_000_000
"""Captures that can be made again are deleted after their cell, once the folder has grown past this."""


class Recorder(Assessor):
    def on_traces(self, row: Row, assessment: TraceAssessment) -> Result:
        if excuse := self.excuse(row, assessment):
            return excuse
        setup = self.setup(row, assessment)
        if refusal := assessment.refusal(setup):
            return refusal
        path = self.kept[row] / assessment.capture_name(setup)
        if isinstance(assessment, SumsAssessment) and setup.repeatable:
            return assessment.run(setup, self.workers, keep_sums(path, assessment.name, setup))
        twin = assessment.twin(setup)
        beside = path.with_name(f"{path.name}-{twin.replace(' ', '-')}")

        @cache
        def control() -> Capture | None:
            return None if why_no_twin(setup, twin) else self._capture(twin_of(setup, twin), beside)

        try:
            result = assessment.run_on(self._capture(setup, path), control, self.workers)
        finally:
            if (
                setup.repeatable
                and sum(file.stat().st_size for file in path.parents[1].rglob("*")) > KEPT_BYTES
            ):
                for folder in (path, beside):
                    shutil.rmtree(folder, ignore_errors=True)
        return replace(result, command=assessment.command(setup))

    def _capture(self, setup: Setup, path: Path) -> Capture:
        # The folder need not be one that a cluster's workers see.
        here = replace(self.workers, cluster=None)
        return capture_into(path, setup.options() | {"firmware": setup.image}, here, resume=path.is_dir())
