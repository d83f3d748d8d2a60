"""The file of `--save`, which gets a number for each sample."""

from pathlib import Path
from typing import Any

from ladderlab.core.errors import InputError


def array_path(path: Path, what: str) -> Path:
    """Refuse a path that `what` cannot be saved to. Call it before long work."""
    from ladderlab.core.files import require_writable

    path = require_writable(path.expanduser())
    if path.suffix.lower() != ".npy":
        raise InputError(f"cannot save {what} as {path}: end the name in .npy")
    return path


def save_array(values: Any, path: Path) -> None:
    import numpy as np

    from ladderlab.core.files import writing

    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            np.save(file, values)
