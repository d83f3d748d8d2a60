"""`--from`: finds the traces that the cells need among the captures in a folder."""

from __future__ import annotations

import os
import shutil
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from ladderlab.api.tvla import tvla
from ladderlab.assessments.key_recovery.make_view import wanted_options
from ladderlab.attacks import attack_names, load_attack
from ladderlab.attacks.common.attack import PATIENCE, Attack
from ladderlab.core.errors import InputError
from ladderlab.core.files import writing
from ladderlab.operations.x25519 import X25519
from ladderlab.report import cells, sums
from ladderlab.report.assessor import Assessor, command, settings_of
from ladderlab.report.cells import Fields
from ladderlab.report.folder import KEPT
from ladderlab.report.matrix import TVLA_INPUTS, Row
from ladderlab.report.rows import distinct, row_of
from ladderlab.store import Capture, manifest, open_capture

MOST_FOLDERS = 10_000


@dataclass
class Holdings:
    """What there is of one firmware."""

    captures: list[Capture] = field(default_factory=list)
    sums: list[sums.Sums] = field(default_factory=list)


def find_holdings(folder: Path) -> dict[Row, Holdings]:
    if not folder.is_dir():
        raise InputError(f"--from {folder}: there is no such folder")
    rows: dict[str, Row] = {}
    held: dict[str, Holdings] = defaultdict(Holdings)
    for seen, (name, below, names) in enumerate(os.walk(folder)):
        if seen == MOST_FOLDERS:
            raise InputError(
                f"--from {folder}: it has more than {MOST_FOLDERS:,} folders. Name the one with the captures"
            )
        below.sort(key=lambda each: (len(each.split("-")[0]), each))
        if manifest.NAME not in names and sums.NAME not in names:
            continue
        below.clear()
        found = open_capture(name) if manifest.NAME in names else sums.open_sums(Path(name))
        key = found.firmware.identity if found.firmware else name
        rows.setdefault(
            key,
            row_of(found.firmware)
            if found.firmware
            else Row("imported", os.path.relpath(name, folder.parent)),
        )
        if isinstance(found, Capture):
            held[key].captures.append(found)
        else:
            held[key].sums.append(found)
    if not rows:
        raise InputError(f"--from {folder}: there is no capture in it")
    return dict(zip(distinct(list(rows.values())), held.values(), strict=True))


def _suits(chosen: Attack, capture: Capture) -> bool:
    window, points = capture.window, capture.points
    if (
        window
        and window.unit == "steps"
        and (window.stop - window.start < PATIENCE or (chosen.from_first_step and window.start))
    ):
        return False
    if points is None or not len(capture):
        return bool(len(capture)) and not chosen.needs_points and chosen.special_point is None
    if chosen.traces > 1 and (points == points[0]).all():
        return False
    special = [
        each.name
        for each in map(load_attack, attack_names())
        if each.special_point and X25519.ladder.kind_of_point(points[0].tobytes())
    ]
    return chosen.name in special if chosen.special_point else not special


def _control_of(capture: Capture, candidates: list[Capture]) -> Capture | None:
    def conditions(each: Capture) -> object:
        return each.origin, each.settings, each.window, each.inputs_kind

    alike = [each for each in candidates if each.frozen_rng and conditions(each) == conditions(capture)]
    return max(alike, key=len, default=None)


@dataclass
class Kept(Assessor):
    holdings: dict[Row, Holdings]

    def tvla(self, row: Row, column: str) -> Fields:
        held, inputs = self.holdings[row], TVLA_INPUTS[column]
        # An import does not say what its groups differ in.
        kinds = (inputs, None) if column == "tvla-point" else (inputs,)
        candidates = [each for each in held.captures if each.inputs_kind in kinds and each.groups is not None]
        if capture := max((each for each in candidates if not each.frozen_rng), key=len, default=None):
            control = _control_of(capture, candidates)
            result = tvla(capture, order=2, control=control, jobs=self.jobs, cluster=self.cluster)
            repeat = command("tvla", capture.path, order=2, control=control and control.path)
            return cells.of_tvla(result) | {"command": repeat, "settings": settings_of(capture)}
        for kept in held.sums:
            if kept.options["inputs"] == inputs:
                # The test rewrites its checkpoint, and the folder that it came from is only read.
                copy = self.folder.path / KEPT / self.names[row] / column
                with writing(copy):
                    shutil.copytree(kept.path, copy, dirs_exist_ok=True, copy_function=shutil.copyfile)
                fields = sums.assess_sums(kept._replace(path=copy), self.jobs, self.cluster)
                return fields | {"command": command("tvla", *row.flags, order=2, **kept.options)}
        return self._lacking(row, inputs=inputs)

    def attack(self, row: Row, chosen: Attack) -> Fields:
        candidates = [each for each in self.holdings[row].captures if _suits(chosen, each)]

        def merit(each: Capture) -> tuple[int, bool, int]:
            return each.traces.shape[1], each.inputs_kind == chosen.inputs, len(each)

        def assess(capture: Capture) -> Fields:
            control = _control_of(capture, candidates)
            repeat = command(f"attack {chosen.name}", capture.path, control=control and control.path)
            return self.attack_capture(chosen, capture, lambda: control) | {"command": repeat}

        ranked = sorted((each for each in candidates if not each.frozen_rng), key=merit, reverse=True)
        if not ranked:
            return self._lacking(row, **wanted_options(chosen, X25519.ladder))
        fields = assess(ranked[0])
        # A smaller capture that has a control says more than a failure without one.
        controlled = next((each for each in ranked if _control_of(each, candidates)), ranked[0])
        return (
            assess(controlled)
            if fields["verdict"] == "inconclusive" and controlled is not ranked[0]
            else fields
        )

    def _lacking(self, row: Row, **options: object) -> Fields:
        reason = "Not run: no capture in the folder suits it."
        if row.firmware is not None:
            reason += f" This makes one: {command('capture', *row.flags, **options)}"
        return cells.not_run("no capture", reason)
