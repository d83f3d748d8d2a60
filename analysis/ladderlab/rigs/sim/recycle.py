"""Reuses the memory of traces that nobody holds any more.

The system clears each new page before it hands it out, which takes as long as simulating its samples.
"""

import weakref

import numpy as np
from numpy.typing import NDArray

# A loop still holds the last batch while it asks for the next.
_KEPT = 2


class Recycler:
    def __init__(self) -> None:
        self._lent: list[tuple[memoryview, weakref.ref[NDArray[np.int16]]]] = []

    def empty(self, rows: int, columns: int) -> NDArray[np.int16]:
        """Like `np.empty`."""
        size = rows * columns
        free = [memory for memory, user in self._lent if user() is None and len(memory) >= size]
        self._lent = [(memory, user) for memory, user in self._lent if user() is not None][1 - _KEPT :]
        memory = free[0] if free else np.empty(size, np.int16).data
        # Every view of this array keeps it alive, since its own base is not an array.
        array = np.frombuffer(memory, np.int16, size)
        self._lent.append((memory, weakref.ref(array)))
        return array.reshape(rows, columns)
