"""The rows of the overhead table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from pydantic import computed_field

from ladderlab.assessments.cost.published import Published, Record
from ladderlab.core.schema import Document
from ladderlab.core.wording import flag

_NOTES = {
    "simulated": "Our counts are simulated. The papers' were measured on silicon by their authors.",
    "measured": "Our cycles are a board's trigger count. "
    "Stack, RNG cycles and field operations are simulated.",
}


@dataclass(frozen=True)
class BenchRow(Document):
    """One whole run. Sizes are bytes. Overheads are over `base` on the same target, field and timing."""

    target: str
    variant: str
    validate: bool
    field: str
    timing: str
    cycles: int
    milliseconds: float
    flash: int | None
    """The bytes of flash. Like the other sizes, this is None for an image that was not linked here."""
    size: int | None
    """The sum of text, data and bss."""
    stack: int
    overhead_percent: float
    overhead_cycles: int
    overhead_multiplications: float
    """The overhead without the generator's cycles, as field multiplications for each plain step."""
    generator_cycles: int
    """The random generator's share of `cycles`."""
    generator_size: int | None
    """The random generator's share of `size`."""
    published: Published | None
    core: str = ""
    compiler: str = ""
    load_cycles: int = 0
    """Splitting a new key into shares. Like `join_cycles`, it lies outside the trigger and `cycles`."""
    join_cycles: int = 0
    """Joining the shares of the result."""
    record: Record | None = None
    """A published count of cycles that comes from no paper's table."""

    @property
    def label(self) -> str:
        return f"{self.variant} {flag('validate')}" if self.validate else self.variant

    @property
    def is_base(self) -> bool:
        return self.label == "base"


@dataclass(frozen=True)
class OperationRow(Document):
    """One field routine, from its first instruction to its return."""

    target: str
    field: str
    timing: str
    operation: str
    cycles: int
    published_cycles: int | None


@dataclass(frozen=True)
class CostTable(Document):
    rows: tuple[BenchRow, ...]
    operations: tuple[OperationRow, ...] = ()
    origin: Literal["simulated", "measured"] = "simulated"

    @computed_field
    @property
    def note(self) -> str:
        return _NOTES[self.origin]

    @computed_field
    @property
    def clock_hz(self) -> int:
        """The target's clock, at which the milliseconds are given."""
        return next((round(1000 * row.cycles / row.milliseconds) for row in self.rows), 0)
