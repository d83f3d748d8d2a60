"""The checks of labs 5 and 7, which teach randomization and validation."""

from __future__ import annotations

import sys
from contextlib import suppress
from itertools import product
from operator import index
from typing import Any

import numpy as np

from ladderlab.api.ttest import ttest
from ladderlab.labs.checks.frame import (
    CheckFailed,
    exercise,
    function,
    given,
    numbers,
    random,
    random_element,
    require,
    require_bits,
    require_close,
    require_truth,
    words,
)
from ladderlab.labs.checks.victims import Victim, require_bits_as_given, require_reader
from ladderlab.operations import x25519 as curve
from ladderlab.operations.x25519 import P
from ladderlab.store import Capture

_FAULTED_STEPS = 40


def _state(found: Any) -> curve.State:
    with suppress(TypeError):
        return curve.State(*(index(value) % P for value in given(found)))
    raise CheckFailed("the answer must be a State(x2, z2, x3, z3) of whole numbers.")


def _value_name(found: Any) -> str:
    """The name of one of a step's values. Its formula may follow it."""
    name = words(found).partition("=")[0].strip()
    require(name in curve.Step._fields, f"choose one of {', '.join(curve.Step._fields)}.")
    return name


def _states(swaps: str, u: int, lam: int = 1, mu: int = 1) -> list[curve.State]:
    """The ladder's start, and its state after each of these steps."""
    states = [curve.State(mu, 0, lam * u % P, lam)]
    for bit in swaps:
        states.append(curve.ladder_step(states[-1], u, int(bit)).state)
    return states


@exercise(5, 1)
def _random_start(victim: Victim, random_start: Any) -> None:
    u, lam, mu = (random_element() for _ in range(3))
    x2, z2, x3, z3 = _state(function(random_start)(u, lam, mu))
    require(x2 and not z2, "(x2 : z2) must still be the point at infinity.")
    require(z3 and x3 == u * z3 % P, "(x3 : z3) must still be the point u.")
    require((x2, z3) == (mu, lam), "scale the point at infinity by mu, and u by lam.")


@exercise(5, 2)
def _lascar(victim: Victim, make_engine: Any, lascar_t: Any, capture: Capture) -> None:
    wanted = getattr(sys.modules.get("lascar"), "TTestEngine", ())
    require(isinstance(given(function(make_engine)()), wanted), "the answer must be a lascar.TTestEngine.")
    assert capture.groups is not None
    right = np.asarray(ttest(capture.traces, capture.groups))
    found = numbers(lascar_t(capture), right.shape)
    # Either group may come first. lascar divides variances by n, and we by n - 1.
    hint = "this is not the t of one group against the other. Partition by the value's field `group`."
    require_close(np.abs(found), np.abs(right), hint, 0.03, 0.01)


@exercise(5, 3)
def _public_operand(victim: Victim, answer: Any) -> None:
    name = _value_name(answer)
    require(name == "z3", f"both operands of {name} are randomized. Which product still takes u itself?")


@exercise(5, 4)
def _cost(victim: Victim, cost: Any) -> None:
    hint = "the per cent are of `base`, and the multiplications are for one of the 255 steps."
    for _ in range(8):
        base, extra, each = map(int, random().integers([500_000, 150_000, 100], [900_000, 300_000, 400]))
        # An answer may be rounded to one decimal.
        right = (100 * extra / base, extra / each / curve.STEPS)
        require_close(function(cost)(base, base + extra, each), right, hint, 0, 0.051)


@exercise(7, 1)
def _zeros(victim: Victim, answer: Any) -> None:
    name = _value_name(answer)
    zero = [getattr(curve.ladder_step((5, 0, 7, 7), 1, swap), name) == 0 for swap in (0, 1)]
    require(zero == [False, True], f"{name} is not zero in just the steps that swap.")
    require(name == "bb", f"{name} is zero at the right times, but is no square.")


@exercise(7, 2)
def _low_order_bits(victim: Victim, read: Any, *scores: Any) -> str:
    hint = "Compare each step's score with a threshold between the two bands."
    if not callable(read):
        return require_bits_as_given(victim, read, scores, hint, victim.share)
    return require_reader(victim, read, np.asarray(*scores), hint, victim.share)


@exercise(7, 3)
def _low_order(victim: Victim, answer: Any) -> None:
    has_low_order = function(answer)
    for u in (curve.decode_point(point) % P for point in curve.LOW_ORDER_POINTS):
        require_truth(has_low_order(u), True, f"u = {u} has low order. The order may be 2, 4 or 8.")
    for u in (2, 9, *(random_element() for _ in range(8))):
        require_truth(has_low_order(u), False, f"u = {u} does not have low order.")


@exercise(7, 4)
def _invariant(victim: Victim, answer: Any) -> None:
    is_consistent = function(answer)
    for swaps, u in zip(victim.strangers(20), (9, random_element(), random_element()), strict=True):
        for state in _states(swaps, u, random_element(), random_element()):
            which = "a state that no fault has touched" if state.z2 else "the starting state, whose z2 is 0"
            hint = f"it refuses {which}. Check each term, and use the u that you are given."
            require_truth(is_consistent(state, u), True, hint)
        for name, place in product(state._fields, (0, 77, 254)):
            faulty = state._replace(**{name: getattr(state, name) ^ 1 << place})
            require_truth(is_consistent(faulty, u), False, f"it accepts a flipped bit in {name}.")
        for wiped in (curve.State(0, 0, 0, 0), state._replace(x2=0, z2=0), state._replace(x3=0, z3=0)):
            require_truth(is_consistent(wiped, u), False, "it accepts (0 : 0), which is no point.")


@exercise(7, 5)
def _early_stops(victim: Victim, read_faults: Any) -> str:
    hint = "Compare x2 with the output times z2, modulo p, and go on from the state of the guess that fits."
    for swaps in victim.strangers(_FAULTED_STEPS):
        u = random_element()
        outputs = [state.x2 * pow(state.z2, -1, P) % P for state in _states(swaps, u)[1:]]
        require_bits(function(read_faults)(outputs, u), swaps, hint)
    return f"It reads {_FAULTED_STEPS} swap bits of each of three victims."
