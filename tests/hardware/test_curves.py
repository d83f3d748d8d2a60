"""The Weierstrass curves on a board."""

import pytest

import ladderlab
from ladderlab.operations.catalog import load_operation
from support import sec
from support.cli import cw

P160 = load_operation("secp160r1")


def test_a_board_is_flashed_for_the_curve_and_the_doctor_asks_it_about_that(attach):
    attach()
    done = cw("run", "--curve", "p160", "--key", "2a", "--json")
    assert "Flashing stm32f4 base@secp160r1" in done.err
    right = sec.product(P160.curve, b"\x2a", P160.base_point).hex()
    assert (done.json["origin"], done.json["output"]) == ("measured", right)
    checks = {check["name"]: check for check in cw("doctor", "--json").json["checks"]}
    assert (checks["known answer"]["status"], "SEC 2" in checks["known answer"]["found"]) == ("ok", True)


def test_an_output_without_a_reference_is_not_taken_for_a_glitch(attach):
    attach(curve="p160")
    options = {"curve": "p160", "key": "2a", "point": P160.edge_cases("public")["on the twist"]}
    assert ladderlab.run(**options).output == ladderlab.run(**options, scope="sim").output
    made = ladderlab.capture(**options, inputs="fixed", traces=2, steps="0:1", out="twist")
    assert (made.origin, made.to_json()["retries"]) == ("measured", {})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "target"), [("Nano", "cwnano"), ("Lite", "cwlitearm"), ("Lite", "xmega"), ("Husky", "stm32f4")]
)
def test_a_t_test_of_p256_on_each_kit(attach, model, target):
    attach(model, target)
    result = ladderlab.tvla(curve="p256", traces=100, steps="4:5", seed=1)
    assert (result.origin, result.outcome) == ("measured", "leaks")
