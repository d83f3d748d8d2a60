"""The division steps of Bernstein and Yang on Python's integers, and inputs that need many of them."""

from collections import defaultdict
from functools import cache

from support.field_operands import P

PROVEN_STEPS = 590


def divstep(twice_delta, f, g):
    """One step, as the paper defines it. Twice delta is a whole number, and starts at 1."""
    if twice_delta > 0 and g % 2:
        return 2 - twice_delta, g, (g - f) // 2
    return 2 + twice_delta, f, (g + g % 2 * f) // 2


def divsteps(count, *state):
    for _ in range(count):
        state = divstep(*state)
    return state


def steps_needed(a):
    """The steps until g is 0, in the inversion of a."""
    state, count = (1, P, a % P), 0
    while state[2]:
        state, count = divstep(*state), count + 1
    return count


def _extensions(bit, a, state, v, r):
    """Both choices of one more bit of a. Setting it adds v to the present f, and r to g."""
    twice_delta, f, g = state
    for chosen in (0, 1):
        before = (twice_delta, f + chosen * v, g + chosen * r)
        odd = before[2] % 2
        column = (2 * r, r - v) if twice_delta > 0 and odd else (2 * v, r + odd * v)
        yield a | chosen << bit, divstep(*before), *column


@cache
def slowest_inputs(count, width=24):
    """Numbers whose inversion needs many steps, the slowest first.

    Each bit of a number, from the lowest, decides one step. A beam search keeps, for each small delta, the
    `width` choices that have shrunk f and g least.
    """
    beam = [(0, (1, P, 0), 0, 1)]
    for bit in range(255):
        by_delta = defaultdict(list)
        for entry in beam:
            for extended in _extensions(bit, *entry):
                by_delta[extended[1][0]].append(extended)
        beam = [
            entry
            for twice_delta in range(-5, 7, 2)
            for entry in sorted(by_delta[twice_delta], key=lambda it: -(it[2] ** 2) - it[3] ** 2)[:width]
        ]
    return sorted((a for a, *_ in beam), key=steps_needed, reverse=True)[:count]
