"""Computes one cell. Where its traces come from is left to a subclass."""

from __future__ import annotations

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from shlex import join as command_line
from typing import Any

from ladderlab.api.attack import attack
from ladderlab.api.bench import bench
from ladderlab.api.fault import fault
from ladderlab.api.run import run
from ladderlab.api.timing import timing
from ladderlab.attacks import load_attack
from ladderlab.attacks.common.attack import Attack
from ladderlab.campaign.cluster import Cluster
from ladderlab.core.errors import InputError, RigError
from ladderlab.operations.x25519 import X25519
from ladderlab.report import cells
from ladderlab.report.cells import Fields
from ladderlab.report.effort import Effort
from ladderlab.report.folder import Folder
from ladderlab.report.matrix import TVLA_INPUTS, Cell, Column, Row
from ladderlab.rigs import stitched_runs
from ladderlab.store import Capture


def command(words: str, *arguments: str | os.PathLike[str], **options: Any) -> str:
    """A line for the shell. Options that are None are left out."""
    parts = [os.fspath(argument) for argument in arguments]
    for name, value in options.items():
        parts += (
            []
            if value is None
            else ["--" + name.replace("_", "-"), value.hex() if isinstance(value, bytes) else str(value)]
        )
    return command_line(["cw", *words.split(), *parts])


def window_text(capture: Capture) -> str:
    """Empty for the whole ladder."""
    window, firmware = capture.window, capture.firmware
    whole = (
        window is None
        or window.unit != "steps"
        or (firmware and window.stop - window.start == firmware.variant.steps)
    )
    return "" if whole else str(window)


def settings_of(capture: Capture) -> dict[str, Any]:
    return {
        "origin": capture.origin,
        "traces": len(capture),
        "window": window_text(capture) or "all",
        **capture.settings,
        # A longer ladder takes more runs, at the same settings.
        **({"stitched": True} if stitched_runs(capture.settings) else {}),
    }


@dataclass
class Assessor(ABC):
    folder: Folder
    names: Mapping[Row, str]
    effort: Callable[[Row], Effort]
    rig: dict[str, Any]
    """The scope and its settings, as keyword arguments."""
    seed: int
    jobs: int | None
    cluster: Cluster | None

    @property
    def on_board(self) -> bool:
        return self.rig["scope"] == "hardware"

    @property
    def scope(self) -> dict[str, Any]:
        return {name: self.rig[name] for name in ("scope", "serial") if name in self.rig}

    def cell(self, row: Row, column: Column) -> Cell:
        began = time.monotonic()
        try:
            fields = self._fields(row, column)
        except InputError as error:
            if isinstance(error.__cause__, OSError):
                raise
            fields = cells.not_run("does not apply", f"Not run: {error}")
        except RigError as error:
            # A board or a cluster may work when the run is repeated. The simulator would fail alike.
            if self.on_board or self.cluster or isinstance(error.__cause__, OSError):
                raise
            fields = cells.not_run("the firmware failed", f"Not run: {error}")
        seconds = round(time.monotonic() - began, 1)
        return Cell(row.target, row.variant, row.validate, column.name, **fields, seconds=seconds)

    @abstractmethod
    def tvla(self, row: Row, column: str) -> Fields: ...

    @abstractmethod
    def attack(self, row: Row, chosen: Attack) -> Fields: ...

    def attack_capture(
        self, chosen: Attack, capture: Capture, control: Callable[[], Capture | None]
    ) -> Fields:
        """`control` is asked for only if the attack finds nothing."""
        found = attack(chosen.name, capture)
        frozen = None if found.leaks else control()
        checked = None if frozen is None else attack(chosen.name, frozen, traces=found.traces)
        return cells.of_attack(found, checked, window_text(capture)) | {"settings": settings_of(capture)}

    def _fields(self, row: Row, column: Column) -> Fields:
        if row.problem:
            return cells.not_run("does not build", row.problem)
        if column.name in TVLA_INPUTS:
            return self.tvla(row, column.name)
        if column.group == "Attacks":
            chosen = load_attack(column.name)
            return self._refusal(row, chosen) or self.attack(row, chosen)
        if row.firmware is None:
            return cells.not_run("no firmware", "Not run: imported traces do not come with their firmware.")
        if column.group == "Cost":
            scope = self.scope if self.on_board else {}
            cost = cells.of_cost(bench(firmware=row.firmware, **scope), column.name)
            return cost | {"command": command("bench", *row.flags, **scope)}
        return self._timing(row) if column.name == "timing" else self._faults(row)

    def _refusal(self, row: Row, chosen: Attack) -> Fields | None:
        if chosen.special_point is None or row.firmware is None:
            return None
        options = {
            "key": "55" * 32,
            "point": X25519.ladder.special_points[chosen.special_point].hex(),
            **self.scope,
        }
        result = run(firmware=row.firmware, **options)
        if result.refused is None:
            return None
        reason = f"The firmware refuses the attack's point before it uses the key: {result.refused}."
        repeat = command("run", *row.flags, **options)
        return {
            "verdict": "refused",
            "text": "refused",
            "reason": reason,
            "origin": result.origin,
            "command": repeat,
        }

    def _timing(self, row: Row) -> Fields:
        options = {"runs": self.effort(row).timing_runs, "seed": self.seed, **self.scope}
        result = timing(firmware=row.firmware, jobs=self.jobs, **options)
        return cells.of_timing(result) | {"command": command("timing", *row.flags, **options)}

    def _faults(self, row: Row) -> Fields:
        if self.on_board:
            return cells.not_run("needs the simulator", "Not run: faults are injected on the simulator only.")
        options: dict[str, Any] = {"faults": self.effort(row).faults, "seed": self.seed}
        shared: dict[str, Any] = {"jobs": self.jobs, "cluster": self.cluster}
        result = fault(firmware=row.firmware, **options, **shared)
        control = (
            None if result.wrong_output else fault(target=row.target, variant="base", **options, **shared)
        )
        return cells.of_faults(result, control) | {"command": command("fault", *row.flags, **options)}
