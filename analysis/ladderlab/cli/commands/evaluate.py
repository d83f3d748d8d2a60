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
    from ladderlab.report.result import Evaluation

# All the columns do not fit a terminal.
_PARTS = (("Cost", "Faults"), ("Tests",), ("Attacks",))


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
    _show(out, result)
    for warning in result.warnings:
        out.warn(warning)
    out.say(f"The evidence for each cell is in {result.report}", "bold")
    if fail_on_leak:
        out.exit_on_leak(result.unwaived_leaks)


def _show(out: Output, result: "Evaluation") -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    from ladderlab.report.matrix import by_target, models_of

    for target, rows in by_target(result.cells).items():
        out.say(f"{target}, {result.subject}, {result.origin}", "bold")
        models = models_of(cell for cell in result.cells if cell.target == target)
        out.fields({"power model": ", ".join(models) or None})
        for groups in _PARTS:
            shown = [column for column in result._columns if column.group in groups]
            if not shown:
                continue
            table = Table(
                "Variant", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
            )
            for column in shown:
                table.add_column(
                    column.title, justify="right" if column.group == "Cost" else "left", overflow="fold"
                )
            for row, cells in rows.items():
                found = [cells[column.name] for column in shown]
                texts = [
                    Text.assemble(
                        (cell.text, OUTCOME_STYLES.get(cell.verdict, "")),
                        (f"\n{cell.short_detail}" if cell.short_detail else "", "dim"),
                        (
                            f"\n{cell.scope}" if cell.verdict in ("nothing found", "inconclusive") else "",
                            "dim",
                        ),
                    )
                    for cell in found
                ]
                table.add_row(Text(printable(row.label)), *texts)
            out.show(table)
            out.say()
