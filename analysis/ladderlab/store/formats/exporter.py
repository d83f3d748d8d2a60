"""Writes a capture's traces and public data in another tool's format."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import InputError
from ladderlab.core.progress import Progress
from ladderlab.core.scratch import creating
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


def export_file(capture: Capture, out: Path, progress: Progress) -> Path:
    """Write `out`, which appears whole or not at all and never replaces anything, and give its path."""
    suffix = out.suffix.lower()
    if suffix not in WRITERS:
        raise InputError(f"cannot export to {out}: end the name in one of {', '.join(WRITERS)}")
    if not len(capture):
        raise InputError(f"{capture.path} has no traces yet")
    if suffix == ".cwp" and (set(out.stem) & set(",#\"'\r\n") or out.stem != out.stem.strip()):
        raise InputError(f"ChipWhisperer cannot open a project named {out.name!r}: choose a plainer name")
    results = [data_folder(out), out] if suffix == ".cwp" else [out]

    def batches() -> Iterator[NDArray[np.int16]]:
        for rows, batch in capture.traces.batches():
            progress("Exporting", rows.stop, len(capture))
            yield batch

    module, function = WRITERS[suffix]
    write = getattr(import_module(f"{__package__}.{module}"), function)
    with creating(*results) as scratch:
        check_space(out, capture.traces.nbytes + 100 * len(capture))
        write(capture, scratch / out.name, batches())
    return out
