"""Fills the matrix: every assessment on every row, in a folder from which a stopped run goes on."""

from __future__ import annotations

import os
import secrets
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from ladderlab import __version__
from ladderlab.assessments.assessment import Assessment, all_assessments
from ladderlab.assessments.effort import MAX_TRACES, effort_for
from ladderlab.assessments.review import Review
from ladderlab.assessments.waivers import load_waivers
from ladderlab.campaign.choose import choose_firmware
from ladderlab.campaign.cluster import scope_for
from ladderlab.campaign.plan import Plan
from ladderlab.campaign.setup import Setup
from ladderlab.campaign.workers import Workers
from ladderlab.core.arguments import user_path, whole_number
from ladderlab.core.errors import InputError, advising
from ladderlab.core.operation import Operation
from ladderlab.core.progress import Progress
from ladderlab.core.wording import option
from ladderlab.firmware.cores import main_targets
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.recipe import DEFAULT_TARGET, Recipe
from ladderlab.operations.catalog import load_operation
from ladderlab.report.assessor import Assessor
from ladderlab.report.cell import Cell, cell_of
from ladderlab.report.choice import chosen_assessments, concerning
from ladderlab.report.folder import KEPT, PAGE, Folder, open_folder
from ladderlab.report.models import ReportModels
from ladderlab.report.page import render
from ladderlab.report.record import Recorder
from ladderlab.report.result import Evaluation
from ladderlab.report.reuse import Reuser, find_stock
from ladderlab.report.rows import Row, choose_rows, distinct, operations_of, own_first, row_names, row_of
from ladderlab.report.schedule import assess
from ladderlab.rigs.scopes import attached_target, resolve_scope
from ladderlab.rigs.settings import RigSettings

_ROW_OPTIONS = ("target", "curve", "variant", "firmware", "validate", "all_targets", "alone", "traces")


def run_evaluation(options: Mapping[str, Any], workers: Workers) -> Evaluation:
    """The report that the keywords of `ladderlab.evaluate` ask for."""
    traces, seed, source = options["traces"], options["seed"], user_path(options["from_folder"])
    traces = None if traces is None else whole_number("traces", traces, 1, MAX_TRACES)
    seed = None if seed is None else Plan(seed=seed).seed
    review = Review(load_waivers(options["waivers"]), options["key_use"])
    chosen = chosen_assessments(options["only"])
    settings = RigSettings.among({**options, "serial": None})
    if source is None:
        rows, rig = _rows_and_rig(options, workers.progress)
    elif settings or any(options[name] for name in _ROW_OPTIONS):
        raise InputError(
            f"{option('from_folder')} takes its rows and settings from the captures: leave those options out"
        )
    else:
        stocks = find_stock(source)
        rows, rig = list(stocks), RigSettings()
    chosen = concerning(chosen, operations_of(rows), options["only"])
    columns = [each for each in all_assessments() if each.group == "Cost" or each in chosen]
    # Each target has a model of its own, so the models are kept apart from the one rig.
    is_simulated = source is None and rig.abilities.repeatable
    models = ReportModels.choose(settings.pop("model", None), rows if is_simulated else ())
    effort = partial(effort_for, quick=options["quick"], traces=traces)
    asked = {
        "firmware": [row.to_json() for row in rows],
        "effort": [effort(Setup(row.firmware, rig)).asked() for row in rows if row.firmware],
        "captures": source and os.path.abspath(source),
        "seed": seed,
        "rig settings": [rig.scope, settings],
        "version of ladderlab": __version__,
        "choice of assessments": None if options["only"] is None else [each.name for each in chosen],
        "use of the key": None if review.key_use == "static" else review.key_use,
        "waivers": [waiver.model_dump() for waiver in review.waivers] or None,
    }
    drawn = {"seed": secrets.randbits(32) if seed is None else seed, "rig": rig.options(), **models.drawn()}
    out = user_path(options["out"])
    with open_folder(out, asked, drawn, partial(models.suit, folder_was_named=out is not None)) as folder:
        settled = models.settled(folder.drawn, folder.path / KEPT)
        shared = {**folder.drawn["rig"], "seed": folder.drawn["seed"]}
        bases = {
            row: Setup.choose(shared | {"firmware": row.firmware, "model": settled.get(row.firmware.target)})
            if row.firmware
            else Setup(rig=rig)
            for row in rows
        }
        kept = {row: folder.path / KEPT / name for row, name in row_names(rows).items()}
        common = (bases, kept, effort, workers, not folder.drawn["models were named"])
        assessor = Recorder(*common) if source is None else Reuser(*common, stocks)
        cells, reused = _fill(assessor, columns, review, folder)
        conditions = folder.drawn["rig"] if source is None else {"from": str(options["from_folder"])}
        conditions = {
            **conditions,
            "key_use": review.key_use,
            **({"quick": True} if options["quick"] else {}),
        }
        result = Evaluation(
            folder.path / PAGE, tuple(rows), cells, {"seed": str(shared["seed"]), **conditions}, reused
        )
        folder.finish(render(result, rows), result.to_json())
    return result


