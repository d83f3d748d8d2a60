"""What every reader makes of a file."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import InputError, LadderlabError
from ladderlab.store.formats.about import About


@dataclass(frozen=True)
class Array:
    """An array in a file. Its shape is known before any of it is read."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[int, int], NDArray[Any]]
    """A function that reads the rows from `start` to `stop`."""

    @classmethod
    def of(cls, values: NDArray[Any]) -> Array:
        values = np.atleast_1d(values)
        return cls(values.shape, values.dtype, lambda start, stop: np.asarray(values[start:stop]))

    def load(self) -> NDArray[Any]:
        return self.read(0, self.shape[0])


@dataclass
class Source:
    """The traces of one file and whatever else it holds."""

    name: str
    traces: Array
    fields: dict[str, Array] = field(default_factory=dict)
    about: About = field(default_factory=About)
    """What the file says of itself, if it is one of our own exports."""
    unit: float = 1.0
    """What the file says one count is worth."""
    notes: list[str] = field(default_factory=list)
    """What was assumed, for the user to see."""


@dataclass(frozen=True)
class Reading:
    """How to read a file, where it does not say."""

    scratch: Path
    """A folder for temporary files, on the capture's disk."""
    array: str | None = None
    column: str | None = None
    layout: str | None = None
    separator: str | None = None


@contextmanager
def reading(name: str | Path, kind: str) -> Iterator[None]:
    """Names the file in whatever a parser raises on damaged input, which for most libraries is anything."""
    try:
        yield
    except LadderlabError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.strerror and error.filename:
            raise InputError(f"cannot read {error.filename}: {error.strerror}") from error
        raise InputError(
            f"{name} is damaged, or is not {kind} ({str(error)[:200] or type(error).__name__})"
        ) from error


def joined(parts: list[Array], names: list[str], what: str) -> Array:
    """The rows of several arrays, one after the other."""
    for part, name in zip(parts, names, strict=True):
        if part.shape[1:] != parts[0].shape[1:]:
            widths = [" x ".join(f"{size:,}" for size in one.shape[1:]) or "1" for one in (part, parts[0])]
            raise InputError(f"{what} differ in length: {widths[0]} in {name}, {widths[1]} in {names[0]}")
    if len(parts) == 1:
        return parts[0]
    ends = np.cumsum([0, *(part.shape[0] for part in parts)]).tolist()

    def read(start: int, stop: int) -> NDArray[Any]:
        spans = (
            (part, max(start - first, 0), min(stop - first, part.shape[0]))
            for part, first in zip(parts, ends, strict=False)
        )
        return np.concatenate([part.read(low, high) for part, low, high in spans if low < high])

    return Array((ends[-1], *parts[0].shape[1:]), np.result_type(*{part.dtype for part in parts}), read)
