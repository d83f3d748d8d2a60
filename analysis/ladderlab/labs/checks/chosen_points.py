"""The checks of lab 9, on P-256. Each call draws new inputs, on all of which a right answer is right."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from functools import reduce
from numbers import Integral
from operator import or_
from typing import Any

import numpy as np

from ladderlab.labs.checks.frame import (
    CheckFailed,
    bits_of,
    exercise,
    function,
    given,
    require,
    require_truth,
)
from ladderlab.labs.checks.victims import Victim
from ladderlab.labs.p256 import P256, as_point
from ladderlab.operations.weierstrass.curves import Point
from ladderlab.operations.weierstrass.scalars import PLAIN_FACTOR

_TRIED_STEPS = 12
_SCORE_NOISE = 0.2
"""A made-up score is off by up to so much, so that an answer must not count on exact zeros and ones."""
_FACTOR_BITS, _BLINDINGS = 136, 64
"""A bit of a random factor is the same in so many blindings once in 2^63 times."""
_FIXED_FACTOR_BITS = 4
"""An answer may fix so many bits of the factor, as the firmware does to keep the scalar's length."""


def _random_point(on_curve: bool = True) -> Point:
    """Off the curve, it has an x of the twist."""
    while True:
        x = secrets.randbelow(P256.p)
        if ((point := P256.lift(x, secrets.randbits(1))) is not None) == on_curve:
            return point or (x, secrets.randbelow(P256.p))


def _doubles_zero(point: Point, multiple: int) -> bool:
    doubled = P256.multiply(multiple, point)
    return doubled is not None and doubled[0] == 0


def _whole_number(found: Any) -> int:
    require(isinstance(given(found), Integral), f"the answer must be a whole number, not {found!r:.60}.")
    return int(found)


def _valid_point(found: Any) -> Point:
    point = as_point(given(found))
    if point is None:
        raise CheckFailed(f"a point must be a pair (x, y) of numbers from 0 to p - 1, not {found!r:.60}.")
    require(P256.contains(point), "the point is not on the curve, so validation would refuse it.")
    return point


@exercise(9, 1)
def _validation(victim: Victim, is_valid: Any) -> None:
    is_valid, p, zero = function(is_valid), P256.p, P256.lift(0)
    assert zero is not None
    for x, y in (*(_random_point() for _ in range(8)), P256.base, zero):
        require_truth(is_valid(x, y), True, f"it refuses a point of the curve, with x = {x:#x}.")
        require_truth(is_valid(x, (y + 1) % p), False, "it accepts a point with a wrong y.")
        for point in ((x + p, y), (x, y + p), (x - p, y), (x, -y)):
            require_truth(is_valid(*point), False, "it accepts a coordinate that is not from 0 to p - 1.")
        require_truth(is_valid(*_random_point(on_curve=False)), False, "it accepts an x of the twist.")
    require_truth(is_valid(0, 0), False, "it accepts (0, 0), which is not on the curve.")


@exercise(9, 2)
def _chosen_point(victim: Victim, chosen_point: Any) -> None:
    for length in (0, 1, 5, 40, 255, 256):
        start = 1 << length | secrets.randbits(length)
        for bit in (0, 1):
            require(
                _doubles_zero(_valid_point(function(chosen_point)(start, bit)), start + bit),
                f"for m = {start:#x} and the bit {bit}, the doubled point does not have x = 0. "
                "Which multiple is doubled, and modulo what do you invert it?",
            )


def _made_up_victim(scalar: int) -> Callable[[Any, Any], float]:
    """A `score` for a scalar of `_TRIED_STEPS` steps, computed on integers."""

    def score(point: Any, step: Any) -> float:
        is_step = isinstance(step, Integral) and 0 <= int(step) < _TRIED_STEPS
        require(is_step, f"it asks for step {step!r:.20}, and the steps are 0 to {_TRIED_STEPS - 1}.")
        start, bit = divmod(scalar >> _TRIED_STEPS - 1 - int(step), 2)
        noise = np.random.default_rng().uniform(-_SCORE_NOISE, _SCORE_NOISE)
        return _doubles_zero(_valid_point(point), start + bit) + noise

    return score


def _require_start(found: Any, right: int) -> None:
    """The start of a scalar may come as a number, or as its binary digits."""
    ours, theirs = f"{right:b}", f"{int(found):b}" if isinstance(found, Integral) else bits_of(found)
    require(
        len(ours) == len(theirs),
        f"it gives {len(theirs)} bits, and not {len(ours)}: the top 1, and one for each step.",
    )
    require(ours == theirs, f"it gives {theirs} for {ours}. Which of the two points scores higher?")


@exercise(9, 3)
def _zero_value(victim: Victim, recover: Any, score: Any, steps: int) -> str:
    top = 1 << _TRIED_STEPS
    for scalar in (top | secrets.randbits(_TRIED_STEPS) for _ in range(3)):
        # With its complement, every step has had both bits.
        for each in (scalar, scalar ^ top - 1):
            _require_start(function(recover)(_made_up_victim(each), _TRIED_STEPS), each)
    number = int.from_bytes(victim.key)
    real = PLAIN_FACTOR * P256.order + min(number, P256.order - number)
    _require_start(recover(score, steps), real >> real.bit_length() - 1 - steps)
    return f"Its {steps} bits match the victim's scalar."


@exercise(9, 4)
def _blinding(victim: Victim, blind: Any) -> None:
    for number in (1, P256.order - 1, 1 + secrets.randbelow(P256.order - 1)):
        scalars = [_whole_number(function(blind)(number)) for _ in range(_BLINDINGS)]
        factors, rests = zip(*(divmod(each, P256.order) for each in scalars), strict=True)
        require(set(rests) == {number}, "the blinded scalar must give the same result: add a multiple of n.")
        require(min(factors) >= 0, "the blinded scalar must not be negative.")
        require(len(set(factors)) == _BLINDINGS, "it repeats a scalar. Draw a new factor in each call.")
        varying = reduce(or_, (factor ^ factors[0] for factor in factors)).bit_count()
        require(
            varying >= _FACTOR_BITS - _FIXED_FACTOR_BITS,
            f"only {varying} bits of the factor are random, and it needs {_FACTOR_BITS}.",
        )
