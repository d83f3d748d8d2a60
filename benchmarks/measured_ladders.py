"""`horizontal` on NewAE's traces of micro-ecc's P-256 ladder, without labels or the length of a step."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from measured_sets import data_folder, find_file
from numpy.typing import NDArray
from pages import table

import ladderlab
from ladderlab.assessments.key_recovery.result import AttackResult

STEPS = 255


def _attack(traces: NDArray[Any]) -> AttackResult:
    with TemporaryDirectory() as folder:
        capture = ladderlab.import_traces(traces.astype(np.int16), out=Path(folder) / "capture")
        return ladderlab.attack("horizontal", capture)


def _bits_right(traces: NDArray[Any], bits: NDArray[Any]) -> int:
    """Of all steps but the first, in the better of the two polarities."""
    guessed = np.array([bit == "1" for bit in _attack(traces).swap_bits])
    same = int(np.sum(guessed[1:] == (bits[1:STEPS] > 0)))
    return max(same, STEPS - 1 - same)


def horizontal() -> str:
    short, long, drifting = (
        dict(np.load(find_file(data_folder(), f"{name}.npz")))
        for name in ("ladder_random_key", "f3_p256_ladder_7", "ladder_drift")
    )
    bits = np.unpackbits(short["k_regularized"][0])
    tens = [_bits_right(traces, bits) for traces in np.split(short["traces"], 6)]
    is_warned = any("drift" in warning for warning in _attack(drifting["traces"]).warnings)
    rows: list[list[object]] = [
        ["60 traces, with 13 samples a step", _bits_right(short["traces"], bits)],
        ["10 of those traces, in six disjoint sets", f"{min(tens)} to {max(tens)}"],
        [
            "One trace of 6 million samples, whose steps of about 21,600 differ by 3%",
            _bits_right(long["traces"], long["ladder_bits"]),
        ],
        ["30 traces with drift, of a key of long runs", "It warns of drift" if is_warned else "No warning"],
    ]
    return table(["Traces", f"Bits right, of {STEPS - 1}"], rows)
