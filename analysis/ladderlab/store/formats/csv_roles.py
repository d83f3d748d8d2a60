"""What each column of a CSV file holds, by its name and by its first values."""

from __future__ import annotations

import re
from collections import defaultdict
from enum import Enum, auto

import numpy as np

from ladderlab.core.arrays import Doubles
from ladderlab.store.formats.csv_dialect import DATE, HEX, MISSING, counts_up, is_axis
from ladderlab.store.formats.csv_head import Head
from ladderlab.store.formats.source import NAMES


class Role(Enum):
    VALUES = auto()
    """Numbers that nothing marks as anything but samples."""
    TIME = auto()
    """A sample's time or number within its trace."""
    ROW = auto()
    """A row's number or date, which suits a trace as well as a sample."""
    TRACE = auto()
    """The number or name of a trace."""
    FACT = auto()
    """Something that is known of a trace, such as its group or its point."""
    TEXT = auto()
    EMPTY = auto()


CHANNEL = re.compile(
    r"(ch|chan|channel|kanal|canal|c|d|ai|math|ref|trig|trigger)[ _]?([0-9]{1,2}|[a-h])?( ?m?v)?\b",
    re.IGNORECASE,
)
CHANNEL_COLUMNS = ("channel", "ch", "chan")
"""The names of a column that says which channel each row belongs to."""
MAX_CHANNELS = 8
SYNONYMS = {"pt": "plaintext", "ct": "ciphertext", "result": "output", "shared_secret": "output"}

_SECONDS = r"[pnuμm]?s|(nano|micro|milli)?sec(ond)?s?|micros|millis|nanos"
_NUMBERED = "( ?(id|idx|index|no|nr|num|number))"
_TRACES = (
    "trace|wave|waveform|wfm|seg|segment|frame|run|shot|capture|acq|acquisition|record|sweep|measurement"
)
_FACTS = "|".join(name.replace("_", " ?") for names in NAMES.values() for name in names if name != "u")
# The first pattern that matches a whole name gives its role.
_ROLES = {
    r"(.* )?(time ?stamp|date|date ?time|epoch|unix ?time|trig ?time|zeitstempel|datum)( .*)?|ts": Role.ROW,
    r"(.* )?(time|zeit|temps|tiempo|tempo|elapsed)( .*)?|x axis": Role.TIME,
    rf"(time|t |in )({_SECONDS})": Role.TIME,
    rf"(sample|point){_NUMBERED}|sequence|cycles?|ticks?|micros|millis|nanos|seconds?": Role.TIME,
    rf"({_TRACES}){_NUMBERED}": Role.TRACE,
    rf"index|idx|id|no|nr|num|number|row{_NUMBERED}?|unnamed 0( 1)?|level 0|counter": Role.ROW,
    r"(.* )?(labels?|class|groups?|set|fixed|random|seed|nonce|mask|target)( id)?": Role.FACT,
}
# These names are given to samples too, so their values must bear them out.
_WEAK_ROLES = {
    rf"[tx]|{_SECONDS}|samples?|points?|pos|position|offset": Role.TIME,
    rf"{_TRACES}|variable|file|filename|name": Role.TRACE,
    "[nik]|count": Role.ROW,
}
_BYTE_COLUMN = re.compile(rf"({_FACTS}|pt|ct|k|in|out|mask|masks)( byte)?")
# A column of cells such as (0.5) or 12 mV is no remark, to be passed over: it is refused.
_SPOILT_NUMBER = re.compile(r"\(?[-+]?[0-9][-+0-9.,eE ]*(\)|[nuμm]?[VAW])?")
# Whole numbers this large are dates, in seconds or less since 1970.
_EPOCH = 1e9
_SURE_ROWS = 8


def words(name: str) -> str:
    """A name in lower case, without its unit and its punctuation."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[(\[].*", " ", name)
    return " ".join(re.findall(r"[^\W_]+", name.lower()))


def series(head: Head, columns: list[int]) -> dict[str, list[int]]:
    """The columns by what their names share but for a number, such as "s" for s0 and s1, in its order."""
    found = defaultdict(list)
    for column in columns:
        name = head.names[column]
        if not name or re.fullmatch(rf"[-+]?[0-9.,]+(e[-+]?[0-9]+)? ?({_SECONDS})?", name, re.IGNORECASE):
            found[""].append((0, column))
        elif match := re.fullmatch(r"(\D*?)[ _.#\[(-]*([0-9]{1,12})[\])]?( ?[(\[].*|\.\w+)?", name):
            found[words(match[1])].append((int(match[2]), column))
    return {stem: [column for _, column in sorted(members)] for stem, members in found.items()}


def names_traces(stem: str) -> bool:
    return re.fullmatch(rf"(.* )?({_TRACES})s?", stem) is not None


def names_samples(stem: str) -> bool:
    return re.fullmatch("(.* )?(s|samples?|samp|smp|poi|point|time|feature)", stem) is not None


def byte_columns(head: Head) -> dict[str, list[int]]:
    """The columns that are the bytes of one value, such as key0 to key31."""
    found = {}
    stems = series(head, list(range(head.width)))
    for stem, columns in stems.items():
        values = head.table[:, columns]
        # Alone in a file, point0, point1 and so on are samples.
        alone = len(stems) == 1 and names_samples(stem)
        if (
            _BYTE_COLUMN.fullmatch(stem)
            and len(columns) > 1
            and not alone
            and np.isin(values, range(256)).all()
        ):
            name = stem.removesuffix(" byte").replace(" ", "_")
            found[SYNONYMS.get(name, name)] = columns
    return found


def first_run(values: Doubles) -> Doubles:
    """The values up to where they first fall or leap, as times do from one segment to the next."""
    steps = np.diff(values)
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else 0
    ends = np.flatnonzero(~(steps >= 0) | (steps > 20 * usual))
    return values[: ends[0] + 1] if len(ends) else values


def _is_orderly(values: Doubles) -> bool:
    """Whether these count something: they never fall, or mostly move by one and the same step."""
    steps = np.diff(values)
    usual = np.isclose(steps, np.median(steps), rtol=0.2, atol=0) if len(steps) else steps
    return bool((steps >= 0).all() or usual.mean() > 0.6)


def _by_name(head: Head, column: int) -> tuple[Role | None, bool]:
    """The role that a column's name or unit gives it, and whether samples may have that name too."""
    name = words(head.names[column])
    for patterns in (_ROLES, _WEAK_ROLES):
        for pattern, role in patterns.items():
            if re.fullmatch(pattern, name):
                return role, patterns is _WEAK_ROLES
    unit = head.units[column] or "".join(re.findall(r"[(\[](.*)[)\]]", head.names[column]))
    if re.fullmatch(rf"{_SECONDS}|sequence", unit.strip("()[] ").lower()):
        return Role.TIME, False
    return (Role.FACT if re.fullmatch(f"({_FACTS})( hex)?", name) else None), True


