"""Every assessment's JSON has `outcome` and `covered`."""

import numpy as np
import pytest
from scipy import stats

import ladderlab
from support.captures import write_capture
from support.cli import cw


@pytest.mark.parametrize(
    ("arguments", "outcome", "window", "varied", "models"),
    [
        ("tvla --variant base --steps 0:1 --traces 200", "leaks", "steps 0:1", ["point"], ["fitted"]),
        (
            "tvla --variant rand --steps 0:1 --traces 300",
            "nothing found",
            "steps 0:1",
            ["point", "seed"],
            ["fitted"],
        ),
        (
            "tvla --variant rand --steps 0:1 --traces 6",
            "inconclusive",
            "steps 0:1",
            ["point", "seed"],
            ["fitted"],
        ),
        pytest.param(
            *("attack horizontal --variant rand", "key recovered", "steps 0:255", ["seed"], ["fitted"]),
            marks=pytest.mark.slow,
        ),
        ("attack low-order --validate", "refused", "nothing", [], []),
        ("timing --variant naive --runs 16", "leaks", "whole run", ["key", "seed", "point"], []),
        ("timing --variant rand --runs 16", "nothing found", "whole run", ["key", "seed", "point"], []),
        ("fault --faults 20", "leaks", "whole run", ["fault"], []),
        ("fault --validate --faults 20 --kind register", "nothing found", "whole run", ["fault"], []),
    ],
)
def test_outcome_and_coverage(arguments, outcome, window, varied, models):
    found = cw(*arguments.split(), "--seed", 1, "--json").json
    assert found["outcome"] == outcome
    assert [found["covered"][name] for name in ("window", "varied", "models")] == [window, varied, models]


def test_a_fault_campaign_whose_control_is_harmless_too_is_inconclusive():
    found = {ladderlab.fault(validate=True, faults=1, kind="memory", seed=seed).outcome for seed in range(6)}
    assert found == {"nothing found", "inconclusive"}


@pytest.mark.parametrize(("share", "outcome"), [(0.5, "inconclusive"), (1.5, "leaks")])
def test_a_t_test_sees_effects_from_about_its_smallest(tmp_path, share, outcome):
    noise, groups = np.random.default_rng(1).normal(0, 100, (4000, 50)), np.arange(4000) % 2
    quiet = ladderlab.tvla(write_capture(tmp_path / "quiet", noise.astype(np.int16), groups=groups))
    noise[groups == 0, 7] += 100 * share * quiet.covered.smallest_effect
    assert (
        ladderlab.tvla(write_capture(tmp_path / "planted", noise.astype(np.int16), groups=groups)).outcome
        == outcome
    )
    assert quiet.covered.models == ()


def test_a_first_order_leak_is_the_outcome_at_order_two(tmp_path):
    traces, groups = np.random.default_rng(1).normal(0, 100, (1000, 20)), np.arange(1000) % 2
    traces[groups == 0, 7] += 100
    result = ladderlab.tvla(write_capture(tmp_path, traces.astype(np.int16), groups=groups), order=2)
    assert (result.leaks, result.outcome) == (True, "leaks")
    assert result.verdict.startswith("A leak found")


def test_an_attack_s_smallest_effect_is_the_share_that_would_be_reported_four_times_in_five():
    result = ladderlab.attack("horizontal", variant="rand", steps="1:101", seed=1)
    needed = next(right for right in range(50, 101) if stats.binomtest(right, 100).pvalue < 1e-3)
    assert stats.binom.sf(needed - 1, 100, result.covered.smallest_effect) == pytest.approx(0.8, abs=0.005)
