"""One faulted run, and the ways in which it can end."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

OUTCOMES = ("harmless", "detected", "crashed", "wrong_output")


class Trial(NamedTuple):
    """One fault and what came of it."""

    cycle: int
    """The cycle of the fault, counted from the first at which one may strike."""
    kind: str
    place: str | None
    """The register's name or the byte's address."""
    bit: int | None
    address: int | None
    """The address of the instruction that was skipped, or that came next. On a board it may be unknown."""
    outcome: str
    crash: str | None
    output: bytes | None
    """The output, if it is a wrong one."""


def count_outcomes(trials: Iterable[Trial]) -> dict[str, int]:
    found = Counter(trial.outcome for trial in trials)
    return {outcome: found[outcome] for outcome in OUTCOMES}
