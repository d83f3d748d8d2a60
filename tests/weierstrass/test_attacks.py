"""The attacks that X25519 has, on the co-Z ladder."""

import random

import pytest

import ladderlab
from ladderlab.operations.catalog import load_operation
from support.cli import cw

slow = pytest.mark.slow
KNOWN_POINT = ("cpa", "template", "correlation")
ELSEWHERE = [("p160", "xmega"), ("p192", "msp430"), ("p224", "stm32f0")]


def attack(name, variant, curve="p160", **options):
    return ladderlab.attack(name, curve=curve, variant=variant, **{"seed": 1, "jobs": 1} | options)


def assert_stopped(result):
    assert (result.outcome, result.key) == ("nothing found", None), result.reason
    assert result._control.leaks


def test_low_order_says_that_it_does_not_apply():
    done = cw("attack", "low-order", "--curve", "p256")
    assert done.status == 2
    assert all(words in " ".join(done.err.split()) for words in ("does not apply", "zero-value"))


@slow
@pytest.mark.parametrize(
    ("name", "variant"),
    [
        *((name, "base") for name in KNOWN_POINT),
        *((name, "rand") for name in ("horizontal", "collision", "profiled", "dfa", "safe-error")),
    ],
)
def test_a_whole_key_of_secp256r1(name, variant):
    key = random.Random(name).randrange(1, load_operation("p256").curve.order).to_bytes(32)
    options = {"profiled": {"quick": True}, "safe-error": {"validate": True}}.get(name, {})
    result = attack(name, variant, "p256", key=key.hex(), **options)
    assert (result.outcome, result.key) == ("key recovered", key)


@slow
@pytest.mark.parametrize(("curve", "target"), ELSEWHERE)
@pytest.mark.parametrize(
    ("name", "variant", "options"),
    [
        *((name, "base", {"steps": "0:16"}) for name in KNOWN_POINT),
        ("horizontal", "rand", {"steps": "0:32"}),
        ("collision", "rand", {"steps": "0:128"}),
        *((name, "rand", {"quick": True}) for name in ("dfa", "safe-error")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bits_on_the_other_curves_and_targets(name, variant, options, curve, target):
    result = attack(name, variant, curve, target=target, **options)
    assert result.leaks, result.reason
    assert result.bits_scored >= 12
    assert result.bits_right >= (0.85 if name == "collision" else 1)


@slow
@pytest.mark.parametrize("name", KNOWN_POINT)
def test_random_coordinates_stop_the_predictions(name):
    checked = ladderlab.check(curve="p160", variant="rand", only=name, quick=True, seed=1, jobs=1)
    assert [each.outcome for each in checked.results] == ["nothing found"]


@slow
@pytest.mark.parametrize("curve", ["p160", "p192", "p224", "p256"])
@pytest.mark.parametrize("variant", ["lean", "hardened"])
def test_the_control_follows_the_signed_swap(variant, curve):
    result = attack("correlation", variant, curve, frozen_rng=True, steps="0:16")
    assert (result.outcome, result.bits_right) == ("leaks", 1)


@slow
@pytest.mark.parametrize(
    "parts",
    ['extends = "lean"\nparts.swap = "swap_mask.c"', 'extends = "rand"\nparts.swap = "swap_signed.c"'],
    ids=["a masked scalar alone", "a signed swap alone"],
)
def test_the_samples_choose_the_model_of_a_users_variant(parts, tmp_path):
    (tmp_path / "mine.toml").write_text(parts)
    result = attack("correlation", tmp_path / "mine.toml", frozen_rng=True, steps="0:16")
    assert (result.outcome, result.bits_right) == ("leaks", 1)


@slow
@pytest.mark.parametrize("name", ["horizontal", "collision"])
def test_the_signed_swap_stops_the_attacks_on_one_trace(name):
    assert_stopped(attack(name, "lean"))


@slow
@pytest.mark.parametrize("variant", ["naive", "indexed"])
@pytest.mark.parametrize("name", ["horizontal", "dfa", "safe-error"])
def test_a_branch_or_an_address_in_place_of_the_swap(name, variant):
    assert attack(name, variant).outcome == "key recovered"


@slow
@pytest.mark.parametrize("variant", ["naive", "rand"])
def test_validation_refuses_dfa(variant):
    result = attack("dfa", variant, validate=True, quick=True)
    assert (result.outcome, result.wrong_outputs) == ("refused", 0)


@slow
def test_shares_and_validation_stop_safe_error():
    assert_stopped(attack("safe-error", "lean", validate=True, quick=True))


@slow
def test_profiled_takes_a_key_of_another_curve_and_target():
    assert attack("profiled", "rand", "p192", target="msp430", quick=True).outcome == "key recovered"


@slow
def test_hardened_keeps_its_key_from_profiled():
    result = attack("profiled", "hardened", quick=True)
    assert result.key is None
    assert result.log2_rank > 150


@slow
@pytest.mark.parametrize(("name", "options"), [("zero-value", {"validate": True}), ("twist", {})])
def test_hardened_stops_the_attacks_on_chosen_points(name, options):
    assert_stopped(attack(name, "hardened", "p256", **options))
