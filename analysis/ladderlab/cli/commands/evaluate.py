import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from ladderlab.cli.options import (
    ClusterAddress,
    CurveName,
    FailOnLeak,
    KeyUse,
    Only,
    OwnCodeOptions,
    RigOptions,
    TestTraces,
    Waivers,
    option,
)
from ladderlab.cli.output import Output, printable
from ladderlab.cli.summary import OUTCOME_STYLES

if TYPE_CHECKING:
    from rich.text import Text

    from ladderlab.report.cell import Cell
    from ladderlab.report.conclusion import Conclusion
    from ladderlab.report.result import Evaluation

_WIDTH = 80
_TITLE_WIDTH = 15
_MOST_ACROSS = 4
"""So many variants fit side by side with "nothing found" on one line."""


def command(
    own: OwnCodeOptions,
    rig: RigOptions,
    out: Output,
    quick: Annotated[
        bool, option("--quick", None, "Only base, rand and rand with validation, and fewer traces.")
    ] = False,
    all_targets: Annotated[bool, option("--all", None, "All four targets.")] = False,
    targets: Annotated[
        list[str] | None,
        option("--target", "NAME|DIR", "May be repeated. Default: the attached one, or stm32f4."),
    ] = None,
    curve: CurveName = None,
    variants: Annotated[
        list[str] | None, option("--variant", "NAME|FILE", "May be repeated. Default: all of ours.")
    ] = None,
    validate: Annotated[bool, option("--validate", None, "Each variant also with validation.")] = False,
    from_folder: Annotated[
        Path | None, option("--from", "DIR", "Use the captures in this folder, or in this earlier report.")
    ] = None,
    folder: Annotated[
        Path | None, option("--out", "DIR", "A new or empty folder. Default: a new one in reports/.")
    ] = None,
    alone: Annotated[bool, option("--alone", None, "Only your own code, with no variant beside it.")] = False,
    only: Only = None,
    key_use: KeyUse = "static",
    waivers: Waivers = None,
    fail_on_leak: FailOnLeak = False,
    traces: TestTraces = None,
    seed: Annotated[
        int | None,
        option("--seed", "N", "Makes the run repeatable. Default: drawn, and shown in the report."),
    ] = None,
    cluster: ClusterAddress = None,
) -> None:
    """Run every assessment on every variant, and write one page.

    After an interruption, the same command goes on from the finished cells.
    """
    from ladderlab.firmware.recipe import Recipe
    from ladderlab.report.evaluate import evaluate

    outside: dict[str, Any] = {"firmware": Recipe(curve=curve, **own.given())} if own.given() else {}
    result = evaluate(
        target=targets,
        curve=curve,
        variant=variants,
        validate=validate,
        quick=quick,
        all_targets=all_targets,
        alone=alone,
        only=only or None,
        key_use=key_use,
        waivers=waivers,
        from_folder=from_folder,
        out=folder,
        traces=traces,
        seed=seed,
        cluster=cluster,
        progress=out.progress,
        **outside,
        **rig.keywords(),
    )
    out.result(result.to_json())
    _show_matrix(out, result)
    for warning in result.warnings:
        out.warn(warning)
    _show_conclusion(out, result.conclusion)
    out.say(f"The report, with each cell's evidence: {result.report}", "bold")
    if fail_on_leak:
        out.exit_on_leak(result.unwaived_leaks)


def _wrapped(text: str, bullet: str = "") -> str:
    indent = " " * len(bullet)
    return textwrap.fill(
        printable(text), _WIDTH, initial_indent=bullet, subsequent_indent=indent, break_on_hyphens=False
    )


def _show_matrix(out: Output, result: "Evaluation") -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    from ladderlab.report.matrix import by_target, models_of, side_by_side

    for target, rows in by_target(result.cells).items():
        models = models_of(cell for cell in result.cells if cell.target == target)
        out.say(_wrapped(f"{target}, {result.subject}, {result.origin}"), "bold")
        if models:
            out.say(_wrapped(f"power model  {', '.join(models)}", "  "))
        for some in side_by_side(list(rows), _MOST_ACROSS):
            table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
            table.add_column(width=_TITLE_WIDTH)
            for row in some:
                width = (_WIDTH - _TITLE_WIDTH) // len(some) - 2
                table.add_column(Text(printable(row.label)), max_width=width, overflow="fold")
            for column in result._columns:
                table.add_row(column.title, *(_cell_text(rows[row][column.name]) for row in some))
            out.show(table)
            out.say()


def _cell_text(cell: "Cell") -> "Text":
    from rich.text import Text

    word = "nothing found" if cell.verdict == "nothing found" else cell.text
    notes = (printable(f"\n{note}") for note in cell.notes)
    return Text.assemble((word, OUTCOME_STYLES.get(cell.verdict, "")), *((note, "dim") for note in notes))


def _show_conclusion(out: Output, conclusion: "Conclusion") -> None:
    for each in conclusion.targets:
        out.say(_wrapped(f"Conclusion for {each.target}"), "bold")
        for text in each.variants:
            out.say(_wrapped(text, "- "))
        out.say()
        for text in each.verdicts:
            out.say(_wrapped(text), "bold")
        out.say()
    out.say(_wrapped(" ".join(conclusion.limits)))
    out.say()
