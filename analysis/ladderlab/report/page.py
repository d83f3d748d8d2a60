"""Writes the report as one HTML file that needs nothing else."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from ladderlab import __version__
from ladderlab.report import glossary
from ladderlab.report.cell import Cell, png
from ladderlab.report.chart import cheapest_break
from ladderlab.report.matrix import side_by_side
from ladderlab.report.papers import beside_papers
from ladderlab.report.result import Evaluation
from ladderlab.report.rows import Row, row_names
from ladderlab.report.run_counts import why_runs_differ
from ladderlab.report.scorecard import Scorecard, runs_of
from ladderlab.report.zoom_script import packed_plot, scripts

_MOST_ACROSS = 5
"""So many variants fit side by side on a laptop's screen, and on paper."""
_WORST_FIRST = ("key recovered", "leaks", "inconclusive", "not run", "nothing found", "refused")


def render(result: Evaluation, rows: Sequence[Row]) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": "{:,}".format, "percent": "{:+.1f}%".format, "packed": packed_plot}
    columns, cards = result._columns, result._scorecards
    lines = {column.name: glossary.assessment_line(column) for column in columns}
    row_lines = {row: glossary.row_line(row) for row in rows}
    cited = {line.work for line in (*lines.values(), *row_lines.values())}
    has_zoom = any(zoom for cell in result.cells for zoom in cell.zooms)
    return environment.get_template("page.html").render(
        result=result,
        conclusion=result.conclusion,
        cards=cards,
        tables={target: side_by_side(group, _MOST_ACROSS) for target, group in cards.items()},
        worst_first=sorted((card for group in cards.values() for card in group), key=_harm),
        findings=_findings,
        run_notes={
            target: why_runs_differ(group, from_captures="from" in result.settings)
            for target, group in cards.items()
        },
        names=row_names(rows),
        columns={column.name: column for column in columns},
        groups=[(group, list(members)) for group, members in groupby(columns, lambda it: it.group)],
        lines=lines,
        row_lines=row_lines,
        works={name: work for name, work in glossary.WORKS.items() if name in cited},
        papers=beside_papers(result.cells),
        chart=png(result._chart),
        narrow_chart=png(replace(result._chart, is_narrow=True)),
        cheapest_break=cheapest_break,
        scripts=scripts() if has_zoom else None,
        version=__version__,
        date=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
    )


def _badness(cell: Cell) -> tuple[int, int]:
    return _WORST_FIRST.index(cell.verdict), runs_of(cell) if cell.verdict == "key recovered" else 0


def _findings(card: Scorecard) -> list[Cell]:
    """A row's cells without its costs, worst first."""
    return sorted((card.cells[each.name] for each in card.expected if each.name in card.cells), key=_badness)


def _harm(card: Scorecard) -> list[tuple[int, int]]:
    return list(map(_badness, _findings(card)))
