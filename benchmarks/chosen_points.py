"""What `zero-value` gets from each firmware and at each noise, and how much `twist` can learn."""

from typing import Any, cast

from pages import table

import ladderlab
from ladderlab.assessments.chosen_point.result import TwistResult, ZeroValueResult
from ladderlab.operations.weierstrass import OPERATIONS

USUAL: dict[str, Any] = {"curve": "p256", "target": "stm32f4", "variant": "rand", "validate": True, "seed": 1}
CHANGES: list[dict[str, Any]] = [
    {},
    {"model": "classic"},
    *({"variant": name} for name in ("base", "indexed", "lean", "hardened")),
    {"variant": "hardened", "frozen_rng": True},
    *({"curve": name} for name in ("p160", "p192")),
    *({"target": name, "quick": True} for name in ("stm32f0", "xmega", "msp430")),
    *({"noise": level, "quick": True} for level in (10, 100, 200, 400)),
]


def _flags(changes: dict[str, Any]) -> str:
    words = (f"--{name.replace('_', '-')} {value}".removesuffix(" True") for name, value in changes.items())
    return f"`{' '.join(words)}`" if changes else "None"


def zero_value() -> str:
    def row(changes: dict[str, Any]) -> list[object]:
        result = cast(ZeroValueResult, ladderlab.attack("zero-value", **USUAL | changes))
        bits, scored = result.bits_right, result.bits_scored
        return [
            _flags(changes),
            result.outcome,
            "" if bits is None else f"{round(bits * scored)} of {scored}",
            f"{result.separation or 0:.1f}",
            f"{result.queries:,}",
            f"{result.traces:,}",
        ]

    return table(["Change", "Outcome", "Bits right", "Separation", "Queries", "Traces"], map(row, CHANGES), 2)


def twist() -> str:
    def row(curve: str) -> list[str]:
        result = cast(TwistResult, ladderlab.attack("twist", curve=curve, variant="rand", seed=1))
        return [curve, result.outcome, f"{result.modulus:,}", f"{result.bits_learnt:.1f}"]

    rows = [row(operation.name) for operation in OPERATIONS]
    return table(["Curve", "Outcome", "The product of the factors", "Bits from one query"], rows, 2)
