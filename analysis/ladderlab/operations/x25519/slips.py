"""The output of a ladder in which one step went wrong, from the right output and the last swap bits alone.

Every slip here is homogeneous in each point's coordinates. Random coordinates therefore change nothing.
"""

from collections.abc import Callable, Sequence
from functools import cache

from ladderlab.operations.slips import SWAP_DROPPED, SWAP_INVERTED, low_bits, points_before, slipped_swap
from ladderlab.operations.x25519.affine import Point, lift, negate, times_base
from ladderlab.operations.x25519.encoding import decode_point, encode
from ladderlab.operations.x25519.ladder import State, Step, ladder_step
from ladderlab.operations.x25519.points import BASE_POINT, P

_U = decode_point(BASE_POINT)

_WRONG_F: dict[str, Callable[[Step], int]] = {
    "z2 = e·aa": lambda step: step.aa,
    "z2 = e·bb": lambda step: step.bb,
    "z2 = 121665·e²": lambda step: step.f - step.aa,
    "z2 = 121666·e²": lambda step: step.f - step.bb,
}
"""What stands for f = 121666·e + bb = 121665·e + aa if a call is lost. Our ladder's is the first."""
_STEP_DROPPED = "step dropped"
SLIPS = (*_WRONG_F, _STEP_DROPPED, SWAP_DROPPED, SWAP_INVERTED)
"""Of two slips that explain the same outputs, the earlier one claims less."""


def _slipped(state: State, slip: str, swap: bool) -> State:
    if slip == _STEP_DROPPED:
        return State(*state[2:], *state[:2]) if swap else state
    step = ladder_step(state, _U, slipped_swap(slip, swap))
    return step.state._replace(z2=step.e * _WRONG_F[slip](step) % P) if slip in _WRONG_F else step.state


def _state(points: tuple[Point, Point], *, is_swapped: bool) -> State:
    first, second = ((1, 0) if point is None else (point[0], 1) for point in points)
    return State(*second, *first) if is_swapped else State(*first, *second)


def slipped_outputs(slip: str, endings: Sequence[str], public_u: int) -> dict[bytes, list[str]]:
    """The endings, by the output that they give after `slip` in their first step.

    The right output leaves the sign of Q open. The wrong sign suits the ending of the scalar's negative.
    """
    steps, public = len(endings[0]), lift(public_u)

    @cache
    def output(state: State, swaps: str) -> bytes:
        for swap in swaps:
            state = ladder_step(state, _U, swap == "1").state
        return encode(state.z2 and state.x2 * pow(state.z2, -1, P) % P)

    found: dict[bytes, list[str]] = {}
    for ending in endings:
        top, low = divmod(low_bits(ending), 2**steps)
        # The negative may end alike, or differ in the very step that slips.
        results = (public, negate(public)) if 2 * low % 2**steps == 0 else (public,)
        pairs = (points_before(times_base, each, steps, low) for each in results)
        states = (_slipped(_state(pair, is_swapped=bool(top)), slip, ending[0] == "1") for pair in pairs)
        for result in {output(state, ending[1:]) for state in states}:
            found.setdefault(result, []).append(ending)
    return found
