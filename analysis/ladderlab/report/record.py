"""Records the traces that the assessments need. Those that want the same traces share one capture."""

import shutil
import threading
from collections import defaultdict
from dataclasses import dataclass, field, replace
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
from ladderlab.store import Capture, manifest

KEPT_BYTES = 3_000_000_000
"""Captures that can be made again are deleted after their row, once the folder has grown past this."""


@dataclass
class Recorder(Assessor):
    _turns: defaultdict[Path, threading.Lock] = field(default_factory=lambda: defaultdict(threading.Lock))

    def on_traces(self, row: Row, assessment: TraceAssessment, base: Setup) -> Result:
        if excuse := self.excuse(base, assessment):
            return excuse
        setup = self.setup(base, assessment)
        if refusal := assessment.refusal(setup):
            return refusal
        other_model = [] if base is self.bases[row] else list(setup.models)
        path = self.kept[row] / "-".join([assessment.capture_name(setup), *other_model])
        if isinstance(assessment, SumsAssessment) and setup.repeatable:
            return assessment.run(setup, self.workers, keep_sums(path, assessment.name, setup))
        twin = assessment.twin(setup)
        beside = path.with_name(f"{path.name}-{twin.replace(' ', '-')}")

        @cache
        def control() -> Capture | None:
            return None if why_no_twin(setup, twin) else self._capture(twin_of(setup, twin), beside)

        recording = assessment.recording(setup, self.effort(base))
        result = recording.run_on(self._capture(setup, path), control, self.workers)
        return replace(result, command=assessment.command(setup))

    def tidy(self, row: Row) -> None:
        """Delete a finished row's captures, if they can be made again and the folder is large."""
        folder = self.kept[row]
        if (
            self.bases[row].repeatable
            and sum(it.stat().st_size for it in folder.parent.rglob("*")) > KEPT_BYTES
        ):
            for capture in list(folder.glob(f"*/{manifest.NAME}")):
                shutil.rmtree(capture.parent, ignore_errors=True)

    def _capture(self, setup: Setup, path: Path) -> Capture:
        # The folder need not be one that a cluster's workers see.
        here = replace(self.workers, cluster=None)
        with self._turns[path]:
            return capture_into(path, setup.options() | {"firmware": setup.image}, here, resume=path.is_dir())
