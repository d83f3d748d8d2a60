"""eShard's ETS: HDF5 with `/traces`, a dataset for each field in `/metadata`, headers as its attributes."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import InputError
from ladderlab.store.capture import Capture, public_fields
from ladderlab.store.formats.about import ABOUT, About, about_text
from ladderlab.store.formats.source import Array, Reading, Source, reading

_KIND = "an ETS file"


def _member(group: Any, name: str, kind: type) -> Any:
    """A member that lies in this file. HDF5 can also point into any other file on the reader's machine."""
    if not isinstance(group.get(name, getlink=True), h5py.HardLink) or not isinstance(group[name], kind):
        return None
    member = group[name]
    return None if kind is h5py.Dataset and (member.is_virtual or member.external) else member


def _array(path: Path, dataset: Any) -> Array:
    name, shape = dataset.name, dataset.shape
    is_text = h5py.check_string_dtype(dataset.dtype) is not None

    def read(start: int, stop: int) -> NDArray[Any]:
        with reading(path, _KIND), h5py.File(path, "r") as file:
            rows = np.asarray(file[name][start:stop] if shape else [file[name][()]])
            return rows.astype("S") if is_text else rows

    return Array(shape or (1,), np.dtype("S") if is_text else dataset.dtype, read)


def _is_written(dataset: Any) -> bool:
    """Whether all of a dataset was written. HDF5 reads what never was as zeros."""
    if dataset.chunks is None:
        return dataset.id.get_storage_size() >= dataset.nbytes
    chunks = np.prod(
        [-(-size // chunk) for size, chunk in zip(dataset.shape, dataset.chunks, strict=True)], dtype=float
    )
    return dataset.id.get_num_chunks() >= chunks


def read(path: Path, how: Reading) -> Source:
    with reading(path, _KIND), h5py.File(path, "r") as file:
        name = how.array or "traces"
        traces = None if "/" in name else _member(file, name, h5py.Dataset)
        if traces is None:
            raise InputError(
                f"{path} has no dataset {name!r} of its own, only {', '.join(file) or 'nothing'}"
            )
        if traces.dtype.hasobject:
            raise InputError(f"{path} has ragged traces: cut them to one length")
        if not _is_written(traces):
            raise InputError(f"{path} is unfinished: some of its traces were never written")
        source = Source(str(path), _array(path, traces))
        if (metadata := _member(file, "metadata", h5py.Group)) is not None:
            for name in metadata:
                if (dataset := _member(metadata, name, h5py.Dataset)) is not None:
                    source.fields[name] = _array(path, dataset)
            for name in {"public_key", "key"} & set(metadata.attrs) - set(source.fields):
                source.fields[name] = Array.of(np.asarray(metadata.attrs[name]))
            text = metadata.attrs.get(ABOUT, "")
            source.about = About.read(text.decode(errors="replace") if isinstance(text, bytes) else str(text))
    return source


def write(capture: Capture, path: Path, batches: Iterable[NDArray[np.int16]]) -> None:
    # Through a Python file, a full disk is an OSError with its number.
    with path.open("w+b") as raw, h5py.File(raw, "w") as file:
        traces = file.create_dataset("traces", capture.traces.shape, capture.traces.dtype)
        start = 0
        for batch in batches:
            traces[start : start + len(batch)] = batch
            start += len(batch)
        metadata = file.create_group("metadata")
        for name, values in public_fields(capture).items():
            metadata[name] = values
        metadata.attrs[ABOUT] = np.bytes_(about_text(capture))
        if capture.public_key:
            metadata.attrs["public_key"] = np.frombuffer(capture.public_key, np.uint8)
