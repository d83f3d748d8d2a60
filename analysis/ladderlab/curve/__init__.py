"""X25519 on the host: the reference, the ladder's intermediate values, and special points."""

from ladderlab.curve.bulk import random_points, x25519_many
from ladderlab.curve.encoding import clamp, decode_point, encode, parse_hex32
from ladderlab.curve.ladder import STEPS, State, Step, key_from_swap_bits, ladder_step, swap_bits, x25519
from ladderlab.curve.points import BASE_POINT, LOW_ORDER_POINTS, ORDER, TWIST_ORDER, A, P, on_curve

__all__ = [
    "BASE_POINT",
    "LOW_ORDER_POINTS",
    "ORDER",
    "STEPS",
    "TWIST_ORDER",
    "A",
    "P",
    "State",
    "Step",
    "clamp",
    "decode_point",
    "encode",
    "key_from_swap_bits",
    "ladder_step",
    "on_curve",
    "parse_hex32",
    "random_points",
    "swap_bits",
    "x25519",
    "x25519_many",
]