def _several(value: Any) -> list[Any]:
    if value is None:
        return []
    return [value] if isinstance(value, str | os.PathLike | Firmware | Recipe) else list(value)


def _rows_and_rig(options: Mapping[str, Any], progress: Progress) -> tuple[list[Row], RigSettings]:
    """The rows, and one rig for all of them. Bad settings are refused here, before any cell."""
    targets, serial = _several(options["target"]), options["serial"]
    if options["all_targets"]:
        if targets:
            raise InputError(f"give either {option('all_targets')} or {option('target')}")
        targets = list(main_targets())
    scope = resolve_scope(scope_for(options["cluster"], options["scope"]), serial)
    own: list[Firmware] = []
    for given in _several(options["firmware"]):
        # Outside code that is yet to be built is built for each target.
        given = given.settled() if isinstance(given, Recipe) else given
        each = (
            [replace(given, target=it) for it in targets or [given.target]]
            if isinstance(given, Recipe)
            else [given]
        )
        own += [choose_firmware({"firmware": it, "scope": scope, "serial": serial}) for it in each]
    targets = list(dict.fromkeys(targets or [firmware.target for firmware in own]))
    targets = targets or [attached_target(scope, serial) or DEFAULT_TARGET]
    if len(targets) > 1 and not RigSettings(scope).abilities.sees_inside:
        raise InputError(
            f"a scope has one board on it: name its {option('target')}, or add {option('scope', 'sim')}"
        )
    variants, validate, quick = _several(options["variant"]), options["validate"], options["quick"]
    operation = _one_operation(options["curve"], own)
    if not options["alone"]:
        rows = choose_rows(
            targets, operation, variants, own, validate=validate, quick=quick, progress=progress
        )
    elif own and not (variants or validate):
        rows = distinct([row_of(firmware) for firmware in own])
    else:
        raise InputError(
            f"{option('alone')} assesses your own code and no variant: give {option('source')} or "
            f"{option('elf')}, and neither {option('variant')} nor {option('validate')}"
        )
    images = [row.firmware for row in rows if row.firmware]
    if not images:
        raise InputError(rows[0].problem)
    rigs = (RigSettings.choose({**options, "scope": scope}, firmware) for firmware in images)
    (rig,) = {replace(each, model=None) for each in rigs}
    rig = rig.shared_by(images)
    rig.open(images[0]).close()
    return rows, rig


def _one_operation(curve: str | None, own: Sequence[Firmware]) -> Operation:
    """The curve that was named, or else that of the firmware that was given."""
    operation = load_operation(own[0].curve if own and curve is None else curve)
    for firmware in (each for each in own if each.curve not in (None, operation.name)):
        raise InputError(
            f"a report compares firmware on one curve, but {firmware.label} is for {firmware.curve}, "
            f"not {operation.name}"
        )
    return operation


def _fill(
    assessor: Assessor, columns: list[Assessment], review: Review, folder: Folder
) -> tuple[tuple[Cell, ...], int]:
    """All cells, and how many of them an earlier attempt had finished. Outside code is assessed first."""
    names = row_names(assessor.bases)
    kept = {(row, each): folder.cell(f"{names[row]}.{each.name}") for row in names for each in columns}
    cells = {place: cell for place, cell in kept.items() if cell is not None}
    reused = len(cells)
    with advising(
        lambda: (
            f"{len(cells)} of {len(kept)} cells are in {folder.path}. The same command goes on from there."
        )
    ):
        for row in own_first(names):
            progress = partial(assessor.workers.progress, f"{row.label} on {row.target}")
            progress(len(cells), len(kept))
            wanted = [each for each in columns if (row, each) not in cells]
            with closing(assess(assessor, row, wanted)) as results:
                for each, result, seconds in results:
                    cell = cell_of(row, review.of(each, result), seconds)
                    folder.keep(f"{names[row]}.{each.name}", cell)
                    cells[row, each] = cell
                    progress(len(cells), len(kept))
            assessor.tidy(row)
    return tuple(cells[row, each] for row in own_first(names) for each in columns), reused
