"""Rewrites the tables in docs/overhead.md with the output of `cw bench --ops --format markdown`."""

from pathlib import Path

import ladderlab

PAGE = Path(__file__).resolve().parents[1] / "docs" / "overhead.md"
HEADING = "\n## Results\n\n"

if __name__ == "__main__":
    prose = PAGE.read_text(encoding="utf-8").partition(HEADING)[0]
    PAGE.write_text(prose + HEADING + ladderlab.bench(ops=True).to_markdown(), encoding="utf-8", newline="\n")
