"""A curve on arrays, with a key or an uncompressed point in each row."""

from itertools import count

import numpy as np

from ladderlab.core.arrays import Rows
from ladderlab.operations.weierstrass.curves import Curve
from ladderlab.operations.weierstrass.encoding import decode_point, encode_point


def _rows(curve: Curve, points: list[bytes]) -> Rows:
    return np.frombuffer(b"".join(points), np.uint8).reshape(-1, 1 + 2 * curve.element_bytes).copy()


def multiples(curve: Curve, keys: Rows, points: Rows) -> Rows:
    """Each key times its point. One key, or one point, serves every row of the other.

    The point at infinity, and any multiple of a point that is not on the curve, is given as (0, 0).
    """
    (rows,) = np.broadcast_shapes(len(keys), len(points))
    found = []
    for row in range(rows):
        key, point = int.from_bytes(keys[row % len(keys)]), decode_point(points[row % len(points)].tobytes())
        found.append(encode_point(curve, curve.multiply(key, point) if curve.contains(point) else None))
    return _rows(curve, found)


def random_points(curve: Curve, random: Rows) -> Rows:
    """A point for each row of random bytes. Stored captures depend on this rule, so it never changes.

    The row is read as an uncompressed point. The result has the first x of the curve from the row's x on,
    modulo p, and its y has the lowest bit of the row's y.
    """
    found = []
    for row in random:
        x, y = decode_point(row.tobytes())
        lifted = (curve.lift(each % curve.p, y & 1) for each in count(x))
        found.append(encode_point(curve, next(filter(None, lifted))))
    return _rows(curve, found)
