"""`dfa` and `safe-error` with glitches that come late, miss and crash."""

from dataclasses import replace

import pytest

import ladderlab
from ladderlab.assessments.fault_attacks import board
from ladderlab.campaign.plan import Plan
from support.cli import cw
from support.glitches import is_on, slow_down, working

pytestmark = pytest.mark.slow


def attack(name, model="Lite", **more):
    return ladderlab.attack(name, scope="hardware", target="stm32f4", seed=1, **{**working(model), **more})


def test_dfa_recovers_the_key_despite_jitter(attach):
    scope = attach("Nano", variant="rand")
    found = attack("dfa", "Nano", variant="rand")
    assert (found.outcome, found.origin, found.key) == ("key recovered", "measured", Plan(seed=1).key)
    assert min(found.harmless, found.silences) > 0
    assert not is_on(scope.device)


def test_dfa_follows_a_board_that_is_slower_than_the_simulator(attach, monkeypatch):
    monkeypatch.setattr(board, "_WIDE_REACH", 200)
    slow_down(attach().device, "branch")
    found = attack("dfa", quick=True)
    assert (found.outcome, found.bits_right) == ("leaks", 1), (found.reason, found.delay)
    # The waits before the first step put the instruction 185 cycles later than the steps' pace does.
    assert abs(found.delay - (3 - 185)) <= 2


def test_dfa_is_refused_beside_a_control_on_the_board(attach):
    scope = attach()
    scope.device.weakness = replace(scope.device.weakness, latency=9)
    found = attack("dfa", variant="rand", validate=True, quick=True)
    assert (found.outcome, found.delay, scope.erasures) == ("refused", 9, 2)


def test_safe_error_reads_the_key_from_the_refusals(attach):
    attach("Husky")
    found = attack("safe-error", "Husky", variant="rand", validate=True)
    assert (found.outcome, found.wrong_outputs) == ("key recovered", 0)
    assert found.silences > 0


def test_glitches_that_do_nothing_are_inconclusive(attach):
    attach()
    options = ("--scope", "hardware", "--target", "stm32f4", "--glitch-width", 5, "--glitch-offset", 5)
    done = cw("attack", "safe-error", "--quick", *options, "--fail-on-leak", "--json")
    assert (done.status, done.json["outcome"], done.json["faults"]) == (4, "inconclusive", 0)


def test_other_attacks_take_no_glitch():
    assert "is for dfa and safe-error" in cw("attack", "cpa", "--glitch", "clock").err
