"""Reads the three sets of STM32F3 traces and their bus values, which docs/fitted-model.md describes."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import InputError
from ladderlab.rigs.sim.fitting import LeakageFit, fit_counts
from ladderlab.rigs.sim.fitting.inputs import set_bits

FILES = {"AES 2020": "f3_aes_2020.npz", "AES 2019": "f3_aes_2019.npz", "P-256": "f3_p256_modmul.npz"}

_BUSES = {
    "opA": "operand_a",
    "opB": "operand_b",
    "portA": "port_a",
    "portB": "port_b",
    "mulA": "multiplier_a",
    "mulB": "multiplier_b",
    "result": "result_low",
    "high": "result_high",
    "reg": "register",
    "reg2": "register",
    "addr": "address",
    "mem": "memory",
    "load": "load",
    "store": "store",
    "ramword": "ram_word",
    "cell": "cell",
}
"""The simulator's name for each bus of the files. It does not drive their other buses."""


def data_folder() -> Path:
    if not (folder := os.environ.get("LADDERLAB_TEST_DATA")):
        raise InputError("set LADDERLAB_TEST_DATA to the folder of measured traces: see docs/install.md")
    return Path(folder)


def find_file(folder: Path, name: str) -> Path:
    for place in (folder, folder / "measured"):
        if (place / name).is_file():
            return place / name
    raise InputError(f"{name} is neither in {folder} nor in its folder measured")


def fit_set(folder: Path, name: str, *, first_half: bool = False) -> LeakageFit:
    """The set's own best model, in the simulator's terms and on the alignment that its file holds."""
    with np.load(find_file(folder, FILES[name])) as arrays:
        samples = arrays["samples"]
        runs = slice(len(samples) // 2 if first_half else None)
        counts: dict[str, NDArray[Any]] = {}
        for bus, ours in _BUSES.items():
            for kind in ("ones", "flips"):
                if (key := f"bus_{bus}_{kind}") in arrays:
                    counts[f"{ours}_{kind}"] = counts.get(f"{ours}_{kind}", 0) + set_bits(
                        key, arrays[key][runs]
                    )
        first = int(arrays["first_scored_cycle"])
        return fit_counts(
            samples[runs], counts, arrays["slot_cycle"], first_scored_cycle=first, realign=False
        )
