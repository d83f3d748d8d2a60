"""The folder of a report. It keeps each finished cell, so that a run that was stopped can go on."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ladderlab.core import files
from ladderlab.core.errors import InputError
from ladderlab.core.files import writing
from ladderlab.report.matrix import Cell

REPORTS = Path("reports")
PAGE, DATA = "report.html", "report.json"
KEPT = "kept"

_UNFINISHED = "unfinished"
_PLAN = Path(_UNFINISHED, "plan.json")
_LOCK = "evaluate.lock"


def write_file(path: Path, content: bytes) -> None:
    """All of it or nothing."""
    partial = path.with_name(path.name + files.PARTIAL)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        files.write_synced(partial, content)
        files.commit(partial)


class Folder:
    def __init__(self, path: Path, drawn: dict[str, Any]) -> None:
        self.path = path
        self.drawn = drawn
        """What the first attempt settled by chance or by measurement, such as the seed."""

    def cell(self, name: str) -> Cell | None:
        """That of an earlier attempt. One that cannot be read is computed again."""
        try:
            fields = json.loads((self.path / _UNFINISHED / f"{name}.json").read_bytes())
            return Cell(**fields | {key: tuple(map(tuple, fields[key])) for key in ("lines", "plots")})
        except (OSError, ValueError, TypeError, KeyError):
            return None

    def keep(self, name: str, cell: Cell) -> None:
        write_file(self.path / _UNFINISHED / f"{name}.json", files.json_bytes(asdict(cell)))

    def finish(self, page: str, data: dict[str, Any]) -> None:
        write_file(self.path / DATA, files.json_bytes(data))
        write_file(self.path / PAGE, page.encode("utf-8", "backslashreplace"))
        shutil.rmtree(self.path / _UNFINISHED)


def _other_option(path: Path, plan: dict[str, Any]) -> str | None:
    """The first option in which the unfinished run at `path` differs."""
    saved = files.read_json(path / _PLAN).get("asked")
    return next((name for name in plan if not isinstance(saved, dict) or saved.get(name) != plan[name]), None)


def _default_path(plan: dict[str, Any]) -> Path:
    for saved in sorted(REPORTS.glob(f"*/{_PLAN.as_posix()}")):
        with suppress(InputError):
            if _other_option(saved.parents[1], plan) is None:
                return saved.parents[1]
    return next(path for number in count(1) if not (path := REPORTS / f"evaluation-{number}").exists())


@contextmanager
def open_folder(out: Path | None, asked: dict[str, Any], drawn: dict[str, Any]) -> Iterator[Folder]:
    """A new folder, or that of an unfinished run that was `asked` the same. A report is never overwritten."""
    plan = json.loads(json.dumps(asked))
    path = out or _default_path(plan)
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)
        if not (path / _PLAN).exists() and {each.name for each in path.iterdir()} - {_UNFINISHED, _LOCK}:
            held = "a finished report" if (path / PAGE).exists() else "other files"
            raise InputError(f"{path} holds {held}, which are left alone: choose a new --out")
        lock = FileLock(path / _LOCK)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError(f"another evaluation is writing to {path}") from None
    try:
        if not (path / _PLAN).exists():
            write_file(path / _PLAN, files.json_bytes({"asked": plan, "drawn": drawn}))
        elif other := _other_option(path, plan):
            raise InputError(
                f"{path} holds an unfinished evaluation with other {other}: "
                "repeat its options, or choose a new --out"
            )
        yield Folder(path, drawn | files.read_json(path / _PLAN).get("drawn", {}))
    finally:
        lock.release()
        with suppress(OSError):
            (path / _LOCK).unlink()
