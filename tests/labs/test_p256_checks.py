"""The checks of lab 9: right answers pass in any ordinary form, and wrong ones never do."""

import random
import secrets
from itertools import count

import numpy as np
import pytest

from ladderlab import InputError
from ladderlab.labs import P256, CheckFailed, Lab
from ladderlab.operations.weierstrass.ladder import first_state, ladder_step
from ladderlab.operations.weierstrass.scalars import swaps_of

p, b, n = P256.p, P256.b, P256.order
ZERO = P256.lift(0)
LAB = Lab(9, curve="p256")
STEPS = 6


def fits(x, y):
    return (y * y - x**3 + 3 * x - b) % p == 0


def point_for(m, bit):
    return P256.multiply(pow(m + bit, -1, n), ZERO)


def victim(point, step):
    """The lab's victim, by the ladder on integers."""
    key = int.from_bytes(LAB._key)
    state = first_state(P256, point[0], 7)
    for swap in swaps_of(3 * n + min(key, n - key))[: step + 1]:
        state = (values := ladder_step(P256, state, int(swap))).state
    return 0.1 + 0.8 * (values.dd == 0)


def attack(next_bit, result=lambda m: m):
    def recover(score, steps):
        m = 1
        for step in range(steps):
            m = 2 * m + int(next_bit(score, m, step))
        return result(m)

    return recover


def one_query(score, m, step):
    return score(list(point_for(m, 1)), np.int64(step)) > 0.5


def two_queries(score, m, step):
    return np.argmax([score(point_for(m, bit), step) for bit in (0, 1)])


RIGHT = {
    1: [
        lambda x, y: 0 <= x < p and 0 <= y < p and fits(x, y),
        lambda x, y: np.bool_(x in range(p) and P256.lift(x, y & 1) == (x, y)),
    ],
    2: [point_for, lambda m, bit: list(P256.multiply(pow(m + bit, n - 2, n), P256.negative(ZERO)))],
    3: [attack(two_queries), attack(one_query, "{:b}".format)],
    4: [
        lambda key: key + secrets.randbits(136) * n,
        lambda key: (random.randrange(2**135, 2**136) | 1) * n + key,
    ],
}
WRONG = {
    1: [
        fits,
        lambda x, y: x < p and y < p and fits(x, y),
        lambda x, y: 0 < x < p and 0 < y < p and fits(x, y),
        lambda x, y: 0 <= x < p and 0 <= y < p and P256.lift(x) is not None,
        lambda x, y: 0 <= x < p and 0 <= y < p and y * y == x**3 - 3 * x + b,
    ],
    2: [
        lambda m, bit: P256.multiply(pow(m + bit, -1, p), ZERO),
        lambda m, bit: P256.multiply(m + bit, ZERO),
        lambda m, bit: point_for(2 * m, bit),
        lambda m, bit: point_for(m, 0),
        lambda m, bit: point_for(m, bit)[0],
        lambda m, bit: (point_for(m, bit)[0], 1),
    ],
    3: [
        attack(lambda score, m, step: not one_query(score, m, step)),
        attack(lambda score, m, step: one_query(score, m, step + 1)),
        attack(lambda score, m, step: score(point_for(m, 1), step) == 1),
        attack(two_queries, lambda m: f"{m:b}"[1:]),
        lambda score, steps: (
            3 * n + min(int.from_bytes(LAB._key), -int.from_bytes(LAB._key) % n) >> 257 - steps
        ),
    ],
    4: [
        lambda key: key + secrets.randbits(64) * n,
        lambda key: key + secrets.randbits(136) * p,
        lambda key: (key + secrets.randbits(136) * n) % n,
        lambda key: key + random.Random(1).getrandbits(136) * n,
        lambda key, counter=count(2**135): key + next(counter) * n,  # noqa: B008
    ],
}


def cases(answers):
    return [
        pytest.param(number, answer, id=f"{number}-{place}", marks=[pytest.mark.slow] * (number == 3))
        for number, each in answers.items()
        for place, answer in enumerate(each)
    ]


def check(number, answer):
    LAB.check(number, answer, *((victim, STEPS) if number == 3 else ()))


@pytest.mark.parametrize(("number", "answer"), cases(RIGHT))
def test_a_right_answer_passes(number, answer, capsys):
    check(number, answer)
    assert f"Exercise 9.{number} is solved." in capsys.readouterr().out


@pytest.mark.parametrize(("number", "answer"), cases(WRONG))
def test_a_wrong_answer_gets_a_hint(number, answer):
    with pytest.raises(CheckFailed, match=rf"Exercise 9\.{number} is not solved"):
        check(number, answer)


def test_a_query_needs_a_point_of_the_labs_curve():
    for point in ((1, 1), (p, 0), None, 5, (0.0, 1.0)):
        with pytest.raises(InputError, match="point of P-256"):
            LAB.query("rand", point, 0)
    with pytest.raises(InputError, match='curve="p256"'):
        Lab(9).query("rand", ZERO, 0)
