"""Blindness, the clone, the control and the registry."""

import gc
import shutil
import subprocess
import sys
from pathlib import Path
from types import FunctionType, ModuleType

import numpy as np
import pytest

import ladderlab
from ladderlab import attacks
from ladderlab.assessments.key_recovery.judge import Judge
from ladderlab.attacks.common.attack import Attack, Guess
from ladderlab.campaign.plan import Plan
from ladderlab.operations import x25519 as curve
from ladderlab.rigs.base import Rig
from ladderlab.store import Capture
from support.ladders import as_bits, random_key

KEY = random_key(2)
OPTIONS = {"variant": "rand", "inputs": "fixed", "traces": 2, "steps": "0:40", "key": KEY, "seed": 1}
NOTHING = Guess(np.zeros(40))


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    return ladderlab.capture(out=tmp_path_factory.mktemp("frame") / "capture", **OPTIONS)


def run_attack(attack, capture):
    return Judge(attack).run(capture)


def reachable(root):
    """Everything that attributes and containers lead to."""
    seen, waiting = {}, [root]
    while waiting:
        each = waiting.pop()
        if id(each) not in seen and not isinstance(each, type | ModuleType | FunctionType):
            seen[id(each)] = each
            waiting += gc.get_referents(each)
    return list(seen.values())


def test_a_view_leads_to_no_secret(capture):
    found = []
    run_attack(
        Attack("spy", "", lambda view: found.extend(reachable(view)) or NOTHING, needs_clone=True), capture
    )
    assert capture.public_key in [each for each in found if isinstance(each, bytes)]
    assert not [each for each in found if isinstance(each, Capture | Path | Rig | Plan)]
    assert not [each for each in found if isinstance(each, bytes | np.ndarray) and KEY in bytes(each)]


def test_every_module_is_an_attack_of_its_name():
    assert {"horizontal", "collision", "low-order"} <= set(attacks.attack_names())
    assert all(attacks.load_attack(name).name == name for name in attacks.attack_names())


def test_the_clone_has_its_own_noise_and_the_victims_columns(capture):
    inputs, _ = Plan("fixed", 1, KEY).inputs(0, 1)
    seen = []

    def compare(view):
        seen.append(view.rows(0, 5, 7))
        seen.extend(
            view.clone.rows(view.steps, inputs.keys, inputs.points, 5, 7, inputs.seeds)[0] for _ in "ab"
        )
        return NOTHING

    run_attack(Attack("compare", "", compare, needs_clone=True), capture)
    # The ends of a step drive the trigger, and so depend on the window.
    victim, clone, again = (rows[:, 32:-32] for rows in seen)
    assert np.std(clone - again) > 10
    assert np.std(victim - clone) == pytest.approx(np.std(clone - again), rel=0.1)


def test_a_failure_needs_a_control_that_fires_and_bits_that_can_be_scored(capture, tmp_path):
    truth = Guess(np.where(as_bits(curve.swap_bits(KEY))[:40], 5.0, -5.0))
    luck = Guess(np.random.default_rng(0).standard_normal(40), gave_up=True)
    frozen = ladderlab.capture(out=tmp_path / "frozen", frozen_rng=True, **OPTIONS)

    def judged(tested, on_test, on_control):
        attack = Attack("x", "", lambda view: on_control if view.public_seed else on_test)
        return Judge(attack).with_control(tested, lambda: frozen)

    assert judged(capture, truth, luck).verdict == "leaks"
    assert judged(capture, luck, truth).verdict == "nothing found"
    failed = judged(capture, luck, luck)
    assert (failed.verdict, "Gave up after 32 steps" in failed.reason) == ("inconclusive", True)
    assert judged(capture, NOTHING, truth).verdict == "inconclusive"


def test_the_import_rules_catch_an_attack_that_reaches_for_a_secret(tmp_path, request, missing):
    if shutil.which("lint-imports", path=Path(sys.executable).parent) is None:
        missing("import-linter")
    shutil.copytree(
        Path(ladderlab.__file__).parent, tmp_path / "ladderlab", ignore=shutil.ignore_patterns("*.so")
    )
    (tmp_path / "ladderlab" / "attacks" / "spy.py").write_text("from ladderlab.store import secrets\n")
    done = subprocess.run(
        [
            Path(sys.executable).with_name("lint-imports"),
            "--config",
            request.config.rootpath / "pyproject.toml",
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert "the rigs nor the judge BROKEN" in done.stdout
