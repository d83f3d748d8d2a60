"""The output of a ladder in which one step went wrong, from the right output and the last swap bits alone.

With n steps left, the ladder holds m·B and (m + 1)·B, where the scalar is m·2^n + low. The right output Q
gives m·B = (Q - low·B) / 2^n, so the rest of the run can be replayed for any guess at `low`. Every slip here
is homogeneous in each point's coordinates. Random coordinates therefore change nothing.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache

from ladderlab.operations.x25519.affine import Point, add, lift, negate, times, times_base
from ladderlab.operations.x25519.encoding import decode_point, encode
from ladderlab.operations.x25519.ladder import State, Step, ladder_step
from ladderlab.operations.x25519.points import BASE_POINT, ORDER, P

_U = decode_point(BASE_POINT)
_HALVINGS = 16
"""A division takes a whole multiplication, and a doubling is cheap. So one division serves so many steps."""

_WRONG_F: dict[str, Callable[[Step], int]] = {
    "z2 = e·aa": lambda step: step.aa,
    "z2 = e·bb": lambda step: step.bb,
    "z2 = 121665·e²": lambda step: step.f - step.aa,
    "z2 = 121666·e²": lambda step: step.f - step.bb,
}
"""What stands for f = 121666·e + bb = 121665·e + aa if a call is lost. Our ladder's is the first."""
_STEP_DROPPED, _SWAP_INVERTED, _SWAP_DROPPED = "step dropped", "swap inverted", "swap dropped"
SLIPS = (*_WRONG_F, _STEP_DROPPED, _SWAP_DROPPED, _SWAP_INVERTED)
"""Of two slips that explain the same outputs, the earlier one claims less."""

_times_base = lru_cache(maxsize=1024)(times_base)
"""The guesses at every output differ by the same few fractions of the base point."""


@lru_cache(maxsize=64)
def _divided(public_u: int, steps: int) -> Point:
    """Q / 2^steps, for one of the two points Q that have this coordinate."""
    if beyond := -steps % _HALVINGS:
        return times(2**beyond, _divided(public_u, steps + beyond))
    return times(pow(2, -steps, ORDER), lift(public_u))


def _low_bits(ending: str) -> int:
    """The lowest bits of an even scalar whose ladder ends in these swaps: one more than the swaps."""
    bits = bit = 0
    for place, swap in enumerate(reversed(ending), 1):
        bit ^= swap == "1"
        bits |= bit << place
    return bits


def _slipped(state: State, slip: str, swap: bool) -> State:
    if slip == _STEP_DROPPED:
        return State(*state[2:], *state[:2]) if swap else state
    step = ladder_step(state, _U, {_SWAP_INVERTED: not swap, _SWAP_DROPPED: False}.get(slip, swap))
    return step.state._replace(z2=step.e * _WRONG_F[slip](step) % P) if slip in _WRONG_F else step.state


def _state(lower: Point, *, is_swapped: bool) -> State:
    points = [lower, add(lower, _times_base(1))]
    first, second = ((1, 0) if point is None else (point[0], 1) for point in points)
    return State(*second, *first) if is_swapped else State(*first, *second)


def slipped_outputs(slip: str, endings: Sequence[str], public_u: int) -> dict[bytes, list[str]]:
    """The endings, by the output that they give after `slip` in their first step.

    The right output leaves the sign of Q open. The wrong sign suits the ending of the scalar's negative.
    """
    steps = len(endings[0])
    inverse, first_low = pow(2, -steps, ORDER), _low_bits(endings[0]) % 2**steps
    divided = _divided(public_u, steps)
    first = add(divided, _times_base(-first_low * inverse % ORDER))

    @cache
    def output(state: State, swaps: str) -> bytes:
        for swap in swaps:
            state = ladder_step(state, _U, swap == "1").state
        return encode(state.z2 and state.x2 * pow(state.z2, -1, P) % P)

    found: dict[bytes, list[str]] = {}
    for ending in endings:
        top, low = divmod(_low_bits(ending), 2**steps)
        lowers = [add(first, _times_base((first_low - low) * inverse % ORDER))]
        if 2 * low % 2**steps == 0:  # The negative ends alike, or differs in the very step that slips.
            lowers.append(add(negate(divided), _times_base(-low * inverse % ORDER)))
        states = (_slipped(_state(lower, is_swapped=bool(top)), slip, ending[0] == "1") for lower in lowers)
        for result in {output(state, ending[1:]) for state in states}:
            found.setdefault(result, []).append(ending)
    return found
