"""Whole runs of every build against independent arithmetic and Wycheproof."""

import json
from dataclasses import replace
from functools import cache
from random import Random

import pytest

from ladderlab.campaign.plan import Plan
from ladderlab.core.errors import InputError
from ladderlab.firmware.catalog import load_target, target_names, variant_names
from ladderlab.firmware.protocol import Status
from ladderlab.operations.catalog import load_operation
from ladderlab.operations.weierstrass import OPERATIONS
from ladderlab.operations.weierstrass.encoding import encode_key, encode_point
from support import sec
from support.runs import BOARDS, as_rows, rig

CURVES = [operation.name for operation in OPERATIONS]
VARIANTS = variant_names(OPERATIONS[0])
FIELDS = [(target, field) for target in BOARDS for field in load_target(target).fields_of(OPERATIONS[0])]
KITS = [target for target in target_names() if target not in BOARDS]
WYCHEPROOF = {"secp224r1": (440, 9, 9), "secp256r1": (331, 9, 15)}
"""How many cases of each file are valid, are off the curve, and are badly encoded."""


def run(build, keys, points):
    inputs, _ = Plan("fixed", seed=1).inputs(0, len(keys))
    return build.run(replace(inputs, keys=as_rows(keys), points=as_rows(points)))


@cache
def edge_and_random_cases(curve):
    """32 keys, points and products. The keys beside 0, n / 2 and n are where such ladders fail."""
    operation = load_operation(curve)
    n, drawn = operation.curve.order, Plan("random-point", seed=2, operation=operation).inputs(0, 32)[0]
    numbers = [1, 2, 3, 4, n - 1, n - 2, n - 3, n - 4, n // 2 - 1, n // 2, n // 2 + 1, n // 2 + 2]
    numbers += [Random(row).randrange(1, n) for row in range(32 - len(numbers) - 2)]
    keys = [*(encode_key(operation.curve, number) for number in numbers), *operation.extreme_keys]
    special = [point for name, point in operation.edge_cases("public").items() if "twist" not in name]
    points = [*special, *map(bytes, drawn.points[len(special) :])]
    return keys, points, [sec.product(operation.curve, *case) for case in zip(keys, points, strict=True)]


def check_products(target, variant, validate, field, curve):
    # Runs of `naive` cannot share lanes.
    keys, points, products = (
        each[:6] if variant == "naive" else each for each in edge_and_random_cases(curve)
    )
    replies = run(rig(target, variant, validate, field, curve), keys, points)
    assert replies.status.tolist() == [Status.OK] * len(keys)
    assert list(map(bytes, replies.outputs)) == products
    assert (len(set(replies.cycles.tolist())) > 1) == (variant == "naive")


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant(variant):
    check_products("stm32f4", variant, True, None, "secp160r1")


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("target", BOARDS)
def test_every_variant_on_every_curve_and_target(target, curve, variant):
    for validate in (False, True):
        check_products(target, variant, validate, None, curve)


@pytest.mark.slow
@pytest.mark.parametrize(("variant", "curve"), [("indexed", "p160"), ("rand", "p192"), ("hardened", "p256")])
@pytest.mark.parametrize(("target", "field"), [*FIELDS, *((kit, None) for kit in KITS)])
def test_every_field_and_kit(target, field, variant, curve):
    check_products(target, variant, True, field, curve)


@pytest.fixture(scope="module")
def wycheproof(outside_data):
    @cache
    def cases(curve):
        """The key, the point and the shared x of each case that the host accepts. An invalid one has no x."""
        operation, path = load_operation(curve), outside_data(f"wycheproof/ecdh_{curve}_ecpoint_test.json")
        accepted, refused = [], 0
        for case in json.loads(path.read_text(encoding="utf-8"))["testGroups"][0]["tests"]:
            try:
                point = operation.parse("public", case["public"], "the point")
            except InputError:
                assert case["result"] == "invalid"
                refused += 1
                continue
            shared = None if case["result"] == "invalid" else bytes.fromhex(case["shared"])
            accepted.append((operation.parse("secret", case["private"], "the key"), point, shared))
        invalid = sum(shared is None for *_, shared in accepted)
        assert (len(accepted) - invalid, invalid, refused) == WYCHEPROOF[curve]
        return accepted

    return cases


def check_wycheproof(cases, target, variant, validate, field, curve):
    """Without validation, an invalid point may give anything."""
    keys, points, shared = zip(*sorted(cases, key=lambda case: case[2] is None), strict=True)
    replies = run(rig(target, variant, validate, field, curve), keys, points)
    refusal = Status.OFF_CURVE if validate else Status.OK
    assert replies.status.tolist() == [refusal if x is None else Status.OK for x in shared]
    assert [x and bytes(row[1 : len(x) + 1]) for row, x in zip(replies.outputs, shared, strict=True)] == [
        *shared
    ]


@pytest.mark.parametrize(
    ("target", "curve"),
    [("stm32f4", "secp256r1"), ("stm32f0", "secp224r1"), ("xmega", "secp224r1"), ("msp430", "secp256r1")],
)
def test_a_sample_of_wycheproof(wycheproof, target, curve):
    cases = wycheproof(curve)
    invalid = [case for case in cases if case[2] is None]
    check_wycheproof(Random(target).sample(cases, 28) + invalid[:4], target, "rand", True, None, curve)


@pytest.mark.slow
@pytest.mark.parametrize("curve", WYCHEPROOF)
@pytest.mark.parametrize(
    ("target", "field", "variant", "validate"),
    [
        *((*each, "rand", True) for each in FIELDS if each[1] != "portable"),
        *(("stm32f4", None, name, False) for name in VARIANTS),
        *((target, None, name, True) for target in BOARDS for name in ("lean", "hardened")),
    ],
)
def test_all_of_wycheproof(wycheproof, target, field, variant, validate, curve):
    check_wycheproof(wycheproof(curve), target, variant, validate, field, curve)


def test_the_firmware_refuses_bad_keys_and_encodings_by_itself():
    operation = load_operation("secp160r1")
    curve, base, one = operation.curve, operation.base_point, encode_key(operation.curve, 1)
    least_x, y = next(filter(None, map(curve.lift, range(100))))
    cases = [
        *((encode_key(curve, key), base, Status.BAD_KEY) for key in (0, curve.order, 2**168 - 1)),
        (one, b"\2" + base[1:], Status.BAD_ENCODING),
        (one, encode_point(curve, (least_x + curve.p, y)), Status.BAD_ENCODING),
        (one, encode_point(curve, (least_x, curve.p)), Status.BAD_ENCODING),
        (one, encode_point(curve, (least_x, curve.p - 1)), Status.OFF_CURVE),
        (one, encode_point(curve, (0, 0)), Status.OFF_CURVE),
        (one, base, Status.OK),
    ]
    keys, points, statuses = zip(*cases, strict=True)
    assert run(rig("stm32f4", "base", True, None, "secp160r1"), keys, points).status.tolist() == [*statuses]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "curve"), [("stm32f4", "p160"), ("stm32f4", "p256"), ("xmega", "p160"), ("msp430", "p192")]
)
def test_the_bytewise_blinding(target, curve, tmp_path):
    variant = tmp_path / "bytewise.toml"
    variant.write_text('extends = "rand"\nscalar = "blinded"\nparts.scalar = "scalar_blinded.c"\n')
    check_products(target, variant, True, None, curve)
