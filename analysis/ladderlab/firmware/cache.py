"""The build cache. An entry is named by its content and appears by one rename, so builds need no lock."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from ladderlab.core.errors import BuildError
from ladderlab.core.files import rename


def cache_folder() -> Path:
    """$LADDERLAB_CACHE, or the user's cache folder."""
    return Path(os.environ.get("LADDERLAB_CACHE") or platformdirs.user_cache_dir("ladderlab")).absolute()


def digest(*items: str | bytes) -> str:
    """128 bits, in hex, that depend on every item and on where each ends."""
    state = hashlib.sha256()
    for item in items:
        data = item.encode("utf-8", "surrogateescape") if isinstance(item, str) else item
        state.update(len(data).to_bytes(8, "little") + data)
    return state.hexdigest()[:32]


@contextmanager
def workspace() -> Iterator[Path]:
    """A private folder on the cache's disk, removed afterwards."""
    try:
        parent = cache_folder() / "work"
        _make_folder(parent)
        folder = Path(tempfile.mkdtemp(dir=parent))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    except OSError as error:
        raise BuildError(
            f"cannot build in {cache_folder()}: {error}. Set LADDERLAB_CACHE to a folder that you can write"
        ) from error


def _make_folder(folder: Path) -> None:
    """Make a folder of the cache. A file that stands in its way there is damage, and is removed."""
    if not folder.is_dir():
        for path in (folder, *folder.parents):
            if cache_folder() in path.parents and path.is_file():
                path.unlink(missing_ok=True)
        folder.mkdir(parents=True, exist_ok=True)


def publish(file: Path, entry: Path) -> Path:
    """Move a finished file from a workspace into the cache."""
    _make_folder(entry.parent)
    if entry.is_dir():
        shutil.rmtree(entry, ignore_errors=True)
    try:
        rename(file, entry)
    except PermissionError:
        # Windows cannot replace a file that another build has open. That one has the same content.
        if not entry.is_file():
            raise
    return entry


def store(entry: Path, content: bytes) -> Path:
    """Make sure that `entry` holds `content`."""
    if read(entry) != content:
        with workspace() as folder:
            (folder / "entry").write_bytes(content)
            publish(folder / "entry", entry)
    return entry


def remember(entry: Path, content: bytes) -> None:
    """Store content that cannot be checked against its name, behind a checksum for `recall`."""
    store(entry, f"{digest(entry.name, content)}\n".encode() + content)


def recall(entry: Path) -> bytes | None:
    """What `remember` stored, unless it is missing or damaged."""
    checksum, _, content = (read(entry) or b"").partition(b"\n")
    return content if checksum == digest(entry.name, content).encode() else None


def read(path: Path) -> bytes | None:
    """The file's content, or None if it cannot be read."""
    try:
        return path.read_bytes()
    except OSError:
        return None
