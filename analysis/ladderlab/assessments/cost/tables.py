"""Lays the overhead table out: for a terminal, as Markdown and as CSV."""

import csv
import io
import itertools
import re
import textwrap
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import NamedTuple

from ladderlab.assessments.cost.published import Published, Record
from ladderlab.assessments.cost.rows import BenchRow, CostTable, OperationRow
from ladderlab.firmware.catalog import boardless_target, built_in_target, target_names
from ladderlab.firmware.variant import plain_steps
from ladderlab.operations.catalog import load_operation

_LEGEND = (
    "Flash, size (text + data + bss) and stack are the bytes of the function alone. RNG is the random "
    "generator's share."
)
_STEP_LEGEND = (
    " Mul/step is the overhead less that share, in field multiplications for each of {steps} steps."
)
_CONDITIONS = {"simulated": "simulated, {timing} timing", "measured": "measured"}
_WIDTH = 79
_NESTED = {"published": Published, "record": Record}
"""The fields of a row that hold several figures, each of which has a column in the CSV."""


class Table(NamedTuple):
    title: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    numbers: range
    """The columns to align right."""


def _tables(result: CostTable) -> list[Table]:
    """The tables that have rows."""
    every = (
        *(
            make(result.rows, result.origin)
            for make in (_costs, _overheads, _untriggered, _papers, _waits, _chips)
        ),
        _routines(result.operations),
    )
    return [table for table in every if table.rows]


def _footer(result: CostTable) -> str:
    legend = _LEGEND
    if all(row.curve for row in result.rows):
        legend += _STEP_LEGEND.format(steps=plain_steps(result.operation))
    rates = {round(1000 * row.cycles / row.milliseconds): row.timing for row in result.rows}
    others = (
        f", and at {hz / 1e6:g} MHz under {name}" for hz, name in rates.items() if hz != result.clock_hz
    )
    clocks = f"Milliseconds are at {result.clock_hz / 1e6:.2f} MHz{''.join(others)}."
    return textwrap.fill(f"{clocks} {legend} {result.note}", _WIDTH)


def _count(value: int | None) -> str:
    return "-" if value is None else f"{value:,}"


def options(row: BenchRow | OperationRow) -> list[str]:
    """The row's field arithmetic and timing, but for those that are the defaults of one of our targets."""
    defaults = [""]
    if row.target in target_names() or boardless_target(row.target):
        target = built_in_target(row.target)
        defaults += [target.field_name(None, load_operation(row.curve)), target.timings_for(row.field)[0]]
    return [option for option in (row.field, row.timing) if option not in defaults]


def _where(row: BenchRow | OperationRow) -> str:
    return " ".join([row.target, *options(row)])


def _overhead(figures: BenchRow | Published) -> tuple[str, ...]:
    if figures.overhead_cycles is None:
        return ("-",) * 3
    return (
        f"{figures.overhead_percent:+.1f}%",
        f"{figures.overhead_cycles:+,}",
        f"{figures.overhead_multiplications:+z.2f}",
    )


def _less_generator(row: BenchRow) -> BenchRow:
    """The row as the papers would have it: they include no generator."""
    less = replace(
        row,
        variant=f"{row.variant}, less RNG" if not row.field else row.variant,
        cycles=row.cycles - row.generator_cycles,
        milliseconds=row.milliseconds * (1 - row.generator_cycles / row.cycles),
        flash=row.flash and row.flash - (row.generator_size or 0) + (row.generator_ram or 0),
        size=row.size and row.size - (row.generator_size or 0),
    )
    if row.overhead_cycles is None:
        return less
    extra = row.overhead_cycles - row.generator_cycles
    return replace(
        less, overhead_cycles=extra, overhead_percent=100 * extra / (row.cycles - row.overhead_cycles)
    )


