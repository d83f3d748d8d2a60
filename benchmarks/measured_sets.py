"""Reads the three sets of STM32F3 traces and their bus values, which docs/fitted-model.md describes."""

from pathlib import Path

import numpy as np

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


def fit_set(folder: Path, name: str, *, first_half: bool = False) -> LeakageFit:
    """The set's own best model, in the simulator's terms and on the alignment that its file holds."""
    paths = [path for place in (folder, folder / "measured") if (path := place / FILES[name]).is_file()]
    if not paths:
        raise InputError(f"{FILES[name]} is neither in {folder} nor in its folder measured")
    with np.load(paths[0]) as arrays:
        samples = arrays["samples"]
        runs = slice(len(samples) // 2 if first_half else None)
        counts: dict[str, np.ndarray] = {}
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
