"""The co-Z ladder on integers, as variants/weierstrass/ladder.c computes it.

The scalar's top bit is 1, and is handled by a doubling. Each step handles one further bit. It swaps the
points if its swap bit is 1: that is its own bit xor the one before, and for step 0 its own bit.
Values here are plain. Firmware holds each of them times `Curve.radix`.
"""

from collections.abc import Iterable
from operator import add, mul, sub
from typing import NamedTuple

from ladderlab.operations.weierstrass.curves import Curve, Point


class State(NamedTuple):
    """The X of two points that share a Z, and T = xZ for the x of their difference."""

    doubled: int
    added: int
    z: int
    t: int

    def swapped(self) -> "State":
        return self._replace(doubled=self.added, added=self.doubled)


class Step(NamedTuple):
    """Every value that one step computes after its swap, in order. D is doubled, and S receives the sum."""

    dd: int
    zz: int
    dd_zz: int
    """D^2 - Z^2"""
    gap: int
    """S - D"""
    d2: int
    bz: int
    bz_d2: int
    """bZ - 2D"""
    w: int
    """Z^2 (bZ - 2D)"""
    w2: int
    w4: int
    dd_zz2: int
    dd_zz3: int
    cubic: int
    """4D (D^2 - Z^2)"""
    v: int
    """4 (D^3 - 3DZ^2 + bZ^3)"""
    e: int
    """3 (S - D) (D^2 - Z^2)"""
    u: int
    """(S - D)^2"""
    uv: int
    z: int
    t: int
    uvd2: int
    ee: int
    d: int
    ve: int
    """V + E"""
    veve: int
    st: int
    """The new S, plus T"""
    s: int

    @property
    def state(self) -> State:
        """What the next step starts from."""
        return State(self.d, self.s, self.z, self.t)


_D, _S, _Z, _T, _A, _B, _C, _CURVE_B = range(8)
# For each of `Step`'s values: the register that receives it, the operation, and its two operands.
_SCHEDULE = (
    *((_A, mul, _D, _D), (_B, mul, _Z, _Z), (_A, sub, _A, _B), (_S, sub, _S, _D), (_D, add, _D, _D)),
    *((_C, mul, _CURVE_B, _Z), (_C, sub, _C, _D), (_B, mul, _B, _C), (_B, add, _B, _B), (_B, add, _B, _B)),
    *((_C, add, _A, _A), (_A, add, _A, _C), (_C, mul, _C, _D), (_B, add, _B, _C), (_A, mul, _A, _S)),
    *((_S, mul, _S, _S), (_C, mul, _S, _B), (_Z, mul, _Z, _C), (_T, mul, _T, _C), (_C, mul, _C, _D)),
    *((_D, mul, _A, _A), (_D, sub, _D, _C), (_A, add, _A, _B), (_S, mul, _A, _A), (_S, sub, _S, _D)),
    (_S, sub, _S, _T),
)


def first_state(curve: Curve, x: int, z: int = 1) -> State:
    """The state before step 0: the point (xz : z), and its double."""
    p, big_x = curve.p, x * z
    v = 4 * (big_x**3 + z * z * (curve.b * z - 3 * big_x)) % p
    once = big_x * v % p
    return State(once, (9 * (big_x**2 - z * z) ** 2 - 2 * once) % p, z * v % p, once)


def ladder_step(curve: Curve, state: State, swap: int, skipped: str | None = None) -> Step:
    """One step from `state`. The operation that computes the value `skipped` leaves its register alone."""
    registers, p = [*(state.swapped() if swap else state), 0, 0, 0, curve.b], curve.p
    values = []
    for name, (result, operation, left, right) in zip(Step._fields, _SCHEDULE, strict=True):
        if name != skipped:
            registers[result] = operation(registers[left], registers[right]) % p
        values.append(registers[result])
    return Step._make(values)


def recovered(curve: Curve, state: State, point: Point) -> Point:
    """The affine point that `state.doubled` is, if `state.added` is that plus `point`. Infinity is (0, 0)."""
    (first, second, z, _), p = state, curve.p
    t, h = point[0] * z % p, 2 * point[1] * z * z % p
    y = 2 * curve.b * z**3 + (t * first - 3 * z * z) * (t + first) - second * (t - first) ** 2
    inverse = pow(h * z, p - 2, p)
    return h * first * inverse % p, y * inverse % p


def run_ladder(curve: Curve, swaps: Iterable[int], point: Point) -> Point:
    """What the ladder makes of any point, on the curve or not, before the key's sign is applied."""
    state, bit = first_state(curve, point[0]), 0
    for swap in swaps:
        state, bit = ladder_step(curve, state, swap).state, bit ^ swap
    return recovered(curve, state.swapped() if bit else state, point)
