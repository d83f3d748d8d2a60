"""What `zero-value` gets from each firmware, and at each noise: the tables of docs/attacks-chosen-point.md.

python benchmarks/chosen_points.py [firmware] [noise]
"""

import sys
import time
from typing import Any, cast

import ladderlab
from ladderlab.assessments.chosen_point.result import ZeroValueResult

USUAL: dict[str, Any] = {
    "curve": "p256",
    "target": "stm32f4",
    "variant": "rand",
    "validate": True,
    "seed": 1,
    "jobs": 1,
}
TABLES: dict[str, list[dict[str, Any]]] = {
    "firmware": [
        {},
        {"model": "classic"},
        *({"variant": name} for name in ("base", "indexed", "lean", "hardened")),
        {"variant": "hardened", "frozen_rng": True},
        *({"curve": name} for name in ("p160", "p192")),
        *({"target": name, "quick": True} for name in ("stm32f0", "xmega", "msp430")),
    ],
    "noise": [{"noise": level, "quick": True} for level in (10, 100, 200, 400)],
}


def row(changes: dict[str, Any]) -> str:
    began = time.process_time()
    result = cast(ZeroValueResult, ladderlab.attack("zero-value", **USUAL | changes))
    bits = "" if result.bits_right is None else f"{result.bits_right:.0%} of {result.bits_scored}"
    cells = (changes, result.outcome, bits, f"{result.separation or 0:.3g}", result.queries, result.traces)
    return f"| {' | '.join(map(str, cells))} | {result.clone_traces} | {time.process_time() - began:.0f} |"


if __name__ == "__main__":
    for name in sys.argv[1:] or TABLES:
        print("\n| Change | Outcome | Bits right | Separation | Queries | Traces | Clone's | CPU seconds |")
        print("|---" * 8 + "|")
        for changes in TABLES[name]:
            print(row(changes), flush=True)
