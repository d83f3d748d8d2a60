"""Wide values in RAM: stretches that look like a large random number, whatever the layout of their limbs."""

import numpy as np

from ladderlab.core.arrays import Indices, Mask, Rows

WIDTH = 16
"""The bytes of a wide value. It is half a field element, and more than any honest small factor has."""
_STRIDE = 4
"""Values overlap, so that one lies wholly inside any stretch of 19 bytes."""
_FURTHEST = 8
"""A value's bytes lie at most this far apart, as they do where each 64-bit limb holds one."""
_FEWEST_KINDS = 8
"""A wide value has so many different bytes. A table of bits, or of masks that are 0 or -1, has two."""


def varies(table: Rows) -> Mask:
    """The columns in which the rows are not all alike."""
    return np.asarray((table != table[0]).any(axis=0))


def is_mixed(table: Rows, values: Indices) -> Mask:
    """For each row and each value, whether its bytes look like those of a random number."""
    return np.asarray(
        np.count_nonzero(np.diff(np.sort(table[:, values]), axis=-1), axis=-1) + 1 >= _FEWEST_KINDS
    )


def wide_values(table: Rows, among: Mask) -> Indices:
    """The wide values that the columns `among` make up in most rows: a row of `WIDTH` columns for each."""
    columns, found = np.flatnonzero(among), [np.empty((0, WIDTH), np.intp)]
    for stretch in np.split(columns, np.flatnonzero(np.diff(columns) > _FURTHEST) + 1):
        if len(stretch) >= WIDTH:
            starts = np.unique([*range(0, len(stretch) - WIDTH, _STRIDE), len(stretch) - WIDTH])
            found.append(stretch[starts[:, np.newaxis] + np.arange(WIDTH)])
    values = np.concatenate(found)
    return values[is_mixed(table, values).mean(axis=0) >= 0.5]


def overlapping(values: Indices) -> list[Indices]:
    """The numbers of these values, in groups that share bytes."""
    groups = np.split(np.arange(len(values)), np.flatnonzero(values[1:, 0] > values[:-1, -1]) + 1)
    return [group for group in groups if len(group)]
