"""Opens a file of any format as a table with a trace in each row."""

from __future__ import annotations

import dataclasses
from importlib import import_module
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import InputError
from ladderlab.core.wording import option
from ladderlab.store import manifest as manifests
from ladderlab.store.formats.numpy_files import pickled
from ladderlab.store.formats.source import Array, Reading, Source, cut

# For each extension: the module, its function, and the options of `Reading` that it heeds.
_CSV = ("csv_file", "read", ("column", "layout", "separator", "decimal", "header_lines"))
_HDF5 = ("hdf5", "read", ("array", "layout"))
READERS = {
    ".npy": ("numpy_files", "read_npy", ("array", "layout")),
    ".npz": ("numpy_files", "read_npz", ("array", "layout")),
    ".ets": _HDF5,
    ".h5": _HDF5,
    ".hdf5": _HDF5,
    ".mat": ("matlab", "read", ("array", "layout")),
    ".trc": ("lecroy", "read", ()),
    ".trs": ("trs", "read", ()),
    ".cwp": ("cwp", "read", ()),
    ".zip": ("cwp", "read_zip", ()),
    ".csv": _CSV,
    ".tsv": _CSV,
    ".txt": _CSV,
}


def _as_table(source: Source, how: Reading) -> Source:
    """The source with its traces as a table of numbers, with a row for each trace."""
    array = source.traces
    if array.dtype.hasobject:
        raise InputError(pickled(source.name))
    if array.dtype.kind not in "iuf":
        raise InputError(f"samples must be real numbers, but those of {source.name} are {array.dtype}")
    if len(array.shape) > 2:
        raise InputError(f"traces need one or two dimensions, but {source.name} has the shape {array.shape}")
    if 0 in array.shape:
        raise InputError(f"{source.name} has no samples: its shape is {array.shape}")
    table = array
    if len(array.shape) == 2 and how.layout == "columns" and not source.arranged:
        table = array.transposed()
    if how.segment_samples is not None:
        table = cut(table, how.segment_samples, source.name)
    elif len(array.shape) == 1:
        table = Array((1, *array.shape), array.dtype, lambda *_: array.load()[None])
    manifests.check_shape(*table.shape)
    return dataclasses.replace(source, traces=table)


def read_source(file: Path | NDArray[Any], how: Reading) -> Source:
    if how.layout not in (None, "rows", "columns"):
        raise InputError(f"{option('layout')} must be rows or columns, not {how.layout!r}")
    for keyword, least in (("segment_samples", 1), ("header_lines", 0)):
        if (count := getattr(how, keyword)) is not None and not (
            isinstance(count, Integral) and int(count) >= least
        ):
            raise InputError(f"{option(keyword)} must be a whole number of at least {least}, not {count!r}")
    if isinstance(file, np.ndarray):
        return _as_table(Source("the array", Array.of(file)), how)
    if not file.is_file():
        raise InputError(f"cannot import {file}: {'it is not a file' if file.exists() else 'no such file'}")
    if file.suffix.lower() not in READERS:
        raise InputError(f"cannot import {file}: its name must end in one of {', '.join(READERS)}")
    module, function, options = READERS[file.suffix.lower()]
    for keyword in ("array", "column", "layout", "separator", "decimal", "header_lines"):
        if getattr(how, keyword) is not None and keyword not in options:
            raise InputError(f"{option(keyword)} does not apply to a {file.suffix} file")
    source = getattr(import_module(f"{__package__}.{module}"), function)(file, how)
    return _as_table(source, how)
