"""`cw evaluate`."""

from __future__ import annotations

import os
import secrets
from collections.abc import Sequence
from dataclasses import asdict
from numbers import Integral
from pathlib import Path
from typing import Any

from ladderlab import __version__, rigs
from ladderlab.api._arguments import given
from ladderlab.api.build import DEFAULT_TARGET
from ladderlab.api.tvla import MAX_TRACES
from ladderlab.campaign.cluster import Cluster, open_cluster, scope_for
from ladderlab.campaign.plan import Plan
from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import InputError, LadderlabError
from ladderlab.core.progress import Progress, no_progress
from ladderlab.firmware.image import Firmware
from ladderlab.report.assessor import Assessor
from ladderlab.report.effort import Effort, effort_for
from ladderlab.report.folder import PAGE, open_folder
from ladderlab.report.matrix import Cell, Row, columns, row_names
from ladderlab.report.page import render
from ladderlab.report.record import Fresh
from ladderlab.report.result import Evaluation
from ladderlab.report.reuse import Kept, find_holdings
from ladderlab.report.rows import BOARDS, choose_rows


def evaluate(
    *,
    target: str | Sequence[str] | None = None,
    variant: PathLike | Sequence[PathLike] | None = None,
    validate: bool = False,
    firmware: Firmware | Sequence[Firmware] | None = None,
    quick: bool = False,
    all_targets: bool = False,
    from_folder: PathLike | None = None,
    out: PathLike | None = None,
    traces: int | None = None,
    seed: int | None = None,
    scope: str = "auto",
    serial: str | None = None,
    gain: float | None = None,
    noise: float | None = None,
    jitter: float | None = None,
    samples_per_cycle: int | None = None,
    jobs: int | None = None,
    cluster: str | Cluster | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Run every assessment on every variant, and write report.html and report.json into the folder `out`.

    `target` and `variant` narrow the rows, and `firmware` adds to them. `traces` is for each t-test.
    `from_folder` takes rows and traces from the captures there. A run that was stopped goes on from its
    finished cells when it is repeated.
    """
    progress = progress or no_progress
    if traces is not None and not (isinstance(traces, Integral) and 1 <= traces <= MAX_TRACES):
        raise InputError(f"--traces must be a whole number from 1 to {MAX_TRACES:,}, not {traces}")
    seed = seed if seed is None else Plan(seed=seed).seed
    settings = given(gain=gain, noise=noise, jitter=jitter, samples_per_cycle=samples_per_cycle)
    targets, variants, own = _several(target), _several(variant), _several(firmware)

    holdings = None
    if from_folder is not None:
        if targets or variants or own or validate or all_targets or traces or settings:
            raise InputError("--from takes its rows and settings from the captures: leave those options out")
        holdings = find_holdings(Path(from_folder).expanduser())
        rows, rig = list(holdings), {"scope": "sim"}
    else:
        if all_targets and targets:
            raise InputError("give either --all or --target")
        scope = rigs.resolve_scope(scope_for(cluster, scope), serial)
        targets = list(BOARDS) if all_targets else targets or [each.target.name for each in own]
        targets = list(dict.fromkeys(targets)) or [rigs.attached_target(scope, serial) or DEFAULT_TARGET]
        if scope == "hardware" and len(targets) > 1:
            raise InputError("a scope has one board on it: name its --target, or add --scope sim")
        rows = choose_rows(targets, variants, own, validate=validate, quick=quick, progress=progress)
        rig = _shared_rig(rows, scope, serial, settings)

    def effort(row: Row) -> Effort:
        assert row.firmware is not None
        on_board = rig["scope"] == "hardware"
        return effort_for(row.firmware.target.chip["core"], quick=quick, on_board=on_board, traces=traces)

    asked = {
        "firmware": [row.to_json() for row in rows],
        "--quick or --traces": [asdict(effort(row)) for row in rows if row.firmware],
        "--from": from_folder and os.path.abspath(from_folder),
        "--seed": seed,
        "rig settings": [rig["scope"], settings],
        "version of ladderlab": __version__,
    }
    drawn = {"seed": secrets.randbits(32) if seed is None else seed, "rig": rig}
    path = None if out is None else Path(out).expanduser()
    with open_cluster(cluster, jobs) as workers, open_folder(path, asked, drawn) as folder:
        shared = (folder, row_names(rows), effort, folder.drawn["rig"], folder.drawn["seed"], jobs, workers)
        assessor = Fresh(*shared) if holdings is None else Kept(*shared, holdings)
        cells, reused = _fill(assessor, rows, progress)
        conditions = {
            "seed": str(assessor.seed),
            **({"from": str(from_folder)} if holdings else assessor.rig),
        }
        result = Evaluation(folder.path / PAGE, tuple(rows), cells, conditions, reused)
        folder.finish(render(result), result.to_json())
    return result


def _several(value: Any) -> list[Any]:
    return (
        [] if value is None else [value] if isinstance(value, str | os.PathLike | Firmware) else list(value)
    )


def _shared_rig(rows: list[Row], scope: str, serial: str | None, settings: dict[str, Any]) -> dict[str, Any]:
    """The rig's keyword arguments, with one gain for all rows. Bad settings are refused before any cell."""
    images = [row.firmware for row in rows if row.firmware]
    if not images:
        raise InputError(rows[0].problem)
    shared = {name: settings[name] for name in ("gain", "samples_per_cycle") if name in settings}
    rig = settings | rigs.shared_rig(images, scope, serial=serial, **shared)
    rigs.open_rig(images[0], **rig).close()
    return rig


def _fill(assessor: Assessor, rows: list[Row], progress: Progress) -> tuple[tuple[Cell, ...], int]:
    """All cells, and how many of them an earlier attempt had finished."""
    folder, wanted = assessor.folder, [(row, column) for row in rows for column in columns()]
    cells: list[Cell] = []
    reused = 0
    try:
        for row, column in wanted:
            progress(f"{row.label} on {row.target}", len(cells), len(wanted))
            name = f"{assessor.names[row]}.{column.name}"
            cell = folder.cell(name)
            reused += cell is not None
            if cell is None:
                folder.keep(name, cell := assessor.cell(row, column))
            cells.append(cell)
    except (KeyboardInterrupt, LadderlabError) as stop:
        advice = (
            f"{len(cells)} of {len(wanted)} cells are in {folder.path}. The same command goes on from there."
        )
        if isinstance(stop, LadderlabError):
            stop.args = (f"{str(stop).rstrip('.')}. {advice}",)
        else:
            stop.add_note(advice)
        raise
    return tuple(cells), reused
