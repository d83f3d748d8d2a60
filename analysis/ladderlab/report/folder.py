"""The folder of a report. It keeps each finished cell, so that a run that was stopped can go on."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import field_validator

from ladderlab.core import files
from ladderlab.core.errors import InputError
from ladderlab.core.files import writing
from ladderlab.core.schema import Schema
from ladderlab.core.wording import option
from ladderlab.report.cell import Cell

REPORTS = Path("reports")
PAGE, DATA = "report.html", "report.json"
KEPT = "kept"

_UNFINISHED = "unfinished"
_PLAN = Path(_UNFINISHED, "plan.json")
_LOCK = "evaluate.lock"
# Release 0.1.0 names these parts of a plan by their flags.
_BY_FLAG = {"--quick or --traces": "effort", "--from": "captures", "--seed": "seed"}


class Folder:
    def __init__(self, path: Path, drawn: dict[str, Any]) -> None:
        self.path = path
        self.drawn = drawn
        """What the first attempt settled by chance or by measurement, such as the seed."""

    def cell(self, name: str) -> Cell | None:
        """The cell of an earlier attempt. One that cannot be read is computed again."""
        try:
            return Cell.from_stored((self.path / _UNFINISHED / f"{name}.json").read_bytes())
        except (OSError, ValueError):
            return None

    def keep(self, name: str, cell: Cell) -> None:
        files.write_whole(self.path / _UNFINISHED / f"{name}.json", files.json_bytes(asdict(cell)))

    def finish(self, page: str, data: dict[str, Any]) -> None:
        for name in (DATA, PAGE):
            files.remove_partial(self.path / name)
        files.write_whole(self.path / DATA, files.json_bytes(data))
        files.write_whole(self.path / PAGE, page.encode("utf-8", "backslashreplace"))
        shutil.rmtree(self.path / _UNFINISHED)


class _Plan(Schema):
    asked: dict[str, Any]
    """The options that a later attempt must repeat."""
    drawn: dict[str, Any]

    @field_validator("asked")
    @classmethod
    def _by_name(cls, asked: dict[str, Any]) -> dict[str, Any]:
        return {_BY_FLAG.get(name, name): value for name, value in asked.items()}

    @field_validator("drawn")
    @classmethod
    def _with_models(cls, drawn: dict[str, Any]) -> dict[str, Any]:
        """Release 0.1.0 keeps no power models."""
        return {"models": {}, "models were named": False} | drawn


ModelsSuit = Callable[[dict[str, Any]], bool]
"""Takes what an earlier attempt settled, and says whether this one may go on under its power models."""


def _read_plan(path: Path) -> _Plan:
    return _Plan.parse(files.read_json(path / _PLAN), path / _PLAN)


def _other_option(path: Path, plan: dict[str, Any], models_suit: ModelsSuit) -> str | None:
    """The first option in which the unfinished run at `path` differs."""
    saved = _read_plan(path)
    other = next((name for name in plan if saved.asked.get(name) != plan[name]), None)
    return other or (None if models_suit(saved.drawn) else f"numbers in {option('model')}")


def _default_path(plan: dict[str, Any], models_suit: ModelsSuit) -> Path:
    for saved in sorted(REPORTS.glob(f"*/{_PLAN.as_posix()}")):
        with suppress(InputError):
            if _other_option(saved.parents[1], plan, models_suit) is None:
                return saved.parents[1]
    return next(path for number in count(1) if not (path := REPORTS / f"evaluation-{number}").exists())


@contextmanager
def open_folder(
    out: Path | None, asked: dict[str, Any], drawn: dict[str, Any], models_suit: ModelsSuit
) -> Iterator[Folder]:
    """A new folder, or that of an unfinished run that was `asked` the same. A report is never overwritten."""
    plan = json.loads(json.dumps(asked))
    path = out or _default_path(plan, models_suit)
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)
        if not (path / _PLAN).exists() and {each.name for each in path.iterdir()} - {_UNFINISHED, _LOCK}:
            held = "a finished report" if (path / PAGE).exists() else "other files"
            raise InputError(f"{path} holds {held}, which are left alone: choose a new {option('out')}")
        lock = FileLock(path / _LOCK)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError(f"another evaluation is writing to {path}") from None
    try:
        if not (path / _PLAN).exists():
            files.write_whole(path / _PLAN, files.json_bytes({"asked": plan, "drawn": drawn}))
        elif other := _other_option(path, plan, models_suit):
            raise InputError(
                f"{path} holds an unfinished evaluation with other {other}: "
                f"repeat its options, or choose a new {option('out')}"
            )
        yield Folder(path, drawn | _read_plan(path).drawn)
    finally:
        lock.release()
        with suppress(OSError):
            (path / _LOCK).unlink()
