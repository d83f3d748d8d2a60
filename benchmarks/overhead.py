"""The output of `cw bench --ops --format markdown`, for each curve."""

import ladderlab
from ladderlab.operations.weierstrass import OPERATIONS


def x25519() -> str:
    return ladderlab.bench(ops=True).to_markdown()


def weierstrass() -> str:
    curves = (operation.name for operation in OPERATIONS)
    return "\n".join(f"## {name}\n\n{ladderlab.bench(curve=name, ops=True).to_markdown()}" for name in curves)
