"""Turns other tools' files into a capture."""

from __future__ import annotations

import dataclasses
import json
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import InputError, LadderlabWarning
from ladderlab.core.files import writing
from ladderlab.core.window import Window
from ladderlab.operations import x25519 as curve
from ladderlab.store import manifest as manifests
from ladderlab.store.formats.columns import Columns, Given, groups_from_points
from ladderlab.store.formats.numpy_files import pickled
from ladderlab.store.formats.scaling import find_scaling
from ladderlab.store.formats.source import Array, Reading, Source, joined
from ladderlab.store.manifest import Manifest
from ladderlab.store.secrets import Secrets
from ladderlab.store.shards import RUN
from ladderlab.store.writer import Writer, check_space, check_unused, stored_bytes

# For each extension: the module, its function, and the options of `Reading` that it heeds.
_CSV = ("csv_file", "read", ("column", "layout", "separator"))
_ETS = ("ets", "read", ("array", "layout"))
READERS = {
    ".npy": ("numpy_files", "read_npy", ("layout",)),
    ".npz": ("numpy_files", "read_npz", ("array", "layout")),
    ".ets": _ETS,
    ".trs": ("trs", "read", ()),
    ".cwp": ("cwp", "read", ()),
    ".csv": _CSV,
    ".tsv": _CSV,
    ".txt": _CSV,
}

# Samples that are held as floats at a time.
_BATCH_SAMPLES = 1 << 21


@dataclass(frozen=True)
class Known:
    """What the user says about the traces. It goes before what the file says."""

    points: Given | None = None
    outputs: Given | None = None
    groups: Given | None = None
    public_key: Given | None = None
    key: Given | None = None
    window: Window | None = None
    samples_per_cycle: float | None = None


