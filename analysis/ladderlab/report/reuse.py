"""Finds the traces that the cells need among the captures in a folder."""

from __future__ import annotations

import os
import re
import shutil
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from ladderlab.assessments.assessment import Assessment, SumsAssessment, TraceAssessment
from ladderlab.assessments.combine import under_each_model
from ladderlab.assessments.control import mismatch
from ladderlab.assessments.result import Result
from ladderlab.campaign.setup import Setup
from ladderlab.core.errors import InputError
from ladderlab.core.files import writing
from ladderlab.core.wording import option
from ladderlab.report import kept_sums
from ladderlab.report.assessor import Assessor
from ladderlab.report.rows import IMPORTED, Row, distinct, row_of
from ladderlab.store import Capture, manifest, open_capture

MOST_FOLDERS = 10_000


@dataclass
class Stock:
    """The captures and the sums that a folder has of one firmware."""

    captures: dict[Capture, Setup] = field(default_factory=dict)
    sums: list[kept_sums.KeptSums] = field(default_factory=list)
    others: dict[Capture, Setup] = field(default_factory=dict)
    """All the folder's captures. A control may be of another build."""

    def by_model(self) -> list[Stock]:
        """A stock for each power model, and one for the traces that have none."""
        parts: dict[tuple[str, ...], Stock] = defaultdict(lambda: Stock(others=self.others))
        for sums in self.sums:
            parts[sums.setup.models].sums.append(sums)
        for capture, setup in self.captures.items():
            parts[setup.models].captures[capture] = setup
        return list(parts.values())

    def control_of(self, capture: Capture, assessment: TraceAssessment) -> Capture | None:
        """The largest capture that is its twin, of the kind that the assessment wants if there is one."""
        tested, twins = self.captures[capture], {}
        for other, setup in self.others.items():
            twin = assessment.twin_given(tested, setup)
            is_candidate = (
                other.frozen_rng and other in self.captures if twin == "frozen" else other is not capture
            )
            if is_candidate and assessment.merit(other) and not mismatch(tested, setup, twin):
                twins[other] = (twin == assessment.twin(tested), twin != "frozen", len(other))
        return max(twins, key=twins.__getitem__, default=None)


def _is_kept_control(path: Path) -> bool:
    """Whether a report recorded this capture of another build only as the control of the one beside it."""
    tested = re.sub("-(plain-swap|unprotected)$", "", path.name)
    return tested != path.name and (path.parent / tested / manifest.NAME).is_file()


def find_stock(folder: Path) -> dict[Row, Stock]:
    """A row for each firmware, and for each import, among the captures under `folder`."""
    where = f"{option('from_folder')} {folder}"
    if not folder.is_dir():
        raise InputError(f"{where}: there is no such folder")
    rows: dict[str, Row] = {}
    captures: dict[Capture, Setup] = {}
    stocks: dict[str, Stock] = defaultdict(lambda: Stock(others=captures))
    for seen, (name, below, names) in enumerate(os.walk(folder)):
        if seen == MOST_FOLDERS:
            raise InputError(
                f"{where}: it has more than {MOST_FOLDERS:,} folders. Name the one with the captures"
            )
        below.sort(key=lambda each: (len(each.split("-")[0]), each))
        if manifest.NAME not in names and kept_sums.NAME not in names:
            continue
        below.clear()
        found = open_capture(name) if manifest.NAME in names else kept_sums.open_sums(Path(name))
        setup = Setup.of(found) if isinstance(found, Capture) else found.setup
        if isinstance(found, Capture):
            captures[found] = setup
            if _is_kept_control(Path(name)):
                continue
        key = setup.firmware.identity if setup.firmware else name
        imported = Row(IMPORTED, os.path.relpath(name, folder.parent))
        rows.setdefault(key, row_of(setup.firmware) if setup.firmware else imported)
        if isinstance(found, Capture):
            stocks[key].captures[found] = setup
        else:
            stocks[key].sums.append(found)
    if not rows:
        raise InputError(f"{where}: there is no capture in it")
    return dict(zip(distinct(list(rows.values())), stocks.values(), strict=True))


@dataclass
class Reuser(Assessor):
    stocks: dict[Row, Stock]

    def under(self, row: Row, assessment: Assessment) -> list[Setup]:
        """Traces come under whichever models the folder has, and `on_traces` goes through those."""
        return [self.bases[row]]

    def excuse(self, base: Setup, assessment: Assessment) -> Result | None:
        excuse = super().excuse(base, assessment)
        if excuse is None and assessment.reads_power and not isinstance(assessment, TraceAssessment):
            return Result.not_run(base, "no capture", "it records traces of its own, which `cw check` does")
        return excuse

    def on_traces(self, row: Row, assessment: TraceAssessment, base: Setup) -> Result:
        found = [self._on_stock(row, assessment, stock) for stock in self.stocks[row].by_model()]
        if any(found):
            return under_each_model(list(filter(None, found)))
        why = "no capture in the folder suits it"
        if base.firmware is None:
            return Result.not_run(base, "no capture", why)
        if excuse := self.excuse(base, assessment):
            return excuse
        setup = self.setup(base, assessment)
        remedy = setup.command("capture", only=("inputs", "point", "steps", "cycles", "during", "traces"))
        return assessment.refusal(setup) or Result.not_run(base, "no capture", f"{why}. `{remedy}` makes one")

    def _on_stock(self, row: Row, assessment: TraceAssessment, stock: Stock) -> Result | None:
        merits = {it: merit for it in stock.captures if not it.frozen_rng and (merit := assessment.merit(it))}
        if merits:
            return self._on_best(assessment, stock, sorted(merits, key=merits.__getitem__, reverse=True))
        for sums in stock.sums:
            if isinstance(assessment, SumsAssessment) and sums.assessment == assessment.name:
                # The test rewrites its checkpoint, and the folder that it came from is only read.
                copy = self.kept[row] / sums.path.name
                with writing(copy):
                    shutil.copytree(sums.path, copy, dirs_exist_ok=True, copy_function=shutil.copyfile)
                return assessment.run(sums.setup, self.workers, kept_sums.checkpoint_in(copy, sums.setup))
        return None

    def _on_best(self, assessment: TraceAssessment, stock: Stock, ranked: list[Capture]) -> Result:
        def run_on(capture: Capture) -> Result:
            setup = stock.captures[capture]
            # A simulated capture is assessed as when it was recorded, with whatever further traces that took.
            ready = assessment.recording(setup, self.effort(setup)) if setup.repeatable else assessment
            return ready.run_on(capture, lambda: stock.control_of(capture, assessment), self.workers)

        result = run_on(ranked[0])
        if result.outcome != "inconclusive":
            return result
        # A smaller capture that has a control says more than a failure without one.
        controlled = next((each for each in ranked if stock.control_of(each, assessment)), ranked[0])
        return result if controlled is ranked[0] else run_on(controlled)
