"""Writes a capture's traces and public data in another tool's format."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ladderlab.core import files
from ladderlab.core.errors import InputError
from ladderlab.core.files import writing
from ladderlab.store.capture import Capture
from ladderlab.store.formats.cwp import data_folder
from ladderlab.store.writer import check_space

WRITERS = {
    ".npy": ("numpy_files", "write_npy"),
    ".npz": ("numpy_files", "write_npz"),
    ".ets": ("ets", "write"),
    ".trs": ("trs", "write"),
    ".cwp": ("cwp", "write"),
}


def export_file(capture: Capture, out: Path, progress: Callable[[str, int, int], None]) -> None:
    """`out` appears whole or not at all, and never replaces anything."""
    suffix = out.suffix.lower()
    if suffix not in WRITERS:
        raise InputError(f"cannot export to {out}: end the name in one of {', '.join(WRITERS)}")
    if not len(capture):
        raise InputError(f"{capture.path} has no traces yet")
    if suffix == ".cwp" and (set(out.stem) & set(",#\"'\r\n") or out.stem != out.stem.strip()):
        raise InputError(f"ChipWhisperer cannot open a project named {out.name!r}: choose a plainer name")
    results = [data_folder(out), out] if suffix == ".cwp" else [out]

    def check_new() -> None:
        for path in results:
            if os.path.lexists(path):
                raise InputError(
                    f"{path} exists, and is never overwritten: remove it, or choose another --out"
                )

    def batches() -> Iterator[NDArray[np.int16]]:
        for rows, batch in capture.traces.batches():
            progress("Exporting", rows.stop, len(capture))
            yield batch

    check_new()
    module, function = WRITERS[suffix]
    with writing(out):
        check_space(out, capture.traces.nbytes + 100 * len(capture))
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".ladderlab-export-", dir=out.parent) as scratch:
            getattr(import_module(f"{__package__}.{module}"), function)(
                capture, Path(scratch, out.name), batches()
            )
            for path in filter(Path.is_file, Path(scratch).rglob("*")):
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
            check_new()
            for path in results:
                Path(scratch, path.name).rename(path)
            files.sync_folder(out.parent)
