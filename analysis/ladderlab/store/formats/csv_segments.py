"""Where the traces end in a CSV file that has several of them in one column."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ladderlab.core.arrays import Doubles, Indices
from ladderlab.core.errors import warn
from ladderlab.core.wording import option
from ladderlab.store.formats.csv_head import Head
from ladderlab.store.formats.csv_layout import SEGMENT_COUNTS

_BLOCK = 1 << 20
# A step of the time this many times the usual one is a pause between two recordings.
_LEAP = 10
# A time that is the same for this many samples may be that of a whole trace.
_STANDING = 8
_SEGMENT_SIZES = ("segmentsize", "recordlength", "framelength")


@dataclass(frozen=True)
class Segments:
    samples: int
    interleaved: bool = False
    """Whether the rows give every trace's first sample, then every trace's second, and so on."""


def _blocks(values: Doubles, overlap: int) -> Iterator[tuple[int, Doubles]]:
    for start in range(0, len(values), _BLOCK):
        yield start, np.array(values[start : start + _BLOCK + overlap])


def _changes(names: Doubles) -> Indices:
    return np.concatenate([start + 1 + np.flatnonzero(np.diff(block)) for start, block in _blocks(names, 1)])


def _restarts(times: Doubles, leaps: bool) -> Indices:
    """The rows at which the time falls, or with `leaps` also those at which it leaps."""
    steps = np.diff(times[:_BLOCK])
    usual = np.median(steps[steps > 0]) if leaps and (steps > 0).any() else np.inf
    found = []
    for start, block in _blocks(times, 3):
        steps = np.diff(block)
        # Times that are printed with too few digits stand still, and then leap.
        moving = np.zeros(len(steps), bool)
        moving[1:-1] = (steps[:-2] > 0) & (steps[2:] > 0)
        found.append(start + 1 + np.flatnonzero((steps < 0) | (moving & (steps > _LEAP * usual))))
    return np.unique(np.concatenate(found))


def _interleaved(names: Doubles, times: Doubles | None) -> int | None:
    """The number of traces, if their names come round in turn and their times never fall."""
    first = np.array(names[:_BLOCK])
    again = np.flatnonzero(first == first[0])
    period = int(again[1]) if len(again) > 1 else 0
    if period < 2 or len(names) % period or len(np.unique(first[:period])) < period:
        return None
    if any((block[period:] != block[:-period]).any() for _, block in _blocks(names, period)):
        return None
    if times is not None and any(
        (block[period:] < block[:-period]).any() for _, block in _blocks(times, period)
    ):
        return None
    return period


def _length(cuts: Indices, rows: int) -> int | None:
    """The length of the parts between the cuts, if all have the same."""
    lengths = np.diff(cuts, prepend=0, append=rows)
    return int(lengths[0]) if lengths[0] > 1 and (lengths == lengths[0]).all() else None


def find_segments(
    head: Head,
    rows: int,
    times: Doubles | None,
    names: Doubles | None,
    hints: list[list[int]],
    given: int | None,
    columns: int,
) -> Segments:
    """The segments that the traces' names, the times and the titles agree on, or those of `given` samples.

    Each of `hints` lists rows at which a trace may start, such as those after empty lines. `columns` is the
    number of columns of samples, since the segments that the titles promise may stand side by side.
    """
    if names is not None and (traces := _interleaved(names, times)):
        if given not in (None, rows // traces):
            raise head.unsure(
                f"has traces of {rows // traces:,} samples: leave {option('segment_samples')} out"
            )
        return Segments(rows // traces, interleaved=True)
    cuts = np.empty(0, np.intp) if names is None else _changes(names)
    if times is not None:
        cuts = np.union1d(cuts, _restarts(times, leaps=names is None))
    length = _length(cuts, rows) if len(cuts) else rows
    if given is not None:
        if rows % given:
            raise head.unsure(f"has {rows:,} rows, which {option('segment_samples', given)} does not divide")
        if length not in (None, rows, given):
            warn(f"{head.path} is cut into traces of {given:,} samples, but its own have {length:,}")
        return Segments(given)
    ask = (
        f"say how long a trace is with {option('segment_samples', 'N')}, "
        f"or take all as one with {option('segment_samples', rows)}"
    )
    if length is None and rows > 1:
        sizes = np.diff(cuts, prepend=0, append=rows)
        lengths = ", ".join(f"{size:,}" for size in [*sizes[:-1][:5], sizes[-1]])
        raise head.unsure(
            f"falls by its {'times' if names is None else 'traces and times'} into {len(cuts) + 1:,} parts "
            f"that cannot be traces of one length (rows: {lengths}). Mend or sort the file, or {ask}"
        )
    length = length or rows
    count, size = head.stated(*SEGMENT_COUNTS) or 1, head.stated(*_SEGMENT_SIZES)
    count = 1 if count == columns else count
    if count > 1 and not len(cuts) and size in (rows / count, None) and not rows % count:
        return Segments(rows // count)
    if count > 1 and rows // length != count:
        each = f" of {size:,} samples" if size else ""
        raise head.unsure(f"promises {count:,} segments{each}, but has {rows:,} rows: {ask}")
    if not len(cuts):
        starts = [np.array(hint) for hint in hints if hint]
        if times is not None and not np.diff(times[:_STANDING]).any():
            starts.append(_changes(times))
        parts = [_length(each, rows) for each in starts] + [size if size and not rows % size else None]
        if part := next((part for part in parts if part and 2 < part < rows), None):
            raise head.unsure(f"may hold {rows // part:,} traces of {part:,} samples: {ask}")
    return Segments(length)
