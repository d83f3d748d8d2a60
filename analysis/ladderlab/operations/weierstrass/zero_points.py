"""Points that make a step double a zero, whatever its Z is (Goubin, PKC 2003).

After the scalar's first bits m, the ladder holds mP and (m + 1)P, and the next bit picks one to double.
If P0 is a point with x = 0, then P = P0 / c makes the doubled X zero exactly if it picks cP.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ladderlab.core.arrays import Rows, as_rows
from ladderlab.operations.weierstrass import bulk
from ladderlab.operations.weierstrass.curves import Curve, Point
from ladderlab.operations.weierstrass.encoding import encode_key, encode_point


def zero_point(curve: Curve) -> Point | None:
    """A point whose doubling has a zero in D^2, in D^2 - Z^2 or in bZ - 2D. The first has the most."""
    xs = (0, 1, curve.p - 1, curve.b * pow(2, -1, curve.p) % curve.p)
    return next(filter(None, map(curve.lift, xs)), None)


@dataclass(frozen=True)
class GoubinPoints:
    curve: Curve

    @property
    def lacking(self) -> str | None:
        if zero_point(self.curve):
            return None
        return (
            f"the attack needs a point whose doubling makes a value zero, and {self.curve.name} has "
            "no such point: none has x = 0, 1, -1 or b/2"
        )

    def for_multiples(self, multiples: Sequence[int]) -> Rows:
        curve, n = self.curve, self.curve.order
        # No step doubles a multiple of the order, so any point will do for such a guess.
        inverses = as_rows(encode_key(curve, pow(multiple % n or 1, -1, n)) for multiple in multiples)
        return bulk.multiples(curve, inverses, as_rows([encode_point(curve, zero_point(curve))]))
