from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from ladderlab.cli.options import ClusterAddress, OwnCodeOptions, RigOptions, option
from ladderlab.cli.output import Output, printable

if TYPE_CHECKING:
    from ladderlab.report.result import Evaluation

_STYLES = {
    "key recovered": "bold red",
    "leaks": "yellow",
    "nothing found": "cyan",
    "refused": "green",
    "not run": "dim",
}
# Twelve columns do not fit a terminal.
_HALVES = (("Cost", "Tests", "Faults"), ("Attacks",))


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
        option("--target", "NAME", "May be repeated. Default: the attached one, or stm32f4."),
    ] = None,
    variants: Annotated[
        list[str] | None, option("--variant", "NAME|FILE", "May be repeated. Default: all five.")
    ] = None,
    validate: Annotated[bool, option("--validate", None, "Each variant also with validation.")] = False,
    from_folder: Annotated[
        Path | None, option("--from", "DIR", "Use the captures in this folder, or in this earlier report.")
    ] = None,
    folder: Annotated[
        Path | None, option("--out", "DIR", "A new or empty folder. Default: a new one in reports/.")
    ] = None,
    traces: Annotated[int | None, option("--traces", "N", "For each t-test.")] = None,
    seed: Annotated[
        int | None,
        option("--seed", "N", "Makes the run repeatable. Default: drawn, and shown in the report."),
    ] = None,
    cluster: ClusterAddress = None,
) -> None:
    """Run every assessment on every variant, and write one page.

    After an interruption, the same command goes on from the finished cells.
    """
    from ladderlab.api.build import build
    from ladderlab.report.evaluate import evaluate
    from ladderlab.report.rows import BOARDS
    from ladderlab.rigs import attached_target

    firmware = []
    if own.given():
        boards: Sequence[str | None] = (BOARDS if all_targets else targets) or [None]
        if boards == [None] and own.elf is None:
            boards = [attached_target(rig.scope or "auto", rig.serial)]
        firmware = [build(target=board, **own.given()) for board in boards]
    result = evaluate(
        target=targets,
        variant=variants,
        validate=validate,
        firmware=firmware,
        quick=quick,
        all_targets=all_targets,
        from_folder=from_folder,
        out=folder,
        traces=traces,
        seed=seed,
        cluster=cluster,
        progress=out.progress,
        **rig.keywords(),
    )
    out.result(result.to_json())
    _show(out, result)
    for warning in result.warnings:
        out.warn(warning)
    out.say(f"The evidence for each cell is in {result.report}", "bold")


def _show(out: Output, result: "Evaluation") -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    from ladderlab.report.matrix import columns

    for target, rows in result._by_target().items():
        out.say(f"{target}, {result.origin}", "bold")
        for groups in _HALVES:
            shown = [column for column in columns() if column.group in groups]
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
                        (cell.text, _STYLES.get(cell.verdict, "")),
                        (f"\n{cell.detail}" * bool(cell.detail), "dim"),
                    )
                    for cell in found
                ]
                table.add_row(Text(printable(row.label)), *texts)
            out.show(table)
            out.say()
