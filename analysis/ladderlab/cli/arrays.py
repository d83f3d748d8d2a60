"""The file of `--save`, which gets a number for each sample."""

import io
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

    from ladderlab.core.files import replacing

    # NumPy's own writing to a file hides the reason of a failure, such as a full disk.
    content = io.BytesIO()
    np.save(content, values)
    with replacing(path) as file:
        file.write(content.getbuffer())
