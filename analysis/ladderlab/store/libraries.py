"""A capture as scared and lascar take it. Samples stay on disk until the library asks for a batch."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arrays import Indices, Rows
from ladderlab.core.libraries import import_library
from ladderlab.store.traces import Traces


@cache
def _reader_class() -> Any:
    base: Any = import_library("estraces.traces.abstract_reader").AbstractReader

    class CaptureReader(base):
        """Some rows of a capture."""

        def __init__(self, traces: Traces, fields: dict[str, Rows], origin: str, rows: Indices) -> None:
            self._traces, self._fields, self._rows, self._size = traces, fields, rows, len(rows)
            self._headers = {"origin": origin}

        def __getitem__(self, key: Any) -> CaptureReader:
            super().__getitem__(key)
            return CaptureReader(self._traces, self._fields, self._headers["origin"], self._rows[key])

        def fetch_samples(self, traces: Any, frame: Any = None) -> NDArray[np.int16]:
            rows = np.atleast_1d(self._rows[traces])
            if frame is None or frame is Ellipsis or isinstance(frame, slice):
                return self._traces[rows, ... if frame is None else frame]
            return self._traces[rows[:, None], np.atleast_1d(frame)]

        def fetch_metadatas(self, key: str, trace_id: int | None = None) -> Any:
            return self._fields[key][self._rows if trace_id is None else self._rows[trace_id]]

        def fetch_header(self, key: str) -> str:
            return self._headers[key]

        def get_trace_size(self, trace_id: int) -> int:
            return self._traces.shape[1]

        @property
        def metadatas_keys(self) -> Any:
            return self._fields.keys()

        @property
        def headers_keys(self) -> Any:
            return self._headers.keys()

        def __repr__(self) -> str:
            return f"{self._size} of {self._traces!r}"

    return CaptureReader


def to_scared(traces: Traces, fields: dict[str, Rows], origin: str, name: str) -> Any:
    reader = _reader_class()(traces, fields, origin, np.arange(len(traces)))
    return import_library("estraces.traces.trace_header_set").build_trace_header_set(reader, name)


def to_lascar(traces: Traces, fields: dict[str, Rows]) -> Any:
    values = np.empty(len(traces), [(name, np.uint8, rows.shape[1:]) for name, rows in fields.items()])
    for name, rows in fields.items():
        values[name] = rows
    return import_library("lascar").TraceBatchContainer(traces, values)
