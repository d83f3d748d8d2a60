"""The generated parts of the manual.

Each stands between two equal comments, such as `<!-- faults.random -->`. The comment names the function that
makes it: here `random` in benchmarks/faults.py.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
_MARKED = re.compile(r"(?ms)^<!-- (\w+\.\w+) -->\n(.*?)^<!-- \1 -->$")


class Part(NamedTuple):
    page: Path
    name: str
    text: str

    def rewrite(self, text: str) -> None:
        mark = f"<!-- {self.name} -->"
        before, _, after = self.page.read_text(encoding="utf-8").split(mark)
        page = f"{before}{mark}\n\n{text.strip()}\n\n{mark}{after}"
        self.page.write_text(page, encoding="utf-8", newline="\n")


def parts() -> list[Part]:
    return [
        Part(page, name, text.strip())
        for page in (ROOT / "README.md", *sorted(DOCS.glob("*.md")))
        for name, text in _MARKED.findall(page.read_text(encoding="utf-8"))
    ]


def table(header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> str:
    """A table in Markdown. The columns after the first `text_columns` hold numbers."""
    rule = ["---"] * text_columns + ["--:"] * (len(header) - text_columns)
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in (header, rule, *rows))


def quoted(names: Iterable[str]) -> list[str]:
    return [f"`{name}`" for name in names]
