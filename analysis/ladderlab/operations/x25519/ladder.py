"""The Montgomery ladder on integers, with the names of RFC 7748.

Step i handles key bit 254 - i. It swaps the points if its swap bit, that key bit xor the one before, is 1.
Values here are reduced modulo p; firmware may hold the same value plus p or 2p.
"""

from collections.abc import Iterable
from itertools import accumulate
from operator import xor
from typing import NamedTuple

from ladderlab.operations.x25519.encoding import clamp, decode_point, encode
from ladderlab.operations.x25519.points import A, P

STEPS = 255
_A24 = (A + 2) // 4


class State(NamedTuple):
    """The ladder's two points. It starts as `State(1, 0, x, 1)`."""

    x2: int
    z2: int
    x3: int
    z3: int


class Step(NamedTuple):
    """Every value that one step computes after its swap, in the order of variants/ladder.c."""

    a: int
    b: int
    c: int
    d: int
    da: int
    cb: int
    aa: int
    bb: int
    plus: int
    """da + cb"""
    minus: int
    """da - cb"""
    plus2: int
    minus2: int
    z3: int
    """minus2 times the difference's X"""
    x3: int
    """plus2, times the difference's Z if it has one"""
    x2: int
    e: int
    f: int
    """121666·e + bb"""
    z2: int

    @property
    def state(self) -> State:
        """What the next step starts from."""
        return State(self.x2, self.z2, self.x3, self.z3)


def ladder_step(state: tuple[int, int, int, int], x: int, swap: int, z: int = 1) -> Step:
    """One step from `state`, whose points differ by (x : z)."""
    x2, z2, x3, z3 = (*state[2:], *state[:2]) if swap else state
    a, b, c, d = (x2 + z2) % P, (x2 - z2) % P, (x3 + z3) % P, (x3 - z3) % P
    da, cb, aa, bb = d * a % P, c * b % P, a * a % P, b * b % P
    plus, minus = (da + cb) % P, (da - cb) % P
    plus2, minus2 = plus * plus % P, minus * minus % P
    z3, x3 = minus2 * x % P, plus2 * z % P
    x2, e = aa * bb % P, (aa - bb) % P
    f = (_A24 * e + bb) % P
    return Step(a, b, c, d, da, cb, aa, bb, plus, minus, plus2, minus2, z3, x3, x2, e, f, e * f % P)


def swap_bits(key: bytes) -> str:
    """The 255 swap bits of a key, step 0 first. The first is always 1."""
    scalar = int.from_bytes(clamp(key), "little")
    return f"{scalar ^ scalar >> 1:0{STEPS}b}"


def key_from_swap_bits(bits: str | Iterable[int]) -> bytes:
    """The clamped key that has these 255 swap bits."""
    key_bits = "".join(map(str, accumulate(map(int, bits), xor)))
    if len(key_bits) != STEPS:
        raise ValueError(f"a key has {STEPS} swap bits, not {len(key_bits)}")
    return clamp(encode(int(key_bits, 2)))


def x25519(key: bytes, point: bytes) -> bytes:
    """X25519 of RFC 7748. A point of low order gives zero."""
    x = decode_point(point)
    state = State(1, 0, x, 1)
    for bit in swap_bits(key):
        state = ladder_step(state, x, bit == "1").state
    # Bit 0 of a clamped key is 0, so no last swap is due.
    return encode(state.x2 * pow(state.z2, P - 2, P) % P)
