"""Writes the report as one HTML file that needs nothing else."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.resources import files
from itertools import groupby

from jinja2 import Environment, StrictUndefined

from ladderlab import __version__
from ladderlab.report.cell import png
from ladderlab.report.matrix import by_target
from ladderlab.report.papers import beside_papers
from ladderlab.report.result import Evaluation
from ladderlab.report.rows import Row, row_names


def render(result: Evaluation, rows: Sequence[Row]) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["number"] = "{:,}".format
    environment.filters["percent"] = "{:+.1f}%".format
    template, style = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("page.html", "page.css")
    )
    columns = result._columns
    return environment.from_string(template).render(
        result=result,
        table=by_target(result.cells),
        firmwares={row: row.firmware for row in rows},
        names=row_names(rows),
        columns=columns,
        groups=[
            (group, len(list(members))) for group, members in groupby(column.group for column in columns)
        ],
        papers=beside_papers(result.cells),
        chart=png(result),
        style=style,
        version=__version__,
        date=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
    )
