"""`dfa` and `safe-error` with glitches that come late, miss and crash."""

from dataclasses import replace

import pytest

import ladderlab
from ladderlab.campaign.plan import Plan
from support.cli import cw
from support.glitches import is_on, working

pytestmark = pytest.mark.slow


def attack(name, model="Lite", **more):
    return ladderlab.attack(name, scope="hardware", target="stm32f4", seed=1, **{**working(model), **more})


@pytest.mark.parametrize("model", ["Husky", "Nano"])
def test_dfa_recovers_the_key(attach, model):
    scope = attach(model, variant="rand")
    found = attack("dfa", model, variant="rand")
    assert (found.outcome, found.origin, found.key) == ("key recovered", "measured", Plan(seed=1).key)
    assert min(found.harmless, found.silences) > 0
    assert not is_on(scope.device)


def test_dfa_is_refused_beside_a_control_on_the_board(attach):
    scope = attach()
    scope.device.weakness = replace(scope.device.weakness, latency=9)
    found = attack("dfa", variant="rand", validate=True, quick=True)
    assert (found.outcome, found.delay, scope.erasures) == ("refused", 9, 2)


@pytest.mark.parametrize(
    ("model", "quick", "outcome"), [("Lite", False, "key recovered"), ("Nano", True, "leaks")]
)
def test_safe_error_reads_the_refusals(attach, model, quick, outcome):
    attach(model)
    found = attack("safe-error", model, variant="rand", validate=True, quick=quick)
    assert (found.outcome, found.wrong_outputs) == (outcome, 0)
    assert found.silences > 0


def test_glitches_that_do_nothing_are_inconclusive(attach):
    attach()
    options = ("--scope", "hardware", "--target", "stm32f4", "--glitch-width", 5, "--glitch-offset", 5)
    done = cw("attack", "safe-error", "--quick", *options, "--fail-on-leak", "--json")
    assert (done.status, done.json["outcome"], done.json["faults"]) == (4, "inconclusive", 0)


def test_other_attacks_take_no_glitch():
    assert "is for dfa and safe-error" in cw("attack", "cpa", "--glitch", "clock").err
