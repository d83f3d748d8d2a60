"""Fills in the parts of the manual's site that have their source elsewhere."""

import re
from importlib import import_module
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

from ladderlab.report.glossary import WORKS

ROOT = Path(__file__).resolve().parents[2]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    text = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    files.append(File.generated(config, "contributing.md", content=text.replace("](docs/", "](")))
    return files


def _public_names(marker: re.Match[str]) -> str:
    """A directive of mkdocstrings for each name: functions first, and then classes and constants."""
    names = sorted(import_module(marker[1]).__all__, key=lambda name: (name[0].isupper(), name))
    return "\n\n".join(f"::: {marker[1]}.{name}" for name in names)


def _plain_bars(row: re.Match[str]) -> str:
    """GitHub needs a backslash before a bar in a table's code, and Python-Markdown would show it."""
    return re.sub(r"`[^`]*`", lambda code: code[0].replace(r"\|", "|"), row[0])


def on_page_markdown(markdown: str, **_: object) -> str:
    markdown = re.sub(r"<!-- public names of (\S+) -->", _public_names, markdown)
    markdown = markdown.replace("<!-- works -->", "\n".join(f"- {work}" for work in WORKS.values()))
    return re.sub(r"(?m)^\|.*", _plain_bars, markdown)
