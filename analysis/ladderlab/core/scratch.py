"""Hidden folders for work in progress. The next job in the same place removes those of a killed process."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from ladderlab.core.errors import InputError
from ladderlab.core.files import PARTIAL, rename, sync_folder, write_synced, writing
from ladderlab.core.wording import option

_PREFIX = ".ladderlab-"
_LOCK, _WORK, _MOVES = "lock", "work", "moves"
_ABANDONED_S = 24 * 3600
"""Release 0.1.0 put no lock in its folders, so only their age tells that nobody uses them."""


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """An empty folder below `parent`, which is removed afterwards."""
    for left in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # A lock that is held raises a TimeoutError, which is one.
            _remove_if_abandoned(left)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, suffix=PARTIAL, dir=parent))
    try:
        # The system frees the lock when this process ends, however that happens.
        with FileLock(folder / _LOCK):
            (folder / _WORK).mkdir()
            try:
                yield folder / _WORK
            finally:
                _take_back(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _remove_if_abandoned(folder: Path) -> None:
    if folder.is_symlink() or not (folder.name.endswith(PARTIAL) or "-import-" in folder.name):
        return
    if (folder / _WORK).is_dir():
        with FileLock(folder / _LOCK, timeout=0):
            _take_back(folder)
    elif time.time() - folder.stat().st_mtime < _ABANDONED_S:
        return
    shutil.rmtree(folder, ignore_errors=True)


def _take_back(folder: Path) -> None:
    """Undo the moves of `creating`, if they stopped half-way. What was put there by others stays."""
    if (folder / _MOVES).is_file() and any((folder / _WORK).iterdir()):
        ours = (folder / _MOVES).read_text("ascii", "replace").splitlines()
        for path in folder.parent.iterdir():
            if _identity(path) in ours:
                rename(path, folder / _WORK / path.name)


def _identity(path: Path) -> str:
    """What a file or folder keeps when it is moved, and loses when it is changed or replaced."""
    status = path.lstat()
    return f"{status.st_ino} {status.st_mtime_ns} {os.fsencode(path.name).hex()}"


@contextmanager
def creating(*paths: Path) -> Iterator[Path]:
    """A scratch folder in which to write files or folders with the names of `paths`, which share a parent.

    They are moved to `paths`, in order, once all are written whole. Nothing is ever replaced.
    """

    def check_new() -> None:
        for path in filter(os.path.lexists, paths):
            raise InputError(
                f"{path} exists, and is never overwritten: remove it, or choose another {option('out')}"
            )

    folder = paths[-1].parent
    with writing(paths[-1]):
        folder.mkdir(parents=True, exist_ok=True)
        with scratch_folder(folder) as scratch:
            check_new()
            yield scratch
            for written in filter(Path.is_file, scratch.rglob("*")):
                with written.open("r+b") as file:
                    os.fsync(file.fileno())
            check_new()
            write_synced(scratch.with_name(_MOVES), "\n".join(map(_identity, scratch.iterdir())).encode())
            for path in paths:
                rename(scratch / path.name, path)
            sync_folder(folder)
