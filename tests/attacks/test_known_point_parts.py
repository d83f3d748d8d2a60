"""The model, the beam search and the three engines behind the attacks on a known point."""

import random
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import ladderlab
from ladderlab.attacks.known_point import words
from ladderlab.attacks.known_point.engines import correlate
from ladderlab.attacks.known_point.walk import walk
from ladderlab.core.errors import InputError
from ladderlab.core.libraries import ENGINES, import_library
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.catalog import load_variant
from ladderlab.operations import x25519 as curve
from ladderlab.operations.x25519.operation import MontgomeryLadder
from ladderlab.operations.x25519.steering import Keys, Seeds
from support.cli import cw
from support.guesses import attack_with_guess
from support.known_point import record

VARIANTS = ["base", "rand-lite", "rand", "lean", "hardened"]


def ladder_named(name):
    """The ladder of a variant, or for "released" that of `hardened` in release 0.1.0."""
    if name == "released":
        return replace(ladder_named("hardened"), mixes_key=True, key_form="copy")
    variant = load_variant(name)
    return MontgomeryLadder(
        variant.steps, name, variant.randomized, variant.scalar == "blinded", key_form=variant.key
    )


@pytest.mark.parametrize("name", VARIANTS)
def test_the_model_computes_x25519(name):
    draw, (model,) = random.Random(name), ladder_named(name).predictors()
    key, point, seed = (draw.randbytes(32) for _ in range(3))
    run = model.start(point, seed)
    for bit in ladder_named(name).executed_swaps(key, point, seed):
        _, run = run.advance(int(bit))
    assert curve.encode(run.state.x2 * pow(run.state.z2, -1, curve.P) % curve.P) == curve.x25519(key, point)


@pytest.mark.parametrize("name", ["base", "hardened", "released"])
def test_every_prefix_of_a_real_run_has_a_key_and_every_key_found_runs_its_prefix(name):
    draw, ladder = random.Random(1), ladder_named(name)
    for _ in range(4):
        key, point, seed = (draw.randbytes(32) for _ in range(3))
        swaps = ladder.executed_swaps(key, point, seed)
        keys, any_seed = Keys.of(ladder, point, seed), Keys.of(ladder, point, None)
        assert keys.starting_with(swaps) == curve.clamp(key)
        assert keys.starting_with("0") is None
        for length in range(1, len(swaps) + 1, 3):
            assert keys.starting_with(swaps[:length])
            assert any_seed.starting_with(swaps[:length])
            for prefix in (swaps[: length - 1] + bit for bit in "01"):
                if found := keys.starting_with(prefix):
                    assert ladder.executed_swaps(found, point, seed).startswith(prefix)


@pytest.mark.parametrize("u", [9, 2])
def test_a_choice_of_seeds_steers_the_first_steps_of_a_blinded_ladder(u):
    ladder, point, draw = ladder_named("hardened"), curve.encode(u), random.Random(u)
    finder = Seeds(ladder, point)
    for length in [*range(1, 15)] * 4:
        swaps = f"11{draw.getrandbits(12):012b}"[:length]
        key, seed = finder.starting_with(swaps), finder.seed_for(swaps)
        assert ladder.executed_swaps(key, point, seed).startswith(swaps)
    assert [finder.starting_with(each) for each in ("0", "10", "1" * 15)] == [None] * 3


@pytest.mark.parametrize("name", ["cpa", "correlation"])
def test_the_samples_choose_the_model_of_a_users_variant(name, tmp_path):
    (tmp_path / "mine.toml").write_text('name = "mine"\ntitle = "Mine"\nextends = "rand"\n')
    firmware = build_firmware("stm32f4", tmp_path / "mine.toml")
    result = ladderlab.attack(name, firmware=firmware, steps="0:8", frozen_rng=True, seed=1)
    assert (result.verdict, result.bits_right) == ("leaks", 1)


@pytest.mark.parametrize("bits", words.WORD_BITS)
def test_weights_of_words_distances_and_products(bits):
    step = curve.ladder_step((3**150, 5**100, 7**90, 11**70), 9, 0)
    limbs = [step.aa >> at & 2**bits - 1 for at in range(0, 256, bits)]
    values = words.words_of(MontgomeryLadder(), [step], ["aa"], bits)
    assert list(words.weights(values)[0]) == [limb.bit_count() for limb in limbs]
    assert list(words.distances(values)[0]) == [(limbs[at] ^ b).bit_count() for at, b in enumerate(limbs[1:])]
    products = [(a * b).bit_count() for at, a in enumerate(limbs) for b in limbs[at:]]
    assert list(words.square_products(values)[0]) == products