def _costs(rows: tuple[BenchRow, ...], origin: str) -> Table:
    """Only outside code has no field arithmetic of ours. Its generator is ours, so a row leaves that out."""
    header = ("Target", "Variant", "Cycles", "ms", "Flash", "Stack", "Overhead", "Published")
    cells = [
        (
            _where(row),
            row.label,
            _count(row.cycles),
            f"{row.milliseconds:,.1f}",
            *map(_count, (row.flash, row.stack)),
            "" if row.is_base or row.overhead_cycles is None else _overhead(row)[0],
            _count(theirs.cycles) if (theirs := row.published or row.record) else "",
        )
        for whole in rows
        for row in ([whole] if whole.field or not whole.generator_cycles else [whole, _less_generator(whole)])
    ]
    toolchains = "".join(f"; {row.core}, {row.compiler}" for row in rows if not row.field)
    toolchains += "".join(f"; {row.borrowed}" for row in rows if row.borrowed)
    return Table(
        f"One {rows[0].subject if rows else None} ({origin}{toolchains})",
        header,
        cells,
        range(2, 8),
    )


def _overheads(rows: tuple[BenchRow, ...], origin: str) -> Table:
    header = ("Target", "Variant", "Overhead", "In cycles", "Mul/step", "RNG cycles", "RNG size")
    cells = []
    for row in rows:
        if not row.is_base and not row.borrowed:
            shares = (_count(row.generator_cycles), _count(row.generator_size))
            cells.append((_where(row), row.label, *_overhead(row), *shares))
        if row.published and row.published.overhead_cycles is not None:
            cells.append((_where(row), f"{row.label}, less RNG", *_overhead(_less_generator(row)), "-", "-"))
            cells.append((_where(row), f"{row.label}, published", *_overhead(row.published), "-", "-"))
    return Table(f"Overhead over base ({origin}, unless published)", header, cells, range(2, 7))


def _untriggered(rows: tuple[BenchRow, ...], origin: str) -> Table:
    header = ("Target", "Variant", "Loading a key", "Joining a result")
    cells: list[tuple[str, ...]] = [
        (_where(row), row.label, _count(row.load_cycles), _count(row.join_cycles))
        for row in rows
        if row.load_cycles
    ]
    return Table("Further cycles, outside the trigger (simulated)", header, cells, range(2, 4))


def _papers(rows: tuple[BenchRow, ...], origin: str) -> Table:
    header = ("Target", "Variant", "Whose", "Cycles", "Size", "Stack", "Conditions")
    cells: list[tuple[str, ...]] = []
    for row in rows:
        if row.estimated_microjoules:
            continue
        if row.published or row.record:
            alike = _less_generator(row)
            ours = map(_count, (alike.cycles, alike.size, alike.stack))
            conditions = _CONDITIONS[origin].format(timing=row.timing)
            conditions += ", less the RNG" if row.generator_cycles else ""
            cells.append((_where(row), row.label, "ladderlab", *ours, conditions))
        if theirs := row.published:
            figures = map(_count, (theirs.cycles, theirs.size, theirs.stack))
            cells.append((_where(row), row.label, theirs.source, *figures, f"measured, {theirs.conditions}"))
        if best := row.record:
            cells.append(
                (_where(row), row.label, best.source, _count(best.cycles), "-", "-", best.conditions)
            )
    return Table("Beside the papers", header, cells, range(3, 6))


def _waits(rows: tuple[BenchRow, ...], origin: str) -> Table:
    header = ("Target", "Variant", "Ours", "Published")
    cells: list[tuple[str, ...]] = [
        (_where(row), row.label, f"{row.wait_percent:+.1f}%", f"{theirs:+.1f}%" if theirs else "-")
        for row in rows
        if row.wait_percent is not None
        for theirs in [row.published and row.published.wait_percent]
    ]
    return Table("Extra cycles from wait states (simulated, unless published)", header, cells, range(2, 4))


