"""Which cells of a CSV file are the samples, and which way the traces run. What is open is asked."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from ladderlab.core.errors import InputError
from ladderlab.core.wording import listed, option
from ladderlab.store.formats.csv_dialect import HEX, counts_up, is_axis
from ladderlab.store.formats.csv_head import Head
from ladderlab.store.formats.csv_roles import (
    CHANNEL,
    MAX_CHANNELS,
    SYNONYMS,
    Role,
    find_roles,
    first_run,
    names_samples,
    names_traces,
    series,
    words,
)
from ladderlab.store.formats.source import NAMES, Reading, ask_layout

SMALLEST_POINT = 20
"""The bytes of the shortest value that may be a point or an output."""
_LONGEST_INTERVAL = 1e-3
SEGMENT_COUNTS = ("segments", "fastframecount", "framecount", "numberofsegments", "segmentcount", "frames")


@dataclass(frozen=True)
class Plan:
    layout: str
    samples: list[int]
    roles: list[Role]
    presumed: bool = False
    """Whether only custom speaks for the layout, so that the samples must not speak against it."""

    def having(self, *roles: Role) -> list[int]:
        """The columns of these roles, but for any that were chosen as samples."""
        samples = set(self.samples)
        return [column for column, role in enumerate(self.roles) if role in roles and column not in samples]


def labels(head: Head, columns: list[int]) -> str:
    shown = [head.label(column) for column in columns[:12]]
    return ", ".join(shown) + (f" and {len(columns) - 12:,} more" if len(columns) > 12 else "")


def _find(head: Head, wanted: str, values: list[int]) -> int | None:
    """The one column of this name, with or without its unit, or else of this number."""
    wanted = wanted.strip().lower()
    loose = [] if re.search("[:,]", wanted) else [lambda name: words(name).replace(" ", "")]
    for spelt in (str.lower, *loose):
        found = [column for column, name in enumerate(head.names) if name and spelt(name) == spelt(wanted)]
        if len(found) == 1:
            return found[0]
    if not re.fullmatch("[0-9]{1,9}", wanted):
        return None
    # The count may also start after the settings that a Tektronix file has on its left.
    places = (int(wanted) - 1, int(wanted) - 1 + len(head.settings_columns))
    return next((place for place in places if place in values), None)


def _choose(head: Head, wanted: str, values: list[int], roles: list[Role]) -> list[int]:
    """The columns that `--column` means: all, one, a list, or a range whose ends may be open."""
    if wanted.strip().lower() == "all":
        return values
    numeric = [column for column, role in enumerate(roles) if role not in (Role.TEXT, Role.EMPTY)]
    chosen: list[int] = []
    for part in [wanted] if _find(head, wanted, numeric) is not None else wanted.split(","):
        ends = [part] if _find(head, part, numeric) is not None else part.split(":", 1)
        places = [
            _find(head, end, numeric) if end.strip() or len(ends) == 1 else default
            for end, default in zip(ends, (0, head.width - 1), strict=False)
        ]
        first, last = places[0], places[-1]
        found = [] if first is None or last is None else [each for each in values if first <= each <= last]
        # What its values alone made an axis may still be the trace.
        found = found or [each for each in numeric if first == each == last and not head.names[each]]
        if not found:
            raise head.unsure(
                f"has no one column {part!r} of samples: give {option('column')} one of "
                f"{labels(head, values)}"
            )
        chosen += found
    return list(dict.fromkeys(chosen))


def _main_series(head: Head, values: list[int]) -> tuple[str | None, list[int]]:
    """The stem of the names that most columns share but for a number, and those columns."""
    stems = sorted(series(head, values).items(), key=lambda item: -len(item[1]))
    for stem, columns in stems[:1]:
        telling = (names_samples(stem) and len(columns) > 2) or names_traces(stem)
        rivals = [other for other, more in stems[1:] if len(more) > 2]
        if not all(head.names[column] for column in values) and not telling:
            return "", values
        most = len(columns) > (1 if telling else len(values) / 2)
        # Many columns named c0 or d0 and so on are more likely columns or data.
        channels = CHANNEL.fullmatch(stem) and (len(stem) > 1 or len(columns) <= 2 * MAX_CHANNELS)
        if most and not rivals and not channels:
            return stem, columns if telling or len(columns) > MAX_CHANNELS else values
    return None, values


def _one_column(head: Head, values: list[int]) -> str:
    return option("column", "N" if head.label(values[0]) != head.names[values[0]] else "NAME")


def _ask_channel(head: Head, values: list[int]) -> InputError:
    return head.unsure(
        f"has several channels ({labels(head, values)}): pick the power trace with "
        f"{_one_column(head, values)}, or take each as a trace with {option('column', 'all')}"
    )


def _layout(head: Head, values: list[int], stem: str | None, roles: list[Role]) -> tuple[str | None, bool]:
    """The one layout that the header and the first rows allow, if any, and whether it is presumed."""
    table, narrow = head.table, len(values) <= MAX_CHANNELS
    times = [column for column, role in enumerate(roles) if role == Role.TIME]
    traces = [[row[column] for row in head.rows] for column, role in enumerate(roles) if role == Role.TRACE]
    long_format = any(len(set(names)) < len(names) for names in traces)
    per_row = (Role.FACT in roles or bool(traces)) and not long_format
    if len(values) == 1:
        return (None if per_row and not times and len(table) > 1 else "columns"), False
    if stem and names_traces(stem) and not per_row:
        return "columns", False
    if stem and names_samples(stem) and len(values) > 2 and not (times and narrow):
        return "rows", False
    if head.stated(*SEGMENT_COUNTS) == len(values):
        return "columns", False
    if stem is None and any(CHANNEL.match(head.names[column]) for column in values):
        return "columns", False
    header = head.dialect.numbers([head.names[column] for column in values])
    timed_header = (is_axis(header) or is_axis(-header)) and not counts_up(header)
    if times:
        run = first_run(table[:, times[0]])
        # Times that are further apart may as well be those at which the traces were taken.
        fine = is_axis(run) and np.ptp(run) < _LONGEST_INTERVAL * len(run)
        are_traces = fine and not per_row and not timed_header
        return ("columns" if narrow or are_traces else None), not narrow
    if stem is None:
        return None, False
    if per_row or timed_header or len(table) == 1:
        return "rows", False
    return (None if narrow and len(table) > len(values) else "rows"), True


def _check_rows(head: Head, plan: Plan, how: Reading) -> None:
    """Asks about a column that stands out at either end of the samples."""
    if how.column is not None or len(head.rows) < 3 or len(plan.samples) < 3:
        return
    block = head.table[:, plan.samples]
    for end, rest, others in (
        (0, block[:, 1:], f"{head.label(plan.samples[1])}:"),
        (-1, block[:, :-1], f":{head.label(plan.samples[-2])}"),
    ):
        own, column = block[:, end], plan.samples[end]
        two_valued = set(own) == {0, 1} and np.median([len(set(each)) for each in rest.T[:50]]) > 3
        counted = not (own % 1).any() and np.ptp(own) > 0 and (rest % 1 != 0).mean() > 0.9
        timed = end == 0 and is_axis(own) and bool((own % 1).any()) and np.ptp(own) < 1e-3 * np.ptp(rest)
        if timed or (len(own) >= 6 and (two_valued or counted)):
            groups = f"{option('groups', head.label(column))} if it gives the groups, " if two_valued else ""
            raise head.unsure(
                f"has a column {head.label(column)} that looks more like a label or a time than a sample: "
                f"say {groups}{option('column', others)} to leave it out, "
                f"or {option('column', 'all')} to keep it"
            )


def _check_meanings(head: Head, plan: Plan, how: Reading) -> None:
    """Asks about hex that may be points, but has no name that says so."""
    known = {name for names in NAMES.values() for name in names} | {"seed", "nonce", "mask"}
    hexes = [
        column
        for column in plan.having(Role.FACT)
        if HEX.fullmatch(cell := head.rows[0][column]) and len(cell) >= 2 * SMALLEST_POINT
    ]
    strange = [column for column in hexes if field_name(head, column).lower() not in known]
    names = {field_name(head, column) for column in hexes}
    complete = all(names & set(NAMES[role]) for role in ("points", "outputs"))
    if strange and not (complete or how.fields or how.column):
        first = head.label(strange[0])
        places = listed(f"column {head.label(each)}" for each in strange[:5])
        raise head.unsure(
            f"does not say what the hex in {places} is: "
            f"name it, as in {option('points', first)} or {option('outputs', first)}, "
            f"or go on without it with {option('column', 'all')}"
        )


def field_name(head: Head, column: int) -> str:
    """The name of a column as a field, which is one of ours if it differs only in spelling."""
    plain = words(head.names[column]).removesuffix(" hex").replace(" ", "_")
    plain = SYNONYMS.get(plain, plain)
    is_ours = any(plain in names for names in NAMES.values())
    return plain if is_ours else head.label(column)


def find_plan(head: Head, how: Reading) -> Plan:
    roles = find_roles(head)
    for column in range(head.width) if how.fields else ():
        if head.label(column) in how.fields:
            roles[column] = Role.FACT
    values = [column for column, role in enumerate(roles) if role == Role.VALUES]
    if not values:
        raise head.unsure("has no column of samples")
    texts = sum(role == Role.TEXT and not name for role, name in zip(roles, head.names, strict=True))
    if texts > len(values) and how.column is None:
        raise head.unsure(
            f"has more text than numbers: say how its cells are parted with {option('separator', 'NAME')}, "
            f"or which columns hold the samples with {option('column', 'A:B')}"
        )
    if how.column is None:
        stem, samples = _main_series(head, values)
    else:
        samples = _choose(head, str(how.column), values, roles)
        stem = _main_series(head, samples)[0] or ""
    if how.layout == "rows" and how.column is not None and len(samples) == 1 < len(values):
        raise InputError(
            f"{option('column')} picks a channel, which {option('layout', 'rows')} does not have"
        )
    layout, presumed = (how.layout, False) if how.layout else _layout(head, samples, stem, roles)
    if how.layout is None and how.column is not None:
        if len(samples) == 1 or (layout is None and len(samples) <= MAX_CHANNELS):
            layout = "columns"
        presumed = presumed and layout == "rows"
    if layout is None and presumed and how.counted and Role.TIME not in roles:
        layout = "rows"
    if layout is None:
        one = f", or pick one column with {_one_column(head, samples)}"
        raise head.unsure(ask_layout() + (one if len(samples) > 1 else ""))
    if layout == "columns" and how.column is None and len(samples) > 1:
        are_traces = (stem and names_traces(stem)) or head.stated(*SEGMENT_COUNTS) == len(samples)
        channels = stem is None and any(CHANNEL.match(head.names[column]) for column in samples)
        unnamed = how.layout and not any(head.names[column] for column in samples)
        few = len(samples) <= MAX_CHANNELS or stem is None
        if not (are_traces or unnamed) and (channels or (few and not how.layout)):
            raise _ask_channel(head, values)
    if layout == "rows" and how.column is None:
        # A gap in a trace is refused, not closed.
        holes = [column for column, role in enumerate(roles) if role in (Role.EMPTY, Role.TEXT)]
        alike = set(series(head, holes).get(stem, ())) if stem else set()
        first, last = min(samples), max(samples)
        samples = samples + [column for column in holes if first < column < last or column in alike]
    plan = Plan(layout, samples, roles, presumed)
    if layout == "rows" and not (stem and names_samples(stem)):
        _check_rows(head, plan, how)
    _check_meanings(head, plan, how)
    return plan
