"""Where the firmware's sources lie, and how a TOML file names them."""

import os
from collections.abc import Iterable
from pathlib import Path

from ladderlab.core.errors import InputError


def _source_root() -> Path:
    """The folder that holds targets/ and variants/: the installed package, or a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package if (package / "targets" / "common").is_dir() else package.parents[1]


SOURCE_ROOT = _source_root()
TARGETS = SOURCE_ROOT / "targets"
VARIANTS = SOURCE_ROOT / "variants"
COMMON = TARGETS / "common"


def variant_folders(family: str) -> list[Path]:
    """Where the files of a family's ladder are sought: in its own folders, and then in those of X25519."""
    return list(dict.fromkeys([VARIANTS / family, COMMON / family, VARIANTS, COMMON]))


def find_file(name: str, folders: Iterable[Path], where: object) -> Path:
    """The file `name`, with either kind of slash, in the first of the `folders` that has it."""
    for folder in folders:
        path = folder / name.replace("\\", "/")
        if os.path.isfile(path):
            return path.resolve()
    raise InputError(f"{where}: cannot find the file {name!r}")
