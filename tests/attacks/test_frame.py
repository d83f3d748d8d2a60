"""Blindness, the clone, the control and the registry."""

import ast
import gc
from dataclasses import replace
from pathlib import Path
from types import FunctionType, ModuleType

import numpy as np
import pytest
from ladderlab.assessments.key_recovery.control import check_control, with_control

import ladderlab
from ladderlab import attacks
from ladderlab.assessments.key_recovery.judge import run_attack
from ladderlab.attacks.common.attack import Attack, Guess
from ladderlab.campaign.plan import Plan
from ladderlab.core.errors import InputError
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


def test_attacks_import_nothing_that_knows_a_secret():
    barred = (
        "store.secrets",
        "store.open_capture",
        "campaign",
        "rigs.simulat",
        "rigs.engine",
        "frame.score",
        "frame.run",
        "frame.blinding",
    )
    folder = Path(attacks.__file__).parent
    modules = [path for path in folder.rglob("*.py") if path.parent.name != "frame"]
    assert len(modules) > 3
    for path in modules:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for name in (f"{getattr(node, 'module', '')}.{alias.name}" for alias in node.names):
                    assert not any(f".{part}" in name for part in barred), f"{path.name} imports {name}"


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


def test_a_failure_needs_a_control_that_fires(capture):
    truth = np.where(as_bits(curve.swap_bits(KEY))[:40], 5.0, -5.0)
    luck = Guess(np.random.default_rng(0).standard_normal(40), gave_up=True)
    failed, fired = (
        run_attack(Attack("x", "", lambda _, g=guess: g), capture) for guess in (luck, Guess(truth))
    )
    assert (failed.verdict, fired.verdict) == ("inconclusive", "leaks")
    assert "Gave up after 32 steps" in failed.reason
    assert with_control(failed, fired).leaks is False
    assert with_control(failed, failed).leaks is None
    assert with_control(replace(failed, bits_right=None), fired).leaks is None


def test_a_control_differs_only_in_its_randomness(capture, tmp_path):
    with pytest.raises(InputError, match="--frozen-rng"):
        check_control(capture, capture)
    check_control(capture, ladderlab.capture(out=tmp_path / "same", frozen_rng=True, **OPTIONS))
    with pytest.raises(InputError, match="capture's rig"):
        check_control(
            capture, ladderlab.capture(out=tmp_path / "quiet", frozen_rng=True, noise=0.1, **OPTIONS)
        )
