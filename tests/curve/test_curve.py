import json

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from ladderlab import InputError
from ladderlab.operations import x25519 as curve


def rows(values):
    return np.frombuffer(b"".join(values), np.uint8).reshape(-1, 32)


def test_both_references_agree_with_openssl():
    keys, points = np.random.default_rng(1).integers(0, 256, (2, 40, 32), np.uint8)
    for key, point, output in zip(keys, points, curve.x25519_many(keys, points), strict=True):
        private = X25519PrivateKey.from_private_bytes(key.tobytes())
        expected = private.exchange(X25519PublicKey.from_public_bytes(point.tobytes()))
        assert curve.x25519(key.tobytes(), point.tobytes()) == output.tobytes() == expected


def test_wycheproof(outside_data):
    cases = json.loads(outside_data("wycheproof/x25519_test.json").read_bytes())["testGroups"][0]["tests"]
    keys, points, shared = (
        [bytes.fromhex(case[name]) for case in cases] for name in ("private", "public", "shared")
    )
    assert len(cases) == 518
    assert np.array_equal(curve.x25519_many(rows(keys), rows(points)), rows(shared))
    assert list(map(curve.x25519, keys, points)) == shared
    for case, point in zip(cases, points, strict=True):
        assert "Twist" not in case["flags"] or not curve.on_curve(point)


def test_low_order_points_give_zero():
    assert not curve.x25519_many(rows([b"\x55" * 32]), rows(curve.LOW_ORDER_POINTS)).any()


def multiply(scalar, u):
    state, previous = curve.State(1, 0, u, 1), 0
    for bit in map(int, f"{scalar:b}"):
        state, previous = curve.ladder_step(state, u, bit ^ previous).state, bit
    return state[2:] if previous else state[:2]


def test_the_orders_of_curve_and_twist():
    assert (curve.on_curve(9), curve.on_curve(2)) == (True, False)
    assert multiply(curve.ORDER, 9)[1] == multiply(4 * curve.TWIST_ORDER, 2)[1] == 0
    assert multiply(curve.ORDER - 1, 9)[1] != 0


def test_random_points_are_distinct_unbiased_multiples_of_the_base_point():
    points = curve.random_points(np.random.default_rng(2).integers(0, 256, (20_000, 32), np.uint8))
    assert len(np.unique(points, axis=0)) == len(points)
    assert all(
        multiply(curve.ORDER, curve.decode_point(point.tobytes()))[1] == 0 for point in points[250:270]
    )
    bits = np.unpackbits(points, axis=1, bitorder="little").mean(axis=0)
    assert np.abs(bits[:255] - 0.5).max() < 0.016
    assert bits[255] == 0


def test_a_randomized_ladder_reaches_the_same_point():
    key, u, factor = bytes(range(32)), 9, 0xC0FFEE**9
    state = curve.State(1, 0, u * factor, factor)
    for bit in curve.swap_bits(key):
        state = curve.ladder_step(state, u * factor, int(bit), factor).state
    assert curve.encode(state.x2 * pow(state.z2, -1, curve.P) % curve.P) == curve.x25519(
        key, curve.BASE_POINT
    )


def test_swap_bits_spell_the_clamped_key():
    assert curve.swap_bits(bytes(32)) == "11" + "0" * 253
    for key in map(np.random.default_rng(3).bytes, [32] * 20):
        assert curve.key_from_swap_bits(curve.swap_bits(key)) == curve.clamp(key)


KEY = bytes(range(160, 192))


@pytest.mark.parametrize(
    "text",
    [
        KEY.hex(),
        "0X" + KEY.hex().upper(),
        KEY.hex(":"),
        f"\ufeff {KEY.hex(' ', 4)}\r\n",
        ", ".join(f"0x{byte:02x}" for byte in KEY),
        np.frombuffer(KEY, np.uint8),
    ],
)
def test_hex_as_people_type_it(text):
    assert curve.X25519.parse("secret", text, "--key") == KEY


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("09", "not 2"),
        (KEY.hex()[:-1] + "g", "'g'"),
        ("\uff11" * 64, "holds"),
        (b"9", "32 bytes"),
        (9, "not int"),
    ],
)
def test_bad_hex_is_named_but_not_repeated(text, cause):
    with pytest.raises(InputError, match=f"--key.*{cause}") as caught:
        curve.X25519.parse("secret", text, "--key")
    assert KEY.hex()[:16] not in str(caught.value)
