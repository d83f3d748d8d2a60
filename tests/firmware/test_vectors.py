"""Whole runs against RFC 7748 and Wycheproof, for every target, field arithmetic and variant."""

import json
from random import Random

import pytest

from ladderlab.firmware.catalog import load_target, target_names, variant_names
from ladderlab.firmware.protocol import Status
from support.runs import BOARDS, random_inputs, rig

NINE = "09" + "00" * 31
ALICE = "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a"
BOB_PUBLIC = "de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f"
# Key, point, output, and what --validate says.
RFC_7748 = [
    (
        "a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4",
        "e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c",
        "c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552",
        Status.OK,
    ),
    (
        "4b66e9d4d1b4673c5ad22691957d6af5c11b6421e0ea01d42ca4169e7918ba0d",
        "e5210f12786811d3f4b7959d0538ae2c31dbe7106fc03c3efc4cd549c715a493",
        "95cbde9476e8907d7aade45cb4b873f88b595a68799fa152e6f8f7647aac7957",
        Status.ON_TWIST,
    ),
    (NINE, NINE, "422c8e7a6227d7bca1350b3e2bb7279f7897b87bb6854b783c60e80311ae3079", Status.OK),
    (ALICE, NINE, "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a", Status.OK),
    (ALICE, BOB_PUBLIC, "4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742", Status.OK),
    (ALICE, "01" + "00" * 31, "00" * 32, Status.LOW_ORDER),
]

EVERY_VARIANT = [(target, variant, None) for target in BOARDS for variant in variant_names()]
OTHER_FIELDS = [
    (target, "base", field) for target in BOARDS for field in list(load_target(target).fields)[1:]
]
PORTABLE = [(target, name, "portable") for target, name, _ in EVERY_VARIANT if name != "base"]
KITS = [(target, "hardened", None) for target in target_names() if target not in BOARDS]


@pytest.fixture(scope="module")
def wycheproof(outside_data):
    groups = json.loads(outside_data("wycheproof/x25519_test.json").read_text(encoding="utf-8"))["testGroups"]
    cases = [case for group in groups for case in group["tests"]]
    assert len(cases) == 518
    return [(case["private"], case["public"], case["shared"], verdict(case)) for case in cases]


def verdict(case):
    if int(case["shared"], 16) == 0:
        return Status.LOW_ORDER
    return Status.ON_TWIST if "Twist" in case["flags"] else Status.OK


def check(cases, target, variant, field, validate):
    keys, points, outputs = ([bytes.fromhex(case[column]) for case in cases] for column in range(3))
    replies = rig(target, variant, validate, field).run(random_inputs(len(cases), keys=keys, points=points))
    statuses = [case[3] if validate else Status.OK for case in cases]
    assert replies.status.tolist() == statuses
    assert [row.tobytes() for row in replies.outputs] == [
        output if status == Status.OK else bytes(32) for output, status in zip(outputs, statuses, strict=True)
    ]


@pytest.mark.parametrize(("target", "variant", "field"), EVERY_VARIANT + OTHER_FIELDS + KITS)
def test_rfc_7748(target, variant, field):
    check(RFC_7748[:2] if variant == "naive" else RFC_7748, target, variant, field, validate=False)


@pytest.mark.parametrize(
    ("target", "variant", "field"),
    [each if each[0] == "stm32f4" else pytest.param(*each, marks=pytest.mark.slow) for each in PORTABLE],
)
def test_rfc_7748_on_the_portable_field(target, variant, field):
    test_rfc_7748(target, variant, field)


@pytest.mark.parametrize(
    ("target", "field"), [*((target, None) for target in BOARDS), ("cwnano", "portable")]
)
def test_rfc_7748_with_validation(target, field):
    check(RFC_7748, target, "rand", field, validate=True)


@pytest.mark.parametrize(
    ("target", "variant", "field"), [(target, "rand", None) for target in BOARDS] + OTHER_FIELDS
)
def test_a_sample_of_wycheproof(wycheproof, target, variant, field):
    check(Random(f"{target} {field}").sample(wycheproof, 32), target, variant, field, validate=False)


@pytest.mark.slow
@pytest.mark.parametrize("validate", [False, True])
@pytest.mark.parametrize("variant", variant_names())
def test_every_variant_on_the_fused_field(wycheproof, variant, validate):
    cases = Random(variant).sample(wycheproof, 24) if variant == "naive" else wycheproof
    check(sorted(RFC_7748 + cases, key=lambda case: case[3]), "stm32f4", variant, "fused", validate)


@pytest.mark.parametrize(("variant", "validate"), [("hardened", False), ("base", True)])
def test_all_of_wycheproof_on_the_m4(wycheproof, variant, validate):
    check(wycheproof, "stm32f4", variant, None, validate)


@pytest.mark.slow
@pytest.mark.parametrize(("target", "variant", "field"), EVERY_VARIANT + OTHER_FIELDS)
def test_all_of_wycheproof(wycheproof, target, variant, field):
    check(wycheproof, target, variant, field, validate=False)


@pytest.mark.slow
@pytest.mark.parametrize(("target", "variant", "field"), EVERY_VARIANT + KITS)
def test_all_of_wycheproof_with_validation(wycheproof, target, variant, field):
    # Sorted, so that runs which end alike share lanes.
    check(sorted(wycheproof, key=lambda case: case[3]), target, variant, field, validate=True)
