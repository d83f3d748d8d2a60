"""The points that `zero-value` and `twist` send, on the ladder in integers."""

import random
from math import log2, prod

import pytest

from ladderlab.operations.weierstrass import OPERATIONS
from ladderlab.operations.weierstrass.encoding import decode_point, encode_key, encode_point
from ladderlab.operations.weierstrass.ladder import first_state, ladder_step, run_ladder
from ladderlab.operations.weierstrass.twist import SMALL_FACTORS

BY_NAME = {operation.name: operation for operation in OPERATIONS}
# For each twist: its large prime factors but the greatest, the bits of that one, and the bits from one query.
TWISTS = {
    "secp160r1": ((), 118, 42.5),
    "secp192r1": ((10864375060560251605900677743,), 95, 4.5),
    "secp224r1": ((267983539294927,), 118, 57.4),
    "secp256r1": ((), 241, 15.1),
}


def is_prime(number):
    """Miller and Rabin's test."""
    twos = ((number - 1) & (1 - number)).bit_length() - 1
    for base in (base for base in (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37) if base < number):
        powers = [pow(base, (number - 1) >> shift, number) for shift in range(twos, 0, -1)]
        if not twos or (powers[0] != 1 and number - 1 not in powers):
            return False
    return True


def swaps_of(operation, key):
    return list(map(int, operation.ladder.executed_swaps(encode_key(operation.curve, key), b"", b"")))


def answer(operation, key, point):
    curve = operation.curve
    result = run_ladder(curve, swaps_of(operation, key), decode_point(point))
    return encode_point(curve, curve.negative(result) if 2 * key > curve.order else result)


def test_the_test_of_primes():
    assert [number for number in range(3, 30) if is_prime(number)] == [3, 5, 7, 11, 13, 17, 19, 23, 29]
    assert not is_prime(3215031751)


@pytest.mark.parametrize("name", TWISTS)
def test_the_factors_of_each_twist(name):
    curve, twist, (middle, last_bits, bits) = BY_NAME[name].curve, BY_NAME[name].ladder.twist, TWISTS[name]
    known = (*SMALL_FACTORS[name], *middle)
    last, rest = divmod(2 * curve.p + 2 - curve.order, prod(known))
    assert (rest, last.bit_length()) == (0, last_bits)
    assert all(map(is_prime, (*known, last)))
    assert round(log2(prod(twist.primes)), 1) == bits
    assert twist.group.times(twist.order, twist.base) is None
    assert all(twist.group.times(twist.order // prime, twist.base) for prime in (*known, last))
    assert curve.lift(decode_point(twist.point)[0]) is None


@pytest.mark.parametrize(
    "name", [name if name == "secp256r1" else pytest.param(name, marks=pytest.mark.slow) for name in TWISTS]
)
def test_one_output_on_the_twist_gives_the_residue_of_any_key(name):
    operation = BY_NAME[name]
    twist, n = operation.ladder.twist, operation.curve.order
    of_one = twist.logarithm(answer(operation, 1, twist.point))
    assert of_one == (3 * n + 1) % prod(twist.primes)
    for key in (n - 2, n // 2, n // 2 + 1, random.Random(1).randrange(n)):
        residues = twist.residues(twist.logarithm(answer(operation, key, twist.point)), of_one)
        assert residues[key > n // 2] == key % prod(twist.primes)
    for other in (operation.base_point, encode_point(operation.curve, None)):
        assert twist.logarithm(other) is None


@pytest.mark.parametrize("name", ["secp160r1", "secp192r1", "secp256r1"])
def test_only_the_right_guess_makes_a_step_double_a_zero(name):
    operation, draw = BY_NAME[name], random.Random(2)
    curve = operation.curve
    for key, step in ((curve.order // 3, 0), (draw.randrange(curve.order), 30), (2, curve.bits)):
        start = 3 * curve.order + min(key, curve.order - key) >> curve.bits - step
        doubled = (start >> 1) + (start & 1)
        guesses = [doubled, doubled + 1, doubled - 1 or 4, 2 * doubled + 1]
        for guess, row in zip(guesses, operation.ladder.zero_points.for_multiples(guesses), strict=True):
            point = decode_point(row.tobytes())
            assert curve.contains(point)
            state = first_state(curve, point[0], draw.randrange(1, curve.p))
            for swap in swaps_of(operation, key)[: step + 1]:
                state = (values := ladder_step(curve, state, swap)).state
            assert (values.dd == 0) == (guess == doubled)


def test_a_guess_that_no_step_doubles_still_has_a_point():
    operation = BY_NAME["secp256r1"]
    assert operation.has_reference(operation.ladder.zero_points.for_multiples([operation.curve.order])).all()


def test_only_secp224r1_has_no_such_point():
    assert [each.name for each in OPERATIONS if each.ladder.zero_points.lacking] == ["secp224r1"]
