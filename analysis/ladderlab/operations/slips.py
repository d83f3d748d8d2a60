"""What every curve needs to replay a ladder in which one step went wrong.

With n steps left, a ladder holds m·B and (m + 1)·B, where the scalar is m·2^n + low. The right output Q gives
m·B = (Q - low·B) / 2^n, so the rest of the run can be replayed for any guess at `low`.
"""

from functools import lru_cache

from ladderlab.operations.group import Multiples, Point

SWAP_DROPPED, SWAP_INVERTED = "swap dropped", "swap inverted"

_HALVINGS = 16
"""A division takes a whole multiplication, and a doubling is cheap. So one division serves so many steps."""
_GUESSED = 8
"""The guesses at one output differ in no more than so many top bits of `low`, and share the rest."""


def slipped_swap(slip: str, swap: bool) -> bool:
    """Whether a step with this swap bit swaps, if it slips."""
    return {SWAP_INVERTED: not swap, SWAP_DROPPED: False}.get(slip, swap)


def low_bits(swaps: str) -> int:
    """The lowest bits of an even scalar whose ladder ends in these swaps: one more than the swaps."""
    bits = bit = 0
    for place, swap in enumerate(reversed(swaps), 1):
        bit ^= swap == "1"
        bits |= bit << place
    return bits


def points_before(times_base: Multiples, result: Point, steps: int, low: int) -> tuple[Point, Point]:
    """m·B and (m + 1)·B, if the last `steps` bits of a scalar are `low` and its multiple is `result`."""
    shared = max(steps - _GUESSED, 0)
    guessed, rest = divmod(low, 1 << shared)
    add, start = times_base.group.add, _fraction(times_base, -guessed, steps - shared)
    lower = add(add(_divided(times_base, result, steps), _fraction(times_base, -rest, steps)), start)
    return lower, add(lower, times_base.point)


@lru_cache(maxsize=1024)
def _fraction(times_base: Multiples, multiple: int, halvings: int) -> Point:
    return times_base(multiple * pow(2, -halvings, times_base.order) % times_base.order)


@lru_cache(maxsize=64)
def _divided(times_base: Multiples, point: Point, halvings: int) -> Point:
    if beyond := -halvings % _HALVINGS:
        return times_base.group.times(2**beyond, _divided(times_base, point, halvings + beyond))
    return times_base.group.times(pow(2, -halvings, times_base.order), point)