def _by_cells(cells: list[str], values: Doubles) -> Role:
    filled = [cell for cell in cells if not MISSING.fullmatch(cell)]
    if not any(cells):
        return Role.EMPTY
    for pattern, role in ((HEX, Role.FACT), (DATE, Role.ROW)):
        if sum(bool(pattern.fullmatch(cell)) for cell in filled) > len(filled) / 2:
            return role
    if filled and {cell.lower() for cell in filled} <= {"fixed", "random", "true", "false"}:
        return Role.FACT
    numbers = sum(bool(_SPOILT_NUMBER.fullmatch(cell)) for cell in filled)
    return Role.TEXT if max(numbers, (~np.isnan(values)).sum()) < len(filled) / 2 else Role.VALUES


def _by_values(values: Doubles, narrow: bool) -> Role:
    """The role of a column whose name says nothing."""
    run = first_run(values)
    if counts_up(values) and len(values) >= 3:
        return Role.ROW
    if values.min() > _EPOCH and len(values) >= 3 and (np.diff(values) >= 0).all():
        return Role.ROW
    repeats = len(values) >= 2 * len(run) and np.array_equal(values[len(run) : 2 * len(run)], run)
    whole = len(run) == len(values)
    if is_axis(run) and (
        repeats or (whole and (narrow or len(run) >= _SURE_ROWS)) or len(run) >= 2 * _SURE_ROWS
    ):
        return Role.TIME
    rising = len(values) >= 2 * _SURE_ROWS and (np.diff(values) > 0).all()
    return Role.TIME if rising else Role.VALUES


def find_roles(head: Head) -> list[Role]:
    table, roles = head.table, [Role.VALUES] * head.width
    worded = np.isnan(table).any(axis=0) | [len(cell) >= 24 for cell in head.rows[0]]
    for column in np.flatnonzero(worded).tolist():
        roles[column] = _by_cells([row[column] for row in head.rows], table[:, column])
    for columns in byte_columns(head).values():
        for column in columns:
            roles[column] = Role.FACT
    stems = series(head, list(range(head.width)))
    numbered = {column for stem, columns in stems.items() if len(columns) > 2 for column in columns}
    weak = []
    for column in range(head.width):
        if roles[column] not in (Role.VALUES, Role.TEXT) or (column in numbered and not head.units[column]):
            continue
        role, doubtful = _by_name(head, column)
        if words(head.names[column]) in CHANNEL_COLUMNS and len({row[column] for row in head.rows}) <= min(
            MAX_CHANNELS, len(table) / 3
        ):
            roles[column] = Role.TRACE
            weak.append(column)
        elif roles[column] == Role.TEXT:
            roles[column] = role if role in (Role.TRACE, Role.FACT) else Role.TEXT
        elif (
            role == Role.ROW and words(head.names[column]) == "id" and (np.diff(table[:, column]) == 0).any()
        ):
            roles[column] = Role.TRACE
        elif role and (not doubtful or (role != Role.FACT and _is_orderly(table[:, column]))):
            roles[column] = Role.ROW if role == Role.TIME and table[0, column] > _EPOCH else role
            weak += [column] if doubtful else []
    # Where no other column can be the samples, one of those names means them, unless it plainly counts.
    if (
        weak
        and Role.VALUES not in roles
        and not worded[weak[-1]]
        and not is_axis(first_run(table[:, weak[-1]]))
    ):
        roles[weak[-1]] = Role.VALUES
    _find_unnamed_axes(head, roles)
    return roles


def _find_unnamed_axes(head: Head, roles: list[Role]) -> None:
    table = head.table
    values = [column for column, role in enumerate(roles) if role == Role.VALUES]
    if len(values) < 2:
        return
    if values[0] == 0 and not head.names[0] and all(head.names[1:]):
        roles[0] = Role.ROW if counts_up(table[:, 0]) or len(table) < 3 else _by_values(table[:, 0], True)
        roles[0] = Role.ROW if roles[0] == Role.VALUES else roles[0]  # the index of pandas, in any order
        return
    # In a wide table only the first columns can be axes. Elsewhere, a rising column is a drifting sample.
    tried = values[:-1] if len(values) <= 2 * MAX_CHANNELS else values[:2]
    if len(values) > 2 and _by_values(table[:, values[-1]], False) != Role.VALUES:
        return
    for column in tried:
        if not CHANNEL.match(head.names[column]) and (column == values[0] or len(table) >= _SURE_ROWS):
            roles[column] = _by_values(table[:, column], len(values) == 2)
