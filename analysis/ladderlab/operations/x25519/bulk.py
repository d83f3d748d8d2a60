"""The curve on N x 32 arrays, computed by the engine."""

import numpy as np

from ladderlab import _engine
from ladderlab.core.arrays import Rows


def _rows(raw: bytes) -> Rows:
    return np.frombuffer(raw, np.uint8).reshape(-1, 32).copy()


def x25519_many(keys: Rows, points: Rows) -> Rows:
    """X25519 row by row. One key, or one point, serves every row of the other."""
    both = np.broadcast_arrays(np.asarray(keys, np.uint8), np.asarray(points, np.uint8))
    return _rows(_engine.x25519_many(both[0].tobytes(), both[1].tobytes()))


def random_points(rows: Rows) -> Rows:
    """A multiple of the base point for each row of 32 random bytes. Its logarithm is no secret."""
    return _rows(_engine.random_points(np.asarray(rows, np.uint8).tobytes()))
