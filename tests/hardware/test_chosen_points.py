"""The attacks on chosen points, on the virtual scope's board."""

import pytest

import ladderlab

pytestmark = pytest.mark.slow
OPTIONS = {"curve": "p192", "variant": "rand", "scope": "hardware", "seed": 1}


@pytest.mark.parametrize(("model", "target"), [("Lite", "stm32f4"), ("Nano", "cwnano")])
def test_zero_value_reads_bits_from_a_board(attach, model, target):
    attach(model, target, "rand", "p192")
    result = ladderlab.attack("zero-value", target=target, steps="0:24", **OPTIONS)
    assert (result.origin, result.outcome, result.bits_right) == ("measured", "leaks", 1)
    assert result.evidence[0].function in ("fe_sqr", "fe_mul", "fe_add")


def test_a_board_refuses_the_twist_and_is_flashed_with_its_control(attach):
    scope = attach(variant="rand", curve="p192")
    result = ladderlab.attack("twist", validate=True, **OPTIONS)
    assert (result.origin, result.outcome, scope.erasures) == ("measured", "refused", 2)
