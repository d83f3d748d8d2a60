"""Simulated cycle counts that `cw bench` does not give."""

from pages import table

import ladderlab
from attacks import TARGETS
from ladderlab.rigs.sim.simulator import Simulator

KEY = bytes(range(32))
GCD = {
    "gcd_divsteps": (
        "divsteps.S",
        "Runs 15 steps on the low words of f and g, and collects them in a matrix",
    ),
    "gcd_transform_exact": (
        "transform.S",
        "Multiplies f and g by that 2 × 2 matrix, and divides them by 2¹⁵",
    ),
    "gcd_transform_mod_p": ("transform.S", "Multiplies the two cofactors by the matrix, modulo p"),
}


def portable_field() -> str:
    images = (ladderlab.build(target=target, variant="base", field="portable") for target in TARGETS)
    rows = [[f"`{it.target.name}`", f"{ladderlab.run(firmware=it, key=KEY).cycles:,}"] for it in images]
    return table(["Target", "Simulated cycles of `base` on X25519"], rows)


def gcd_routines() -> str:
    simulator = Simulator(ladderlab.build(target="stm32f0", variant="base"), "m0+")
    numbers, matrix = simulator.scratch, simulator.scratch + 64
    rows = [
        [f"`{name}`", f"`{source}`", work, simulator.call(name, [numbers, matrix])[1][0]]
        for name, (source, work) in GCD.items()
    ]
    return table(["Routine", "Source", "Work", "Cycles, `m0+`"], rows, 3)
