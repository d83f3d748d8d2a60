"""Rewrites the tables in docs/overhead*.md with the output of `cw bench --ops --format markdown`."""

from pages import rewrite

import ladderlab
from ladderlab.operations.weierstrass import OPERATIONS

if __name__ == "__main__":
    rewrite("overhead.md", {"Results": ladderlab.bench(ops=True).to_markdown()})
    curves = (operation.name for operation in OPERATIONS)
    tables = {curve: ladderlab.bench(curve=curve, ops=True).to_markdown() for curve in curves}
    rewrite("overhead-weierstrass.md", tables)