def _as_table(source: Source, transposed: bool) -> Source:
    """With its traces as N x S numbers."""
    array = source.traces
    if array.dtype.hasobject:
        raise InputError(pickled(source.name))
    if array.dtype.kind not in "iuf":
        raise InputError(f"samples must be real numbers, but those of {source.name} are {array.dtype}")
    if len(array.shape) > 2:
        raise InputError(f"traces need one or two dimensions, but {source.name} has the shape {array.shape}")
    if 0 in array.shape:
        raise InputError(f"{source.name} has no samples: its shape is {array.shape}")
    if len(array.shape) == 1:
        table = Array((1, *array.shape), array.dtype, lambda *_: array.load()[None])
    elif transposed:
        length, step = array.shape[0], max(1, _BATCH_SAMPLES // array.shape[1])

        def read(start: int, stop: int) -> NDArray[Any]:
            parts = (
                array.read(at, min(at + step, length))[:, start:stop].copy() for at in range(0, length, step)
            )
            return np.concatenate(list(parts)).T

        table = Array(array.shape[::-1], array.dtype, read)
    else:
        table = array
    manifests.check_shape(*table.shape)
    return dataclasses.replace(source, traces=table)


def _read(file: Path | NDArray[Any], how: Reading) -> Source:
    if how.layout not in (None, "rows", "columns"):
        raise InputError(f"--layout must be rows or columns, not {how.layout!r}")
    if isinstance(file, np.ndarray):
        return _as_table(Source("the array", Array.of(file)), how.layout == "columns")
    if not file.is_file():
        raise InputError(f"cannot import {file}: {'it is not a file' if file.exists() else 'no such file'}")
    if file.suffix.lower() not in READERS:
        raise InputError(f"cannot import {file}: its name must end in one of {', '.join(READERS)}")
    reader = module, function, options = READERS[file.suffix.lower()]
    for option in ("array", "column", "layout", "separator"):
        if getattr(how, option) is not None and option not in options:
            raise InputError(f"--{option} does not apply to a {file.suffix} file")
    source = getattr(import_module(f"{__package__}.{module}"), function)(file, how)
    return _as_table(source, how.layout == "columns" and reader != _CSV)


def _merged(sources: list[Source]) -> Source:
    first, names = sources[0], [source.name for source in sources]
    if len(sources) == 1:
        return first
    if len({(source.unit, *_stated(source.about)["settings"].items()) for source in sources}) > 1:
        raise InputError("these files have different scales or settings: import them one by one")
    merged = Source(
        f"{first.name} and {len(sources) - 1} more", joined([one.traces for one in sources], names, "traces")
    )
    merged.unit = first.unit
    merged.notes = list(dict.fromkeys(note for source in sources for note in source.notes))
    merged.about = first.about if len({source.about for source in sources}) == 1 else ""
    for name in first.fields:
        if all(name in source.fields for source in sources):
            parts = [_per_trace(source.fields[name], source, name) for source in sources]
            if len({(part.shape[1:], part.dtype.kind) for part in parts}) == 1:
                merged.fields[name] = joined(parts, names, name)
            else:
                merged.notes.append(f"Left out {name}: it differs in kind from file to file.")
    return merged


def _per_trace(array: Array, source: Source, name: str) -> Array:
    """With a row for each trace, if it is one value for the whole file."""
    count = source.traces.shape[0]
    if array.shape == (32,) and array.dtype.kind in "iu" and not name.lower().startswith("group"):
        return Array((count, 32), array.dtype, lambda start, stop: np.tile(array.load(), (stop - start, 1)))
    return array


def _stated(text: str) -> dict[str, Any]:
    """What one of our own exports says of itself, as far as it makes sense."""
    try:
        about = json.loads(text)
    except (ValueError, RecursionError):
        about = None
    if not isinstance(about, dict) or not manifests.are_settings(about.get("settings")):
        return {"settings": {}}
    settings: dict[str, Any] = about["settings"]
    kept: dict[str, Any] = {
        name: settings[name] for name in ("samples_per_cycle", "scale", "offset") if name in settings
    }
    if (origin := settings.get("source_origin", about.get("origin"))) in ("simulated", "measured"):
        kept["source_origin"] = origin
    if settings.get("stitched") is True:
        kept["stitched"] = True
    stated = {"settings": kept, "frozen_rng": about.get("frozen_rng") is True}
    if manifests.is_window(about.get("window")):
        window = about["window"]
        stated["window"] = Window(window["start"], window["stop"], window["unit"])
    if about.get("inputs") in manifests.INPUT_KINDS:
        stated["inputs"] = about["inputs"]
    if isinstance(about.get("public_key"), str):
        with suppress(InputError):
            stated["public_key"] = curve.X25519.parse("public", about["public_key"], "")
    return stated


def _describe(source: Source, known: Known) -> tuple[Manifest, NDArray[np.void], Secrets | None]:
    count, samples = source.traces.shape
    stated = _stated(source.about)
    columns = Columns(source.fields, count)
    points, outputs = columns.take("points", known.points), columns.take("outputs", known.outputs)
    if known.points is None and points is not None and not points.any() and "textin" in source.fields:
        points = None  # a project must have them, so it has zeros
    groups = columns.take("groups", known.groups)
    if groups is None and points is not None and (groups := groups_from_points(points)) is not None:
        source.notes.append("Took the traces of the one recurring point as the fixed group.")
    public_key = columns.take_one("public-key", known.public_key) or stated.pop("public_key", None)
    key = columns.take_one("key", known.key) if known.key is not None or points is not None else None
    if key is not None and public_key not in (None, derived := curve.x25519(key, curve.BASE_POINT)):
        if known.key is not None:
            raise InputError("--key does not belong to the public key")
        source.notes.append("Left out the file's key: it does not belong to the public key.")
        key = None
    elif key is not None:
        public_key = derived
    if columns.unused:
        listed = ", ".join(f"{name} {array.shape}" for name, array in columns.unused.items())
        source.notes.append(f"Not used: {listed}. --points, --outputs and --groups take a field's name.")
    runs = np.zeros(count, RUN)
    for name, values in (("point", points), ("output", outputs), ("group", groups)):
        if values is not None:
            runs[name] = values.reshape(runs[name].shape)
    runs["has_output"] = runs["output"].any(axis=1)
    if known.samples_per_cycle is not None:
        stated["settings"]["samples_per_cycle"] = known.samples_per_cycle
    stated |= {"window": known.window or stated.get("window"), "public_key": public_key}
    size = manifests.shard_traces_for(samples)
    manifest = Manifest("imported", count, samples, size, points is not None, groups is not None, **stated)
    return manifest, runs, None if key is None else Secrets(key)


@contextmanager
def _scratch(out: Path) -> Iterator[Path]:
    """On the capture's disk, as the system's temporary folder may be small or in memory."""
    with writing(out):
        check_unused(out)
        out.absolute().parent.mkdir(parents=True, exist_ok=True)
        try:
            folder = tempfile.mkdtemp(prefix=".ladderlab-import-", dir=out.absolute().parent)
        except PermissionError:
            folder = tempfile.mkdtemp(prefix="ladderlab-import-")
    try:
        yield Path(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def import_files(
    inputs: Sequence[Path | NDArray[Any]],
    out: Path,
    known: Known,
    progress: Callable[[str, int, int], None],
    **how: str | None,
) -> None:
    """Make the capture `out`. A failed import leaves nothing there."""
    with _scratch(out) as scratch:
        sources: list[Source] = []
        for file in inputs:
            progress("Opening", len(sources), len(inputs))
            sources.append(_read(file, Reading(scratch, **how)))
        source = _merged(sources)
        count, samples = source.traces.shape
        manifests.check_shape(count, samples)
        check_space(
            out,
            stored_bytes(Manifest("imported", count, samples, manifests.shard_traces_for(samples)), count),
        )
        manifest, runs, secrets = _describe(source, known)
        if samples == 1 < count:
            message = (
                f"{source.name} gives {count:,} traces of one sample. "
                "For one long trace, add --layout columns"
            )
            warnings.warn(message, LadderlabWarning, 2)

        def batches(label: str, rows: range) -> Iterator[NDArray[Any]]:
            step = max(1, _BATCH_SAMPLES // samples)
            for start in rows[::step]:
                progress(label, start, count)
                yield source.traces.read(start, min(start + step, rows.stop))

        scaling = find_scaling(batches("Scanning", range(count)), source.traces.dtype, source.name)
        unit, zero = manifest.settings.get("scale", source.unit), manifest.settings.get("offset", 0.0)
        manifest.settings.update(
            source=Path(sources[0].name).name,
            scale=scaling.scale * unit,
            offset=scaling.offset * unit + zero,
            exact=not scaling.max_error,
            max_error=scaling.max_error * abs(unit),
            notes=[note[:2000] for note in source.notes[:20]],
        )
        if not manifests.are_settings(manifest.settings):
            raise InputError(f"{source.name} gives a scale that is out of range")
        existed = out.exists()
        writer = Writer.create(out, manifest, secrets=secrets)
        try:
            with writer:
                for rows in map(manifest.rows, range(manifest.shards)):
                    traces = np.concatenate([scaling.apply(batch) for batch in batches("Importing", rows)])
                    writer.write(rows.start, traces, runs[rows.start : rows.stop])
        except BaseException:
            writer.discard(keep_folder=existed)
            raise
        progress("Importing", count, count)
