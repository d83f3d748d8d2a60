"""Several files as one source: which files are meant, in what order, and what they hold together."""

import dataclasses
import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ladderlab.core.arguments import PathLike, user_path
from ladderlab.core.errors import InputError, warn
from ladderlab.core.operation import Operation
from ladderlab.store.formats.about import joined_about
from ladderlab.store.formats.source import Array, Source, joined


def by_number(path: Path | str) -> list[str | int]:
    """A key that sorts 2.csv before 10.csv."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split("([0-9]+)", str(path)))]


def listed_files(source: PathLike | Sequence[PathLike]) -> list[Path]:
    """The files that some names and patterns stand for."""
    names = [source] if isinstance(source, str | os.PathLike) else source
    if not names or not all(isinstance(name, str | os.PathLike) for name in names):
        raise InputError("the source must be a file, a list of files or a NumPy array")
    paths = []
    for path in (user_path(name) for name in names):
        # Windows leaves patterns to the program.
        matches = [] if os.path.exists(path) else sorted(map(Path, glob.glob(str(path))), key=by_number)
        paths += matches or [path]
    if paths != sorted(paths, key=by_number) and paths == sorted(paths):
        warn("the files are taken as listed, where 10 comes before 2: a quoted pattern takes them by number")
    return paths


def joined_source(sources: list[Source], operation: Operation) -> Source:
    """The traces of all sources in order, with the fields that every one of them has."""
    first, names = sources[0], [source.name for source in sources]
    if len(sources) == 1:
        return first
    if len({(one.unit, one.zero) for one in sources}) > 1 and not any(one.about.origin for one in sources):
        sources = [_in_units(one) for one in sources]
        first = sources[0]
    about = joined_about([one.about for one in sources], [one.unit for one in sources])
    traces = joined([one.traces for one in sources], names, "traces")
    notes = list(dict.fromkeys(note for source in sources for note in source.notes))
    merged = Source(
        f"{first.name} and {len(sources) - 1} more", traces, {}, about, first.unit, first.zero, notes
    )
    for name in first.fields:
        if all(name in source.fields for source in sources):
            parts = [_per_trace(source, name, operation) for source in sources]
            if len({(part.shape[1:], part.dtype.kind) for part in parts}) == 1:
                merged.fields[name] = joined(parts, names, name)
            else:
                merged.notes.append(f"Left out {name}: it differs in kind from file to file.")
    return merged


def _in_units(source: Source) -> Source:
    """A source with its values in place of its counts, as files from different ranges of a scope need."""
    counts = source.traces
    values = Array(
        counts.shape,
        np.dtype(float),
        lambda *rows: counts.read(*rows).astype(float) * source.unit + source.zero,
    )
    return dataclasses.replace(source, traces=values, unit=1.0, zero=0.0)


def _per_trace(source: Source, name: str, operation: Operation) -> Array:
    """A field with a row for each trace, even where the file has one value for all of them."""
    array, count = source.fields[name], source.traces.shape[0]
    is_one_value = array.shape in [(operation.size(role),) for role in ("secret", "public", "output")]
    if is_one_value and array.dtype.kind in "iu" and not name.lower().startswith("group"):
        shape = (count, *array.shape)
        return Array(shape, array.dtype, lambda start, stop: np.tile(array.load(), (stop - start, 1)))
    return array
