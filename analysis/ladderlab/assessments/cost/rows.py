"""The rows of the overhead table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import computed_field

from ladderlab.assessments.cost.published import Published, Record
from ladderlab.core.operation import Operation
from ladderlab.core.schema import Document
from ladderlab.core.wording import flag
from ladderlab.operations.catalog import DEFAULT_OPERATION, load_operation

_NOTES = {
    "simulated": "Our counts are simulated.",
    "measured": "Our cycles are a board's trigger count. "
    "Stack, RNG cycles and field operations are simulated.",
}
NO_OVERHEAD: dict[str, Any] = dict.fromkeys(
    ("overhead_percent", "overhead_cycles", "overhead_multiplications")
)
_SILICON = "The papers' were measured on silicon by their authors."
_ESTIMATES = (
    "Our energy is an estimate: our cycles at the power that Wenger et al. simulated for their 130 nm clone "
    "of that core, which describes no chip on sale. Chip areas are quoted from them, and are not modelled."
)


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
    overhead_percent: float | None
    """Like the other overheads, it is None for a function that is no key agreement."""
    overhead_cycles: int | None
    overhead_multiplications: float | None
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
    curve: str | None = DEFAULT_OPERATION.name
    """It is None for a function that is no key agreement."""
    ram: int | None = None
    """The bytes of RAM that its variables take, without the stack."""
    generator_ram: int | None = None
    wait_percent: float | None = None
    """What the timing's wait states add to the cycles under the target's default timing, if it has any."""
    estimated_microjoules: float | None = None
    """`cycles` at the energy that a cycle takes on the matching core of Wenger et al. It is not measured."""
    borrowed: str | None = None
    """What the model of its core takes from another core's. Such a core has no `base` and no overheads."""

    @property
    def label(self) -> str:
        return f"{self.variant} {flag('validate')}" if self.validate else self.variant

    @property
    def subject(self) -> str:
        return load_operation(self.curve).title if self.curve else "call"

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
    curve: str = DEFAULT_OPERATION.name


@dataclass(frozen=True)
class CostTable(Document):
    rows: tuple[BenchRow, ...]
    operations: tuple[OperationRow, ...] = ()
    origin: Literal["simulated", "measured"] = "simulated"

    @computed_field
    @property
    def note(self) -> str:
        if self.rows and self.rows[0].curve is None:
            return f"{_NOTES[self.origin]} No reference checks this function's output."
        if self.operation is DEFAULT_OPERATION:
            return f"{_NOTES[self.origin]} {_SILICON}"
        has_energy = any(row.estimated_microjoules for row in self.rows)
        return f"{_NOTES[self.origin]} {_ESTIMATES}" if has_energy else _NOTES[self.origin]

    @property
    def operation(self) -> Operation:
        """The operation of the `base` that the rows are compared with."""
        return load_operation(self.rows[0].curve if self.rows else None)

    @property
    def subject(self) -> str:
        """What a title calls one run."""
        return self.rows[0].subject if self.rows else self.operation.title

    @computed_field
    @property
    def clock_hz(self) -> int:
        """The target's clock, at which the milliseconds are given."""
        return next((round(1000 * row.cycles / row.milliseconds) for row in self.rows), 0)
