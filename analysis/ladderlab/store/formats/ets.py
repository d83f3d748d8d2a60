"""Writes eShard's ETS: HDF5 with `/traces`, and in `/metadata` a dataset for each field."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from ladderlab.store.capture import Capture, public_fields
from ladderlab.store.formats.about import ABOUT, about_text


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
