"""HDF5 with its traces at any path, and its metadata in datasets or in compound records as ASCAD has them."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import InputError
from ladderlab.store.formats.about import ABOUT, About
from ladderlab.store.formats.named_arrays import choose_traces
from ladderlab.store.formats.source import Array, Reading, Source, reading

_KIND = "an HDF5 file"
_MAX_DATASETS = 100_000


def own_datasets(file: Any, path: Path) -> dict[str, Any]:
    """The datasets that lie in this file. HDF5 can also point into any other file on the reader's machine."""
    found = {}

    def visit(place: str, member: Any) -> None:
        if isinstance(member, h5py.Dataset) and not (
            member.is_virtual or member.external or member.shape is None
        ):
            found[place] = member
        if len(found) > _MAX_DATASETS:
            raise InputError(f"{path} has more datasets than the limit of {_MAX_DATASETS:,}")

    file.visititems(visit)  # which follows no soft or external link
    return found


def _is_written(dataset: Any) -> bool:
    """Whether all of a dataset was written. HDF5 reads what never was as zeros."""
    if dataset.chunks is None:
        return dataset.id.get_storage_size() >= dataset.nbytes
    chunks = math.prod(-(-size // chunk) for size, chunk in zip(dataset.shape, dataset.chunks, strict=True))
    return dataset.id.get_num_chunks() >= chunks


def as_array(path: Path, dataset: Any, member: str | None = None) -> Array:
    """A dataset, or one member of its records. Each read opens the file anew, and reads only its part."""
    place, shape = dataset.name, dataset.shape
    kind = dataset.dtype[member] if member else dataset.dtype
    is_text, is_written = h5py.check_string_dtype(kind.base) is not None, _is_written(dataset)

    def part(*where: slice) -> NDArray[Any]:
        if not is_written:
            raise InputError(f"{path} is unfinished: parts of {place} were never written")
        with reading(path, _KIND), h5py.File(path, "r") as file:
            values = file[place].fields(member) if member else file[place]
            rows = np.asarray(values[where] if shape else [values[()]])
            return rows.astype("S") if is_text else rows

    return Array(
        (shape or (1,)) + kind.shape,
        np.dtype("S") if is_text else kind.base,
        lambda start, stop: part(slice(start, stop)),
        (lambda start, stop: part(slice(None), slice(start, stop))) if len(shape) == 2 else None,
    )


def read(path: Path, how: Reading) -> Source:
    wanted = how.array or ("traces" if path.suffix.lower() == ".ets" else None)
    with reading(path, _KIND), h5py.File(path, "r") as file:
        arrays = {}
        for place, dataset in own_datasets(file, path).items():
            for member in dataset.dtype.names or [None]:
                arrays[f"{place}/{member}" if member else place] = as_array(path, dataset, member)
        name = (wanted or "traces").strip("/")
        is_there = "/" not in name and file.get(name, getlink=True) is not None
        if is_there and not any(name == place.partition("/")[0] for place in arrays):
            raise InputError(f"{path} has no dataset {name!r} of its own, and links are not followed")
        traces, fields = choose_traces(arrays, wanted, path)
        if traces.dtype.hasobject:
            raise InputError(f"{path} has ragged traces: cut them to one length")
        source = Source(str(path), traces, fields)
        if isinstance(file.get("metadata", getlink=True), h5py.HardLink):
            headers = file["metadata"].attrs
            for name in {"public_key", "key"} & set(headers) - set(fields):
                fields[name] = Array.of(np.asarray(headers[name]))
            text = headers.get(ABOUT, "")
            source.about = About.read(text.decode(errors="replace") if isinstance(text, bytes) else str(text))
    return source
