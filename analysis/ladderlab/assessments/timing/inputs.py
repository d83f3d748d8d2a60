"""The runs of a timing check, in groups that share a point.

The point is public, so the time may depend on it. Only a difference within a group gives a secret away.
"""

from itertools import cycle
from typing import NamedTuple

import numpy as np

from ladderlab.campaign.plan import Plan
from ladderlab.core.operation import SEED_BYTES
from ladderlab.rigs.base import Inputs

GROUP_RUNS = 16
EDGE_RUNS = 4
"""So many runs of each group have edge cases for their key and seed. The others have random ones."""

_EDGE_SEEDS = (bytes(SEED_BYTES), b"\xff" * SEED_BYTES, None)


class PointGroup(NamedTuple):
    name: str
    """The name of the group's point."""
    inputs: Inputs
    """The edge cases come first, and the last run is random."""


def make_groups(plan: Plan, runs: int) -> list[PointGroup]:
    """The inputs of `runs` runs, rounded up to whole groups. The first and the last points are random."""
    operation = plan.operation
    points = operation.edge_cases("public")
    names = ["random", *points]
    keys, seeds = cycle(operation.edge_cases("secret").values()), cycle(_EDGE_SEEDS)
    groups = []
    for index in range(-(-runs // GROUP_RUNS)):
        name = names[index] if index < len(names) else "random"
        rows = index * GROUP_RUNS, (index + 1) * GROUP_RUNS
        drawn, _ = plan.inputs(*rows)
        point = np.frombuffer(points.get(name, drawn.points[0].tobytes()), np.uint8)
        # A run without a trace has no other use for the random bytes of its noise.
        random_keys = operation.any_keys(plan.random("noise", *rows, operation.size("secret")))
        inputs = Inputs(random_keys, np.tile(point, (GROUP_RUNS, 1)), drawn.seeds.copy(), drawn.noise_seeds)
        for row in range(EDGE_RUNS):
            inputs.keys[row] = np.frombuffer(next(keys), np.uint8)
            if seed := next(seeds):
                inputs.seeds[row] = np.frombuffer(seed, np.uint8)
        groups.append(PointGroup(name, inputs))
    return groups
