"""Makes a capture, shard by shard. Whenever it is stopped, what it has committed opens and can be resumed."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from ladderlab.core import files
from ladderlab.core.errors import InputError
from ladderlab.core.files import writing
from ladderlab.core.wording import option
from ladderlab.firmware.power_model import PowerModel
from ladderlab.store import manifest as manifests
from ladderlab.store import secrets as secret_files
from ladderlab.store import shards
from ladderlab.store.kept_model import write_model
from ladderlab.store.manifest import ELF, MODEL, NEWEST_FORMAT, Manifest
from ladderlab.store.secrets import Secrets

_LOCK = ".lock"
_STARTED = manifests.NAME + files.PARTIAL
_DESKTOP_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}

# Left free for the firmware, the JSON files and everybody else.
_SPARE_BYTES = 4 << 20


def stored_bytes(manifest: Manifest, traces: int) -> int:
    """About how much of a disk this many traces take."""
    each = 2 * manifest.samples + shards.run_dtype(manifest.operation).itemsize
    return traces * each + -(-traces // manifest.shard_traces) * 16384


def check_space(path: Path, needed: int, remedy: str = "") -> None:
    """Refuse to start on `needed` bytes at `path`, which need not exist yet, if they cannot fit."""
    existing = next(folder for folder in (path.absolute(), *path.absolute().parents) if folder.exists())
    free = shutil.disk_usage(existing).free
    if needed + _SPARE_BYTES > free:
        raise InputError(
            f"{path} needs {files.size_text(needed + _SPARE_BYTES)}, but its disk has only "
            f"{files.size_text(free)} free. {remedy}".strip()
        )


def check_unused(path: Path) -> None:
    """Refuse a path where a new capture would overwrite something."""
    if not path.exists():
        return
    if not path.is_dir():
        raise InputError(f"{path} is a file: a capture needs a new or empty folder")
    if (path / _LOCK).exists():
        _lock(path).release()
    _check_empty(path)


def _check_empty(path: Path) -> None:
    names = {entry.name for entry in path.iterdir()} - _DESKTOP_FILES - {_LOCK}
    if manifests.NAME in names:
        raise InputError(
            f"{path} already holds a capture, which is never overwritten: choose another {option('out')} "
            "(`cw capture --resume` finishes an unfinished one)"
        )
    if _STARTED in names:  # by a writer that died before its first trace
        names -= {_STARTED, ELF, MODEL, secret_files.FOLDER}
    if names:
        raise InputError(f"{path} is not empty: a capture needs a new or empty folder")


def _lock(path: Path) -> FileLock:
    """The system frees this lock when its process ends, however that happens."""
    lock = FileLock(path / _LOCK, thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"another process is writing to {path}: wait for it, or choose another {option('out')}"
        ) from None
    return lock


class Writer:
    """The one writer of a capture. Get it from `create` or `reopen`, and use it as a context manager."""

    def __init__(self, path: Path, manifest: Manifest, lock: FileLock) -> None:
        self.path = path
        self.manifest = manifest
        self.resume_command = shards.resume_command(path)
        self._lock = lock

    @classmethod
    def create(
        cls,
        path: Path,
        manifest: Manifest,
        *,
        elf: Path | None = None,
        secrets: Secrets | None = None,
        model: PowerModel | None = None,
    ) -> Self:
        with writing(path):
            check_unused(path)
            check_space(path, stored_bytes(manifest, manifest.traces), "Take fewer or shorter traces.")
            path.mkdir(parents=True, exist_ok=True)
            lock = _lock(path)
            try:
                _check_empty(path)  # another writer may have come and gone
                (path / _STARTED).touch()
                shutil.rmtree(path / secret_files.FOLDER, ignore_errors=True)
                for name in (ELF, MODEL):
                    (path / name).unlink(missing_ok=True)
                if model is not None:
                    manifest = manifest.model_copy(update=write_model(path, model))
                is_blinded = (manifest.firmware or {}).get("scalar") == "blinded"
                is_sliced = manifest.window and manifest.window.slice
                if manifest.operation.naming or is_sliced or (is_blinded and secrets is not None):
                    # A reader of format 1 knows only X25519, whole steps, and its own release's blinding.
                    manifest = manifest.model_copy(update={"format": NEWEST_FORMAT})
                if secrets is not None:
                    secret_files.write_secrets(path, secrets)
                manifest = manifest.sealed(files.write_synced(path / ELF, elf.read_bytes()) if elf else None)
                files.write_synced(path / _STARTED, files.json_bytes(manifest.to_json()))
                files.commit(path / _STARTED)
                files.sync_folder(path.parent)
            except BaseException:
                lock.release()
                raise
        return cls(path, manifest, lock)

    @classmethod
    def reopen(cls, path: Path) -> Self:
        manifest = manifests.read_manifest(path)
        with writing(path):
            return cls(path, manifest, _lock(path))

    def missing(self) -> Iterator[int]:
        """The shards that are still to be written, in order."""
        there = set(shards.committed(self.path))
        return (index for index in range(self.manifest.shards) if index not in there)

    def stored_traces(self) -> int:
        return sum(len(self.manifest.rows(index)) for index in shards.committed(self.path))

    def write(self, first: int, traces: NDArray[np.int16], runs: NDArray[np.void]) -> None:
        """Commit whole shards, from trace number `first`. `runs` is of `shards.run_dtype`."""
        size = self.manifest.shard_traces
        for start in range(0, len(traces), size):
            shard = shards.Shard(self.path, self.manifest, (first + start) // size)
            with writing(self.path):
                shard.write(traces[start : start + size], runs[start : start + size])

    def discard(self, *, keep_folder: bool) -> None:
        """Remove what this writer created."""
        self._lock.release()
        with suppress(OSError):
            # In this order, a kill at any point leaves what the next writer can take over.
            shutil.rmtree(self.path / shards.FOLDER, ignore_errors=True)
            files.rename(self.path / manifests.NAME, self.path / _STARTED)
            shutil.rmtree(self.path / secret_files.FOLDER, ignore_errors=True)
            for name in (ELF, MODEL, _STARTED, _LOCK):
                (self.path / name).unlink(missing_ok=True)
            if not keep_folder:
                self.path.rmdir()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()
        # Removing a lock file can let two writers in, which is harmless only with nothing left to write.
        with suppress(OSError):
            if next(self.missing(), None) is None:
                (self.path / _LOCK).unlink()


def discard_unfinished_import(path: Path) -> None:
    """Remove what a killed import left at `path`. It cannot be resumed, and its source is still there."""
    # A writer removes its lock file once it has finished, so a whole import that lost a shard is safe.
    if not ((path / _LOCK).is_file() and (path / manifests.NAME).is_file()):
        return
    with Writer.reopen(path) as writer:
        if writer.manifest.origin == "imported" and next(writer.missing(), None) is not None:
            writer.discard(keep_folder=True)
