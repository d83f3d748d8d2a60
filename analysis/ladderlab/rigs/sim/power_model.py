"""Reads a target's leakage.toml. docs/simulator.md explains the model."""

import math
from typing import NamedTuple

from ladderlab.core.errors import InputError
from ladderlab.firmware.catalog import Target
from ladderlab.firmware.tomlfile import read_toml

_CLASSES = ("alu", "multiply", "load", "store", "branch", "stall")
_BUSES = ("operand", "result", "memory")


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
    path = target.find("leakage.toml")
    tables = read_toml(path)

    def value(table: str, name: str) -> int:
        entry = tables.get(table, {}).get(name)
        if (
            not isinstance(entry, dict)
            or entry.get("source") not in ("measured", "assumed")
            or "value" not in entry
        ):
            raise InputError(
                f'{path}: {table}.{name} must be {{ value = ..., source = "measured" or "assumed" }}'
            )
        return entry["value"]

    decay = value("analogue", "pulse_decay")
    pulse = [round(256 * math.exp(-decay * i / samples_per_cycle)) for i in range(samples_per_cycle)]
    return PowerModel(
        levels=[value("levels", name) for name in _CLASSES],
        buses=[[value("weights", f"{bus}_flips"), value("weights", f"{bus}_ones")] for bus in _BUSES],
        address_flips=value("weights", "address_flips"),
        register_flips=value("weights", "register_flips"),
        tail=[value("analogue", name) for name in ("gain", "tail_1", "tail_2")],
        pulse=pulse if samples_per_cycle > 1 else [],
        sigma=value("analogue", "noise") * noise,
    )
