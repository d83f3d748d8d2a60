"""`cw import` and `cw export`."""

from __future__ import annotations

import glob
import os
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arguments import PathLike
from ladderlab.core.errors import InputError, LadderlabWarning
from ladderlab.core.progress import Progress, no_progress
from ladderlab.core.window import Span, Window, parse_span
from ladderlab.operations.x25519 import STEPS
from ladderlab.store import Capture, open_capture
from ladderlab.store.formats.columns import Given
from ladderlab.store.formats.exporter import export_file
from ladderlab.store.formats.importer import Known, import_files

_MAX_STEPS = 65535


def _by_number(path: Path) -> list[str | int]:
    """Sorts 2.csv before 10.csv."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split("([0-9]+)", str(path)))]


def _files(source: PathLike | Sequence[PathLike]) -> list[Path]:
    names = [source] if isinstance(source, str | os.PathLike) else source
    if not names or not all(isinstance(name, str | os.PathLike) for name in names):
        raise InputError("the source must be a file, a list of files or a NumPy array")
    paths = []
    for path in (Path(name).expanduser() for name in names):
        # Windows leaves patterns to the program.
        matches = [] if os.path.exists(path) else sorted(map(Path, glob.glob(str(path))), key=_by_number)
        paths += matches or [path]
    if paths != sorted(paths, key=_by_number) and paths == sorted(paths):
        warnings.warn(
            "the files are taken as listed, where 10 comes before 2: a quoted pattern takes them by number",
            LadderlabWarning,
            3,
        )
    return paths


def import_traces(
    source: PathLike | Sequence[PathLike] | NDArray[Any],
    *,
    out: PathLike,
    points: Given | None = None,
    outputs: Given | None = None,
    groups: Given | None = None,
    public_key: Given | None = None,
    key: Given | None = None,
    steps: Span | None = None,
    samples_per_cycle: float | None = None,
    array: str | None = None,
    column: str | None = None,
    layout: str | None = None,
    separator: str | None = None,
    progress: Progress | None = None,
) -> Capture:
    """Make a capture in the new folder `out` from .npy, .npz, .ets, .trs, .cwp or .csv files, or an array.

    `points`, `outputs`, `groups`, `public_key` and `key` each take a field's name, a .npy or text file, an
    array, or hex digits; left out, they come from the file if it has them. See docs/import-export.md.
    """
    window = None
    if steps is not None:
        open_ended = isinstance(steps, str) and not steps.strip()[-1:].isdigit()
        span = parse_span(steps, STEPS if open_ended else _MAX_STEPS, "steps")
        window = Window(span.start, span.stop)
    if samples_per_cycle is not None and not 0 < samples_per_cycle < 1e9:
        raise InputError(f"--samples-per-cycle must be a positive number, not {samples_per_cycle}")
    rate = samples_per_cycle and (int if samples_per_cycle % 1 == 0 else float)(samples_per_cycle)
    folder = Path(out).expanduser()
    import_files(
        [source] if isinstance(source, np.ndarray) else _files(source),
        folder,
        Known(points, outputs, groups, public_key, key, window, rate),
        progress or no_progress,
        array=array,
        column=column,
        layout=layout,
        separator=separator,
    )
    return open_capture(folder)


def export_traces(capture: Capture | PathLike, *, out: PathLike, progress: Progress | None = None) -> Path:
    """Write traces and public data as .npy, .npz, .ets, .trs or .cwp, by the extension of `out`."""
    path = Path(out).expanduser()
    export_file(open_capture(capture), path, progress or no_progress)
    return path
