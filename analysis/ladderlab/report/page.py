"""Writes the report as one HTML file that needs nothing else."""

from datetime import UTC, datetime
from importlib.resources import files
from itertools import groupby

from jinja2 import Environment, StrictUndefined

from ladderlab import __version__
from ladderlab.api.bench import bench
from ladderlab.report.cells import png
from ladderlab.report.matrix import columns, row_names
from ladderlab.report.result import Evaluation

_PAPER_BUILDS = (("base", "mul-only"), ("base", "fast"), ("rand", "fast"))


def render(result: Evaluation) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["number"] = "{:,}".format
    environment.filters["percent"] = "{:+.1f}%".format
    template, style = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("page.html", "page.css")
    )
    table = result._by_target()
    return environment.from_string(template).render(
        result=result,
        table=table,
        names=row_names(result._rows),
        columns=columns(),
        groups=[
            (group, len(list(members))) for group, members in groupby(column.group for column in columns())
        ],
        beside_paper=[
            bench(target="stm32f4", variant=name, field=field, validate=False).rows[0]
            for name, field in _PAPER_BUILDS
        ],
        chart=png(result),
        style=style,
        version=__version__,
        date=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
    )