def _chips(rows: tuple[BenchRow, ...], origin: str) -> Table:
    """Ours lack the generator, since the paper counts none. Its row follows those that are like it."""
    header = ("Target", "Whose", "Cycles", "Flash", "RAM", "Stack", "Energy, \u00b5J", "Area, GE")
    cells: list[tuple[str, ...]] = []
    compared = (row for row in rows if row.published and row.estimated_microjoules)
    for where, group in itertools.groupby(compared, _where):
        alike = list(group)
        for row in alike:
            cycles, shed = row.cycles - row.generator_cycles, row.generator_ram or 0
            flash = row.flash and row.flash - ((row.generator_size or 0) - shed)
            ram = None if row.ram is None else row.ram - shed + row.stack
            energy = (row.estimated_microjoules or 0) * cycles / row.cycles
            cells.append(
                (where, row.label, *map(_count, (cycles, flash, ram, row.stack)), f"~{energy:,.0f}", "-")
            )
        if theirs := alike[0].published:
            figures = (
                theirs.cycles,
                theirs.size,
                theirs.stack,
                None,
                theirs.energy_microjoules,
                theirs.area_gates,
            )
            cells.append((where, theirs.source, *map(_count, figures)))
    title = "Beside Table 4 (ours less the RNG; RAM includes the stack; ~ is an estimate)"
    return Table(title, header, cells, range(2, 8))


def _routines(rows: tuple[OperationRow, ...]) -> Table:
    names = list(dict.fromkeys(row.operation for row in rows))
    lines: dict[tuple[str, str], dict[str, int]] = {}
    for row in rows:
        where = _where(row)
        lines.setdefault((where, "ladderlab"), {})[row.operation] = row.cycles
        if row.published_cycles is not None:
            lines.setdefault((where, "published"), {})[row.operation] = row.published_cycles
    cells = [(*key, *(_count(line.get(name)) for name in names)) for key, line in lines.items()]
    header = ("Target", "Whose", *(name.partition("_")[2] for name in names))
    return Table("Cycles of each field operation", header, cells, range(2, len(header)))


def as_text(result: CostTable) -> Iterator[tuple[str, bool]]:
    """Lines for a terminal of 80 columns, each with whether it is a heading.

    The target becomes a line above its rows, and any text after the numbers a line below.
    """
    for table in _tables(result):
        widths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
        yield table.title, True
        yield _aligned(table, table.header, widths), True
        for target, rows in itertools.groupby(table.rows, lambda row: row[0]):
            yield target, True
            for row in rows:
                yield _aligned(table, row, widths), False
                yield from ((f"     {text}", False) for text in row[table.numbers.stop :])
        yield "", False
    yield _footer(result), False


def _aligned(table: Table, row: tuple[str, ...], widths: list[int]) -> str:
    cells = (
        row[column].rjust(widths[column]) if column in table.numbers else row[column].ljust(widths[column])
        for column in range(1, table.numbers.stop)
    )
    return "  ".join(["", *cells]).rstrip()[1:]


def as_markdown(result: CostTable) -> str:
    blocks = []
    for table in _tables(result):
        rule = ["---:" if column in table.numbers else "---" for column in range(len(table.header))]
        body = ([re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", cell) for cell in row] for row in table.rows)
        lines = (f"| {' | '.join(cells)} |" for cells in (table.header, rule, *body))
        blocks += [f"### {table.title}", "\n".join(lines)]
    return "\n\n".join([*blocks, _footer(result)]) + "\n"


def as_csv(result: CostTable) -> str:
    """The columns are the JSON's fields. `operation` is the curve for a whole run."""
    columns = [
        "operation",
        *(field.name for field in fields(BenchRow) if field.name not in _NESTED),
        "origin",
        *(f"{name}_{field.name}" for name, kind in _NESTED.items() for field in fields(kind)),
    ]
    records = []
    for row in result.rows:
        record = row.to_json()
        theirs = {f"{name}_{key}": it for name in _NESTED for key, it in (record.pop(name) or {}).items()}
        records.append({"operation": row.curve or row.variant, **record, **theirs})
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    for record in (*records, *(row.to_json() for row in result.operations)):
        rounded = {name: round(value, 3) for name, value in record.items() if isinstance(value, float)}
        origin = result.origin if "variant" in record else "simulated"
        writer.writerow({**record, **rounded, "origin": origin})
    return text.getvalue()
