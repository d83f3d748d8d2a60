"""secret/: the key and the seed of a capture. Only scoring and resuming may read it, never an attack."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from ladderlab.core import files
from ladderlab.core.errors import InputError
from ladderlab.operations.x25519 import X25519

FOLDER = "secret"
_NAME = "secrets.json"


@dataclass(frozen=True, repr=False)
class Secrets:
    key: bytes
    """The fixed key."""
    seed: int | None = None
    """Of the input plan. An import has none."""
    point: bytes | None = None
    """The plan's fixed point: public, but needed to resume."""


def write_secrets(capture: Path, secrets: Secrets) -> None:
    folder = capture / FOLDER
    folder.mkdir(mode=0o700, exist_ok=True)
    fields = {
        "key": secrets.key.hex(),
        "seed": None if secrets.seed is None else f"{secrets.seed:064x}",
        "point": secrets.point and secrets.point.hex(),
    }
    files.write_synced(folder / _NAME, files.json_bytes(fields), private=True)
    files.sync_folder(folder)


def load_secrets(capture: str | os.PathLike[str]) -> Secrets | None:
    """None if the capture has no secrets, or has them from another user who keeps them unreadable."""
    path = Path(capture).expanduser() / FOLDER / _NAME
    if not os.access(path, os.R_OK):
        return None
    fields = files.read_json(path)
    key, seed, point = (
        None if fields.get(name) is None else X25519.parse("public", fields[name], f'{path}: "{name}"')
        for name in ("key", "seed", "point")
    )
    if key is None:
        raise InputError(f'{path}: "key" is missing')
    return Secrets(key, None if seed is None else int.from_bytes(seed, "big"), point)
