"""Records the traces that the cells need, and keeps them for `--from`."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

from ladderlab.api.capture import capture
from ladderlab.api.tvla import tvla
from ladderlab.assessments.key_recovery.make_view import wanted_options
from ladderlab.attacks.common.attack import Attack
from ladderlab.operations.x25519 import X25519
from ladderlab.report import cells
from ladderlab.report.assessor import Assessor, command, settings_of
from ladderlab.report.cells import Fields
from ladderlab.report.folder import KEPT
from ladderlab.report.matrix import TVLA_INPUTS, Row
from ladderlab.report.sums import assess_sums, describe_sums
from ladderlab.store import Capture

KEPT_BYTES = 3_000_000_000
"""Simulated captures are deleted after their cell once the folder has grown past this."""


class Fresh(Assessor):
    def tvla(self, row: Row, column: str) -> Fields:
        effort = self.effort(row)
        options = self._options(row, effort.tvla_steps, inputs=TVLA_INPUTS[column], traces=effort.tvla_traces)
        repeat = {"command": command("tvla", *row.flags, order=2, **options)}
        if not self.on_board:
            assert row.firmware is not None
            sums = describe_sums(self._kept(row) / column, row.firmware, options)
            return assess_sums(sums, self.jobs, self.cluster) | repeat
        # A board's traces cannot be made again, so they are stored, and their control with them.
        traces = self._capture(row, column, options)
        result = tvla(traces, order=2, jobs=self.jobs)
        if result.unwaived_leaks is None and (control := self._control(row, column, options)):
            result = tvla(traces, order=2, control=control, jobs=self.jobs)
        return cells.of_tvla(result) | repeat | {"settings": settings_of(traces)}

    def attack(self, row: Row, chosen: Attack) -> Fields:
        assert row.firmware is not None
        if row.firmware.own and chosen.name != "horizontal":
            return cells.not_run(
                "needs our ladder", "Not run: of the attacks, only horizontal works on outside code."
            )
        effort, wanted = self.effort(row), wanted_options(chosen, X25519.ladder)
        del wanted["steps"]
        wanted["traces"] = min(chosen.traces, effort.cpa_traces)
        steps = effort.guessed_steps if chosen.from_first_step else effort.sorted_steps
        options = self._options(row, steps, whole=True, **wanted)
        # The attacks on one ordinary trace share it.
        name = (
            f"trace-{steps.replace(':', '-')}"
            if chosen.traces == 1 and chosen.special_point is None
            else chosen.name
        )
        try:
            fields = self.attack_capture(
                chosen, self._capture(row, name, options), lambda: self._control(row, name, options)
            )
        finally:
            self._make_room(row, name)
        return fields | {"command": command(f"attack {chosen.name}", *row.flags, **options)}

    def _options(self, row: Row, steps: str, *, whole: bool = False, **options: Any) -> dict[str, Any]:
        assert row.firmware is not None
        window = {"steps": steps} if row.firmware.own is None else {"cycles": "all"} if whole else {}
        return {**options, **window, "seed": self.seed, **self.rig}

    def _kept(self, row: Row) -> Path:
        return self.folder.path / KEPT / self.names[row]

    def _capture(self, row: Row, name: str, options: dict[str, Any]) -> Capture:
        path = self._kept(row) / name
        return capture(firmware=row.firmware, out=path, resume=path.is_dir(), jobs=self.jobs, **options)

    def _control(self, row: Row, name: str, options: dict[str, Any]) -> Capture | None:
        if row.firmware is None or not row.firmware.variant.randomized:
            return None
        return self._capture(row, f"{name}-frozen", options | {"frozen_rng": True})

    def _make_room(self, row: Row, name: str) -> None:
        used = sum(path.stat().st_size for path in (self.folder.path / KEPT).rglob("*"))
        if used > KEPT_BYTES and not self.on_board:
            for each in (name, f"{name}-frozen"):
                shutil.rmtree(self._kept(row) / each, ignore_errors=True)
