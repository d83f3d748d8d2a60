"""The search over doubtful bits, and the scoring."""

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from ladderlab.assessments.key_recovery.score import LEAK_LEVEL, score
from ladderlab.attacks.common.attack import Guess, stays_at_chance
from ladderlab.attacks.common.search import find_key
from ladderlab.firmware.catalog import load_variant
from ladderlab.operations import x25519 as curve
from ladderlab.operations.x25519.operation import MontgomeryLadder
from support.ladders import as_bits, random_key

OURS = MontgomeryLadder(variant="base")
KEY = random_key(0)


def public(key):
    return X25519PrivateKey.from_private_bytes(key).public_key().public_bytes_raw()


def guessed(bits, wrong=(), doubtful=()):
    log_odds = np.where(as_bits(bits), 9.0, -9.0)
    log_odds[list(doubtful)] /= 9
    log_odds[list(wrong)] *= -0.2
    return log_odds


@pytest.mark.parametrize(
    ("seed", "errors", "doubts"), [(1, 0, 0), (2, 1, 0), (3, 5, 4), (4, 9, 9), (5, 16, 16)]
)
def test_doubtful_bits_are_corrected(seed, errors, doubts):
    key, steps = random_key(seed), np.random.default_rng(seed).permutation(np.arange(1, 253))
    bits = curve.swap_bits(key)
    found = find_key(Guess(guessed(bits, steps[:errors], steps[errors:][:doubts])), OURS, public(key))
    assert found.key == key
    assert (found.bits == as_bits(bits)).all()


@pytest.mark.parametrize("key", [bytes(32), b"\xff" * 32, b"\x55" * 32])
def test_keys_of_no_randomness(key):
    assert find_key(Guess(guessed(curve.swap_bits(key), [7, 200])), OURS, public(key)).key == curve.clamp(key)


def test_steps_that_the_capture_lacks_are_searched():
    log_odds = guessed(curve.swap_bits(KEY))[6:240]
    assert find_key(Guess(log_odds), OURS, public(KEY), first_step=6).key == KEY


@pytest.mark.slow
def test_a_confident_error_gives_no_key():
    log_odds = guessed(curve.swap_bits(KEY))
    log_odds[100] *= -2
    assert find_key(Guess(log_odds), OURS, public(KEY)) is None


def test_the_key_of_another_public_key_is_not_reported():
    assert find_key(Guess(guessed(curve.swap_bits(KEY))), OURS, curve.encode(2)) is None


def test_outside_code_may_leak_inverted_key_bits_in_256_steps():
    bits = f"{int.from_bytes(KEY, 'little'):0256b}"
    guess = Guess(-guessed(bits, [30, 31, 99]), polarity_known=False)
    found = find_key(guess, MontgomeryLadder(), public(KEY), first_step=None)
    assert (found.key, found.first_step, found.are_key_bits) == (KEY, -1, True)


@pytest.mark.parametrize(("u", "wrong"), [(9, [3, 150, 380]), (2, [200, 380])], ids=["curve", "twist"])
def test_a_blinded_scalar_gives_the_key(u, wrong):
    variant, point = load_variant("hardened"), curve.encode(u)
    ladder = MontgomeryLadder(variant.steps, variant.name, blinded=True)
    log_odds = guessed(ladder.executed_swaps(KEY, point, bytes(range(1, 33))), wrong)
    assert find_key(Guess(log_odds), ladder, public(KEY), point=point).key == KEY


def test_bits_that_are_reliably_wrong_are_a_leak_too():
    bits = curve.swap_bits(KEY)
    scored = score(-guessed(bits, range(60)), as_bits(bits), 0, either_polarity=False)
    assert scored.share == pytest.approx(60 / 255)
    assert scored.p_value < LEAK_LEVEL


def test_guessing_zeros_is_no_feat_against_a_key_of_zeros():
    scored = score(np.full(255, -1.0), as_bits(curve.swap_bits(bytes(32))), 0, either_polarity=False)
    assert scored.share > 0.99
    assert scored.p_value == 1


def test_steps_without_a_guess_are_not_scored():
    assert score(np.array([0, 2.0, -2.0]), as_bits("0011"), 1, either_polarity=False).wrong == (2,)


def test_giving_up_takes_32_steps_at_chance():
    chance = np.random.default_rng(0).standard_normal((200, 32, 2)).max(axis=2)
    assert all(stays_at_chance([9.0] * 50 + list(run)) for run in chance)
    assert not any(stays_at_chance(list(run[:31])) or stays_at_chance(list(run + 2)) for run in chance)
