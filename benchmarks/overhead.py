"""Rewrites the tables in docs/overhead*.md with the output of `cw bench --ops --format markdown`."""

from pathlib import Path

import ladderlab
from ladderlab.operations.weierstrass import OPERATIONS

DOCS = Path(__file__).resolve().parents[1] / "docs"


def rewrite(page: str, tables: dict[str, str]) -> None:
    """Replace all that follows the page's prose with these tables, each under its heading."""
    sections = [f"\n## {heading}\n\n{text}" for heading, text in tables.items()]
    prose = (DOCS / page).read_text(encoding="utf-8").partition(f"\n## {next(iter(tables))}\n")[0]
    (DOCS / page).write_text(prose + "".join(sections), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    rewrite("overhead.md", {"Results": ladderlab.bench(ops=True).to_markdown()})
    curves = (operation.name for operation in OPERATIONS)
    tables = {curve: ladderlab.bench(curve=curve, ops=True).to_markdown() for curve in curves}
    rewrite("overhead-weierstrass.md", tables)
