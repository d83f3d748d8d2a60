"""The curves on the host: parameters, the ladder on integers, and keys and points as users write them."""

import pickle
from dataclasses import replace
from random import Random

import pytest

from ladderlab.campaign.plan import Plan
from ladderlab.core.errors import InputError
from ladderlab.operations.catalog import load_operation
from ladderlab.operations.weierstrass import OPERATIONS
from ladderlab.operations.weierstrass.curves import square_root
from ladderlab.operations.weierstrass.encoding import decode_point, encode_key
from ladderlab.operations.weierstrass.ladder import run_ladder
from support import sec

P256 = load_operation("secp256r1")
ORDER, PRIME, BASE = P256.curve.order, P256.curve.p, P256.base_point.hex()
every_curve = pytest.mark.parametrize("operation", OPERATIONS, ids=lambda each: each.name)


@every_curve
def test_the_parameters_are_those_of_the_standard(operation):
    curve, known = operation.curve, operation.known_answer
    assert curve.contains(curve.base)
    assert sec.product(curve, known.key, known.point) == known.output
    key = Plan(seed=1, operation=operation).key
    assert operation.public_key(key) == (sec.public_key(curve, key) or sec.product(curve, key, known.point))
    assert pickle.loads(pickle.dumps(operation)) is operation


@every_curve
@pytest.mark.parametrize("blinded", [False, True])
def test_the_ladder_on_integers_gives_each_key_up_to_its_sign(operation, blinded):
    curve, plan = operation.curve, Plan(seed=2, operation=operation)
    ladder = (
        replace(operation.ladder, blinded=True, steps=operation.blinded_steps)
        if blinded
        else operation.ladder
    )
    for seed, key in enumerate([*operation.edge_cases("secret").values(), plan.key]):
        swaps = ladder.executed_swaps(key, plan.point, bytes([seed]) * 32)
        assert len(swaps) == ladder.steps
        found = run_ladder(curve, map(int, swaps), decode_point(plan.point))
        signed = curve.negative(found) if 2 * int.from_bytes(key) > curve.order else found
        assert signed == decode_point(sec.product(curve, key, plan.point))


@every_curve
def test_extreme_keys_swap_always_and_hardly_ever(operation):
    most, fewest = (operation.ladder.executed_swaps(key, b"", b"") for key in operation.extreme_keys)
    assert (most.count("0"), fewest.count("1")) == (0, 2)


@every_curve
def test_square_roots(operation):
    p, chance = operation.curve.p, Random(3)
    for root in (0, 1, p - 1, *(chance.randrange(p) for _ in range(8))):
        assert square_root(root * root % p, p) in (root, -root % p)
    assert square_root(11 if p % 4 == 1 else p - 1, p) is None


@every_curve
def test_drawn_inputs_are_valid_and_never_change(operation):
    """Captures are resumed by these rules."""
    size, n = operation.size("secret"), operation.curve.order
    plan = Plan("fixed-vs-random-key", seed=4, operation=operation)
    keys = plan.inputs(0, 64)[0].keys
    assert all(1 <= int.from_bytes(key) < n for key in keys)
    assert (operation.draw("secret", keys) == keys).all()
    assert (
        int.from_bytes(plan.key) == (int.from_bytes(plan.random("fixed key", 0, 1, size)) - 1) % (n - 1) + 1
    )
    points = Plan("random-point", seed=4, operation=operation).inputs(0, 16)[0].points
    assert operation.has_reference(points).all()
    assert len(set(points[:, -1] & 1)) == 2


@pytest.mark.parametrize(
    "name", ["secp256r1", "p256", "P-256", " NIST P\u2011256 ", "prime256v1", "SECP256R1"]
)
def test_names_of_a_curve(name):
    assert load_operation(name) is P256


@pytest.mark.parametrize("name", ["secp256k1", "p384", ""])
def test_an_unknown_curve_lists_the_known_ones(name):
    with pytest.raises(InputError, match=r"unknown curve.*x25519, secp160r1"):
        load_operation(name)


@pytest.mark.parametrize(
    "text", ["1a2", "0x01A2", "01:a2", "1 a2", "0" * 63 + "1a2", "0x01, 0xa2\r\n", "\ufeff01a2", b"\1\xa2"]
)
def test_a_key_is_a_big_endian_number(text):
    assert P256.parse("secret", text, "the key") == encode_key(P256.curve, 0x1A2)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("0", "but it is 0"),
        (f"{ORDER:x}", "n or more"),
        ("f" * 64, "n or more"),
        ("1" * 66, "66 digits"),
        ("", "empty"),
        ("-1", "holds '-'"),
        ("0x12, 0x3, 0x45", "a 0 may be missing"),
        (5, "not int"),
    ],
)
def test_a_bad_key_is_refused_with_the_reason(text, reason):
    with pytest.raises(InputError, match=reason):
        P256.parse("secret", text, "the key")


@every_curve
def test_a_compressed_point_is_expanded(operation):
    for row in Plan("random-point", seed=5, operation=operation).inputs(0, 6)[0].points:
        compressed = bytes([2 + row[-1] % 2]) + bytes(row[1 : len(row) // 2 + 1])
        assert operation.parse("public", compressed.hex(":").upper(), "the point") == bytes(row)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "It has 0"),
        ("00", "infinity"),
        (BASE[2:], "put 04 in front"),
        (BASE[:-1], "It has 129"),
        ("06" + BASE[2:], "starts with 06"),
        ("02" + BASE[2:], "starts with 02"),
        (BASE[:66], "starts with 04"),
        (f"04{PRIME:x}{BASE[66:]}", "its x is not below"),
        (f"{BASE[:66]}{PRIME:x}", "its y is not below"),
        (f"03{PRIME:x}", "its x is not below"),
        ("02" + P256.edge_cases("public")["on the twist"].hex()[2:66], "no point of secp256r1 has its x"),
    ],
)
def test_a_badly_encoded_point_is_refused_with_the_reason(text, reason):
    with pytest.raises(InputError, match=reason):
        P256.parse("public", text, "the point")
