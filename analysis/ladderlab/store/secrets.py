"""secret/: the key and the seed of a capture. Only scoring and resuming may read it, never an attack."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, PlainSerializer

from ladderlab.core import files
from ladderlab.core.arguments import PathLike, parse_hex
from ladderlab.core.operation import Operation
from ladderlab.core.schema import Hex
from ladderlab.operations.x25519 import X25519
from ladderlab.store.manifest import Stored

FOLDER = "secret"
_NAME = "secrets.json"
_SEED_BYTES = 32

_Seed = Annotated[int, PlainSerializer(lambda seed: seed.to_bytes(_SEED_BYTES, "big").hex())]


class Secrets(Stored):
    """secrets.json. Neither its `repr` nor an error shows the key or the seed."""

    model_config = ConfigDict(hide_input_in_errors=True)

    key: Hex = Field(repr=False)
    """The key of the fixed group."""
    seed: _Seed | None = Field(default=None, repr=False)
    """The seed of the input plan. An import has none."""
    point: Hex | None = None
    """The plan's fixed point, which is public but needed to resume."""


def write_secrets(capture: Path, secrets: Secrets) -> None:
    folder = capture / FOLDER
    folder.mkdir(mode=0o700, exist_ok=True)
    files.write_synced(folder / _NAME, files.json_bytes(secrets.model_dump()), private=True)
    files.sync_folder(folder)


def load_secrets(capture: PathLike, operation: Operation = X25519) -> Secrets | None:
    """A capture's secrets, or None if it has none or their owner keeps them unreadable."""
    path = Path(capture).expanduser() / FOLDER / _NAME
    if not os.access(path, os.R_OK):
        return None
    readers: dict[str, Callable[[Any, str], object]] = {
        "key": partial(operation.parse, "secret"),
        "seed": lambda text, what: int.from_bytes(parse_hex(text, _SEED_BYTES, what), "big"),
        "point": partial(operation.parse, "public"),
    }
    fields = files.read_json(path)
    found = (name for name in readers if fields.get(name) is not None)
    return Secrets.parse({name: readers[name](fields[name], f"{path}: {name}") for name in found}, path)