def walked(seed, strength, lost_at=255, steps=255):
    """A prefix fits by `strength` while it is right, with normal noise."""
    draw = np.random.default_rng(seed)
    truth = curve.swap_bits(draw.bytes(32))
    view = SimpleNamespace(steps=range(steps), ladder=MontgomeryLadder(), progress=lambda *_: None)

    def judge(step, prefixes):
        right = [truth.startswith(swaps) and step < lost_at for swaps, _ in prefixes]
        return [(strength * each + draw.normal(), None) for each in right]

    found = walk(view, Keys(255), None, judge)
    return found, (found.log_odds > 0) == np.array([bit == "1" for bit in truth[: len(found.log_odds)]])


def test_the_beam_recovers_from_steps_that_mislead():
    # At this strength the better guess is wrong in 2% of steps: some four times in a key.
    assert sum(walked(seed, 3)[1].all() for seed in range(20)) >= 18


def test_chance_is_never_taken_for_a_fit_and_is_given_up():
    walks = [walked(seed, 0)[0] for seed in range(50)]
    assert all(each.gave_up and not each.held for each in walks)
    assert np.median([len(each.log_odds) for each in walks]) == 33
    assert max(np.abs(each.log_odds).max() for each in walks) < 0.2


def test_bits_after_the_fit_is_lost_are_only_guesses():
    found, right = walked(0, 10, lost_at=100)
    assert (found.held, found.gave_up) == (100, True)
    assert right[:100].all()
    assert np.abs(found.log_odds[:100]).min() > 20
    assert np.abs(found.log_odds[100:]).max() < 0.2


@pytest.fixture(params=ENGINES)
def engine(request, missing):
    if request.param != "native":
        try:
            import_library(request.param)
        except InputError:
            missing(request.param)
    return request.param


def test_each_engine_gives_scipys_correlation_despite_the_traps(engine):
    draw = np.random.default_rng(0)
    predictions = draw.binomial(32, 0.5, (3000, 4)).astype(np.float32)
    # A large offset with little noise is what ruins sums of squares in float32.
    samples = np.rint(30000 + predictions[:, [0, 1, 2, 2, 0]] + draw.normal(0, 3, (3000, 5))).astype(
        np.float32
    )
    predictions[:, 3], samples[:, 4] = 7.1, 2048.3
    handling = np.geterr()
    expected = np.zeros((4, 5))
    for row, column in np.ndindex(3, 4):
        expected[row, column] = stats.pearsonr(*map(np.float64, (predictions[:, row], samples[:, column])))[0]
    assert np.allclose(correlate(predictions, samples, engine), expected, atol=1e-5)
    assert np.geterr() == handling


@pytest.mark.slow
def test_cpa_through_each_engine_agrees_with_ours(engine, tmp_path):
    capture = record("cpa", tmp_path / "c", steps="0:8")
    (ours, our_guess), (theirs, their_guess) = (
        attack_with_guess("cpa", capture, engine=each) for each in ("native", engine)
    )
    assert (theirs.bits_right, theirs.swap_bits) == (1, ours.swap_bits)
    assert np.allclose(their_guess.log_odds, our_guess.log_odds, rtol=1e-3)
    assert np.allclose(their_guess.evidence, our_guess.evidence, atol=1e-3)


def test_the_engine_flag_reaches_the_library(monkeypatch, tmp_path):
    capture = record("cpa", tmp_path / "c", steps="0:8")
    monkeypatch.setitem(sys.modules, "scared", None)
    refused = cw("attack", "cpa", capture.path, "--engine", "scared")
    assert refused.status == 2
    assert "scared cannot be imported" in refused.err
    assert cw("attack", "template", capture.path, "--engine", "lascar").status == 2


def test_a_librarys_syntax_warnings_do_not_reach_the_user(monkeypatch, tmp_path, recwarn):
    (tmp_path / "like_lascar.py").write_text("same = () is ()\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert import_library("like_lascar").same
    assert not recwarn
