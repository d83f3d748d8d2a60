"""The output of a co-Z ladder in which one step went wrong, from the right output and the last swap bits.

Every slip here leaves the step homogeneous in its coordinates, so random coordinates change nothing.
"""

from collections.abc import Sequence
from functools import cache

from ladderlab.operations.slips import SWAP_DROPPED, SWAP_INVERTED, low_bits, points_before, slipped_swap
from ladderlab.operations.weierstrass.curves import Curve, Point
from ladderlab.operations.weierstrass.encoding import encode_point
from ladderlab.operations.weierstrass.ladder import State, ladder_step, recovered

_LOST = {
    "S − T lost": "s",
    "S − D lost": "st",
    "V + E lost": "ve",
    "E² − 2DUV lost": "d",
}
"""The last additions of a step, each with the value that it computes. They work in place."""
SLIPS = (*_LOST, SWAP_DROPPED, SWAP_INVERTED)
"""Of two slips that explain the same outputs, the earlier one claims less."""


def _state(curve: Curve, lower: Point | None, upper: Point | None) -> State:
    """Z is 0 at the point at infinity, and stays so."""
    return State(lower[0], upper[0], 1, curve.base[0]) if lower and upper else State(0, 0, 0, 0)


def slipped_outputs(
    curve: Curve, slip: str, endings: Sequence[str], public: Point, *, indexed: bool
) -> dict[bytes, list[str]]:
    """The endings, by the output that they give after `slip` in their first step.

    An ending closes with two swaps: the scalar's lowest bit, and whether the result is negated.
    """

    @cache
    def output(state: State, swaps: str, is_odd: bool, is_negated: bool) -> bytes:
        for swap in swaps:
            state = ladder_step(curve, state, swap == "1").state
        result = recovered(curve, state.swapped() if is_odd else state, curve.base)
        return encode_point(curve, curve.negative(result) if is_negated else result)

    found: dict[bytes, list[str]] = {}
    for ending in endings:
        swaps, (is_odd, is_negated) = ending[:-2], (bit == "1" for bit in ending[-2:])
        # The first closing swap acts as a step of twice the scalar, which is even.
        top, low = divmod(low_bits(ending[:-1]) >> 1, 2 ** len(swaps))
        result = curve.negative(public) if is_negated else public
        state = _state(curve, *points_before(curve.times_base, result, len(swaps), low))
        swap = slipped_swap(slip, swaps[0] == "1")
        state = ladder_step(curve, state, top ^ swap, _LOST.get(slip)).state
        # Points that are picked by address never move, so a wrong swap lives on to pick the sign.
        moves_on = indexed and swap != (swaps[0] == "1")
        found.setdefault(output(state, swaps[1:], is_odd ^ moves_on, is_negated ^ moves_on), []).append(
            ending
        )
    return found
