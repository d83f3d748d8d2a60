"""All shards of a capture as one N x S array that is read on demand."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ladderlab.store.shards import SAMPLE, Shard

_BATCH_BYTES = 32 << 20


def _positions(index: Any, length: int) -> NDArray[np.intp]:
    """What NumPy's index `index` picks on an axis of this length, without making the whole axis."""
    if isinstance(index, slice):
        return np.arange(*index.indices(length), dtype=np.intp)
    picked = np.asarray(index)
    if picked.dtype == bool and picked.shape == (length,):
        return np.flatnonzero(picked)
    if picked.size and picked.dtype.kind not in "iu":
        raise IndexError(f"index traces by integers, slices, arrays of integers or a mask of length {length}")
    if (outside := picked[(picked >= length) | (picked < -length)]).size:
        raise IndexError(f"index {outside.flat[0]} is out of bounds for an axis of length {length}")
    return np.asarray(picked.astype(np.intp) % max(length, 1))


class Traces:
    """Index it like a NumPy array of int16: `traces[3]`, `traces[:100, 2000:3000]`, `traces[groups == 0]`.

    Each result is a new array. A shard's checksum is verified when it is first read.
    """

    dtype = SAMPLE
    ndim = 2

    def __init__(self, shards: Sequence[Shard], samples: int, shard_traces: int) -> None:
        self._shards = shards
        self._shard_traces = shard_traces
        self.shape = (shards[-1].rows.stop if shards else 0, samples)
        self.size = self.shape[0] * samples
        self.nbytes = self.size * SAMPLE.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<{self.shape[0]} x {self.shape[1]} int16 traces, on disk>"

    def __iter__(self) -> Iterator[NDArray[np.int16]]:
        for _, batch in self.batches():
            yield from batch

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("traces on disk cannot be an array without a copy")
        return np.asarray(self[:], dtype)

    def batches(self, rows: int | None = None) -> Iterator[tuple[slice, NDArray[np.int16]]]:
        """Every trace in order, as (which rows, their traces). By default a batch has up to 32 MiB."""
        rows = rows or self._shard_traces * max(1, _BATCH_BYTES // (2 * self.shape[1] * self._shard_traces))
        for start in range(0, len(self), rows):
            which = slice(start, min(start + rows, len(self)))
            yield which, self[which]

    def __getitem__(self, key: Any) -> Any:
        parts = list(key) if isinstance(key, tuple) else [key]
        for place, part in enumerate(parts):
            if part is Ellipsis:
                parts[place : place + 1] = [slice(None)] * (3 - len(parts))
                break
        if len(parts) > 2:
            raise IndexError("traces have two axes: the trace and the sample")
        row_index, column_index = [*parts, slice(None), slice(None)][:2]
        rows = _positions(row_index, len(self))
        if isinstance(column_index, slice):
            block = self._read(rows.reshape(-1), column_index)
            return block.reshape(*rows.shape, block.shape[1])
        columns = _positions(column_index, self.shape[1])
        block = self._read(rows.reshape(-1), columns.reshape(-1))
        if isinstance(row_index, slice):
            return block.reshape(len(rows), *columns.shape)
        # Two arrays of indices pair up, as in NumPy.
        return block[np.arange(rows.size).reshape(rows.shape), np.arange(columns.size).reshape(columns.shape)]

    def _read(self, rows: NDArray[np.intp], columns: slice | NDArray[np.intp]) -> NDArray[np.int16]:
        samples = range(self.shape[1])
        width = len(samples[columns]) if isinstance(columns, slice) else len(columns)
        whole_rows = isinstance(columns, slice) and samples[columns] == samples
        out = np.empty((len(rows), width), SAMPLE)
        if not out.size:
            return out
        owners, local = np.divmod(rows, self._shard_traces)
        order = np.argsort(owners, kind="stable")
        for places in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
            shard, wanted = self._shards[owners[places[0]]], local[places]
            if (np.diff(places) == 1).all() and (np.diff(wanted) == 1).all():
                part = out[places[0] : places[-1] + 1]
                if whole_rows:
                    shard.read_into(int(wanted[0]), part)
                else:
                    part[:] = shard.mapped()[wanted[0] : wanted[-1] + 1, columns]
            else:
                out[places] = shard.mapped()[
                    wanted if isinstance(columns, slice) else wanted[:, None], columns
                ]
        return out
