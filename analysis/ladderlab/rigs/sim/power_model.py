"""A target's power model, as the engine takes it. docs/simulator.md explains the model."""

import math
from typing import NamedTuple

from ladderlab.firmware.target import Target


class PowerModel(NamedTuple):
    """Everything between the chip's state and a sample, as the engine takes it."""

    levels: list[int]
    buses: list[list[int]]
    address_flips: int
    register_flips: int
    tail: list[int]
    pulse: list[int]
    sigma: float
    jitter: float = 0.0
    jitter_period: int = 1


def load_power_model(target: Target, noise: float = 1.0, samples_per_cycle: int = 1) -> PowerModel:
    """The target's model, with `noise` times its own noise."""
    weights, analogue = target.leakage.weights, target.leakage.analogue
    decay = analogue.pulse_decay.value
    pulse = [round(256 * math.exp(-decay * i / samples_per_cycle)) for i in range(samples_per_cycle)]
    return PowerModel(
        levels=[level.value for _, level in target.leakage.levels],
        buses=[
            [weights.operand_flips.value, weights.operand_ones.value],
            [weights.result_flips.value, weights.result_ones.value],
            [weights.memory_flips.value, weights.memory_ones.value],
        ],
        address_flips=weights.address_flips.value,
        register_flips=weights.register_flips.value,
        tail=analogue.taps,
        pulse=pulse if samples_per_cycle > 1 else [],
        sigma=analogue.noise.value * noise,
    )
