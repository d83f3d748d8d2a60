"""The search for the key on the Weierstrass curves, from guesses that are made up."""

import random
from dataclasses import replace

import numpy as np
import pytest

from ladderlab.attacks.common.attack import Guess
from ladderlab.attacks.common.search import find_key
from ladderlab.operations.weierstrass import OPERATIONS

every_curve = pytest.mark.parametrize("operation", OPERATIONS, ids=lambda each: each.name)


def keys_of(operation, count):
    curve, draw = operation.curve, random.Random(1)
    drawn = [draw.randrange(1, curve.order).to_bytes(curve.key_bytes) for _ in range(count)]
    return [*operation.edge_cases("secret").values(), *operation.extreme_keys, *drawn]


def bits_of(ladder, key, *, key_bits=False):
    swaps = np.array([bit == "1" for bit in ladder.executed_swaps(key, b"", bytes(range(32)))])
    return np.logical_xor.accumulate(swaps) if key_bits else swaps


def doubtful(bits, wrong):
    log_odds = np.where(bits, 9.0, -9.0)
    log_odds[wrong] *= -0.1
    return log_odds


@every_curve
@pytest.mark.parametrize("key_bits", [False, True])
def test_the_fixed_bits_are_just_those_that_all_keys_share(operation, key_bits):
    bits = np.array([bits_of(operation.ladder, key, key_bits=key_bits) for key in keys_of(operation, 40)])
    shared = {step: bool(bits[0, step]) for step in np.flatnonzero((bits == bits[0]).all(axis=0))}
    assert replace(operation.ladder, variant="ours").fixed_bits(key_bits=key_bits) == shared


@every_curve
@pytest.mark.parametrize("blinded", [False, True])
def test_wrong_bits_are_corrected_and_the_sign_is_found(operation, blinded):
    steps = operation.blinded_steps if blinded else operation.ladder.steps
    ladder = replace(operation.ladder, variant="ours", steps=steps, blinded=blinded)
    for number in (1, operation.curve.order - 2, operation.curve.order * 2 // 3):
        key = number.to_bytes(operation.curve.key_bytes)
        bits = bits_of(ladder, key)
        found = find_key(Guess(doubtful(bits, [0, 77, -3, -2, -1])), ladder, operation.public_key(key))
        assert found.key == key
        assert (found.bits == bits).all()


def test_an_indexed_ladder_is_read_as_key_bits():
    operation = OPERATIONS[0]
    ladder, key = replace(operation.ladder, variant="ours", indexed=True), keys_of(operation, 1)[-1]
    found = find_key(
        Guess(doubtful(bits_of(ladder, key, key_bits=True), [9])), ladder, operation.public_key(key)
    )
    assert (found.key, found.are_key_bits) == (key, True)
