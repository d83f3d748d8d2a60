"""A capture as scared and lascar take it. Samples stay on disk until the library asks for a batch."""

from __future__ import annotations

import warnings
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.errors import InputError
from ladderlab.store.exchange.source import public_fields

if TYPE_CHECKING:
    from ladderlab.store.capture import Capture


def import_library(name: str) -> Any:
    """One of the modules of the `libraries` extra."""
    handling, handler = np.geterr(), np.geterrcall()
    try:
        with warnings.catch_warnings():
            # lascar's source draws one whenever Python compiles it.
            warnings.simplefilter("ignore", SyntaxWarning)
            return import_module(name)
    except ImportError as error:
        raise InputError(
            f"{name.partition('.')[0]} cannot be imported ({error}). "
            'In a clone of ladderlab, install it with: pip install ".[libraries]"'
        ) from error
    finally:
        # lascar changes NumPy's error handling for the whole process, to a function that waits for input.
        np.seterr(**handling)
        np.seterrcall(handler)


@cache
def _reader_class() -> Any:
    base: Any = import_library("estraces.traces.abstract_reader").AbstractReader

    class CaptureReader(base):
        """Some rows of a capture."""

        def __init__(self, capture: Capture, rows: NDArray[np.intp]) -> None:
            self._capture, self._rows, self._size = capture, rows, len(rows)
            self._fields = public_fields(capture)
            self._headers = {"origin": capture.origin}

        def __getitem__(self, key: Any) -> CaptureReader:
            super().__getitem__(key)
            return CaptureReader(self._capture, self._rows[key])

        def fetch_samples(self, traces: Any, frame: Any = None) -> NDArray[np.int16]:
            rows = np.atleast_1d(self._rows[traces])
            if frame is None or frame is Ellipsis or isinstance(frame, slice):
                return self._capture.traces[rows, ... if frame is None else frame]
            return self._capture.traces[rows[:, None], np.atleast_1d(frame)]

        def fetch_metadatas(self, key: str, trace_id: int | None = None) -> Any:
            return self._fields[key][self._rows if trace_id is None else self._rows[trace_id]]

        def fetch_header(self, key: str) -> str:
            return self._headers[key]

        def get_trace_size(self, trace_id: int) -> int:
            return self._capture.traces.shape[1]

        @property
        def metadatas_keys(self) -> Any:
            return self._fields.keys()

        @property
        def headers_keys(self) -> Any:
            return self._headers.keys()

        def __repr__(self) -> str:
            return f"{self._size} traces of {self._capture!r}"

    return CaptureReader


def to_scared(capture: Capture) -> Any:
    reader = _reader_class()(capture, np.arange(len(capture)))
    return import_library("estraces.traces.trace_header_set").build_trace_header_set(
        reader, capture.path.name
    )


def to_lascar(capture: Capture) -> Any:
    fields = public_fields(capture)
    values = np.empty(len(capture), [(name, np.uint8, rows.shape[1:]) for name, rows in fields.items()])
    for name, rows in fields.items():
        values[name] = rows
    return import_library("lascar").TraceBatchContainer(capture.traces, values)
