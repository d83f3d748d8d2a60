"""Writing that survives a crash, and reading JSON that may be anything."""

from __future__ import annotations

import errno
import glob
import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import humanize
import xxhash

from ladderlab.core.errors import InputError, LadderlabError

PARTIAL = ".partial"
"""Ends the name of whatever is not committed yet. Readers pass over it."""

JSON_LIMIT = 1 << 20
_JSON_DEPTH = 20


@contextmanager
def _synced(path: Path, private: bool) -> Iterator[BinaryIO]:
    mode = 0o600 if private else 0o666
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def write_synced(path: Path, *parts: bytes | memoryview, private: bool = False) -> str:
    """Write a file through to the disk, and give its checksum. Only its owner may read a `private` one."""
    digest = xxhash.xxh3_64()
    with _synced(path, private) as file:
        for part in parts:
            digest.update(part)
            file.write(part)
    return digest.hexdigest()


def checksum(path: Path) -> str:
    digest = xxhash.xxh3_64()
    buffer = memoryview(bytearray(1 << 18))
    with path.open("rb", buffering=0) as file:
        while count := file.readinto(buffer):
            digest.update(buffer[:count])
    return digest.hexdigest()


def checked(path: Path, expected: str | None) -> Path:
    """`path`, if the file is there and has the `expected` checksum."""
    if not path.is_file():
        raise InputError(f"{path} is missing")
    if checksum(path) != expected:
        raise InputError(f"{path} was altered: it does not match its checksum")
    return path


def sync_folder(folder: Path) -> None:
    """Make the folder's list of names durable. Windows and some network file systems have no way to."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError:
        return
    try:
        os.fsync(descriptor)
    except OSError:
        pass
    finally:
        os.close(descriptor)


def rename(old: Path, new: Path) -> None:
    """Rename in one step. On Windows that fails for a moment while a virus scanner reads a new file."""
    import tenacity  # It is slow to import, and most commands rename nothing.

    tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(PermissionError),
        wait=tenacity.wait_exponential(multiplier=0.02, max=0.5),
        stop=tenacity.stop_after_attempt(10),
        reraise=True,
    )(os.replace, old, new)


def commit(partial: Path) -> None:
    """Drop `PARTIAL` from the name of a file or folder, in one step."""
    rename(partial, partial.with_name(partial.name.removesuffix(PARTIAL)))
    sync_folder(partial.parent)


def json_bytes(fields: dict[str, Any]) -> bytes:
    return (json.dumps(fields, indent=2, allow_nan=False) + "\n").encode()


def _check_values(value: Any, depth: int = 0) -> None:
    if depth > _JSON_DEPTH:
        raise ValueError("nested too deeply")
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("a number is not finite")
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _check_values(item, depth + 1)


def read_json(path: Path) -> dict[str, Any]:
    """A JSON object, in any of the Unicode encodings that editors save."""
    try:
        if not path.is_file():
            raise InputError(f"{path} is missing")
        if path.stat().st_size > JSON_LIMIT:
            raise InputError(f"{path} is larger than the limit of 1 MiB")
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    return parse_json(raw, path)


def parse_json(raw: str | bytes, where: object) -> dict[str, Any]:
    """A JSON object of limited depth, whose numbers are finite. `where` names it in errors."""
    try:
        fields = json.loads(raw)
        _check_values(fields)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where} is not valid JSON: {error}") from error
    if not isinstance(fields, dict):
        raise InputError(f"{where} must hold a JSON object")
    return fields


def size_text(count: float) -> str:
    """A number of bytes, for people."""
    return humanize.naturalsize(count)


def require_writable(path: Path) -> Path:
    """Refuse now what would be refused after an hour's work."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not folder.is_dir():
        raise InputError(f"cannot write {path}: {folder} is not a folder")
    if not os.access(path if path.exists() else folder, os.W_OK):
        raise InputError(f"cannot write {path}: {folder} does not allow it")
    return path


@contextmanager
def writing(path: Path, advice: str = "") -> Iterator[None]:
    """Turns the file system's refusals into errors that name `path`."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise LadderlabError(f"the disk is full while writing {path}. {advice}".strip()) from error
        kind = LadderlabError if error.errno in (errno.EIO, errno.EFBIG) else InputError
        raise kind(f"cannot write {path}: {error.strerror or error}. {advice}".strip()) from error


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """A file that replaces `path` once it is written whole. A crash leaves the old one or the new."""
    # With a name of its own, it cannot be mixed with what another process writes for the same path.
    partial = path.with_name(f"{path.name}.{os.urandom(4).hex()}{PARTIAL}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with _synced(partial, private) as file:
                yield file
            rename(partial, path)
        finally:
            partial.unlink(missing_ok=True)
        sync_folder(path.parent)


def remove_partial(path: Path) -> None:
    """Remove what a crash inside `replacing` left beside `path`."""
    for left in path.parent.glob(f"{glob.escape(path.name)}.????????{PARTIAL}"):
        with suppress(OSError):
            left.unlink()


def write_whole(path: Path, content: bytes, *, private: bool = False) -> None:
    """Write all of `content` or nothing."""
    with replacing(path, private=private) as file:
        file.write(content)
