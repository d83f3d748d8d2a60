"""MATLAB's .mat files. SciPy reads those up to version 7 whole; version 7.3 is HDF5, and is streamed."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import InputError
from ladderlab.core.files import writing
from ladderlab.store.formats.hdf5 import as_array, own_datasets
from ladderlab.store.formats.named_arrays import choose_traces
from ladderlab.store.formats.numpy_files import open_npy
from ladderlab.store.formats.orientation import doubt_layout
from ladderlab.store.formats.source import NAMES, Array, Reading, Source, ask_layout, preview, reading

_KIND = "a MATLAB file"
_MAX_LOADED_VALUES = 1 << 29
_MAX_CHARACTERS = 1 << 26
_BYTES = {*NAMES["points"], *NAMES["outputs"]}
_MARKS = {*NAMES["groups"], "label", "labels"}


def _loaded(path: Path, scratch: Path) -> dict[str, Array]:
    loader = Path(__file__).with_name("matlab_loader.py")
    with writing(scratch):
        folder = Path(tempfile.mkdtemp(dir=scratch))
        command = [sys.executable, "-P", str(loader), str(path), str(folder), str(_MAX_LOADED_VALUES)]
        finished = subprocess.run(command, capture_output=True, check=False)
        answer: Any = (
            {"damage": "SciPy's reader crashed"} if finished.returncode else json.loads(finished.stdout)
        )
        if isinstance(answer, list):
            return {name: open_npy(folder / f"{number}.npy") for number, name in enumerate(answer)}
        if "errno" in answer:
            raise OSError(answer["errno"], os.strerror(answer["errno"]))
    if "damage" in answer:
        raise InputError(f"{path} is damaged, or is not {_KIND} ({answer['damage'][:200]})")
    raise InputError(
        f"{path} has more than the {_MAX_LOADED_VALUES:,} values that are loaded at once: save it with -v7.3"
    )


def _as_text(codes: NDArray[Any]) -> NDArray[np.str_]:
    return np.ascontiguousarray(codes, "<u4").view(f"<U{codes.shape[1]}")[:, 0]


def _streamed(path: Path) -> dict[str, Array]:
    found = {}
    with h5py.File(path, "r") as file:
        for place, dataset in own_datasets(file, path).items():
            if place.startswith("#") or "MATLAB_empty" in dataset.attrs or dataset.dtype.hasobject:
                continue
            # MATLAB stores columns first, so HDF5 shows each matrix transposed.
            array = as_array(path, dataset)
            array = array.transposed() if dataset.ndim == 2 else array
            if dataset.attrs.get("MATLAB_class") not in (b"char", "char"):
                found[place] = array
            elif dataset.ndim == 2 and dataset.size <= _MAX_CHARACTERS:
                found[place] = Array.of(_as_text(array.load()))
    return found


def _as_vector(array: Array) -> Array:
    """MATLAB has no vectors, only matrices of one row or one column."""
    if len(array.shape) != 2 or 1 not in array.shape:
        return array
    column = array if array.shape[1] == 1 else array.transposed()
    return Array(column.shape[:1], array.dtype, lambda *rows: column.read(*rows)[:, 0], place=array.place)


def _find_layout(path: Path, traces: Array, fields: dict[str, Array], how: Reading) -> str:
    """The layout that suits the number of points or groups, or else rows if nothing speaks against it."""
    sizes = set()
    for name, array in fields.items():
        # A vector of numbers under the name of points is the bytes of one point.
        is_one_value = len(array.shape) == 1 and array.dtype.kind != "U" and name.lower() in _BYTES
        if name.lower() in _BYTES | _MARKS and not is_one_value:
            sizes |= set(array.shape)
    rows, columns = (size in sizes for size in traces.shape)
    if rows != columns:
        return "rows" if rows else "columns"
    square = traces.shape[0] == traces.shape[1]
    if square or doubt_layout(traces, "rows", how, strict=True):
        first = [[f"{value:g}" for value in row] for row in traces.read(0, min(4, traces.shape[0]))[:, :100]]
        size = " x ".join(f"{size:,}" for size in traces.shape)
        raise InputError(f"{path} {ask_layout()}. Its matrix of {size} starts:\n{preview(first)}")
    return "rows"


def read(path: Path, how: Reading) -> Source:
    with reading(path, _KIND):
        arrays = _streamed(path) if h5py.is_hdf5(path) else _loaded(path, how.scratch)
    arrays = {place: _as_vector(array) for place, array in arrays.items()}
    traces, fields = choose_traces(arrays, how.array, path)
    source = Source(str(path), traces, fields, arranged=True)
    if len(traces.shape) == 2 and traces.dtype.kind in "iuf" and 0 not in traces.shape:
        layout = how.layout or _find_layout(path, traces, fields, how)
        source.traces = traces.transposed() if layout == "columns" else traces
        source.notes.append(f"Read a trace from each {layout[:-1]} of the matrix.")
        count = source.traces.shape[0]
        for name, array in fields.items():
            if array.shape[1:] == (count,) and (array.shape[0] != count or layout == "columns"):
                fields[name] = array.transposed()
    return source
