"""Stretches of addresses that may lie far apart."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray


def overlap(first: range, second: range) -> bool:
    return max(first.start, second.start) < min(first.stop, second.stop)


def merged(spans: Iterable[range], gap: int = 0, barriers: Sequence[range] = ()) -> list[range]:
    """The spans in order, joined where at most `gap` bytes, and none of `barriers`, lie between them.

    >>> merged([range(8, 9), range(0, 2), range(3, 4), range(5, 6)], 1, [range(4, 5)])
    [range(0, 4), range(5, 6), range(8, 9)]
    """
    found: list[range] = []
    for span in sorted(filter(None, spans), key=lambda it: it.start):
        between = range(found[-1].stop, span.start) if found else None
        if between is None or len(between) > gap or any(overlap(between, it) for it in barriers):
            found.append(span)
        else:
            found[-1] = range(found[-1].start, max(found[-1].stop, span.stop))
    return found


def without(spans: Iterable[range], holes: Iterable[range]) -> list[range]:
    """What is left of the spans outside the holes.

    >>> without([range(0, 9)], [range(2, 4), range(8, 12)])
    [range(0, 2), range(4, 8)]
    """
    left = list(filter(None, spans))
    for hole in merged(holes):
        parts = (
            (range(it.start, min(it.stop, hole.start)), range(max(it.start, hole.stop), it.stop))
            for it in left
        )
        left = [part for pair in parts for part in pair if part]
    return left


class Spans:
    """Numbers the bytes of some spans as if these followed one another, so that a table of them stays small.

    >>> spans = Spans([range(100, 104), range(9000, 9002)])
    >>> spans.index(np.array([101, 9001])).tolist(), spans.address(np.array([4])).tolist(), len(spans)
    ([1, 5], [9000], 6)
    """

    def __init__(self, ranges: Iterable[range]) -> None:
        self.ranges = list(ranges)
        *self._firsts, self._size = accumulate(map(len, self.ranges), initial=0)

    def __len__(self) -> int:
        return self._size

    def index(self, addresses: NDArray[np.integer[Any]]) -> NDArray[np.uint32]:
        """The number of each address. One outside the spans gets a number that is not below their length."""
        addresses = addresses.astype(np.uint32, copy=False)
        if len(self.ranges) == 1:
            return addresses - np.uint32(self.ranges[0].start)
        numbers = np.full(addresses.shape, self._size, np.uint32)
        for span, first in zip(self.ranges, self._firsts, strict=True):
            offsets = addresses - np.uint32(span.start)
            np.add(offsets, np.uint32(first), out=numbers, where=offsets < len(span))
        return numbers

    def address(self, numbers: NDArray[np.integer[Any]]) -> NDArray[np.int64]:
        """The address of each number."""
        shifts = np.array([span.start for span in self.ranges], np.int64) - self._firsts
        return numbers.astype(np.int64) + shifts[np.searchsorted(self._firsts, numbers, "right") - 1]
