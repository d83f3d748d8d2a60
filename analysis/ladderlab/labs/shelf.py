"""Where a lab's captures are kept. Each is named by its request, so the same request finds it again."""

from __future__ import annotations

import hashlib
import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ladderlab.core.errors import InputError
from ladderlab.core.progress import notes
from ladderlab.firmware.power_model import PowerModel
from ladderlab.store import Capture, open_capture
from ladderlab.store.capture import restore_model
from ladderlab.store.manifest import NAME, read_manifest


def capture_name(variant: str, options: dict[str, Any]) -> str:
    request = json.dumps(options, sort_keys=True, default=_plain)
    return f"{variant}-{hashlib.sha256(request.encode()).hexdigest()[:10]}"


def _plain(value: Any) -> Any:
    return value.hex() if isinstance(value, bytes) else str(value)


def find(folder: Path) -> Capture | None:
    """The capture in `folder`, if it is there and finished."""
    found = open_capture(folder) if (folder / NAME).exists() else None
    return found if found and found.complete else None


def stored_model(folder: Path) -> PowerModel | None:
    """The power model of the captures in one lab's folder, if it has any and they are simulated."""
    for manifest in sorted(folder.glob(f"*/{NAME}")):
        return restore_model(manifest.parent, read_manifest(manifest.parent))
    return None


def stored_rig(root: Path, number: int) -> tuple[str, str]:
    """The origin and the target of a stored set of captures."""
    if not root.is_dir():
        raise InputError(f'SOURCE must be "simulator", "board" or a folder, and there is no folder {root}')
    # A lab that stores nothing, as lab 8, takes the target of the others.
    for manifest in sorted(root.glob(f"lab-{number}/*/{NAME}")) or sorted(root.glob(f"lab-*/*/{NAME}")):
        capture = open_capture(manifest)
        if capture.firmware is not None:
            return capture.origin, capture.firmware.target.reference
    raise InputError(
        f"{root} holds no lab's captures. SOURCE takes a folder that a run of the labs has filled, "
        "such as captures/board-stm32f4. Open any other capture with ladderlab.open_capture()"
    )


@contextmanager
def printed_notes(wanted: bool) -> Iterator[None]:
    """Prints what `cw` would of a board: its gain, and how long the recording will take."""
    handler = logging.StreamHandler(sys.stdout)
    level = notes.level
    if wanted:
        notes.addHandler(handler)
        notes.setLevel(logging.INFO)
    try:
        yield
    finally:
        notes.removeHandler(handler)
        notes.setLevel(level)
