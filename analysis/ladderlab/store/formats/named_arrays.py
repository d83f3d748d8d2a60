"""Files that hold several arrays by name: which of them is the traces, and what the others are called."""

from __future__ import annotations

import fnmatch
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import InputError
from ladderlab.core.wording import option
from ladderlab.store.formats.joining import by_number
from ladderlab.store.formats.source import NAMES, Array, joined

_TRACE_NAMES = ("traces", "trace", "samples", "waves", "wave", "leakages", "trace_array")
_FIELD_NAMES = {name for names in NAMES.values() for name in names}
_BATCH_BYTES = 1 << 24
_LISTED = 20


def members(name: str, array: Array) -> dict[str, Array]:
    """An array under its name or, if it is structured, each of its members under `name/member`."""
    if not array.dtype.names or array.dtype.hasobject:
        return {name: array}
    found: dict[str, Array] = {}
    for member in array.dtype.names:
        found |= members(f"{name}/{member}".lstrip("/"), _member(array, member))
    return found


def _member(records: Array, name: str) -> Array:
    kind = records.dtype[name]
    step = max(1, _BATCH_BYTES // max(1, math.prod(records.shape[1:]) * records.dtype.itemsize))

    def read(start: int, stop: int) -> NDArray[Any]:
        starts = range(start, stop, step) or [start]
        return np.concatenate([records.read(at, min(at + step, stop))[name].copy() for at in starts])

    return Array(records.shape + kind.shape, kind.base, read)


def _leaf(place: str) -> str:
    return place.rpartition("/")[2]


def _likely(arrays: dict[str, Array]) -> list[str]:
    """The arrays that have a name for traces, or else the only array that can be them."""
    named = [place for place in arrays if _leaf(place).lower() in _TRACE_NAMES]
    beside = len({place.rpartition("/")[0] for place in named}) == 1
    if named:
        return [place for place in named if beside and _leaf(place) == "traces"] or named
    others = [
        place
        for place, array in arrays.items()
        if _leaf(place).lower() not in _FIELD_NAMES and math.prod(array.shape) > 1
    ]
    return list(arrays) if len(arrays) == 1 else others


def _stacked(arrays: dict[str, Array], places: list[str]) -> Array:
    """Several arrays as one table, in the order of the numbers in their names."""

    def as_rows(array: Array) -> Array:
        if len(array.shape) > 1:
            return array
        return Array((1, *array.shape), array.dtype, lambda *_: array.load()[None])

    places = sorted(places, key=by_number)
    return joined([as_rows(arrays[place]) for place in places], places, "traces")


def choose_traces(arrays: dict[str, Array], wanted: str | None, path: Path) -> tuple[Array, dict[str, Array]]:
    """The traces, and the other arrays as fields. `wanted` is a path, a group of arrays, or a pattern.

    A field beside the traces, or in their `metadata`, goes by its own name. Any other goes by its path.
    """
    place = None if wanted is None else wanted.strip("/")
    if place is None:
        found = _likely(arrays)
    elif place in arrays:
        found = [place]
    else:
        found = _likely({inner: array for inner, array in arrays.items() if inner.startswith(f"{place}/")})
    matched = fnmatch.filter(arrays, place) if place and not found else []
    if len(found) != 1 and not matched:
        shown = sorted(arrays, key=lambda place: -math.prod(arrays[place].shape))[:_LISTED]
        listed = ", ".join(f"{place} {arrays[place].shape}" for place in shown) or "no arrays"
        more = f" and {len(arrays) - _LISTED:,} more" if len(arrays) > _LISTED else ""
        several = f". A pattern such as {option('array', 'trace_*')} joins several" if more else ""
        raise InputError(
            f"say with {option('array', 'NAME')} which array holds the traces: "
            f"{path} has {listed}{more}{several}"
        )
    home = (matched or found)[0].rpartition("/")[0]
    nests = [f"{home}/{nest}".strip("/") for nest in ("metadata", "meta", "")]
    others = {place: array for place, array in arrays.items() if place not in set(found)}
    for place in matched:
        del others[place]
    fields: dict[str, Array] = {}
    for nest in nests:
        for place in [place for place in others if place.rpartition("/")[0].lower() == nest.lower()]:
            if _leaf(place) not in fields:
                array = others.pop(place)
                fields[_leaf(place)] = Array(array.shape, array.dtype, array.read, array.read_columns, place)
    # The slash keeps a far array at the top of the file from passing for a field of these traces.
    for place, array in others.items():
        fields[place if "/" in place else f"/{place}"] = Array(
            array.shape, array.dtype, array.read, None, place
        )
    return _stacked(arrays, matched) if matched else arrays[found[0]], fields
