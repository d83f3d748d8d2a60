"""Makes a student's and a solved notebook from one source in notebooks/.

A source is a Python script whose cells start with `# %%` or `# %% [markdown]`. Students get neither the lines
from BEGIN SOLUTION to END SOLUTION, nor the value of an assignment that ends in `# SOLUTION`.
"""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from ladderlab.firmware.catalog import SOURCE_ROOT

FOLDER = SOURCE_ROOT / "notebooks"

_CELL = re.compile(r"^# %%( \[markdown\])?\n", re.MULTILINE)
_BLOCK = re.compile(
    r"^( *)(# |// |)BEGIN SOLUTION\n(.*?)^ *(?:# |// |)END SOLUTION$\n?", re.MULTILINE | re.DOTALL
)
_VALUE = re.compile(r"^( *\w+ = )(.+?)  # SOLUTION$", re.MULTILINE)
# What stands in for a solution depends on its comment sign: that of Python, of C in a string, or of prose.
_GAPS = {"# ": "...  # Your code here\n", "// ": "// Your code here\n", "": "*Your answer:*\n"}


def sources() -> list[Path]:
    """The notebooks' sources, in the order of the course."""
    return sorted(FOLDER.glob("[0-9]*.py"))


def _version(text: str, solved: bool) -> str:
    text = _BLOCK.sub(lambda found: found[3] if solved else found[1] + _GAPS[found[2]], text)
    text = _VALUE.sub(r"\1\2" if solved else r"\1...  # Your answer here", text)
    if "SOLUTION" in text:
        raise ValueError(f"a SOLUTION marker is unpaired or misplaced in this cell:\n{text}")
    return text.strip("\n")


def notebook(text: str, *, solved: bool) -> dict[str, Any]:
    """The notebook that this source gives, in nbformat 4.5 and without outputs."""
    cells = []
    parts = _CELL.split(text)[1:]
    for index, (is_prose, body) in enumerate(zip(parts[::2], parts[1::2], strict=True)):
        cell: dict[str, Any] = {"cell_type": "markdown" if is_prose else "code", "id": f"cell-{index}"}
        if is_prose:
            body = re.sub(r"^# ?", "", body, flags=re.MULTILINE)
        else:
            cell |= {"execution_count": None, "outputs": []}
        cells.append(cell | {"metadata": {}, "source": _version(body, solved).splitlines(keepends=True)})
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    metadata = {"kernelspec": kernel, "language_info": {"name": "python"}}
    return {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}


def notebook_bytes(source: Path, *, solved: bool) -> bytes:
    made = notebook(source.read_text(encoding="utf-8-sig"), solved=solved)
    return (json.dumps(made, indent=1, ensure_ascii=False) + "\n").encode()
