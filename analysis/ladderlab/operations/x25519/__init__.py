"""X25519 on the host: the reference, the ladder's intermediate values, and special points."""

from ladderlab.operations.x25519.bulk import random_points, x25519_many
from ladderlab.operations.x25519.encoding import clamp, decode_point, encode
from ladderlab.operations.x25519.ladder import (
    STEPS,
    State,
    Step,
    key_from_swap_bits,
    ladder_step,
    swap_bits,
    x25519,
)
from ladderlab.operations.x25519.operation import X25519
from ladderlab.operations.x25519.points import (
    BASE_POINT,
    LOW_ORDER_POINTS,
    ORDER,
    TWIST_ORDER,
    A,
    P,
    on_curve,
)

__all__ = [
    "BASE_POINT",
    "LOW_ORDER_POINTS",
    "ORDER",
    "STEPS",
    "TWIST_ORDER",
    "X25519",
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
    "random_points",
    "swap_bits",
    "x25519",
    "x25519_many",
]
