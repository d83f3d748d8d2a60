"""The engine's Weierstrass curves, against Python's integers and `cryptography`."""

import random
from itertools import count

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from ladderlab import _engine
from ladderlab.operations.weierstrass import bulk
from ladderlab.operations.weierstrass.curves import CURVES
from ladderlab.operations.weierstrass.encoding import decode_point, encode_key, encode_point

on_each_curve = pytest.mark.parametrize("curve", CURVES, ids=[curve.name for curve in CURVES])


def key_rows(curve, keys):
    return np.array([list(encode_key(curve, key)) for key in keys], np.uint8)


def point_rows(curve, points):
    return np.array([list(encode_point(curve, point)) for point in points], np.uint8)


def points_of(rows):
    assert (rows[:, 0] == 4).all()
    return [decode_point(row.tobytes()) for row in rows]


def drawn_rows(curve, rows):
    return np.random.default_rng(1).integers(0, 256, (rows, 1 + 2 * curve.element_bytes), np.uint8)


@on_each_curve
def test_multiples_at_the_edges(curve):
    n = curve.order
    keys = [0, 1, 2, 15, 16, 17, n - 2, n - 1, n, n + 1, 256**curve.key_bytes - 1]
    point = curve.lift(0) or curve.base
    found = bulk.multiples(curve, key_rows(curve, keys), point_rows(curve, [point]))
    assert points_of(found) == [curve.multiply(key, point) or (0, 0) for key in keys]


@on_each_curve
def test_one_key_serves_all_points_and_those_off_the_curve_give_zero(curve):
    (x, y), key = curve.base, random.Random(1).randrange(curve.order)
    small = next(filter(None, map(curve.lift, count())))
    points = [(x, y), (x, y ^ 1), (0, 0), (small[0] + curve.p, small[1])]
    found = bulk.multiples(curve, key_rows(curve, [key]), point_rows(curve, points))
    assert points_of(found) == [curve.multiply(key, (x, y)), (0, 0), (0, 0), curve.multiply(key, small)]


@pytest.mark.parametrize("curve", CURVES[1:], ids=[curve.name for curve in CURVES[1:]])
def test_multiples_agree_with_cryptography(curve):
    rng, theirs = random.Random(2), getattr(ec, curve.name.upper())()
    keys, points = (
        [rng.randrange(1, curve.order) for _ in range(10)],
        bulk.random_points(curve, drawn_rows(curve, 10)),
    )
    for key, point, found in zip(
        keys, points, bulk.multiples(curve, key_rows(curve, keys), points), strict=True
    ):
        peer = ec.EllipticCurvePublicKey.from_encoded_point(theirs, point.tobytes())
        assert found[1 : 1 + curve.element_bytes].tobytes() == ec.derive_private_key(key, theirs).exchange(
            ec.ECDH(), peer
        )


@on_each_curve
def test_a_random_point_has_the_next_x_and_the_rows_parity(curve):
    edges = [(x, y) for x in (0, curve.p - 1, curve.p, 2**curve.bits - 1) for y in (0, 2**curve.bits - 1)]
    rows = np.vstack([point_rows(curve, edges), drawn_rows(curve, 12)])
    expected = [
        next(filter(None, (curve.lift(each % curve.p, y & 1) for each in count(x))))
        for x, y in (decode_point(row.tobytes()) for row in rows)
    ]
    assert points_of(bulk.random_points(curve, rows)) == expected


def test_no_rows_give_none():
    curve, none = CURVES[0], drawn_rows(CURVES[0], 0)
    assert bulk.random_points(curve, none).shape == none.shape
    assert bulk.multiples(curve, key_rows(curve, [1]), none).shape == none.shape


@pytest.mark.parametrize(
    ("p", "b", "keys", "points"),
    [
        (b"\x16", b"\1", b"\1", bytes(3)),
        (b"\xff" * 33, bytes(33), b"\1", bytes(67)),
        (b"\x17", b"", b"\1", bytes(3)),
        (b"\x17", b"\1", b"\1", bytes(4)),
        (b"\x17", b"\1", b"\1\2", bytes(3)),
    ],
)
def test_the_engine_refuses_what_does_not_fit(p, b, keys, points):
    with pytest.raises(ValueError, match="expected"):
        _engine.weierstrass_multiples(p, b, keys, 1, points)
