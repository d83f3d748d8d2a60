"""`cw import` and `cw export`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ladderlab.core.arguments import PathLike, user_path
from ladderlab.core.errors import warn
from ladderlab.core.progress import Progress, no_progress
from ladderlab.core.window import Span
from ladderlab.store import Capture, open_capture
from ladderlab.store.formats.columns import Given
from ladderlab.store.formats.exporter import export_file
from ladderlab.store.formats.importer import Known, import_files


def import_traces(
    source: PathLike | Sequence[PathLike] | NDArray[Any],
    *,
    out: PathLike,
    curve: str | None = None,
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
    decimal: str | None = None,
    header_lines: int | None = None,
    segment_samples: int | None = None,
    progress: Progress | None = None,
) -> Capture:
    """Make a capture in the new folder `out` from other tools' files, or from an array.

    The files may be .npy, .npz, HDF5, .mat, .ets, .trs, LeCroy's .trc, a ChipWhisperer .cwp or .zip, or CSV.

    `points`, `outputs`, `groups`, `public_key` and `key` each take a field's name, a .npy or text file, an
    array, or hex digits; left out, they come from the file if it has them. See docs/import-export.md.

    `curve` is that of the traces. The default is what an export of ours says, or else X25519.

    Where a file allows more than one reading, an `InputError` shows its first rows and names the keyword that
    settles it: `array`, `column`, `layout`, `separator`, `decimal`, `header_lines` or `segment_samples`.

    It warns of traces that are flat, clipped, repeated or outlying. The capture's `flaws()` lists them.
    """
    capture = import_files(
        source,
        user_path(out),
        Known(points, outputs, groups, public_key, key, steps, samples_per_cycle, curve),
        progress or no_progress,
        array=array,
        column=column,
        layout=layout,
        separator=separator,
        decimal=decimal,
        header_lines=header_lines,
        segment_samples=segment_samples,
    )
    for flaw in capture.flaws(progress):
        warn(flaw.sentence)
    return capture


def export_traces(capture: Capture | PathLike, *, out: PathLike, progress: Progress | None = None) -> Path:
    """Write traces and public data as .npy, .npz, .ets, .trs or .cwp, by the extension of `out`."""
    return export_file(open_capture(capture), user_path(out), progress or no_progress)
