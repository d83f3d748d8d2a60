"""Puts generated tables into a page of the manual."""

from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"


def rewrite(page: str, tables: dict[str, str]) -> None:
    """Replace all that follows the page's prose with these tables, each under its heading."""
    sections = [f"\n## {heading}\n\n{text}" for heading, text in tables.items()]
    prose = (DOCS / page).read_text(encoding="utf-8").partition(f"\n## {next(iter(tables))}\n")[0]
    (DOCS / page).write_text(prose + "".join(sections), encoding="utf-8", newline="\n")
