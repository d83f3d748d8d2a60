"""A curve on arrays, with a key or an uncompressed point in each row."""

import numpy as np

from ladderlab import _engine
from ladderlab.core.arrays import Rows
from ladderlab.operations.weierstrass.curves import Curve


def _rows(curve: Curve, points: bytes) -> Rows:
    return np.frombuffer(points, np.uint8).reshape(-1, 1 + 2 * curve.element_bytes).copy()


def _parameters(curve: Curve) -> tuple[bytes, bytes]:
    return curve.p.to_bytes(curve.element_bytes), curve.b.to_bytes(curve.element_bytes)


def multiples(curve: Curve, keys: Rows, points: Rows) -> Rows:
    """Each key times its point. One key, or one point, serves every row of the other.

    The point at infinity, and any multiple of a point that is not on the curve, is given as (0, 0).
    """
    (rows,) = np.broadcast_shapes(len(keys), len(points))
    all_keys, all_points = (np.broadcast_to(each, (rows, each.shape[1])).tobytes() for each in (keys, points))
    return _rows(
        curve, _engine.weierstrass_multiples(*_parameters(curve), all_keys, keys.shape[1], all_points)
    )


def random_points(curve: Curve, random: Rows) -> Rows:
    """A point for each row of random bytes. Stored captures depend on this rule, so it never changes.

    The row is read as an uncompressed point. The result has the first x of the curve from the row's x on,
    modulo p, and its y has the lowest bit of the row's y.
    """
    return _rows(curve, _engine.weierstrass_points(*_parameters(curve), random.tobytes()))
