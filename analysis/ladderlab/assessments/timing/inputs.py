"""The runs of a timing check, in groups that share a point.

The point is public, so the time may depend on it. Only a difference within a group gives a secret away.
"""

from itertools import cycle
from typing import NamedTuple

import numpy as np

from ladderlab.campaign.plan import Plan
from ladderlab.operations import x25519 as curve
from ladderlab.rigs.base import Inputs

GROUP_RUNS = 16
EDGE_RUNS = 4
"""Of each group. The others have random keys and seeds."""

_EDGE_POINTS = {
    "the base point": curve.BASE_POINT,
    "zero": curve.encode(0),
    "all bits set": b"\xff" * 32,
    "order 8": curve.LOW_ORDER_POINTS[3],
    "on the twist": curve.encode(2),
    "p + 9": curve.encode(curve.P + 9),
}

_EDGE_KEYS = (
    *(bytes([byte]) * 32 for byte in (0x00, 0xFF, 0x55, 0xAA)),
    curve.encode(8),
    curve.encode(2**128 - 1),
    # The clamped scalar that gives a point of prime order back.
    curve.encode(5 * curve.ORDER - 1),
)
_EDGE_SEEDS = (bytes(32), b"\xff" * 32, None)


class Group(NamedTuple):
    name: str
    """Of its point."""
    inputs: Inputs
    """The edge cases come first, and the last run is random."""


def make_groups(plan: Plan, runs: int) -> list[Group]:
    """`runs` runs, rounded up to whole groups. The first and the last points are random."""
    names = ["random", *_EDGE_POINTS]
    keys, seeds = cycle(_EDGE_KEYS), cycle(_EDGE_SEEDS)
    groups = []
    for index in range(-(-runs // GROUP_RUNS)):
        name = names[index] if index < len(names) else "random"
        drawn, _ = plan.inputs(index * GROUP_RUNS, (index + 1) * GROUP_RUNS)
        point = np.frombuffer(_EDGE_POINTS.get(name, drawn.points[0].tobytes()), np.uint8)
        # Noise seeds are random bytes that a run without a trace has no other use for.
        inputs = Inputs(
            drawn.noise_seeds.copy(), np.tile(point, (GROUP_RUNS, 1)), drawn.seeds.copy(), drawn.noise_seeds
        )
        for row in range(EDGE_RUNS):
            inputs.keys[row] = np.frombuffer(next(keys), np.uint8)
            if seed := next(seeds):
                inputs.seeds[row] = np.frombuffer(seed, np.uint8)
        groups.append(Group(name, inputs))
    return groups
