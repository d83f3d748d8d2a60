"""Writes the course's notebooks into a folder, for `cw labs`."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from ladderlab.core.arguments import PathLike, user_path
from ladderlab.core.errors import InputError, LadderlabError
from ladderlab.core.schema import Document
from ladderlab.labs.sources import FOLDER, notebook_bytes, sources


@dataclass(frozen=True)
class Handout(Document):
    """The files in `path` that were `written`, and those that were there already and were `kept`."""

    path: Path
    written: tuple[Path, ...]
    kept: tuple[Path, ...]


def _create(path: Path, content: bytes) -> bool:
    """Write a new file, and say whether that was done. Whatever has that name already is left alone."""
    if os.path.lexists(path):
        return False
    file = path.open("xb")
    try:
        with file:
            file.write(content)
    except BaseException:
        # The next run would keep half a notebook as if it were a student's work.
        path.unlink()
        raise
    return True


def write_notebooks(folder: PathLike, *, solutions: bool = False) -> Handout:
    """Write the students' notebooks into `folder`, or else the solved ones. No file is ever overwritten."""
    path = user_path(folder)
    if not sources():
        raise LadderlabError(f"the notebooks are missing from {FOLDER}: install ladderlab again")
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file: name a folder for the notebooks")
    files = {path / "README.md": (FOLDER / "README.md").read_bytes()}
    for source in sources():
        name = f"{source.stem}-solution.ipynb" if solutions else f"{source.stem}.ipynb"
        files[path / name] = notebook_bytes(source, solved=solutions)
    try:
        path.mkdir(parents=True, exist_ok=True)
        written = tuple(file for file, content in files.items() if _create(file, content))
    except OSError as error:
        raise InputError(f"cannot write the notebooks to {path}: {error.strerror or error}") from error
    return Handout(path, written, tuple(file for file in files if file not in written))
